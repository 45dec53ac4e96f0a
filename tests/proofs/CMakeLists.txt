set(every $<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,16381,1021>)

add_executable(digests digests.c)
target_link_libraries(digests PRIVATE ascq_test_support)

add_executable(prove_casts model.c prove_casts.c sweep.c)
target_link_libraries(prove_casts PRIVATE ascq_test_support)
target_compile_options(prove_casts PRIVATE -O3)
add_test(NAME sampled_cast_proof COMMAND prove_casts --every ${every})

# Only a cross build may go without MPFR.
if(NOT CMAKE_CROSSCOMPILING)
  set(required REQUIRED)
endif()
pkg_check_modules(PROOF_MPFR ${required} IMPORTED_TARGET mpfr)
if(PROOF_MPFR_FOUND)
  add_executable(prove_exp prove_exp.c sweep.c)
  target_link_libraries(prove_exp PRIVATE ascq_test_support PkgConfig::PROOF_MPFR)
  add_test(NAME sampled_exp_proof COMMAND prove_exp --every ${every})
  ascq_add_test(against_mpfr SOURCES against_mpfr.c
                LIBRARIES ascq_test_support PkgConfig::PROOF_MPFR)
endif()
