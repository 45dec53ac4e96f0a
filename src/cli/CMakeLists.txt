find_package(PkgConfig REQUIRED)
pkg_check_modules(ASCQ_CLI IMPORTED_TARGET jansson>=2.13 libpng libxml-2.0)
find_library(ASCQ_CSV csv)
find_path(ASCQ_CSV_HEADERS csv.h)
if(NOT (ASCQ_CLI_FOUND AND ASCQ_CSV AND ASCQ_CSV_HEADERS))
  message(FATAL_ERROR "The command needs the development files of Jansson 2.13 or later, libcsv, "
          "libpng and libxml2. docs/install.md names their packages.")
endif()

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(ascq_cli STATIC ${cli_sources})
target_link_libraries(ascq_cli PUBLIC ascq_internal PkgConfig::ASCQ_CLI ${ASCQ_CSV})
target_include_directories(ascq_cli SYSTEM PUBLIC ${ASCQ_CSV_HEADERS})

add_executable(ascq_command main.c)
target_link_libraries(ascq_command PRIVATE ascq_cli)
set_target_properties(ascq_command PROPERTIES OUTPUT_NAME ascq)

# `ascq --mpi` hands over to this program, so that `ascq` itself needs no MPI.
if(TARGET ascq_mpi_internal)
  add_executable(ascq_mpi_command mpi/main.c)
  target_link_libraries(ascq_mpi_command PRIVATE ascq_cli ascq_mpi_internal)
  set_target_properties(ascq_mpi_command PROPERTIES OUTPUT_NAME ascq-mpi)
endif()
