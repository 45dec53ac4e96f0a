/* What the data of products knows of a call. It takes every operator for a part of this:
 *
 *     sum = x * weight + an early bias          MX or block scales are inside it
 *     d   = sum * column scale * row scale + a late bias
 *     y   = d; or quantized, gate(a) * b, with a and b the halves of d
 *
 * It evaluates no step, so corrected arithmetic changes no seed. But it reads the list's form, such
 * as the order of a step's operands; tests/data/digests.txt tells if a seed has moved. */
#ifndef ASCQ_DATA_PRODUCT_OUTLINE_H
#define ASCQ_DATA_PRODUCT_OUTLINE_H

#include "data/groups.h"
#include "steps/list.h"

/* What holds a line's size. */
typedef enum {
    NO_HOLDER,
    OWN_ELEMENTS,
    ONE_SCALE,
    LINE_SCALES,
    MX_SCALES,
    BLOCK_SCALES
} size_holder;

/* x, whose lines are rows, or the weight, whose lines are columns. */
typedef struct {
    int input;
    ascq_dtype dtype;
    size_t lines; /* Of one matrix. */
    bool depth_is_last;
    size_holder holder;
    int scales; /* The input; or ABSENT. */
    size_t lines_per_scale;
    uint64_t choices; /* A stream that all inputs and ranks share. */
    /* Exact data and edges are integers of so many significant bits, times `unit`. */
    float unit;
    int bits;
    size_t climb_most;
    size_t core_most;
    float deviation; /* Of default and llm data. */
} factor_outline;

typedef struct {
    const batch *batch;
    bool is_drawn; /* Default or llm data. */
    factor_outline x;
    factor_outline weight;
    size_t depth;
    bool has_experts;
    size_t rows;     /* After so many, the rows' patterns repeat, as their scales do. */
    grouping groups; /* Without experts, one of those rows. */
    int bias;        /* The input; or ABSENT. */
    bool scales_bias;
    ascq_dtype y_dtype;
    size_t parts;
    bool is_gated;
    float limit;     /* Of the gate's clamp; or 0. */
    float lean;      /* If not 0, drawn factors have a mean of so many deviations. */
    float deviation; /* Of d. */
    /* See stretches.h. */
    size_t climb;
    size_t core;
    size_t live_core;
    size_t stride; /* Beyond the budget, only every so many terms of the climb are not zero. */
    size_t share;  /* Exact data: the integer that a part stays within. */
} product_outline;

void find_product_outline(const batch *batch, product_outline *o);

static inline bool has_depth_scales(const product_outline *o)
{
    return o->weight.holder >= MX_SCALES;
}

static inline bool has_integers(const product_outline *o)
{
    return dtype_in(o->x.dtype, INTEGER_DTYPES);
}

static inline ascq_dtype dtype_of_input(const product_outline *o, int input)
{
    return input == ABSENT ? ASCQ_NO_DTYPE : o->batch->job->in[input]->dtype;
}

static inline bool has_packed_scales(const product_outline *o)
{
    return ascq_dtype_bits(dtype_of_input(o, o->weight.scales)) == 64;
}

#endif
