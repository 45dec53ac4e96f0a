add_executable(bench_matmul matmul.c ${PROJECT_SOURCE_DIR}/tests/gemm/matrices.c)
target_include_directories(bench_matmul PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(bench_matmul PRIVATE ascq_internal)
