/* Ranks as processes. With `ascq_options.transport` set, every process makes the same call with
 * its own rank's tensors alone, and gets the bytes that the one-process call gives that rank.
 * libascq_mpi has a transport over MPI. */
#ifndef ASCQ_TRANSPORT_H
#define ASCQ_TRANSPORT_H

#include "ascq/status.h"

typedef struct ascq_transport {
    uint32_t struct_size; /* sizeof(ascq_transport) */
    int rank;
    int ranks;
    void *context;
    /* Sends to rank `to` while it receives from rank `from`, and returns true when both are done.
     * A size of 0 means no message that way, and the other rank may then make no call at all.
     * Neither rank is this one. Only the calling thread uses it. */
    bool (*exchange)(void *context, int to, const void *sent, size_t sent_bytes, int from,
                     void *received, size_t received_bytes);
} ascq_transport;

#endif
