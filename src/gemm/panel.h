/* Products of float or double panels in IEEE arithmetic, summed in any order, inside a task. Large
 * ones go through the BLAS, under a checksum. */
#ifndef ASCQ_GEMM_PANEL_H
#define ASCQ_GEMM_PANEL_H

#include "ascq/options.h"
#include "gemm/exact_dot.h"

/* The value is the size of an element. */
typedef enum {
    PANEL_FLOAT = sizeof(float),
    PANEL_DOUBLE = sizeof(double)
} panel_precision;

/* Strides count elements, and one of them is 1. */
typedef struct {
    const void *data;
    size_t row_stride;
    size_t column_stride;
} panel;

/* values = a1 * b1 + a2 * b2 + ... Set the fields down to `scratch`, and leave the rest zero. */
typedef struct {
    ascq_isa isa;
    panel_precision precision;
    size_t rows;
    size_t columns;
    void *values; /* Need not be cleared. */
    size_t stride;
    void *scratch; /* panel_scratch_bytes, aligned to a cache line. */

    size_t depth;   /* Of all products so far. */
    bool unchecked; /* The BLAS has added something that the checksum has yet to see. */
    bool past_blas; /* The library's own kernel does the rest. */
} panel_sum;

/* `depth` is that of the deepest pair of panels. */
size_t panel_scratch_bytes(size_t rows, size_t columns, size_t depth);

/* Adds a [rows, depth] * b [depth, columns]. No size is 0. */
ascq_status panel_sum_add(panel_sum *sum, panel a, panel b, size_t depth);

/* Call this before reading the values. Like panel_sum_add, it can fail with ASCQ_BLAS_FAULT. */
ascq_status panel_sum_finish(panel_sum *sum);

static inline panel panel_transposed(panel matrix)
{
    return (panel){matrix.data, matrix.column_stride, matrix.row_stride};
}

#endif
