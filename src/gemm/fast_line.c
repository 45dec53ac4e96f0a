/* The tuned path of decode_line. */
#include "formats/vector_decode.h"
#include "gemm/code_matrix.h"

enum {
    GATHERED = 64
};

/* Up to GATHERED elements that lie `step` apart. */
ALWAYS_INLINE void gather_run(ascq_dtype dtype, const void *data, size_t index, size_t step,
                              size_t count, float *values)
{
    const int bits = format_of(dtype)->bits;
    uint16_t codes[GATHERED] = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        store_code(codes, bits, i, load_code(data, bits, index + i * step));
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store_f32(values + i, load_values(dtype, codes, i));
    if (i < count) {
        const vf32 rest = load_values(dtype, codes, i);
        memcpy(values + i, &rest, (count - i) * sizeof *values);
    }
}

ALWAYS_INLINE void decode_unscaled_as(ascq_dtype dtype, const code_matrix *matrix, size_t row,
                                      size_t count, float *values)
{
    const void *data = matrix->data;
    const size_t strip = matrix->strip;
    const size_t step = matrix->column_stride == 1 || !strip ? matrix->column_stride : strip;
    for (size_t done = 0, run = 0; done < count; done += run) {
        const size_t index = stored_index(matrix, row, done);
        const bool is_within_byte = format_of(dtype)->bits == 4 && index % 2;
        run = count - done;
        if (step == 1 && strip)
            run = min_size(run, strip - ((matrix->first_column + done) & (strip - 1)));
        if (step != 1 || run < LANES || is_within_byte) {
            run = step == 1 && run >= LANES ? 1 : min_size(run, GATHERED);
            gather_run(dtype, data, index, step, run, values + done);
            continue;
        }
        run -= run % LANES;
#pragma GCC unroll 4
        for (size_t i = 0; i < run; i += LANES)
            store_f32(values + done + i, load_values(dtype, data, index + i));
    }
}

#define DECODE_CASE(dtype)                                                                         \
    case dtype:                                                                                    \
        decode_unscaled_as(dtype, matrix, row, count, values);                                     \
        break

static void decode_unscaled(const code_matrix *matrix, size_t row, size_t count, float *values)
{
    switch (matrix->dtype) {
        DECODE_CASE(ASCQ_FLOAT16);
        DECODE_CASE(ASCQ_BFLOAT16);
        DECODE_CASE(ASCQ_FLOAT8_E4M3FN);
        DECODE_CASE(ASCQ_FLOAT8_E5M2);
        DECODE_CASE(ASCQ_HIFLOAT8);
        DECODE_CASE(ASCQ_FLOAT4_E2M1);
        DECODE_CASE(ASCQ_INT8);
        DECODE_CASE(ASCQ_INT4);
    default:
        decode_unscaled_as(ASCQ_FLOAT4_E1M2, matrix, row, count, values);
    }
}

/* The row is a line, so a block of it shares one scale. */
static bool scale_blocks(const code_matrix *matrix, size_t row, size_t count, float *values)
{
    const depth_scales scales = matrix->scales;
    const uint8_t *codes = scales.codes + (matrix->first_row + row) * scales.line_stride;
    const size_t first = matrix->first_column;
    const float shifted = power_of_two(scales.shift);
    bool is_exact = true;
    for (size_t done = 0, run = 0; done < count; done += run) {
        const size_t block = (first + done) / MX_BLOCK;
        const uint32_t code = codes[block / 2 * scales.pair_stride + block % 2];
        const float scale = decode_e8m0(splat_u32(code))[0] * shifted;
        run = min_size(count - done, MX_BLOCK - (first + done) % MX_BLOCK);
        if (code > LARGEST_SAFE_CODE && code != MX_NAN_CODE)
            is_exact &= decode_plainly(matrix, row, done, run, values + done);
        else if (run == MX_BLOCK)
#pragma GCC unroll 8
            for (size_t i = 0; i < MX_BLOCK; i += LANES)
                store_f32(values + done + i, load_f32(values + done + i) * scale);
        else
            for (size_t i = 0; i < run; i++)
                values[done + i] *= scale;
    }
    return is_exact;
}

/* One of each pair, for LANES lines. */
ALWAYS_INLINE vu32 load_scale_codes(const uint8_t *pairs, size_t line_stride, size_t which)
{
    if (line_stride == 2)
        return load_u16(pairs) >> (uint32_t)(8 * which) & 0xFF;
    vu32 codes = {0};
#pragma GCC unroll 16
    for (size_t i = 0; i < LANES; i++)
        codes[i] = pairs[i * line_stride + which];
    return codes;
}

/* The row has one element of each line. */
static bool scale_each(const code_matrix *matrix, size_t row, size_t count, float *values)
{
    const depth_scales scales = matrix->scales;
    const size_t block = (matrix->first_row + row) / MX_BLOCK;
    const uint8_t *pairs =
        scales.codes + matrix->first_column * scales.line_stride + block / 2 * scales.pair_stride;
    const float shifted = power_of_two(scales.shift);
    bool is_exact = true;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vu32 codes =
            load_scale_codes(pairs + i * scales.line_stride, scales.line_stride, block % 2);
        if (any_lane((vi32)codes > LARGEST_SAFE_CODE))
            is_exact &= decode_plainly(matrix, row, i, LANES, values + i);
        else
            store_f32(values + i, load_f32(values + i) * (decode_e8m0(codes) * shifted));
    }
    return (i == count || decode_plainly(matrix, row, i, count - i, values + i)) && is_exact;
}

bool TUNED(decode_row)(const code_matrix *matrix, size_t row, size_t count, float *values)
{
    decode_unscaled(matrix, row, count, values);
    if (!matrix->scales.codes)
        return true;
    return matrix->scales.lines_are_rows ? scale_blocks(matrix, row, count, values)
                                         : scale_each(matrix, row, count, values);
}
