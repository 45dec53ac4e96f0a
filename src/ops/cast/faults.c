#include "check/faults.h"

#include "ops/cast/op.h"

static void list(const job *job, diagnosis *diagnosis)
{
    consider_cast_faults(diagnosis, cast_encoding(job));
}

static ascq_status predict(const job *job, fault fault, probe *probes, size_t count, void *memory)
{
    (void)memory;
    const encoding to = cast_encoding(job);
    for (probe *probe = probes; probe < probes + count; probe++)
        predict_exactly(probe, faulty_cast(fault, to, load_value(job->in[0], probe->at.index)));
    return ASCQ_OK;
}

const struct op_faults cast_faults = {list, predict, NULL, KEPT_ERRORS, 1 << 14};
