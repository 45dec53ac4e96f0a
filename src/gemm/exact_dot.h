/* One element of the exact matmul, in integer arithmetic. */
#ifndef ASCQ_GEMM_EXACT_DOT_H
#define ASCQ_GEMM_EXACT_DOT_H

#include "ascq/dtype.h"

/* A matrix of float16 or bfloat16 codes. Strides count elements. */
typedef struct {
    const void *data;
    ascq_dtype dtype;
    size_t row_stride;
    size_t column_stride;
} half_matrix;

/* Element [row, column] of a * b: the exact sum of `depth` exact products, rounded once. A sum of
 * zero is +0. */
float exact_dot(const half_matrix *a, size_t row, const half_matrix *b, size_t column,
                size_t depth);

#endif
