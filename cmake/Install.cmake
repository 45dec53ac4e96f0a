# cmake --install, find_package(ascq), pkg-config and CPack. No installed file names the prefix, so
# the tree can be moved.

option(ASCQ_INSTALL "Install libascq along with this project" ${PROJECT_IS_TOP_LEVEL})
if(NOT ASCQ_INSTALL)
  return()
endif()

include(CMakePackageConfigHelpers)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ascq)
set(generated ${PROJECT_BINARY_DIR}/package)

# Each library is an export of its own, so that a user needs the dependencies of only that one.
function(install_library target)
  install(TARGETS ${target} EXPORT ${target})
  install(EXPORT ${target} NAMESPACE ascq:: DESTINATION ${config_dir} FILE ${target}-targets.cmake)
endfunction()

# An installed program or library finds libascq beside itself, and the OpenBLAS it was built with.
function(set_install_rpath target folder)
  file(RELATIVE_PATH to_libraries ${folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to_libraries}")
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

function(install_pkg_config name)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/${name}.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# What the archive needs, by name: a user's C++ project cannot ask CMake for OpenMP::OpenMP_C.
set(static_flags)
foreach(library IN LISTS OpenMP_C_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND static_flags -L${folder})
  endif()
endforeach()
list(TRANSFORM OpenMP_C_LIB_NAMES PREPEND -l OUTPUT_VARIABLE openmp_flags)
list(APPEND static_flags ${openmp_flags} -pthread -lm)
list(JOIN static_flags " " static_flags)
# Not Requires.private, which would ask even a user of the shared library for openblas.pc.
cmake_path(GET ASCQ_OPENBLAS_LIBRARY PARENT_PATH blas_folder)
cmake_path(GET ASCQ_OPENBLAS_LIBRARY STEM blas_file)
string(REGEX REPLACE "^lib" "-L${blas_folder} -l" blas_flags ${blas_file})

install_library(ascq)
install_library(ascq_static)
set_install_rpath(ascq ${CMAKE_INSTALL_FULL_LIBDIR})
install_pkg_config(ascq)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ascq TYPE INCLUDE PATTERN mpi.h EXCLUDE)

if(TARGET ascq_mpi)
  set_target_properties(ascq_mpi PROPERTIES EXPORT_NAME mpi)
  install_library(ascq_mpi)
  set_install_rpath(ascq_mpi ${CMAKE_INSTALL_FULL_LIBDIR})
  install_pkg_config(ascq-mpi)
  install(FILES ${PROJECT_SOURCE_DIR}/include/ascq/mpi.h
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ascq)
endif()

foreach(program ascq_command ascq_mpi_command)
  if(TARGET ${program})
    install(TARGETS ${program})
    set_install_rpath(${program} ${CMAKE_INSTALL_FULL_BINDIR})
  endif()
endforeach()
if(TARGET ascq_command)
  install(FILES ${PROJECT_SOURCE_DIR}/docs/ascq.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC
        USE_SOURCE_PERMISSIONS PATTERN ascq.1 EXCLUDE PATTERN build EXCLUDE
        PATTERN __pycache__ EXCLUDE)

configure_file(${PROJECT_SOURCE_DIR}/cmake/ascq-config.cmake.in ${generated}/ascq-config.cmake @ONLY)
write_basic_package_version_file(${generated}/ascq-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/ascq-config.cmake ${generated}/ascq-config-version.cmake
              ${PROJECT_SOURCE_DIR}/cmake/OpenBLAS.cmake
        DESTINATION ${config_dir})

if(PROJECT_IS_TOP_LEVEL)
  include(${PROJECT_SOURCE_DIR}/cmake/Package.cmake)
endif()
