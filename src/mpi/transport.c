#include "ascq/mpi.h"

#include "core/status.h"
#include "core/util.h"

#include <stdio.h>

enum {
    LARGEST_MESSAGE = 1 << 30 /* MPI counts in int. */
};

/* The context is the handle itself, so opening allocates nothing that one rank could lack. */
typedef union {
    void *context;
    MPI_Comm comm;
} handle;

_Static_assert(sizeof(handle) == sizeof(void *), "an MPI_Comm must fit in a pointer");

/* libascq hides its own helpers from this library. */
static ascq_status failure(ascq_error *error, ascq_status status, const char *message)
{
    if (error) {
        error->status = status;
        snprintf(error->message, sizeof error->message, "%s", message);
    }
    return status;
}

static bool exchange(void *context, int to, const void *sent, size_t sent_bytes, int from,
                     void *received, size_t received_bytes)
{
    const handle own = {context};
    for (size_t done = 0; done < max_size(sent_bytes, received_bytes); done += LARGEST_MESSAGE) {
        const int out = done < sent_bytes ? (int)min_size(sent_bytes - done, LARGEST_MESSAGE) : 0;
        const int in =
            done < received_bytes ? (int)min_size(received_bytes - done, LARGEST_MESSAGE) : 0;
        if (MPI_Sendrecv(out ? (const char *)sent + done : NULL, out, MPI_BYTE,
                         out ? to : MPI_PROC_NULL, 0, in ? (char *)received + done : NULL, in,
                         MPI_BYTE, in ? from : MPI_PROC_NULL, 0, own.comm,
                         MPI_STATUS_IGNORE) != MPI_SUCCESS)
            return false;
    }
    return true;
}

static ascq_status check_communicator(MPI_Comm comm, ascq_error *error)
{
    int started = 0;
    int finished = 0;
    int joins_two_groups = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (!started || finished)
        return failure(error, ASCQ_INVALID,
                       "MPI is not running: call this between MPI_Init and MPI_Finalize");
    if (comm != MPI_COMM_NULL)
        MPI_Comm_test_inter(comm, &joins_two_groups);
    if (comm == MPI_COMM_NULL || joins_two_groups)
        return failure(
            error, ASCQ_INVALID,
            "comm is MPI_COMM_NULL or joins two groups, but it must be an intracommunicator");
    return ASCQ_OK;
}

ascq_status ascq_mpi_open(MPI_Comm comm, ascq_transport *transport, ascq_error *error)
{
    if (!transport)
        return failure(error, ASCQ_INVALID, "transport is NULL, but it is required");
    *transport = (ascq_transport){0};
    TRY(check_communicator(comm, error));
    handle own = {NULL};
    if (MPI_Comm_dup(comm, &own.comm) != MPI_SUCCESS)
        return failure(error, ASCQ_TRANSPORT_FAILED, "MPI could not duplicate the communicator");
    *transport = (ascq_transport){
        .struct_size = sizeof *transport, .context = own.context, .exchange = exchange};
    MPI_Comm_rank(own.comm, &transport->rank);
    MPI_Comm_size(own.comm, &transport->ranks);
    return ASCQ_OK;
}

void ascq_mpi_close(ascq_transport *transport)
{
    if (!transport || transport->exchange != exchange)
        return;
    handle own = {transport->context};
    MPI_Comm_free(&own.comm);
    *transport = (ascq_transport){0};
}
