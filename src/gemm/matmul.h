/* The exact matmul, for the library's own use. All instruction sets give exact_dot's bits, unless
 * `accumulate` is float32. */
#ifndef ASCQ_GEMM_MATMUL_H
#define ASCQ_GEMM_MATMUL_H

#include "ascq/accumulate.h"
#include "core/parallel.h"
#include "gemm/exact_dot.h"

/* a [rows, depth] * b [depth, columns]. Both are float16, both bfloat16, floats of 8 bits or fewer,
 * or int8 or int4. Only these integers give int32, which wraps. */
typedef struct {
    code_matrix a;
    code_matrix b;
    size_t rows;
    size_t columns;
    size_t depth;
    ascq_dtype result; /* float32, float16, bfloat16 or int32. */
    ascq_accumulate accumulate;
    bool saturates;    /* The cast to a 16-bit result. */
    const float *bias; /* With floats: one more term for each column. May be NULL. */
} matmul;

static inline float exact_element(const matmul *product, size_t row, size_t column)
{
    return exact_dot(&product->a, row, &product->b, column, product->depth,
                     product->bias ? product->bias[column] : 0.0f);
}

/* A rectangle of a product. */
typedef struct {
    size_t row;
    size_t column;
    size_t rows;
    size_t columns;
} matmul_tile;

/* The smaller matmul that gives that rectangle. */
matmul matmul_window(const matmul *whole, matmul_tile window);

/* Writes the product to `out`, whose rows are `stride` elements apart. */
ascq_status matmul_run(const runner *runner, const matmul *product, void *out, size_t stride);

/* The rows and columns of the tiles into which a product is best cut for so many threads. One takes
 * a fraction of a second at most. It reads no data. */
matmul_tile best_tile(ascq_isa isa, const matmul *product, int threads);

/* matmul_run for use inside a task, with aligned scratch: under 14 MiB, and enough for every
 * product whose a has that dtype and that is no larger in any dimension. Pass a failure to
 * explain_blas_fault afterwards. */
size_t matmul_scratch_bytes(ascq_dtype operand, size_t rows, size_t columns, size_t depth);
ascq_status matmul_in_task(ascq_isa isa, const matmul *product, void *out, size_t stride,
                           void *scratch);

#endif
