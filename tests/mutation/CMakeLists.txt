# Tests of ascq_check that its mutants call for.
foreach(name findings limits)
  ascq_add_test(${name} SOURCES ${name}.c ../check/judged.c LIBRARIES ascq_test_support)
endforeach()
