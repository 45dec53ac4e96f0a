/* The bugs of one element of a matmul. */
#ifndef ASCQ_CHECK_DOT_BUGS_H
#define ASCQ_CHECK_DOT_BUGS_H

#include "check/bugs.h"
#include "gemm/exact_dot.h"

extern const bug lost_k_tail, accumulator_16bit, transposed_operand;

/* Calls `consider` for each way of losing the end of a sum of `depth` terms. The fault's amount is
 * the number that is lost, and its variant is the caller's. */
void consider_lost_tails(diagnosis *diagnosis, size_t depth, int variant, const char *where);

/* The same for accumulators of 16 bits. The fault's amount is the number of terms between two
 * roundings, negative if their sum too is rounded. */
void consider_narrow_accumulators(diagnosis *diagnosis, size_t depth, ascq_dtype dtype);

typedef struct {
    double sum;
    double squares; /* Of the terms. */
} dot_sums;

/* The terms from `begin` to `end` of an element. */
dot_sums sum_terms(const code_matrix *a, size_t row, const code_matrix *b, size_t column,
                   size_t begin, size_t end);

/* An element with one of those accumulators, which starts from the bias. */
float narrow_dot(fault fault, const code_matrix *a, size_t row, const code_matrix *b, size_t column,
                 size_t depth, float bias);

#endif
