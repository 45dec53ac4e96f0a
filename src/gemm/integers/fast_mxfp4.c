/* MXFP4 as integers. Twice a float4_e2m1 is a whole number up to 12, so a line is whole multiples
 * of half its least scale. A sum that fits in 32 bits is then exact, and is rounded once. */
#include "formats/bulk.h"
#include "gemm/integers/packing.h"

enum {
    LARGEST_ELEMENT = 12,
    MOST_SHIFT = 11, /* 12 * 2^11 fits in 16 bits. */
    STEPS_IN_BLOCK = MX_BLOCK / 2
};

ALWAYS_INLINE double two_to_the(int exponent)
{
    return bits_double((uint64_t)(exponent + 1023) << 52);
}

/* The scales of lines whose depth starts with a block. */
typedef struct {
    const uint8_t *codes;
    size_t line_stride;
    size_t pair_stride;
    size_t first_block;
} line_scales;

static line_scales scales_of(const code_matrix *lines)
{
    const depth_scales *own = &lines->scales;
    return (line_scales){own->codes + lines->first_row * own->line_stride, own->line_stride,
                         own->pair_stride, lines->first_column / MX_BLOCK};
}

ALWAYS_INLINE unsigned scale_code(line_scales scales, size_t line, size_t block)
{
    block += scales.first_block;
    return scales.codes[line * scales.line_stride + block / 2 * scales.pair_stride + block % 2];
}

static bool is_zero_block(const code_matrix *lines, size_t line, size_t block, size_t depth)
{
    for (size_t k = block * MX_BLOCK; k < min_size((block + 1) * MX_BLOCK, depth); k++)
        if (load_code(lines->data, 4, stored_index(lines, line, k)) & 7)
            return false;
    return true;
}

typedef struct {
    unsigned least;
    unsigned greatest;
    double squares; /* Of the scales, times 2^254. */
} scale_span;

/* With `skips_zeros`, a block of zeros widens no span, unless its scale is NaN. */
ALWAYS_INLINE scale_span span_of(const code_matrix *lines, size_t line, size_t depth,
                                 bool skips_zeros)
{
    const line_scales scales = scales_of(lines);
    scale_span span = {MX_NAN_CODE, 0, 0.0};
    for (size_t block = 0; block < ceil_div(depth, MX_BLOCK); block++) {
        const unsigned code = scale_code(scales, line, block);
        if (skips_zeros && (code < span.least || code > span.greatest) && code != MX_NAN_CODE &&
            is_zero_block(lines, line, block, depth))
            continue;
        span.least = code < span.least ? code : span.least;
        span.greatest = code > span.greatest ? code : span.greatest;
        span.squares += two_to_the(2 * (int)code);
    }
    return span;
}

/* Bounds the squared norm of every line, in its own units. Infinite if a line does not fit. */
static double find_line_units(const code_matrix *lines, size_t count, size_t depth, uint8_t *units)
{
    if (!lines->scales.codes || !lines->scales.lines_are_rows || lines->first_column % MX_BLOCK)
        return INFINITY;
    const unsigned harmless_shift = 3;
    double largest = 1.0;
    for (size_t i = 0; i < count; i++) {
        scale_span span = span_of(lines, i, depth, false);
        if (span.greatest > span.least + harmless_shift)
            span = span_of(lines, i, depth, true);
        if (span.greatest == MX_NAN_CODE || span.greatest > span.least + MOST_SHIFT)
            return INFINITY;
        units[i] = (uint8_t)span.least;
        const double squares = span.squares * two_to_the(-2 * (int)span.least);
        largest = squares > largest ? squares : largest;
    }
    return largest * MX_BLOCK * LARGEST_ELEMENT * LARGEST_ELEMENT;
}

/* No sum passes the product of two norms. The limit is 2^62, less a margin for its own rounding. */
bool find_units(const matmul *tile, const integer_memory *memory)
{
    const code_matrix columns = matrix_transposed(tile->b);
    const double rows = find_line_units(&tile->a, tile->rows, tile->depth, memory->row_units);
    return rows < INFINITY &&
           rows * find_line_units(&columns, tile->columns, tile->depth, memory->column_units) <
               0x1.FFp61;
}

/* In both halves of a word. A block of zeros may have any scale, and gets any factor. */
ALWAYS_INLINE uint32_t factor_of(unsigned code, unsigned unit)
{
    return UINT32_C(0x10001) << ((code - unit) & 15);
}

ALWAYS_INLINE void scale_vector(char *words, vu32 factors)
{
    store_u32(words, (vu32)((vi16)load_u32(words) * (vi16)factors));
}

void scale_rows(const line_block *rows, const uint8_t *units, char *packed)
{
    const line_scales scales = scales_of(&rows->matrix);
    const size_t block_bytes = MX_BLOCK * sizeof(int16_t);
    const size_t blocks = ceil_div(rows->depth, MX_BLOCK);
    for (size_t i = 0; i < rows->count; i++) {
        char *row = packed + i * packed_row_stride(rows->depth);
        for (size_t block = 0; block < blocks; block++) {
            const vu32 factors = splat_u32(factor_of(scale_code(scales, i, block), units[i]));
            for (size_t done = 0; done < block_bytes; done += VECTOR_BYTES)
                scale_vector(row + block * block_bytes + done, factors);
        }
    }
}

void scale_columns(const line_block *columns, const uint8_t *units, char *packed)
{
    const line_scales scales = scales_of(&columns->matrix);
    const size_t steps = step_count(columns);
    for (size_t first = 0; first < columns->count; first += PANEL_LINES) {
        const size_t count = min_size(columns->count - first, PANEL_LINES);
        for (size_t step = 0; step < steps; step += STEPS_IN_BLOCK) {
            uint32_t shifts[PANEL_LINES] = {0};
            FOR_UNROLLED (j, PANEL_LINES)
                if (j < count)
                    shifts[lane_of(j)] =
                        scale_code(scales, first + j, step / STEPS_IN_BLOCK) - units[first + j];
            FOR_UNROLLED (i, 4) {
                const vu32 factors = splat_u32(0x10001) << (load_u32(shifts + i * LANES) & 15);
                char *words = packed + packed_offset(first / LANES + i, steps);
                for (size_t k = step; k < min_size(step + STEPS_IN_BLOCK, steps); k++)
                    scale_vector(words + k * BLOCK_BYTES, factors);
            }
        }
    }
}

/* LANES of a row's sums, from `first` on. */
ALWAYS_INLINE vf32 nearest_floats(const matmul *tile, vi32 sums, const uint8_t *units, int exponent,
                                  size_t first)
{
    typedef double doubles __attribute__((vector_size(2 * VECTOR_BYTES)));
    typedef uint64_t words __attribute__((vector_size(2 * VECTOR_BYTES)));
    const vu32 exponents = load_u8(units + first) + (uint32_t)(exponent + 1023);
    /* Lane by lane, since gcc 12 crashes on the vector's conversion when it does not optimise. */
    doubles wide;
    for (int lane = 0; lane < LANES; lane++)
        wide[lane] = sums[lane];
    const doubles exact = wide * (doubles)(__builtin_convertvector(exponents, words) << 52);
    vf64 halves[2];
    memcpy(halves, &exact, sizeof halves);
    if (!tile->bias)
        return narrow_f64(halves[0], halves[1]);
    vf32 bias = splat_f32(0.0f);
    if (first + LANES <= tile->columns)
        bias = load_f32(tile->bias + first);
    else
        memcpy(&bias, tile->bias + first, (tile->columns - first) * sizeof(float));
    return narrow_f64(add_to_odd(halves[0], widen_low(bias)),
                      add_to_odd(halves[1], widen_high(bias)));
}

void store_scaled(ascq_isa isa, const matmul *tile, const integer_memory *memory, size_t row,
                  void *out, size_t first)
{
    uint32_t *sums = memory->sums + row * memory->stride;
    const size_t count = tile->columns;
    const int exponent =
        memory->row_units[row] + tile->a.scales.shift + tile->b.scales.shift - 2 * (F32_BIAS + 1);
    for (size_t j = 0; j < count; j += LANES)
        store_f32(sums + j, nearest_floats(tile, (vi32)load_u32(sums + j), memory->column_units,
                                           exponent, j));
    encode_run(isa, (encoding){format_of(tile->result), ASCQ_RINT, .saturate = false},
               (const float *)sums, count, out, first);
}
