foreach(part forms outputs windows)
  ascq_add_test(steps_${part} SOURCES ${part}.c LIBRARIES ascq_test_support)
endforeach()
