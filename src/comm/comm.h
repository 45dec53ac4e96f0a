/* Moving bytes between ranks that are processes. Every rank makes the same calls in the same order,
 * but may leave out a shift in which it has no bytes. After ASCQ_TRANSPORT_FAILED the ranks are out
 * of step, and no more calls may be made. */
#ifndef ASCQ_COMM_COMM_H
#define ASCQ_COMM_COMM_H

#include "ascq/transport.h"
#include "core/status.h"

/* Refuses a transport over which nothing can be sent. Talks to no other rank. */
ascq_status check_transport(const ascq_transport *transport, ascq_error *error);

/* The rank `steps` further round the ring; `steps` is from -ranks to ranks. */
static inline int rank_after(const ascq_transport *transport, int steps)
{
    return (transport->rank + steps + transport->ranks) % transport->ranks;
}

/* Receives from rank_after(steps) while it sends to rank_after(-steps). With 0 steps it copies.
 * The shifts from 0 to ranks - 1 make an all-to-all, with one message in flight at a time. */
ascq_status comm_shift(const ascq_transport *transport, int steps, const void *sent,
                       size_t sent_bytes, void *received, size_t received_bytes, ascq_error *error);

/* Puts rank r's `bytes` at `all + r * bytes` on every rank. `own` may already lie there. */
ascq_status comm_all_gather(const ascq_transport *transport, const void *own, size_t bytes,
                            void *all, ascq_error *error);

/* Gives every rank the root's bytes. */
ascq_status comm_broadcast(const ascq_transport *transport, int root, void *data, size_t bytes,
                           ascq_error *error);

/* Follows each step that one rank alone can fail. Returns ASCQ_OK if every rank passed that; else,
 * on all ranks, the status of the lowest that failed, with its message after "rank N: ".
 * Without a transport it returns `own`. */
ascq_status comm_agree(const ascq_transport *transport, ascq_status own, ascq_error *error);

enum {
    DESCRIPTION_SIZE = 1024
};

/* The same, and then refuses on all ranks if a rank's `description` is not that of rank 0. It is a
 * list of facts, one a line, such as "a is float16 [4, 8]"; the message has the first to differ. */
ascq_status comm_agree_on(const ascq_transport *transport, ascq_status own, const char *description,
                          ascq_error *error);

#endif
