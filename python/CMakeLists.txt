# The package `ascq`: its Python files, and the library linked once more with the C files here.
# An ordinary build lays it out in the build tree, where PYTHONPATH=build/python finds it.

set(package ${PROJECT_BINARY_DIR}/python/ascq)

add_library(ascq_python MODULE float_env.c poll.c prepared.c ${objects})
target_link_libraries(ascq_python PRIVATE ascq_settings ${dependencies})
target_link_options(ascq_python PRIVATE LINKER:--as-needed LINKER:-z,nodelete LINKER:-Bsymbolic)
set_target_properties(ascq_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  # The run paths stay, so that an OpenBLAS outside the system's folders is found again.
  set_target_properties(ascq_python ascq_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ascq_python DESTINATION ascq COMPONENT python)
  install(TARGETS ascq_command DESTINATION ascq_command COMPONENT python)
else()
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py py.typed)
  foreach(module ${modules})
    get_filename_component(folder ${PROJECT_BINARY_DIR}/python/${module} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${PROJECT_BINARY_DIR}/python/${module}
         SYMBOLIC)
  endforeach()
endif()
