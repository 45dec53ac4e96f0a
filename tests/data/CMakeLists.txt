ascq_add_test(data SOURCES main.c generated.c recipes.c seeds.c edges.c exact.c
              LIBRARIES ascq_test_support)
target_compile_definitions(test_data PRIVATE DIGESTS="${CMAKE_CURRENT_SOURCE_DIR}/digests.txt")
