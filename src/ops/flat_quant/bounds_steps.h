/* The kernel's steps on ranges: each matmul has its freedom, and each division 1 ulp. */
#ifndef ASCQ_OPS_FLAT_QUANT_BOUNDS_STEPS_H
#define ASCQ_OPS_FLAT_QUANT_BOUNDS_STEPS_H

#include "check/scaled.h"
#include "ops/flat_quant/reference.h"
#include "range/sums.h"

enum {
    FLAT_COLUMNS_AT_ONCE = 128
};

/* One thread's memory for the transform of a token. */
typedef struct {
    const flat_call *call;
    ascq_isa isa;
    bool is_one_row; /* Key 5. */
    double spreads;
    product_facts facts;
    uint16_t *factor; /* Some columns of P2, and the same columns of the next three. */
    uint16_t *t;
    uint16_t *t_errors; /* bfloat16: how far t can lie from the golden's. */
    double *u_errors;   /* What those add to u. */
} flat_transform;

flat_transform take_flat_transform(arena *memory, const job *job, const flat_call *call);

/* Fills these columns of `u` [M, N], as it is rounded for the quantization. `likely` narrows each
 * matmul to its statistical range. */
ascq_status flat_u_ranges(flat_transform *transform, size_t token, const size_t *columns,
                          size_t count, bool likely, range *u);

scale_rule flat_scale_rule(const flat_transform *transform);

range flat_out_range(const flat_transform *transform, range u, scaling scaling);

#endif
