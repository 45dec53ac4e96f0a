ascq_add_test(data SOURCES main.c generated.c recipes.c seeds.c edges.c ties.c exact.c by_roles.c
                           products.c
              LIBRARIES ascq_test_support)
target_compile_definitions(test_data PRIVATE DIGESTS="${CMAKE_CURRENT_SOURCE_DIR}/digests.txt")

if(NOT TARGET bench_faults)
  add_subdirectory(${PROJECT_SOURCE_DIR}/bench/faults faults)
endif()
add_test(NAME injected_bugs_are_caught_and_legal_devices_pass
         COMMAND bench_faults --quick --pins ${PROJECT_SOURCE_DIR}/bench/faults/pins.txt)
