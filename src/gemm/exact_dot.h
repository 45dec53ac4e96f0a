/* One element of the exact matmul, in integer arithmetic. */
#ifndef ASCQ_GEMM_EXACT_DOT_H
#define ASCQ_GEMM_EXACT_DOT_H

#include "gemm/code_matrix.h"

/* Element [row, column] of a * b: the exact sum of `depth` exact products and the bias, rounded
 * once. A sum of zero is +0. */
float exact_dot(const code_matrix *a, size_t row, const code_matrix *b, size_t column, size_t depth,
                float bias);

/* The same for int8 and int4. The sum wraps. */
int32_t integer_dot(const code_matrix *a, size_t row, const code_matrix *b, size_t column,
                    size_t depth);

#endif
