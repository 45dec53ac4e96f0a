cmake_minimum_required(VERSION 3.22)
project(quantize LANGUAGES C)

# A parent project may have added libascq's source with add_subdirectory.
if(NOT TARGET ascq::ascq)
  find_package(ascq 1 REQUIRED)
endif()

add_executable(quantize quantize.c)
target_link_libraries(quantize PRIVATE ascq::ascq)

enable_testing()
add_test(NAME ties_go_to_even_and_the_ends_saturate COMMAND quantize)
set_tests_properties(ties_go_to_even_and_the_ends_saturate PROPERTIES
                     PASS_REGULAR_EXPRESSION "y = 0 2 127 2 4 -128")
