/* One tile of the exact matmul. The products are exact in double, and cannot overflow
 * or underflow there, so only the additions err. With S >= sum |a b|:
 *
 *   - In any order they err by less than K 2^-53 S. Twice that also covers the rounding of S, and
 *     of the interval's ends. Rounding is monotonic: if both ends give one stored value, it is
 * right.
 *   - If a power of two U divides every product and S <= 2^52 U, no addition errs at all.
 *   - If S is not finite, the IEEE sum is the right infinity or NaN in any order.
 *
 * S is first the row's norm times the column's, and then, if that leaves much open, |a| * |b|.
 * A bias is added to the ends, without error. */
#include "formats/vector_encode.h"
#include "gemm/simd_block.h"
#include "gemm/tile.h"

static ascq_status sum_products(const tile_work *tile, decoding kind, void *sums)
{
    const matmul *product = tile->product;
    const tile_memory *memory = &tile->memory;
    const code_matrix b_lines = matrix_transposed(product->b);
    panel_sum sum = {.isa = tile->isa,
                     .precision = kind == DECODE_FLOATS ? PANEL_FLOAT : PANEL_DOUBLE,
                     .rows = product->rows,
                     .columns = product->columns,
                     .values = sums,
                     .stride = memory->stride,
                     .scratch = memory->panel_scratch};
    /* Rounding takes whole vectors, so what follows each row must be a number. */
    const size_t whole = product->columns / LANES * LANES;
    for (size_t i = 0; whole < product->columns && i < product->rows; i++)
        memset((char *)sums + (i * sum.stride + whole) * sum.precision, 0, LANES * sum.precision);

    const size_t step = TILE_DEPTH * sizeof(double) / sum.precision;
    for (size_t k = 0; k < product->depth; k += step) {
        const size_t depth = min_size(step, product->depth - k);
        const panel a = decode_panel(kind, matrix_from(product->a, 0, k), product->rows, depth,
                                     memory->rows, memory->a_panel);
        const panel b = decode_panel(kind, matrix_from(b_lines, 0, k), product->columns, depth,
                                     memory->columns, memory->b_panel);
        TRY(panel_sum_add(&sum, a, panel_transposed(b), depth));
    }
    return panel_sum_finish(&sum);
}

static void start_facts(line_facts facts, size_t lines)
{
    memset(facts.norms, 0, round_up(lines, LANES) * sizeof *facts.norms);
    memset(facts.lowest, 0xFF, round_up(lines, LANES) * sizeof *facts.lowest);
}

/* Returns whether every element was finite. */
static bool finish_facts(line_facts facts, size_t lines)
{
    bool is_finite = true;
    for (size_t i = 0; i < round_up(lines, LANES); i++) {
        is_finite &= facts.norms[i] < INFINITY;
        facts.norms[i] = sqrt(facts.norms[i]);
        facts.units[i] =
            bits_double(double_bits(bits_float(facts.lowest[i] + 1)) & double_bits(INFINITY));
    }
    return is_finite;
}

static void find_strip_spans(tile_work *tile)
{
    const line_facts facts = tile->memory.columns;
    for (size_t j = 0; j < tile->product->columns; j++)
        if (facts.norms[j] > tile->strip_spans[j / STRIP] * facts.units[j])
            tile->strip_spans[j / STRIP] = facts.norms[j] / facts.units[j];
}

/* A NaN must be canonical. */
ALWAYS_INLINE void store_results(ascq_dtype result, char *to, size_t index, vf32 values)
{
    if (result == ASCQ_FLOAT32) {
        store_f32(to + index * sizeof(float), values);
    } else if (result == ASCQ_FLOAT16) {
        store_halves(to + index * sizeof(uint16_t), narrow_f16(values));
    } else {
        const vu32 codes = round_high_half(values) >> 16;
        const vu8 packed = narrow_u16(codes, codes);
        memcpy(to + index * sizeof(uint16_t), &packed, sizeof(vu16));
    }
}

/* Up to STRIP elements of one row. */
typedef struct {
    const double *sums;
    const double *sizes; /* S is one of these times `scale`. */
    double scale;
    const double *column_units;
    double row_unit;
    double tolerance; /* K 2^-52 */
    size_t count;
    char *out;
    const double *bias; /* NULL if there is none. */
} strip;

/* The floats nearest to two vectors of sums, from `j` on, and their bias. */
ALWAYS_INLINE vf32 nearest_floats(const double *bias, size_t j, vf64 low, vf64 high)
{
    if (!bias)
        return narrow_f64(low, high);
    return canonical_nan(narrow_f64(add_to_odd(low, load_f64(bias + j)),
                                    add_to_odd(high, load_f64(bias + j + DOUBLE_LANES))));
}

/* For sums that are known to be exact. Adding 0 makes a sum of zero +0. */
ALWAYS_INLINE void round_exact_sums(ascq_dtype result, const double *sums, const double *bias,
                                    size_t count, char *out)
{
    for (size_t j = 0; j < count; j += LANES)
        store_results(result, out, j,
                      nearest_floats(bias, j, load_f64(sums + j) + 0.0,
                                     load_f64(sums + j + DOUBLE_LANES) + 0.0));
}

/* Bits that are equal just when the stored values are. Not for NaN. */
ALWAYS_INLINE vu32 stored_bits(ascq_dtype result, vf32 values)
{
    return result == ASCQ_BFLOAT16 ? round_high_half(values) >> 16
                                   : (vu32)round_values_to(result, values);
}

/* For finite sums: true if the bound alone settles them all. */
ALWAYS_INLINE bool round_quickly(ascq_dtype result, strip part)
{
    const vf64 factor = splat_f64(part.scale * part.tolerance);
    vu32 differ = {0};
    for (size_t j = 0; j < part.count; j += LANES) {
        const vf64 sum[2] = {load_f64(part.sums + j), load_f64(part.sums + j + DOUBLE_LANES)};
        const vf64 size[2] = {load_f64(part.sizes + j), load_f64(part.sizes + j + DOUBLE_LANES)};
        const vf32 low = nearest_floats(part.bias, j, fma_f64(size[0], -factor, sum[0]),
                                        fma_f64(size[1], -factor, sum[1]));
        const vf32 high = nearest_floats(part.bias, j, fma_f64(size[0], factor, sum[0]),
                                         fma_f64(size[1], factor, sum[1]));
        differ |= stored_bits(result, low) ^ stored_bits(result, high);
        store_results(result, part.out, j, high);
    }
    return !any_lane(differ != 0);
}

ALWAYS_INLINE vf64 error_bound(const strip *part, size_t j)
{
    const vf64 size = load_f64(part->sizes + j) * part->scale;
    const vf64 exact_up_to = load_f64(part->column_units + j) * (part->row_unit * 0x1p52);
    const vi64 may_err = (vi64)(size > exact_up_to) & (vi64)(size < splat_f64(INFINITY));
    return (vf64)((vi64)(size * part->tolerance) & may_err);
}

/* Returns the elements that stay open. */
ALWAYS_INLINE uint64_t round_carefully(ascq_dtype result, const strip *part)
{
    uint64_t open = 0;
    for (size_t j = 0; j < part->count; j += LANES) {
        const vf64 sum[2] = {load_f64(part->sums + j) + 0.0,
                             load_f64(part->sums + j + DOUBLE_LANES) + 0.0};
        const vf64 bound[2] = {error_bound(part, j), error_bound(part, j + DOUBLE_LANES)};
        const vf32 low =
            canonical_nan(nearest_floats(part->bias, j, sum[0] - bound[0], sum[1] - bound[1]));
        const vf32 high =
            canonical_nan(nearest_floats(part->bias, j, sum[0] + bound[0], sum[1] + bound[1]));
        store_results(result, part->out, j, high);
        const vi32 differ =
            (vu32)round_values_to(result, low) != (vu32)round_values_to(result, high);
        if (any_lane(differ))
            for (size_t lane = 0; lane < LANES; lane++)
                open |= (uint64_t)(differ[lane] & 1) << (j + lane);
    }
    return part->count < STRIP ? open & ((UINT64_C(1) << part->count) - 1) : open;
}

typedef enum {
    BY_FINITE_NORMS,
    BY_NORMS,
    BY_MAGNITUDES, /* Only the strips that are open. */
    UNBOUNDED      /* The sums are floats, and are taken as they are. Open means not finite. */
} rounding_pass;

ALWAYS_INLINE bool round_floats(ascq_dtype result, const float *sums, const double *bias,
                                size_t count, char *out)
{
    prefetch_far(sums, STRIP * sizeof(float));
    vu32 largest = {0};
    for (size_t j = 0; j < count; j += LANES) {
        vf32 values = load_f32(sums + j);
        largest = max_u32(largest, magnitude_bits(values));
        if (bias)
            values += narrow_f64(load_f64(bias + j), load_f64(bias + j + DOUBLE_LANES));
        store_results(result, out, j, canonical_nan(values));
    }
    return any_lane((vi32)largest >= (int32_t)float_bits(INFINITY));
}

ALWAYS_INLINE uint64_t round_strip(ascq_dtype result, const tile_work *tile, rounding_pass pass,
                                   const double *bias, size_t row, size_t column, size_t count,
                                   char *out)
{
    const tile_memory *memory = &tile->memory;
    const size_t first = row * memory->stride + column;
    if (pass == UNBOUNDED)
        return round_floats(result, (const float *)memory->sums + first, bias, count, out);
    prefetch_far(memory->sums + first, STRIP * sizeof(double));
    if (pass == BY_FINITE_NORMS && memory->rows.norms[row] * tile->strip_spans[column / STRIP] <=
                                       0x1p52 * memory->rows.units[row]) {
        round_exact_sums(result, memory->sums + first, bias, count, out);
        return 0;
    }
    const bool by_norms = pass != BY_MAGNITUDES;
    const strip part = {memory->sums + first,
                        by_norms ? memory->columns.norms + column : memory->magnitudes + first,
                        by_norms ? memory->rows.norms[row] : 1.0,
                        memory->columns.units + column,
                        memory->rows.units[row],
                        (double)tile->product->depth * 0x1p-52,
                        count,
                        out,
                        bias};
    if (pass == BY_FINITE_NORMS && round_quickly(result, part))
        return 0;
    return round_carefully(result, &part);
}

ALWAYS_INLINE bool round_tile_to(ascq_dtype result, const tile_work *tile, rounding_pass pass)
{
    const size_t size = result == ASCQ_FLOAT32 ? sizeof(float) : sizeof(uint16_t);
    uint64_t *pending = tile->memory.pending;
    uint64_t any_open = 0;
    for (size_t i = 0; i < tile->product->rows; i++)
        for (size_t j = 0; j < tile->product->columns; j += STRIP, pending++) {
            if (pass == BY_MAGNITUDES && !*pending)
                continue;
            const size_t count = min_size(STRIP, tile->product->columns - j);
            char *out = tile->out + (i * tile->out_stride + j) * size;
            for (size_t byte = 0; i + 1 < tile->product->rows && byte < count * size;
                 byte += CACHE_LINE)
                __builtin_prefetch(out + tile->out_stride * size + byte);
            char edge[STRIP * sizeof(float)];
            char *to = count % LANES ? edge : out;
            *pending = tile->product->bias
                           ? round_strip(result, tile, pass, tile->memory.bias + j, i, j, count, to)
                           : round_strip(result, tile, pass, NULL, i, j, count, to);
            if (count % LANES)
                memcpy(out, edge, count * size);
            any_open |= *pending;
        }
    return any_open != 0;
}

/* Stores what it can, and returns whether anything is pending. */
static bool round_tile(const tile_work *tile, rounding_pass pass)
{
    if (tile->product->result == ASCQ_FLOAT32)
        return round_tile_to(ASCQ_FLOAT32, tile, pass);
    if (tile->product->result == ASCQ_FLOAT16)
        return round_tile_to(ASCQ_FLOAT16, tile, pass);
    return round_tile_to(ASCQ_BFLOAT16, tile, pass);
}

/* Whether redoing what is pending would cost several times as much as one more product. A level
 * costs about a product and a half, and one element of a strip speaks for the rest. */
static bool is_worth_magnitudes(const tile_work *tile)
{
    const tile_memory *memory = &tile->memory;
    size_t levels = 0;
    for (size_t word = 0; word < tile->product->rows * memory->strips; word++) {
        const uint64_t open = memory->pending[word];
        if (open)
            levels += (size_t)__builtin_popcountll(open) *
                      levels_needed(tile, word / memory->strips,
                                    word % memory->strips * STRIP + __builtin_ctzll(open));
    }
    return 2 * levels > 5 * tile->product->rows * tile->product->columns;
}

/* Settles what is pending in some rows, which are taken as a tile of their own. Where magnitudes do
 * not help one band, the sums cancel, and they are not tried on the next. */
static ascq_status settle_band(const tile_work *tile, size_t row, size_t rows, bool *cancels)
{
    const matmul product =
        matmul_window(tile->product, (matmul_tile){row, 0, rows, tile->product->columns});
    tile_work band = *tile;
    band.product = &product;
    band.out += row * tile->out_stride * (size_t)format_of(product.result)->bits / 8;
    band.memory.sums += row * band.memory.stride;
    band.memory.pending += row * band.memory.strips;
    band.memory.rows.norms += row;
    band.memory.rows.units += row;
    if (!*cancels && is_worth_magnitudes(&band)) {
        TRY(sum_products(&band, DECODE_MAGNITUDES, band.memory.magnitudes));
        round_tile(&band, BY_MAGNITUDES);
        *cancels = is_worth_magnitudes(&band);
    }
    redo_pending(&band);
    return ASCQ_OK;
}

ascq_status TUNED(multiply_tile)(ascq_isa isa, const matmul *product, void *out, size_t stride,
                                 void *scratch)
{
    tile_work tile = {.isa = isa,
                      .product = product,
                      .memory = take_tile_memory(&(arena){scratch, 0}, product->rows,
                                                 product->columns, product->depth),
                      .out = out,
                      .out_stride = stride};
    const tile_memory *memory = &tile.memory;
    for (size_t j = 0; product->bias && j < round_up(product->columns, LANES); j++)
        memory->bias[j] = j < product->columns ? product->bias[j] : 0.0;
    const bool is_thin = product->rows <= THIN_ROWS && !has_plain_halves(&product->b);
    if (product->accumulate == ASCQ_ACCUMULATE_FLOAT32 && !is_thin) {
        TRY(sum_products(&tile, DECODE_FLOATS, memory->sums));
        /* A scale may take a factor past float32, and yet leave its products finite. */
        if (!round_tile(&tile, UNBOUNDED) || !(product->a.scales.codes || product->b.scales.codes))
            return ASCQ_OK;
    }
    start_facts(memory->rows, product->rows);
    start_facts(memory->columns, product->columns);
    if (is_thin)
        sum_thin_products(&tile);
    else
        TRY(sum_products(&tile, DECODE_DOUBLES, memory->sums));
    const bool a_is_finite = finish_facts(memory->rows, product->rows);
    const bool b_is_finite = finish_facts(memory->columns, product->columns);
    find_strip_spans(&tile);
    if (!round_tile(&tile, a_is_finite && b_is_finite ? BY_FINITE_NORMS : BY_NORMS))
        return ASCQ_OK;
    bool cancels = false;
    for (size_t row = 0; row < product->rows; row += BAND_ROWS)
        TRY(settle_band(&tile, row, min_size(BAND_ROWS, product->rows - row), &cancels));
    return ASCQ_OK;
}
