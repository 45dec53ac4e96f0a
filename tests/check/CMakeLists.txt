foreach(part random ranges matmuls reports findings range_ends tile_ranges evidence saturation
             inferred products rank_sums explain causes)
  ascq_add_test(check_${part} SOURCES ${part}.c LIBRARIES ascq_test_support)
endforeach()
