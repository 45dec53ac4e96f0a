#include "gemm/narrow_products.h"

#include <stdlib.h>

static code_matrix operand_from(rng *rng, operand_layout layout)
{
    layout.is_stored_along = one_in(rng, 2);
    layout.has_scales_along = layout.is_stored_along != one_in(rng, 4);
    layout.strip = PICK(rng, 0, 0, 32, 64);
    layout.first_line = PICK(rng, 0, 0, 1, 16, 37);
    code_matrix operand = new_operand(rng, layout);
    operand.scales.shift =
        layout.dtype != ASCQ_HIFLOAT8 && layout.scales && one_in(rng, 3) ? -6 : 0;
    return operand;
}

code_matrix random_operand(rng *rng, ascq_dtype dtype, size_t lines, size_t depth,
                           scale_kind scales)
{
    return operand_from(
        rng, (operand_layout){dtype, lines, depth, .first_k = PICK(rng, 0, 0, 1, 32, 77),
                              .scales = dtype_in(dtype, INTEGER_DTYPES) ? NO_SCALES : scales});
}

float *new_bias(rng *rng, const matmul *product)
{
    float *bias = malloc(product->columns * sizeof *bias);
    if (!bias)
        abort();
    for (size_t j = 0; j < product->columns; j++) {
        const float sum = exact_dot(&product->a, 0, &product->b, j, product->depth, 0.0f);
        const float odd = bits_float(float_bits(sum * 0x1p24f) | 1);
        const float choices[] = {-sum,       -sum,           odd,
                                 -odd,       sum * 0x1p-24f, 0x1p-149f,
                                 -0x1p-149f, -0.0f,          bits_float((uint32_t)roll(rng)),
                                 1.1f,       -INFINITY};
        bias[j] = choices[roll(rng) % COUNT_OF(choices)];
    }
    return bias;
}

/* The blocks of the second half repeat those of the first, and a few terms follow. The first of
 * those is a power of two, so that a bias can make a tie of it. */
static void repeat_blocks(const code_matrix *operand, size_t lines, size_t depth, bool negates)
{
    const format *own = format_of(operand->dtype);
    const size_t half = (depth - 1) / MX_PAIR * MX_BLOCK;
    for (size_t line = 0; line < lines; line++) {
        for (size_t k = 0; k < half; k++) {
            const float value = decode(own, code_at(operand, line, k));
            set_code(operand, line, half + k,
                     encode(own, negates ? -value : value, ASCQ_RINT, false));
            if (operand->scales.codes)
                set_scale(operand, line, half + k, scale_code_at(operand, line, k));
        }
        set_code(operand, line, 2 * half, encode(own, 1.0f, ASCQ_RINT, false));
        for (size_t k = 2 * half + 1 + line % 3; k < depth; k++)
            set_code(operand, line, k, 0);
    }
}

matmul new_narrow_product(rng *rng, size_t rows, size_t columns, size_t depth)
{
    static const ascq_dtype pairs[][2] = {
        {ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT8_E4M3FN}, {ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT8_E5M2},
        {ASCQ_FLOAT8_E5M2, ASCQ_FLOAT8_E4M3FN},   {ASCQ_FLOAT8_E5M2, ASCQ_FLOAT8_E5M2},
        {ASCQ_HIFLOAT8, ASCQ_HIFLOAT8},           {ASCQ_FLOAT4_E2M1, ASCQ_FLOAT4_E2M1},
        {ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT4_E2M1}};
    const ascq_dtype *dtypes = pairs[roll(rng) % COUNT_OF(pairs)];
    const scale_kind scales = roll(rng) % SCALE_KINDS;
    const bool cancels = one_in(rng, 2);
    code_matrix operands[2];
    for (size_t side = 0; side < 2; side++) {
        const size_t lines = side ? columns : rows;
        operands[side] =
            cancels
                ? operand_from(rng, (operand_layout){dtypes[side], lines, depth, .scales = scales})
                : random_operand(rng, dtypes[side], lines, depth, scales);
        if (cancels)
            repeat_blocks(&operands[side], lines, depth, side);
        /* These codes hold the infinities and NaNs of all three 8-bit formats. */
        while (dtypes[side] != ASCQ_FLOAT4_E2M1 && one_in(rng, 4)) {
            const size_t line = roll(rng) % lines;
            const size_t k = roll(rng) % depth;
            set_code(&operands[side], line, k, PICK(rng, 0x7F, 0x7C, 0xFC, 0x6F, 0xEF, 0x80));
        }
    }
    matmul product = {operands[0], matrix_transposed(operands[1]), rows, columns,
                      depth,       .result = ASCQ_FLOAT32};
    if (one_in(rng, 2))
        product.bias = new_bias(rng, &product);
    return product;
}

void free_narrow_product(const matmul *product)
{
    free_operand(&product->a);
    free_operand(&product->b);
    free((void *)product->bias);
}
