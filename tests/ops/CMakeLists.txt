ascq_add_test(same_bits SOURCES same_bits.c LIBRARIES ascq_test_support)
