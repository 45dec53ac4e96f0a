/* From matrices of codes to panels. Plain halves are read in place, and all others through a row
 * of floats. */
#include "formats/vector_decode.h"
#include "gemm/lane_facts.h"

/* The last few of a line, and then zeros. */
ALWAYS_INLINE vf32 load_rest(ascq_dtype dtype, const char *line, size_t index, size_t count)
{
    if (dtype == ASCQ_FLOAT32) /* The row of floats has its zeros. */
        return load_values(dtype, line, index);
    uint16_t codes[LANES] = {0};
    memcpy(codes, line + index * sizeof *codes, (count - index) * sizeof *codes);
    return load_values(dtype, codes, 0);
}

ALWAYS_INLINE void store_widened(double *to, vf32 values)
{
    store_f64(to, widen_low(values));
    store_f64(to + DOUBLE_LANES, widen_high(values));
}

ALWAYS_INLINE void store_decoded(decoding kind, void *to, size_t index, vf32 values)
{
    const size_t size = kind == DECODE_FLOATS ? sizeof(float) : sizeof(double);
    prefetch_far((char *)to + index * size, LANES * size);
    if (kind == DECODE_FLOATS)
        store_f32((float *)to + index, values);
    else
        store_widened((double *)to + index,
                      kind == DECODE_MAGNITUDES ? (vf32)magnitude_bits(values) : values);
}

/* A stored row that runs along line `line`. */
ALWAYS_INLINE void decode_along(ascq_dtype dtype, decoding kind, const char *from, size_t count,
                                line_facts facts, size_t line, void *to)
{
    lane_facts seen = {.lowest = splat_u32(UINT32_MAX)};
    for (size_t i = 0; i < count; i += LANES) {
        const vf32 values =
            i + LANES <= count ? load_values(dtype, from, i) : load_rest(dtype, from, i, count);
        store_decoded(kind, to, i, values);
        seen = add_facts(seen, values);
    }
    if (kind == DECODE_DOUBLES)
        add_to_line(facts, line, seen);
}

/* A stored row with one element of every line. */
ALWAYS_INLINE void decode_across(ascq_dtype dtype, decoding kind, const char *from, size_t count,
                                 line_facts facts, void *to)
{
    for (size_t i = 0; i < count; i += LANES) {
        const vf32 values =
            i + LANES <= count ? load_values(dtype, from, i) : load_rest(dtype, from, i, count);
        store_decoded(kind, to, i, values);
        if (kind != DECODE_DOUBLES)
            continue;
        double *squares = facts.norms + i;
        const lane_facts before = {load_f64(squares), load_f64(squares + DOUBLE_LANES),
                                   load_u32(facts.lowest + i)};
        const lane_facts after = add_facts(before, values);
        store_f64(squares, after.low_squares);
        store_f64(squares + DOUBLE_LANES, after.high_squares);
        store_u32(facts.lowest + i, after.lowest);
    }
}

/* Stored rows are short and far apart, which the processor's own prefetch does not follow. */
ALWAYS_INLINE void prefetch_row(const code_matrix *stored, size_t bits, size_t row, size_t count)
{
    const size_t first = stored_index(stored, row, 0) * bits / 8;
    const size_t step = stored->strip ? stored->strip_stride * bits / 8 : CACHE_LINE;
    const size_t each = stored->strip ? stored->strip : CACHE_LINE * 8 / bits;
    for (size_t i = 0, byte = first; i < count; i += each, byte += step)
        prefetch_at(stored->data, byte, 1);
}

/* A row as floats, filled up with zeros to a multiple of REDO_STEP. Infinities also become zeros if
 * a scale has made any: then the result is false, and the caller puts them all back as doubles. */
static bool decode_floats(decoding kind, const code_matrix *matrix, size_t row, size_t count,
                          float *values)
{
    for (size_t i = count / REDO_STEP * REDO_STEP; i < round_up(count, REDO_STEP); i += LANES)
        store_f32(values + i, splat_f32(0.0f));
    if (TUNED(decode_row)(matrix, row, count, values) || kind == DECODE_FLOATS)
        return true;
    for (size_t i = 0; i < count; i++)
        if (isinf(values[i]))
            values[i] = 0.0f;
    return false;
}

/* What lies past float32 has four bits at most, so it is a multiple of this. */
#define HUGE_UNIT 0x1p124f

/* Element i belongs to line `line` + i * `line_step`. */
static void restore_huge(decoding kind, const code_matrix *matrix, size_t row, size_t count,
                         line_facts facts, size_t line, size_t line_step, double *to)
{
    for (size_t i = 0; i < count; i++, line += line_step) {
        const double value = to[i] == 0.0 ? scaled_value_at(matrix, row, i) : 0.0;
        if (value == 0.0)
            continue;
        to[i] = kind == DECODE_MAGNITUDES ? fabs(value) : value;
        if (kind == DECODE_DOUBLES && facts.norms) {
            facts.norms[line] += value * value;
            facts.lowest[line] = (uint32_t)min_size(facts.lowest[line], float_bits(HUGE_UNIT) - 1);
        }
    }
}

/* `dtype` is float32 for all but plain halves. */
ALWAYS_INLINE panel decode_as(ascq_dtype dtype, decoding kind, code_matrix from, size_t lines,
                              size_t depth, line_facts facts, char *to)
{
    _Alignas(CACHE_LINE) float floats[TILE_SIDE];
    const bool along = from.column_stride == 1;
    const code_matrix stored = along ? from : matrix_transposed(from);
    const size_t rows = along ? lines : depth;
    const size_t count = along ? depth : lines;
    const size_t bits = dtype == ASCQ_FLOAT32 ? (size_t)format_of(from.dtype)->bits : 16;
    const size_t stride = padded_stride(count);
    const size_t to_bytes = stride * (kind == DECODE_FLOATS ? sizeof(float) : sizeof(double));
    const size_t ahead = stored.strip ? 8 : ceil_div(2048 * 8 / bits, count);
    for (size_t i = 0; i < rows; i++) {
        prefetch_row(&stored, bits, i + ahead, count);
        const bool fits = dtype != ASCQ_FLOAT32 || decode_floats(kind, &stored, i, count, floats);
        const char *row = dtype == ASCQ_FLOAT32
                              ? (const char *)floats
                              : (const char *)stored.data + i * stored.row_stride * bits / 8;
        if (along)
            decode_along(dtype, kind, row, count, facts, i, to + i * to_bytes);
        else
            decode_across(dtype, kind, row, count, facts, to + i * to_bytes);
        if (!fits)
            restore_huge(kind, &stored, i, count, facts, along ? i : 0, !along,
                         (double *)to + i * stride);
    }
    return (panel){to, along ? stride : 1, along ? 1 : stride};
}

ALWAYS_INLINE panel decode_dtype(ascq_dtype dtype, decoding kind, code_matrix from, size_t lines,
                                 size_t depth, line_facts facts, void *to)
{
    if (kind == DECODE_FLOATS)
        return decode_as(dtype, DECODE_FLOATS, from, lines, depth, facts, to);
    if (kind == DECODE_DOUBLES)
        return decode_as(dtype, DECODE_DOUBLES, from, lines, depth, facts, to);
    return decode_as(dtype, DECODE_MAGNITUDES, from, lines, depth, facts, to);
}

panel decode_panel(decoding kind, code_matrix from, size_t lines, size_t depth, line_facts facts,
                   void *to)
{
    if (!has_plain_halves(&from))
        return decode_dtype(ASCQ_FLOAT32, kind, from, lines, depth, facts, to);
    return from.dtype == ASCQ_FLOAT16
               ? decode_dtype(ASCQ_FLOAT16, kind, from, lines, depth, facts, to)
               : decode_dtype(ASCQ_BFLOAT16, kind, from, lines, depth, facts, to);
}

/* Up to LANES elements that lie `stride` apart, and then zeros. */
ALWAYS_INLINE vf32 gather_values(ascq_dtype dtype, const unaligned_u16 *first, size_t stride,
                                 size_t count)
{
    vu16 codes = {0};
#pragma GCC unroll 16
    for (size_t i = 0; i < LANES; i++)
        codes[i] = i < count ? first[i * stride] : 0;
    return load_values(dtype, &codes, 0);
}

ALWAYS_INLINE void decode_rows_as(ascq_dtype dtype, code_matrix from, const size_t *rows,
                                  size_t count, size_t depth, double *to, size_t stride)
{
    const size_t step = from.column_stride;
    /* A few columns of all rows at a time, since rows that are stored across share cache lines. */
    for (size_t k = 0; k < round_up(depth, REDO_STEP); k += LANES)
        for (size_t i = 0; i < count; i++) {
            vf32 values = splat_f32(0.0f);
            if (k < depth) {
                const unaligned_u16 *first = matrix_from(from, rows[i], k).data;
                values = k + LANES > depth ? gather_values(dtype, first, step, depth - k)
                         : step == 1       ? load_values(dtype, first, 0)
                                           : gather_values(dtype, first, step, LANES);
            }
            store_widened(to + i * stride + k, values);
        }
}

static void decode_any_row(const code_matrix *from, size_t row, size_t depth, double *to)
{
    _Alignas(CACHE_LINE) float floats[REDO_DEPTH];
    const bool fits = decode_floats(DECODE_DOUBLES, from, row, depth, floats);
    for (size_t k = 0; k < round_up(depth, REDO_STEP); k += LANES)
        store_widened(to + k, load_f32(floats + k));
    if (!fits)
        restore_huge(DECODE_DOUBLES, from, row, depth, (line_facts){0}, 0, 0, to);
}

void decode_rows(code_matrix from, const size_t *rows, size_t count, size_t depth, double *to,
                 size_t stride)
{
    /* Rows that are stored along are best read one by one. */
    const size_t together = from.column_stride == 1 || !has_plain_halves(&from) ? 1 : count;
    for (size_t i = 0; i < count; i += together)
        if (!has_plain_halves(&from))
            decode_any_row(&from, rows[i], depth, to + i * stride);
        else if (from.dtype == ASCQ_FLOAT16)
            decode_rows_as(ASCQ_FLOAT16, from, rows + i, together, depth, to + i * stride, stride);
        else
            decode_rows_as(ASCQ_BFLOAT16, from, rows + i, together, depth, to + i * stride, stride);
}
