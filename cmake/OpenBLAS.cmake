# Defines PkgConfig::ASCQ_OPENBLAS. CMAKE_PREFIX_PATH or PKG_CONFIG_PATH picks another build of it.
pkg_check_modules(ASCQ_OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)
