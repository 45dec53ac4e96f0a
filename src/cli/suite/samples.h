/* A grid of small calls of an operator, of which the plan picks those that exist. */
#ifndef ASCQ_CLI_SUITE_SAMPLES_H
#define ASCQ_CLI_SUITE_SAMPLES_H

#include "ascq/registry.h"

/* A planned call, without data. */
typedef struct {
    const ascq_op *op;
    int ranks;
    uint32_t given_inputs;
    ascq_tensor inputs[ASCQ_MAX_INPUTS];
    ascq_attrs attrs;
    ascq_plan plan;
} planned_call;

/* Plans `call` for a chip and for nothing else that options can ask. */
bool plan_sample(planned_call *call, ascq_soc soc);

/* The four bytes of an attribute. */
int32_t attr_bits(const ascq_op *op, const ascq_attrs *attrs, int index);

/* Whether the input must have the dtype of the one before it, or has only one. */
bool has_fixed_dtype(const ascq_op *op, int input);

typedef void sample_visitor(void *context, const planned_call *call);

/* Visits each call of the grid that the chip takes, but those that give what the kernel ignores. */
void visit_samples(const ascq_op *op, ascq_soc soc, sample_visitor *visit, void *context);

#endif
