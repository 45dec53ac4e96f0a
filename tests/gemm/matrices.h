/* Seeded operands for the matmul's tests and benchmark. */
#ifndef ASCQ_TESTS_MATRICES_H
#define ASCQ_TESTS_MATRICES_H

#include "gemm/matmul.h"

typedef enum {
    NORMAL,
    HEAVY_TAILED,
    SMALL_INTEGERS,
    ZERO_LINES,
    NOT_FINITE,
    CANCELLING,      /* Every sum is zero, or one last product. */
    TIES,            /* Cancelling, but for a sum on or next to a tie of both roundings. */
    WIDE,            /* Exponents spread over 60, or over all of float16's. */
    OPPOSED_SCALES,  /* Large columns of a meet small rows of b, so norms bound nothing. */
    ANY_FINITE,      /* All finite codes. */
    WIDE_CANCELLING, /* These two are also ties. */
    ANY_CANCELLING,
    MATRIX_KINDS
} matrix_kind;

extern const char *const matrix_kind_names[MATRIX_KINDS];

/* Fills both operands, through their strides. */
void fill_operands(const matmul *product, matrix_kind kind, uint64_t seed);

typedef struct {
    size_t rows;
    size_t columns;
    size_t depth;
    bool trans_a;
    bool trans_b;
} product_shape;

/* An exact product into `dtype`, with filled operands that are not aligned, or aborts. */
matmul new_product(product_shape shape, ascq_dtype dtype, matrix_kind kind, uint64_t seed);
void free_product(const matmul *product);

#endif
