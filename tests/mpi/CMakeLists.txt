ascq_add_test(rank_verdicts SOURCES verdicts.c threads.c LIBRARIES ascq_test_support)
ascq_add_test(distributed SOURCES distributed.c threads.c LIBRARIES ascq_test_support)
target_link_options(test_distributed PRIVATE LINKER:--wrap=aligned_alloc)
ascq_add_test(rank_failures SOURCES failures.c threads.c LIBRARIES ascq_test_support)
target_link_options(test_rank_failures PRIVATE LINKER:--wrap=aligned_alloc,--wrap=cblas_dgemm)

if(NOT TARGET ascq_mpi)
  return()
endif()

add_executable(test_processes processes.c)
target_link_libraries(test_processes PRIVATE ascq_test_support ascq_mpi_internal PkgConfig::CMOCKA)

# Shared memory on this host, with more ranks than cores. Open MPI leaks, so that is not looked for.
set(mpi_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
  OMPI_MCA_btl_vader_single_copy_mechanism=none LSAN_OPTIONS=detect_leaks=0)

function(add_mpi_test name ranks)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 300)
endfunction()

foreach(ranks 2 4 8)
  add_mpi_test(mpi_${ranks}_ranks ${ranks} $<TARGET_FILE:test_processes>)
endforeach()

add_mpi_test(mpi_past_2_gib 2 $<TARGET_FILE:test_processes> large)
set_tests_properties(mpi_past_2_gib PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
