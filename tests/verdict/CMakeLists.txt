ascq_add_test(compare_api SOURCES compare_api.c)
if(TARGET ascq_cli)
  ascq_add_test(verdict_merge SOURCES merge.c LIBRARIES ascq_cli ascq_test_support)
endif()
