/* Ranks as threads, over a transport that buffers nothing, counts bytes, and gives up on a hang. */
#ifndef ASCQ_TESTS_MPI_THREADS_H
#define ASCQ_TESTS_MPI_THREADS_H

#include "ascq/transport.h"

enum {
    MAX_THREAD_RANKS = 64
};

typedef struct {
    ascq_status status;
    ascq_error error;
    size_t received_bytes;
} rank_result;

typedef ascq_status rank_function(void *context, const ascq_transport *transport,
                                  ascq_error *error);

/* Runs `function` on a thread for each rank. */
void run_on_threads(int ranks, rank_function *function, void *context, rank_result results[]);

#endif
