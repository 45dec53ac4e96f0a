# ascq::mpi (shared), and ascq_mpi_internal for the project's own programs, if MPI is found.

if(ASCQ_WITH_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(NOT ASCQ_WITH_MPI OR NOT MPI_C_FOUND)
  return()
endif()

set(mpi_sources ${PROJECT_SOURCE_DIR}/src/mpi/transport.c ${PROJECT_SOURCE_DIR}/src/mpi/collectives.c)

add_library(ascq_mpi_internal STATIC EXCLUDE_FROM_ALL ${mpi_sources})
target_link_libraries(ascq_mpi_internal PUBLIC ascq_internal MPI::MPI_C)

add_library(ascq_mpi SHARED ${mpi_sources})
add_library(ascq::mpi ALIAS ascq_mpi)
target_link_libraries(ascq_mpi PUBLIC ascq MPI::MPI_C PRIVATE $<BUILD_INTERFACE:ascq_settings>)
target_compile_definitions(ascq_mpi INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_target_properties(ascq_mpi PROPERTIES EXPORT_NAME mpi C_VISIBILITY_PRESET hidden
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
