/* A sample call, made by one process a rank. */
#ifndef ASCQ_TESTS_MPI_TEAM_CALL_H
#define ASCQ_TESTS_MPI_TEAM_CALL_H

#include "support/sample.h"

static const char *const collectives[] = {
    "matmul_all_reduce",    "matmul_reduce_scatter", "all_gather_matmul", "quant_all_reduce",
    "quant_reduce_scatter", "mm_all_reduce",         "mm_reduce_scatter", "all_gather_mm"};

/* What one rank passes to ascq_run. */
typedef struct {
    ascq_call call;
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS];
    ascq_options options;
} rank_call;

static inline rank_call rank_call_of(const sample *sample, const outcome *outcome,
                                     const ascq_transport *transport)
{
    rank_call own = {.call = sample_call(sample), .options = sample->options};
    own.options.transport = transport;
    own.options.threads = 1;
    for (int i = 0; i < sample->op->input_count; i++)
        own.call.inputs[i] = sample->has_input[i] ? &sample->inputs[i][transport->rank] : NULL;
    for (int i = 0; i < outcome->plan.output_count; i++)
        own.outputs[i] = &outcome->tensors[i][transport->rank];
    return own;
}

static inline const ascq_op *op_named(const char *name)
{
    const ascq_op *op = NULL;
    if (ascq_op_find(name, &op, NULL) != ASCQ_OK)
        give_up("no operator %s", name);
    return op;
}

#endif
