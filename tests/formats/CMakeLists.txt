foreach(name conversions layout)
  ascq_add_test(${name} SOURCES ${name}.c LIBRARIES ascq_test_support)
endforeach()
