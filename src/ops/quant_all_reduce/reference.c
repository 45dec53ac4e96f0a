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
            store_value(&call->output[rank], reduce_output_index(call, i), ring_sum(call, rank, i));
}

static ascq_status reduce_span(void *context, span elements)
{
    const reduce_call *call = context;
    const size_t first = call->window.row * call->hidden + call->window.column;
    reduce_elements(call, first + elements.begin, first + elements.end);
    return ASCQ_OK;
}

DECLARE_TUNED(reduce_function, reduce_fast);

ascq_status reduce_window(const reduce_call *call)
{
    static reduce_function *const tuned[ISA_COUNT] = {TUNED_ENTRIES(reduce_fast)};
    if (tuned[call->runner.isa])
        return tuned[call->runner.isa](call);
    return parallel_for(&call->runner, window_size(call->window), REFERENCE_GRAIN, 0, reduce_span,
                        (void *)call);
}

ascq_status reduce_run(const job *job)
{
    const reduce_call call = reduce_call_of(job);
    return reduce_window(&call);
}
