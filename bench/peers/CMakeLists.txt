# run.py imports the package from the build tree.
if(NOT TARGET ascq_python)
  add_subdirectory(${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/python)
endif()
