cmake_minimum_required(VERSION 3.22)
project(toy_kernel LANGUAGES CXX)

# A parent project may have added libascq's source with add_subdirectory.
if(NOT TARGET ascq::ascq)
  find_package(ascq 1 REQUIRED)
endif()

add_executable(test_toy_kernel test_toy_kernel.cpp)
target_compile_features(test_toy_kernel PRIVATE cxx_std_17)
target_link_libraries(test_toy_kernel PRIVATE ascq::ascq)

enable_testing()
add_test(NAME the_kernel_is_right COMMAND test_toy_kernel)
add_test(NAME a_wrong_rounding_is_caught_and_named COMMAND test_toy_kernel --with-bug)
set_tests_properties(a_wrong_rounding_is_caught_and_named PROPERTIES
                     PASS_REGULAR_EXPRESSION "FAIL.*floor\\(")
