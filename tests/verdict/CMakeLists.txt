ascq_add_test(compare_api SOURCES compare_api.c)
