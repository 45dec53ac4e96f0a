ascq_add_test(check_random SOURCES random.c LIBRARIES ascq_test_support)
