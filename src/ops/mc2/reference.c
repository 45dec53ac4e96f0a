#include "ops/mc2/op.h"

DECLARE_TUNED(job_function, mc2_reduce_fast);
DECLARE_TUNED(job_function, mc2_gather_fast);

static size_t grain_of(const mc2_call *call)
{
    return ceil_div(REFERENCE_GRAIN, call->k);
}

/* The matrix unit gives a float32, which is then stored in the operands' dtype. */
static float product(const mc2_call *call, int a_rank, int b_rank, size_t element)
{
    const code_matrix a = mc2_a(call, a_rank);
    const code_matrix b = mc2_b(call, b_rank);
    return nearest_value(call->dtype,
                         exact_dot(&a, element / call->n, &b, element % call->n, call->k, 0.0f),
                         call->saturates);
}

/* Ranks add with atomics in the 16-bit dtype. No zero is added first, so -0 can stay. */
static float ring_sum(const mc2_call *call, int first, size_t element)
{
    float sum = product(call, first, first, element);
    for (int step = 1; step < call->ranks; step++) {
        const int rank = (first + step) % call->ranks;
        sum = nearest_value(call->dtype, sum + product(call, rank, rank, element), call->saturates);
    }
    return sum;
}

static ascq_status all_reduce(void *context, span elements)
{
    const mc2_call *call = context;
    for (size_t i = elements.begin; i < elements.end; i++) {
        const float sum = ring_sum(call, 0, i);
        for (int rank = 0; rank < call->ranks; rank++)
            if (wants_rank(call->job, rank))
                store_value(&call->c[rank], i, sum);
    }
    return ASCQ_OK;
}

static ascq_status reduce_scatter(void *context, span elements)
{
    const mc2_call *call = context;
    const size_t band = call->m / (size_t)call->ranks * call->n;
    for (size_t i = elements.begin; i < elements.end; i++) {
        const int owner = (int)(i / band);
        if (wants_rank(call->job, owner))
            store_value(&call->c[owner], i % band, ring_sum(call, owner, i));
    }
    return ASCQ_OK;
}

ascq_status mc2_run_reduction(const job *job)
{
    static job_function *const tuned[ISA_COUNT] = {TUNED_ENTRIES(mc2_reduce_fast)};
    if (tuned[job->runner.isa])
        return tuned[job->runner.isa](job);
    mc2_call call = mc2_call_of(job);
    return parallel_for(&job->runner, call.m * call.n, grain_of(&call), 0,
                        call.collective == ALL_REDUCE ? all_reduce : reduce_scatter, &call);
}

void mc2_gather(const mc2_call *call)
{
    const size_t bytes = storage_bytes(call->a);
    for (int rank = 0; call->gather_a && rank < call->ranks; rank++)
        for (int source = 0; source < call->ranks && wants_rank(call->job, rank); source++)
            memcpy((char *)call->gather_a[rank].data + source * bytes, call->a[source].data, bytes);
}

static ascq_status multiply_gathered(void *context, span elements)
{
    const mc2_call *call = context;
    const size_t band = call->m * call->n;
    for (int rank = 0; rank < call->ranks; rank++)
        for (size_t i = elements.begin; i < elements.end && wants_rank(call->job, rank); i++)
            store_value(&call->c[rank], i, product(call, (int)(i / band), rank, i % band));
    return ASCQ_OK;
}

ascq_status mc2_run_gather(const job *job)
{
    static job_function *const tuned[ISA_COUNT] = {TUNED_ENTRIES(mc2_gather_fast)};
    if (tuned[job->runner.isa])
        return tuned[job->runner.isa](job);
    mc2_call call = mc2_call_of(job);
    mc2_gather(&call);
    return parallel_for(&job->runner, (size_t)call.ranks * call.m * call.n, grain_of(&call), 0,
                        multiply_gathered, &call);
}
