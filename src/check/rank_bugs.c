#include "check/rank_bugs.h"

#include "comm/comm.h"

enum {
    MOST_NAMED_RANKS = 64
};

/* The variants: what `amount` counts. */
enum {
    BY_RANK,
    BY_STEP
};

static const bug missing_rank = {.id = "missing_rank"};
static const bug doubled_rank = {.id = "doubled_rank"};

bool is_rank_tried(int rank, int ranks)
{
    return ranks <= MOST_NAMED_RANKS || rank == 0 || rank == ranks - 1;
}

void consider_miscounted_rank(diagnosis *diagnosis, int rank, bool adds)
{
    for (int twice = 0; twice <= adds; twice++) {
        const bug *miscount = twice ? &doubled_rank : &missing_rank;
        const char *fate = twice ? "added twice" : "missing";
        consider(diagnosis, (fault){miscount, BY_RANK, rank}, "rank %d is %s", rank, fate);
        consider(diagnosis, (fault){miscount, BY_STEP, rank},
                 "on each rank r, rank r + %d of the ring is %s", rank, fate);
    }
}

fault without_rank(int rank)
{
    return (fault){&missing_rank, BY_RANK, rank};
}

int times_counted(fault fault, int source, int rank, int ranks)
{
    const int counted = fault.variant == BY_STEP ? (source - rank + ranks) % ranks : source;
    return counted != fault.amount
               ? 1
               : 1 + (fault.bug == &doubled_rank) - (fault.bug == &missing_rank);
}

size_t contributions_bytes(const job *job, size_t count)
{
    return count * (((size_t)job->ranks + 1) * sizeof(contribution) + sizeof(probe));
}

ascq_status gather_contributions(const job *job, const probe *probes, size_t count, size_t most,
                                 contribution_of *contribute, const void *context, void *memory)
{
    const ascq_transport *transport = job->options.transport;
    contribution *all = memory;
    if (!transport) {
        for (int source = 0; source < job->ranks; source++)
            for (size_t i = 0; i < count; i++)
                *all++ = contribute(context, source, probes[i].at);
        return ASCQ_OK;
    }
    contribution *answers = all + (size_t)job->ranks * most;
    probe *asked = (probe *)(answers + most);
    for (int steps = 0; steps < job->ranks; steps++) {
        size_t wanted = 0;
        TRY(comm_shift(transport, -steps, &count, sizeof count, &wanted, sizeof wanted,
                       job->error));
        TRY(comm_shift(transport, -steps, probes, count * sizeof(probe), asked,
                       wanted * sizeof(probe), job->error));
        for (size_t i = 0; i < wanted; i++)
            answers[i] = contribute(context, transport->rank, asked[i].at);
        TRY(comm_shift(transport, steps, answers, wanted * sizeof(contribution),
                       all + (size_t)rank_after(transport, steps) * count,
                       count * sizeof(contribution), job->error));
    }
    return ASCQ_OK;
}
