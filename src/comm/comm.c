#include "comm/comm.h"

#include "ascq/call.h"

#include <stdio.h>
#include <string.h>

ascq_status check_transport(const ascq_transport *transport, ascq_error *error)
{
    if (transport->struct_size != sizeof *transport)
        return refuse(error, "transport.struct_size is %u, but it must be %zu",
                      transport->struct_size, sizeof *transport);
    if (transport->ranks < 1 || transport->ranks > ASCQ_MAX_RANKS)
        return refuse(error, "transport.ranks is %d, but it must be from 1 to %d", transport->ranks,
                      ASCQ_MAX_RANKS);
    if (transport->rank < 0 || transport->rank >= transport->ranks)
        return refuse(error, "transport.rank is %d, but it must be from 0 to %d", transport->rank,
                      transport->ranks - 1);
    REQUIRE_POINTER(error, transport->exchange);
    return ASCQ_OK;
}

ascq_status comm_shift(const ascq_transport *transport, int steps, const void *sent,
                       size_t sent_bytes, void *received, size_t received_bytes, ascq_error *error)
{
    const int to = rank_after(transport, -steps);
    const int from = rank_after(transport, steps);
    if (from == transport->rank) {
        if (sent != received && sent_bytes)
            memcpy(received, sent, sent_bytes);
    } else if (!transport->exchange(transport->context, to, sent, sent_bytes, from, received,
                                    received_bytes)) {
        return fail(error, ASCQ_TRANSPORT_FAILED,
                    "rank %d could not send %zu bytes to rank %d and receive %zu from rank %d",
                    transport->rank, sent_bytes, to, received_bytes, from);
    }
    return ASCQ_OK;
}

ascq_status comm_all_gather(const ascq_transport *transport, const void *own, size_t bytes,
                            void *all, ascq_error *error)
{
    for (int steps = 0; steps < transport->ranks; steps++)
        TRY(comm_shift(transport, steps, own, bytes,
                       (char *)all + (size_t)rank_after(transport, steps) * bytes, bytes, error));
    return ASCQ_OK;
}

ascq_status comm_broadcast(const ascq_transport *transport, int root, void *data, size_t bytes,
                           ascq_error *error)
{
    const int position = rank_after(transport, -root);
    for (int holders = 1; holders < transport->ranks; holders *= 2) {
        const bool sends = position < holders && position + holders < transport->ranks;
        const bool receives = position >= holders && position < 2 * holders;
        TRY(comm_shift(transport, -holders, data, sends ? bytes : 0, data, receives ? bytes : 0,
                       error));
    }
    return ASCQ_OK;
}

/* Each shift doubles the run of ranks that a rank has heard from. */
static ascq_status find_least(const ascq_transport *transport, int32_t *value, ascq_error *error)
{
    for (int steps = 1; steps < transport->ranks; steps *= 2) {
        int32_t other = 0;
        TRY(comm_shift(transport, steps, value, sizeof *value, &other, sizeof other, error));
        *value = other < *value ? other : *value;
    }
    return ASCQ_OK;
}

ascq_status comm_agree(const ascq_transport *transport, ascq_status own, ascq_error *error)
{
    if (!transport || own == ASCQ_TRANSPORT_FAILED)
        return own;
    int32_t failed = own == ASCQ_OK ? transport->ranks : transport->rank;
    TRY(find_least(transport, &failed, error));
    if (failed == transport->ranks)
        return own;

    ascq_error cause = {own, ""};
    if (failed == transport->rank)
        set_error(&cause, own, "%s", error ? error->message : ascq_status_name(own));
    TRY(comm_broadcast(transport, failed, &cause, sizeof cause, error));
    return fail(error, cause.status, "rank %d: %s", failed, cause.message);
}

static ascq_status require_same(const char *own, const char *first, ascq_error *error)
{
    size_t line = 0;
    for (size_t i = 0; own[i] == first[i]; i++) {
        if (!own[i])
            return ASCQ_OK;
        if (own[i] == '\n')
            line = i + 1;
    }
    return refuse(error, "%.*s, but on rank 0 %.*s; all ranks must make the same call",
                  (int)strcspn(own + line, "\n"), own + line, (int)strcspn(first + line, "\n"),
                  first + line);
}

ascq_status comm_agree_on(const ascq_transport *transport, ascq_status own, const char *description,
                          ascq_error *error)
{
    TRY(comm_agree(transport, own, error));
    if (!transport)
        return ASCQ_OK;
    char mine[DESCRIPTION_SIZE] = "";
    char first[DESCRIPTION_SIZE];
    snprintf(mine, sizeof mine, "%s", description);
    memcpy(first, mine, sizeof first);
    TRY(comm_broadcast(transport, 0, first, sizeof first, error));
    return comm_agree(transport, require_same(mine, first, error), error);
}
