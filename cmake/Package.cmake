# `cpack` in the build folder makes a tarball, and a .deb of a build with Debian's OpenBLAS.

set(CPACK_GENERATOR TGZ)
if(ASCQ_OPENBLAS_LIBRARY MATCHES "/openblas-openmp/")
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The libascq authors" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
    "A reference for quantization and matmul-collective kernels: the ascq command, which makes
goldens and judges a device's outputs, and the C library with its headers.")
set(CPACK_PACKAGE_FILE_NAME ascq-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "/build[^/]*/")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Of Debian's three OpenBLAS builds, only this one stays on one thread inside the library's own.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-openmp)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenblas-openmp-dev, pkg-config")
if(TARGET ascq_mpi)
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", openmpi-bin, libopenmpi-dev")
endif()

include(CPack)
