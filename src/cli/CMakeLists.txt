pkg_check_modules(ASCQ_CLI REQUIRED IMPORTED_TARGET jansson libpng libxml-2.0)
find_library(ASCQ_CSV csv REQUIRED)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(ascq_cli STATIC ${cli_sources})
target_link_libraries(ascq_cli PUBLIC ascq_internal PkgConfig::ASCQ_CLI ${ASCQ_CSV})

add_executable(ascq_command main.c)
target_link_libraries(ascq_command PRIVATE ascq_cli)
set_target_properties(ascq_command PROPERTIES OUTPUT_NAME ascq)

# `ascq --mpi` hands over to this program, so that `ascq` itself needs no MPI.
if(TARGET ascq_mpi_internal)
  add_executable(ascq_mpi_command mpi/main.c)
  target_link_libraries(ascq_mpi_command PRIVATE ascq_cli ascq_mpi_internal)
  set_target_properties(ascq_mpi_command PROPERTIES OUTPUT_NAME ascq-mpi)
endif()
