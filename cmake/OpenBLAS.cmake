# Defines ascq::openblas if OpenBLAS is found. It is installed too, for users of the archive.
#
# The library can use only the OpenMP build, which is no distribution's default. Debian keeps it in
# folders named openblas-openmp. RPM distributions name it openblaso, keep the headers in
# include/openblas, and may have no openblas.pc. CMAKE_PREFIX_PATH or PKG_CONFIG_PATH picks another.

function(ascq_find_openblas)
  # The system's own openblas.pc is not asked, since it names the default build.
  find_file(users_pc openblas.pc PATHS ENV PKG_CONFIG_PATH NO_DEFAULT_PATH NO_CACHE)
  if(users_pc)
    find_package(PkgConfig QUIET)
  endif()
  if(users_pc AND PKG_CONFIG_FOUND)
    pkg_check_modules(ASCQ_USERS_OPENBLAS QUIET ${users_pc})
    set(users_libraries ${ASCQ_USERS_OPENBLAS_LIBRARY_DIRS})
    set(users_headers ${ASCQ_USERS_OPENBLAS_INCLUDE_DIRS})
  endif()

  find_library(ASCQ_OPENBLAS_LIBRARY NAMES openblaso openblas NAMES_PER_DIR
               HINTS ${users_libraries} PATH_SUFFIXES openblas-openmp)
  # Not cblas.h, which any BLAS has.
  find_path(ASCQ_OPENBLAS_HEADERS openblas_config.h
            HINTS ${users_headers} PATH_SUFFIXES openblas-openmp openblas-pthread openblas)
  if(ASCQ_OPENBLAS_LIBRARY AND ASCQ_OPENBLAS_HEADERS)
    add_library(ascq::openblas INTERFACE IMPORTED GLOBAL)
    target_link_libraries(ascq::openblas INTERFACE ${ASCQ_OPENBLAS_LIBRARY})
    target_include_directories(ascq::openblas INTERFACE ${ASCQ_OPENBLAS_HEADERS})
  endif()
endfunction()

if(NOT TARGET ascq::openblas)
  ascq_find_openblas()
endif()
