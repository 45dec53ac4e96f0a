cmake_minimum_required(VERSION 3.22)
project(c_examples LANGUAGES C)

# A parent project may have added libascq's source with add_subdirectory.
if(NOT TARGET ascq::ascq)
  find_package(ascq 1 REQUIRED)
endif()

foreach(example quantize layers)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE ascq::ascq)
endforeach()

enable_testing()
add_test(NAME ties_go_to_even_and_the_ends_saturate COMMAND quantize)
set_tests_properties(ties_go_to_even_and_the_ends_saturate PROPERTIES
                     PASS_REGULAR_EXPRESSION "y = 0 2 127 2 4 -128")
add_test(NAME a_linear_layer_doubles_and_the_second_expert_negates COMMAND layers)
set_tests_properties(a_linear_layer_doubles_and_the_second_expert_negates PROPERTIES
                     PASS_REGULAR_EXPRESSION "linear: 2 4 6\nexperts: 1 2 -3")
