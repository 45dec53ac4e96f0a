add_library(ascq_test_matrices STATIC matrices.c narrow_matrices.c narrow_products.c products.c)
target_link_libraries(ascq_test_matrices PUBLIC ascq_test_support PkgConfig::CMOCKA)

ascq_add_test(matmul SOURCES matmul.c LIBRARIES ascq_test_matrices)
ascq_add_test(matmul_narrow SOURCES narrow.c LIBRARIES ascq_test_matrices)
ascq_add_test(matmul_integers SOURCES integers.c)
ascq_add_test(matmul_operators SOURCES operators.c LIBRARIES ascq_test_matrices)

ascq_add_test(matmul_blas SOURCES blas.c LIBRARIES ascq_test_matrices)
foreach(function cblas_dgemm cblas_sgemm openblas_get_corename openblas_get_parallel
                 openblas_get_num_threads)
  target_link_options(test_matmul_blas PRIVATE LINKER:--wrap=${function})
endforeach()

# Only a cross build may go without MPFR.
if(NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(MATMUL_MPFR REQUIRED IMPORTED_TARGET mpfr)
  ascq_add_test(matmul_mpfr SOURCES mpfr.c LIBRARIES ascq_test_matrices PkgConfig::MATMUL_MPFR)
endif()
