ascq_add_test(findings SOURCES findings.c ../check/judged.c LIBRARIES ascq_test_support)
