/* Running a product, and holding it against an oracle. */
#ifndef ASCQ_TESTS_PRODUCTS_H
#define ASCQ_TESTS_PRODUCTS_H

#include "gemm/matrices.h"

typedef float oracle(const matmul *product, size_t row, size_t column);

/* An element times its scale. */
double factor_of(const code_matrix *matrix, size_t row, size_t column);

/* The value of a[row, k] * b[k, column]. */
double term_of(const matmul *product, size_t row, size_t column, size_t k);

/* Skips the test on a CPU that has no tuned path. */
ascq_isa tuned_isa(void);

/* The product, without gaps, in memory for free(). */
void *computed(const matmul *product, ascq_isa isa, int threads);

/* Compares every `step`th element, on each instruction set that the CPU has. */
void assert_product(const matmul *product, int threads, size_t step, oracle *expected,
                    const char *about);

#endif
