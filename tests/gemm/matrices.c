#include "gemm/matrices.h"

#include "formats/element.h"
#include "support/random.h"

#include <stdlib.h>

const char *const matrix_kind_names[MATRIX_KINDS] = {"normal",
                                                     "heavy-tailed",
                                                     "small integers",
                                                     "zero rows and columns",
                                                     "infinities and NaNs",
                                                     "exact cancellation",
                                                     "ties under cancellation",
                                                     "wide exponents",
                                                     "opposed scales",
                                                     "all finite codes",
                                                     "wide exponents, cancelling to ties",
                                                     "all finite codes, cancelling to ties"};

enum {
    TIE_TERMS = 4
};

typedef struct {
    matrix_kind kind;
    const format *half;
    uint64_t seed;
    bool is_b;
    size_t depth;
} operand;

/* Bell-shaped, with variance 1: a sum of four uniform numbers. */
static float bell(rng *rng)
{
    const uint64_t bits = roll(rng);
    const uint64_t sum =
        (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
    return ((float)sum - 131070.0f) / 37837.0f;
}

static float draw(const operand *of, size_t line, size_t k)
{
    rng own = {(of->seed * 2 + of->is_b) * 0xD1342543DE82EF95U + (line << 32) + k};
    rng of_k = {of->seed + k};
    const int spread = of->half->dtype == ASCQ_FLOAT16 ? 13 : 30;
    const float value = bell(&own);
    switch (of->kind) {
    case HEAVY_TAILED: /* A tail like Student's with 3 degrees of freedom, and outlier channels. */
        return value / cbrtf((float)roll_between(&own, 1, 1 << 20) * 0x1p-20f) *
               (!of->is_b && one_in(&of_k, 128) ? 30.0f : 1.0f);
    case SMALL_INTEGERS:
        return (float)roll_between(&own, -2, 2);
    case ZERO_LINES:
        return line % 2 ? value * 0.0f : value;
    case NOT_FINITE:
        if (roll(&own) % of->depth)
            return value;
        return one_in(&own, 4) ? NAN : value * INFINITY;
    case WIDE:
    case WIDE_CANCELLING:
        return ldexpf(value, roll_between(&own, -spread, spread));
    case OPPOSED_SCALES:
        return ldexpf(value, (of->is_b ? -1 : 1) * roll_between(&of_k, -spread, spread));
    case ANY_FINITE:
    case ANY_CANCELLING:
        return copysignf(decode(of->half, roll_between(&own, 0, (int)of->half->largest)), value);
    default:
        return value;
    }
}

/* 1, half of the 16-bit dtype's last place, half of float32's, and then -2^-48, 0 or 2^-48. */
static float tie_term(const operand *of, size_t line, size_t k)
{
    const float half_place = power_of_two(-1 - of->half->fraction_bits);
    const float of_a[TIE_TERMS] = {1.0f, half_place, 0x1p-12f, 0x1p-24f * ((float)(line % 3) - 1)};
    const float of_b[TIE_TERMS] = {1.0f, 1.0f, 0x1p-12f, 0x1p-24f};
    return of->is_b ? (line % 2 ? -of_b[k] : of_b[k]) : of_a[k];
}

static float element(const operand *of, size_t line, size_t k)
{
    const bool has_ties = of->kind == TIES || of->kind >= WIDE_CANCELLING;
    if (!has_ties && of->kind != CANCELLING)
        return draw(of, line, k);
    const size_t lead = has_ties ? min_size(TIE_TERMS, of->depth) : 0;
    if (k < lead)
        return tie_term(of, line, k);
    const size_t pairs = (of->depth - lead) / 2;
    if (k < lead + pairs || k == lead + 2 * pairs)
        return draw(of, line, k);
    return (of->is_b ? -1.0f : 1.0f) * draw(of, line, k - pairs);
}

static void fill_lines(const operand *of, const void *data, size_t lines, size_t line_stride,
                       size_t k_stride)
{
    const bool along = k_stride == 1;
    for (size_t i = 0; i < (along ? lines : of->depth); i++)
        for (size_t j = 0; j < (along ? of->depth : lines); j++) {
            const size_t line = along ? i : j;
            const size_t k = along ? j : i;
            store_encoded((void *)data, line * line_stride + k * k_stride,
                          (encoding){of->half, ASCQ_RINT, false}, element(of, line, k));
        }
}

void fill_operands(const matmul *product, matrix_kind kind, uint64_t seed)
{
    operand of = {kind, format_of(product->a.dtype), seed, false, product->depth};
    if (!of.half)
        abort();
    fill_lines(&of, product->a.data, product->rows, product->a.row_stride,
               product->a.column_stride);
    of.is_b = true;
    fill_lines(&of, product->b.data, product->columns, product->b.column_stride,
               product->b.row_stride);
}

static code_matrix new_matrix(ascq_dtype dtype, size_t rows, size_t columns, bool transposed)
{
    const char *memory = calloc(rows * columns * sizeof(uint16_t) + 1, 1);
    if (!memory)
        abort();
    return strided_matrix(memory + 1, dtype, transposed ? 1 : columns, transposed ? rows : 1);
}

matmul new_product(product_shape shape, ascq_dtype dtype, matrix_kind kind, uint64_t seed)
{
    const matmul product = {new_matrix(dtype, shape.rows, shape.depth, shape.trans_a),
                            new_matrix(dtype, shape.depth, shape.columns, shape.trans_b),
                            shape.rows,
                            shape.columns,
                            shape.depth,
                            .result = dtype};
    fill_operands(&product, kind, seed);
    return product;
}

void free_product(const matmul *product)
{
    free((char *)product->a.data - 1);
    free((char *)product->b.data - 1);
}
