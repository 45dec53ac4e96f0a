/* The tuned path's second product, u = P1 * t. Only a 4-bit code and an amax depend on u, so it is
 * first bracketed in float32, and an element is made exact only where its two ends disagree. */
#ifndef ASCQ_OPS_FLAT_QUANT_FAST_TRANSFORM_H
#define ASCQ_OPS_FLAT_QUANT_FAST_TRANSFORM_H

#include "gemm/kernels.h"
#include "ops/flat_quant/op.h"

#define prepare_p1 TUNED(prepare_p1)
#define bracket_product TUNED(bracket_product)
#define saturate_ends TUNED(saturate_ends)
#define settle_element TUNED(settle_element)

/* P1 as floats, for all threads. */
typedef struct {
    float *values;
    float *row_errors; /* Times a column's largest magnitude, this bounds an element's error. */
    bool is_moderate;  /* Nothing in it is too large or too small for that bound. */
} p1_floats;

/* One thread's token. */
typedef struct {
    const flat_call *call;
    ascq_isa isa;
    const p1_floats *p1;
    size_t size;
    const void *t;
    float *t_values;
    float *column_amaxes;
    /* Around each element's float32 value, and then zeros up to a whole pair of MX blocks. */
    float *low;
    float *high;
    float *multipliers; /* One for each MX block. */
    uint8_t *out;       /* Where its outputs start. */
    void *scales;
    size_t settled;
    ascq_status status;
    void *product_scratch; /* For either product, exact or not. */
} token_ends;

void prepare_p1(const flat_call *call, ascq_isa isa, p1_floats *p1);

/* Fills `low` and `high` from `t`. Both functions leave a failure in `status`. */
void bracket_product(token_ends *u);

/* In saturation mode, cuts some elements to what float16 holds. */
void saturate_ends(const token_ends *u, size_t begin, size_t end);

/* Makes both ends of an element its value. It may do so for all elements. */
void settle_element(token_ends *u, size_t index);

#endif
