/* The one source of all operators that multiply x by a weight. It yields tiles to the steps. */
#ifndef ASCQ_STEPS_MATMUL_H
#define ASCQ_STEPS_MATMUL_H

#include "gemm/matmul.h"
#include "steps/steps.h"

enum {
    SCALED_BLOCK = 128 /* Terms under one pair of float32 block scales. */
};

/* Without scales and bias, for inputs of two dimensions or more. Its depth is that of x. */
matmul_layout layout_of(const job *job, int x, bool transposes_x, int weight,
                        bool transposes_weight);

/* In place of set_matrix. */
void set_matmul(steps *s, matmul_layout layout);

/* With integers, the sum with its int32 bias wraps, and is then rounded to float32; stored as int32
 * it keeps all its bits. With floats, it is the exact sum rounded once, with the MX scales and the
 * bias in it. Under block scales, it is a_j * (p_j * s_j), added in float32 block by block.
 * part_of takes a half of its columns. */
value sum_of_products(steps *s);

extern const product_source matmul_source;

/* The rows of the matrix that have one weight: a batch or a group. */
typedef struct {
    size_t number;
    size_t first_row;
    size_t end_row;
    /* Which of their matrices the two factors have here, and where x's lines start. */
    size_t x_matrix;
    size_t weight_matrix;
    size_t first_line;
} slab;

slab slab_of_row(const steps *s, size_t row);

/* A slab's, without its bias and block scales. The result is float32 or int32. */
matmul slab_product(const steps *s, const slab *own);

/* Where the line of a slab's bias starts. */
size_t bias_start(const steps *s, const slab *own);

/* The term that a float bias adds to the sums of `count` columns. */
void read_bias(const steps *s, const slab *own, size_t column, size_t count, float *terms);

static inline bool has_block_scales(const steps *s)
{
    return s->matmul.x.scales != ABSENT && s->job->in[s->matmul.x.scales]->dtype == ASCQ_FLOAT32;
}

static inline size_t scaled_terms(const steps *s)
{
    return has_block_scales(s) ? SCALED_BLOCK : MX_BLOCK;
}

/* Where the MX or block scale of a factor's line and block of K lies. */
size_t scale_index(const steps *s, const matmul_factor *factor, size_t matrix, size_t line,
                   size_t block);

/* p_j * s_j for `count` columns of a slab's row. */
void read_block_scales(const steps *s, const slab *own, window part, size_t block, float *factors);

#endif
