# Builds both examples against an installed libascq:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(ascq_examples LANGUAGES C CXX)

enable_testing()
add_subdirectory(c)
add_subdirectory(toy_kernel)
