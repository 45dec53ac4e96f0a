#include "ops/cast/op.h"

static ascq_status cast_elements(void *context, span elements)
{
    const job *job = context;
    const encoding to = cast_encoding(job);
    for (size_t i = elements.begin; i < elements.end; i++)
        store_encoded(job->out[0]->data, i, to, load_value(job->in[0], i));
    return ASCQ_OK;
}

ascq_status cast_reference(const job *job)
{
    return parallel_for(&job->runner, element_count(job->in[0]), REFERENCE_GRAIN, 0, cast_elements,
                        (void *)job);
}
