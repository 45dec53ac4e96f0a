/* Random products of narrow floats that are hard to round. */
#ifndef ASCQ_TESTS_NARROW_PRODUCTS_H
#define ASCQ_TESTS_NARROW_PRODUCTS_H

#include "gemm/narrow_matrices.h"

/* In a random layout, at a random origin. Integers get no scales. */
code_matrix random_operand(rng *rng, ascq_dtype dtype, size_t lines, size_t depth,
                           scale_kind scales);

/* For free(). Each puts the first row's sum near zero or a tie, or is far from it, or not finite.
 */
float *new_bias(rng *rng, const matmul *product);

/* Into float32. Some have infinities and NaNs, some a bias, and half cancel but for a few terms. */
matmul new_narrow_product(rng *rng, size_t rows, size_t columns, size_t depth);
void free_narrow_product(const matmul *product);

#endif
