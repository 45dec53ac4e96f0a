# These tests are pytest's. They import the package from the build tree.
add_subdirectory(${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/python)
