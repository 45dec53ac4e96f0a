#ifndef ASCQ_OPS_MATMUL_QUANT_MATMUL_H
#define ASCQ_OPS_MATMUL_QUANT_MATMUL_H

#include "ascq/quant_matmul.h"
#include "ops/matmul/epilogues.h"

typedef ascq_quant_matmul_attrs attrs_type;

enum {
    X1,
    X2,
    SCALE,
    OFFSET,
    BIAS,
    PERTOKEN_SCALE
};

enum {
    Y
};

/* For operands of two dimensions or more. */
quantized_matmul quant_matmul_of(const job *job);

ascq_status plan_quant_matmul(job *job);

/* Field 0 of group_size is gk, 1 is gn, and 2 is gm. */
static inline size_t group_field(const job *job, int field)
{
    const uint64_t size = (uint64_t)ATTRS_OF(attrs_type, job).group_size >> 16 * field;
    return field == 2 ? size : size & 0xFFFF;
}

static inline bool has_two_orders(const job *job)
{
    return !runs_on(job, SOC_950) && job->in[X1]->dtype == ASCQ_INT8 && job->in[PERTOKEN_SCALE];
}

#endif
