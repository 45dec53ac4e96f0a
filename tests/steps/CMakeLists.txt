foreach(part forms outputs sources sum_ranges windows)
  ascq_add_test(steps_${part} SOURCES ${part}.c LIBRARIES ascq_test_support)
endforeach()
