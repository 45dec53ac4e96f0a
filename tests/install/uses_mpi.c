/* Compiles as C and as C++, and links both MPI and libascq_mpi. */
#include <ascq/mpi.h>

#include <stdio.h>

int main(void)
{
    ascq_transport transport;
    ascq_error error;
    /* MPI is not started, so this must be refused, with a message that says so. */
    if (ascq_mpi_open(MPI_COMM_WORLD, &transport, &error) == ASCQ_OK)
        return 1;
    puts(error.message);
    return 0;
}
