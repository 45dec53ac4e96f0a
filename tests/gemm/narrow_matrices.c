#include "gemm/narrow_matrices.h"

#include <stdlib.h>

static void *new_bytes(size_t count)
{
    void *bytes = malloc(count);
    if (!bytes)
        abort();
    return memset(bytes, 0xFF, count);
}

void set_code(const code_matrix *operand, size_t line, size_t k, uint32_t code)
{
    const int bits = format_of(operand->dtype)->bits;
    const size_t index = stored_index(operand, line, k);
    const uint32_t next = bits == 4 ? load_code(operand->data, 4, index | 1) : 0;
    store_code((void *)operand->data, bits, index, code);
    if (bits == 4 && index % 2 == 0)
        store_code((void *)operand->data, bits, index + 1, next);
}

void set_scale(const code_matrix *operand, size_t line, size_t k, uint32_t code)
{
    const depth_scales *scales = &operand->scales;
    k += operand->first_column;
    ((uint8_t *)scales->codes)[(operand->first_row + line) * scales->line_stride +
                               k / MX_PAIR * scales->pair_stride + k / MX_BLOCK % 2] =
        (uint8_t)code;
}

static uint32_t draw_scale(rng *rng, scale_kind kind)
{
    if (kind == END_SCALES)
        return one_in(rng, 200) ? MX_NAN_CODE : PICK(rng, 0, 0, 0, 1, 239, 240, 254);
    return (uint32_t)(kind == NEAR_SCALES ? roll_between(rng, 125, 128)
                                          : roll_between(rng, 0, 254));
}

static uint32_t draw_finite(rng *rng, const format *own)
{
    for (;;) {
        const uint32_t code = roll(rng) & (BIT(own->bits) - 1);
        if (isfinite(decode(own, code)))
            return code;
    }
}

code_matrix new_operand(rng *rng, operand_layout layout)
{
    const format *own = format_of(layout.dtype);
    const size_t lines = layout.first_line + layout.lines;
    const size_t depth = layout.first_k + layout.depth;
    const size_t rows = layout.is_stored_along ? lines : depth;
    const size_t width = round_up(layout.is_stored_along ? depth : lines, own->bits == 4 ? 2 : 1);
    const size_t count =
        layout.strip ? round_up(rows, 16) * round_up(width, layout.strip) : rows * width;
    const ascq_tensor tensor = {.data = new_bytes(count * (size_t)own->bits / 8),
                                .dtype = layout.dtype,
                                .ndim = 2,
                                .shape = {(int64_t)rows, (int64_t)width}};
    code_matrix operand = stored_matrix(&tensor, 0, layout.strip);
    if (!layout.is_stored_along)
        operand = matrix_transposed(operand);
    if (layout.scales != NO_SCALES) {
        const size_t scales = mx_scale_count(depth);
        operand.scales =
            (depth_scales){new_bytes(lines * scales), layout.has_scales_along ? scales : 2,
                           layout.has_scales_along ? 2 : 2 * lines, .lines_are_rows = true};
    }
    operand.first_row = layout.first_line;
    operand.first_column = layout.first_k;
    for (size_t line = 0; line < layout.lines; line++)
        for (size_t k = 0; k < layout.depth; k++) {
            set_code(&operand, line, k, draw_finite(rng, own));
            if (layout.scales != NO_SCALES && (k == 0 || (layout.first_k + k) % MX_BLOCK == 0))
                set_scale(&operand, line, k, draw_scale(rng, layout.scales));
        }
    return operand;
}

void free_operand(const code_matrix *operand)
{
    free((void *)operand->data);
    free((void *)operand->scales.codes);
}
