#include "ops/quant_all_reduce/op.h"

/* The order of the terms depends on the rank, and so can the last place of the sum. */
float ring_sum(const reduce_call *call, int rank, size_t element, int terms)
{
    const size_t scale_index = reduce_scale_index(call, element);
    float sum = 0.0f;
    for (int step = 0; step < terms; step++) {
        const int source = (rank + step) % call->ranks;
        sum = sum + load_value(&call->x[source], element) *
                        reduce_scale(&call->scales[source], scale_index);
    }
    return sum;
}

void reduce_elements(const reduce_call *call, size_t begin, size_t end)
{
    for (int rank = 0; rank < call->ranks; rank++)
        for (size_t i = begin; i < end && reduces_for(call, rank); i++)
            store_value(&call->output[rank], reduce_output_index(call, i),
                        ring_sum(call, rank, i, call->ranks));
}

static ascq_status reduce_span(void *context, span elements)
{
    const reduce_call *call = context;
    const size_t first = call->window.row * call->hidden + call->window.column;
    reduce_elements(call, first + elements.begin, first + elements.end);
    return ASCQ_OK;
}

DECLARE_TUNED(reduce_function, reduce_fast);

static ascq_status reduce_same_rows(const reduce_call *call)
{
    static reduce_function *const tuned[ISA_COUNT] = {TUNED_ENTRIES(reduce_fast)};
    if (tuned[call->runner.isa])
        return tuned[call->runner.isa](call);
    return parallel_for(&call->runner, window_size(call->window), REFERENCE_GRAIN, 0, reduce_span,
                        (void *)call);
}

/* A band is those rows of the all-reduce, for its rank alone. */
ascq_status reduce_window(const reduce_call *call)
{
    if (!call->band)
        return reduce_same_rows(call);
    const bool is_for_all = call->only_rank == ASCQ_ALL_RANKS;
    for (int rank = 0; rank < call->ranks; rank++) {
        reduce_call own = *call;
        own.window.row += (size_t)rank * call->band;
        own.only_rank = rank;
        if (is_for_all)
            own.runner =
                runner_part(&call->runner, (double)rank / call->ranks, (rank + 1.0) / call->ranks);
        if (reduces_for(call, rank))
            TRY(reduce_same_rows(&own));
    }
    return ASCQ_OK;
}

ascq_status reduce_run(const job *job)
{
    const reduce_call call = reduce_call_of(job);
    return reduce_window(&call);
}
