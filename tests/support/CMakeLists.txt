add_library(ascq_test_support STATIC call_text.c expect.c judged.c oracle.c random_call.c
                                     random_data.c sample.c)
target_include_directories(ascq_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ascq_test_support PUBLIC ascq_internal PkgConfig::CMOCKA)
set_source_files_properties(oracle.c PROPERTIES COMPILE_OPTIONS -O3)

# Under an emulator or a sanitizer, the tests take one sample in THINNING.
set(ASCQ_THINNING $<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,4,1> CACHE STRING "1, 2 or 4")
target_compile_definitions(ascq_test_support PUBLIC THINNING=${ASCQ_THINNING})
