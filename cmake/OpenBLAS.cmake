# Defines PkgConfig::ASCQ_OPENBLAS. CMAKE_PREFIX_PATH or PKG_CONFIG_PATH picks another build of it.

# Debian keeps each threading of OpenBLAS in its own folder, and by default points at the pthreads
# one, which the library must leave unused. So look in the OpenMP folder, after the user's own.
function(find_openblas)
  set(debian_folder /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp/pkgconfig)
  set(users_path "$ENV{PKG_CONFIG_PATH}")
  set(folders "${users_path}")
  foreach(prefix ${CMAKE_PREFIX_PATH})
    list(APPEND folders ${prefix}/lib/pkgconfig ${prefix}/lib64/pkgconfig)
  endforeach()
  string(REPLACE ":" ";" prefixes "$ENV{CMAKE_PREFIX_PATH}")
  list(TRANSFORM prefixes APPEND /lib/pkgconfig)
  list(APPEND folders ${prefixes} ${debian_folder})
  list(JOIN folders ":" path)
  set(ENV{PKG_CONFIG_PATH} "${path}")
  pkg_check_modules(ASCQ_OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)
  set(ENV{PKG_CONFIG_PATH} "${users_path}")
endfunction()
find_openblas()

# The run path holds programs to that build, whichever one the system's alternatives name later.
foreach(folder ${ASCQ_OPENBLAS_LIBRARY_DIRS})
  target_link_options(PkgConfig::ASCQ_OPENBLAS INTERFACE LINKER:-rpath,${folder})
endforeach()
