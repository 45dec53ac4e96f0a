/* ascq-mpi: the same program, with one rank a process. */
#include "ascq/mpi.h"
#include "cli/command.h"
#include "cli/print.h"

int main(int argc, char **argv)
{
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    ascq_transport transport;
    ascq_error error;
    if (ascq_mpi_open(MPI_COMM_WORLD, &transport, &error) != ASCQ_OK) {
        print_notice("%s", error.message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_REFUSED);
    }
    const int status = run_command_line(argc, argv, &transport);
    /* mpirun ends all ranks once one has failed, so the message must be out by then. */
    MPI_Barrier(MPI_COMM_WORLD);
    ascq_mpi_close(&transport);
    MPI_Finalize();
    return status;
}
