#include "ops/quant_all_reduce/op.h"

/* The order of the terms depends on the rank, and so can the last place of the sum. */
static float ring_sum(const reduce_call *call, int rank, size_t element)
{
    const size_t scale_index = reduce_scale_index(call, element);
    float sum = 0.0f;
    for (int step = 0; step < call->ranks; step++) {
        const int source = (rank + step) % call->ranks;
        sum = sum + load_value(&call->x[source], element) *
                        reduce_scale(&call->scales[source], scale_index);
    }
    return sum;
}

void reduce_elements(const reduce_call *call, size_t begin, size_t end)
{
    for (int rank = 0; rank < call->ranks; rank++)
        for (size_t i = begin; i < end && wants_rank(call->job, rank); i++)
            store_value(&call->output[rank], i, ring_sum(call, rank, i));
}

static ascq_status reduce_span(void *context, span elements)
{
    reduce_elements(context, elements.begin, elements.end);
    return ASCQ_OK;
}

ascq_status reduce_reference(const job *job)
{
    reduce_call call = reduce_call_of(job);
    return parallel_for(&job->runner, element_count(call.x), REFERENCE_GRAIN, 0, reduce_span,
                        &call);
}
