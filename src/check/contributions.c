#include "check/faults.h"
#include "comm/comm.h"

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
