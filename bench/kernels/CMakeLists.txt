add_executable(bench_kernels kernels.c workloads.c)
target_link_libraries(bench_kernels PRIVATE ascq_internal)
