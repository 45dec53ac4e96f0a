/* The exact sum of finite products, in vectors of doubles.
 *
 * A sum is kept in levels. Level l takes terms whose magnitudes add up to at most 2^(t-1), and
 * counts from the offset 3 * 2^t, so it stays in one binade, whose last place is u = 2^(t-51).
 * Adding a term therefore rounds it to a multiple of u. What was added and what is left over are
 * both found exactly, and the rest, at most u/2, goes on to the next level. K of those add up to at
 * most 2^(g-1) u, where K <= 2^g, so t falls by 51 - g a level. The last level is the first whose
 * 2^t is at most 2^53 times the unit of all products: there plain additions are exact. */
#include "formats/element.h"
#include "gemm/simd_block.h"
#include "gemm/tile.h"

typedef struct {
    size_t count;
    double top;  /* The offset of level 0. */
    double step; /* From one offset to the next. */
} ladder;

/* floor(log2(value)) */
static int exponent_of(double value)
{
    return (int)(double_bits(value) >> 52) - 1023;
}

static double two_to_the(int exponent)
{
    return bits_double((uint64_t)(exponent + 1023) << 52);
}

static ladder ladder_of(const tile_work *tile, size_t row, size_t column)
{
    const tile_memory *memory = &tile->memory;
    const double bias = tile->product->bias ? fabsf(tile->product->bias[column]) : 0.0;
    const double size = memory->rows.norms[row] * memory->columns.norms[column] + bias;
    const int top = exponent_of(size * 1.001) + 2; /* The factor covers the norms' rounding. */
    int unit = exponent_of(memory->rows.units[row] * memory->columns.units[column]);
    if (bias != 0.0 && exponent_of(bias) - F32_FRACTION_BITS < unit)
        unit = exponent_of(bias) - F32_FRACTION_BITS;
    const size_t terms = min_size(tile->product->depth, REDO_MOST_DEPTH) + (bias != 0.0);
    const int fall = 51 - exponent_of((double)(2 * terms - 1));
    size_t count = 2;
    for (int t = top - fall; t > unit + 53; t -= fall)
        count++;
    return (ladder){count, 3.0 * two_to_the(top), two_to_the(-fall)};
}

size_t levels_needed(const tile_work *tile, size_t row, size_t column)
{
    return ladder_of(tile, row, column).count;
}

/* One pass over terms that are left[k] * right[k]. */
typedef struct {
    const double *left;
    const double *right; /* Only the first pass multiplies. */
    double *rests;
    size_t count;
    double offset;
    double step;
    double *levels;
} sweep;

/* Some additions are written as multiplications by this, so that they run on the multipliers of
 * processors that have separate adders. The compiler must not know it. */
static const volatile double opaque_one = 1.0;

/* Takes one or two levels with offsets, and then either the last level, or stores the rests. */
ALWAYS_INLINE void take_levels(sweep pass, bool multiplies, bool takes_two, bool is_last)
{
    const vf64 one = splat_f64(opaque_one);
    const vf64 offsets[2] = {splat_f64(pass.offset), splat_f64(pass.offset * pass.step)};
    vf64 upper[4] = {offsets[0], offsets[0], offsets[0], offsets[0]};
    vf64 lower[4] = {offsets[1], offsets[1], offsets[1], offsets[1]};
    vf64 last[4] = {0};
    for (size_t k = 0; k < pass.count; k += 4 * DOUBLE_LANES)
        FOR_QUAD (i) {
            const size_t at = k + i * DOUBLE_LANES;
            const vf64 left = load_f64(pass.left + at);
            const vf64 right = multiplies ? load_f64(pass.right + at) : one;
            const vf64 raised = fma_f64(left, right, upper[i]);
            vf64 rest = fma_f64(left, right, upper[i] - raised);
            upper[i] = raised;
            if (takes_two) {
                const vf64 before = lower[i];
                lower[i] += rest;
                rest = fma_f64(rest, one, before - lower[i]);
            }
            if (is_last)
                last[i] += rest;
            else
                store_f64(pass.rests + at, rest);
        }
    FOR_QUAD (i) {
        upper[i] -= offsets[0];
        lower[i] -= offsets[1];
    }
    pass.levels[0] += sum_of_lanes(upper[0] + upper[1] + (upper[2] + upper[3]));
    if (takes_two)
        pass.levels[1] += sum_of_lanes(lower[0] + lower[1] + (lower[2] + lower[3]));
    if (is_last)
        pass.levels[1 + takes_two] += sum_of_lanes(last[0] + last[1] + (last[2] + last[3]));
}

/* `count` is a multiple of REDO_STEP. The levels are kept without their offsets. */
static void add_products(const double *a, const double *b, size_t count, ladder shape,
                         double *levels)
{
    _Alignas(CACHE_LINE) double rests[REDO_DEPTH];
    sweep pass = {a, b, rests, count, shape.top, shape.step, levels};
    size_t taken = shape.count % 2 ? 2 : 1;
    if (shape.count == 2)
        take_levels(pass, true, false, true);
    else if (shape.count == 3)
        take_levels(pass, true, true, true);
    else if (taken == 1)
        take_levels(pass, true, false, false);
    else
        take_levels(pass, true, true, false);

    pass.left = rests;
    pass.offset *= taken == 2 ? shape.step * shape.step : shape.step;
    for (; taken + 1 < shape.count; taken += 2) {
        pass.levels = levels + taken;
        if (taken + 3 == shape.count)
            take_levels(pass, false, true, true);
        else
            take_levels(pass, false, true, false);
        pass.offset *= shape.step * shape.step;
    }
}

/* The levels of one term. */
static void start_levels(double term, ladder shape, double *levels)
{
    double offset = shape.top;
    for (size_t l = 0; l + 1 < shape.count; l++) {
        levels[l] = (term + offset) - offset;
        term -= levels[l];
        offset *= shape.step;
    }
    levels[shape.count - 1] = term;
}

/* After carrying upward, all levels below one add up to less than its last place. So the first
 * addition from the top that errs tells on which side the whole sum lies, and rounding to odd there
 * makes the second rounding, to float, harmless. */
static float round_levels(double *levels, ladder shape)
{
    double offsets[MOST_LEVELS] = {shape.top};
    for (size_t l = 1; l < shape.count; l++)
        offsets[l] = offsets[l - 1] * shape.step;
    for (size_t l = shape.count - 1; l > 0; l--) {
        const double carry = (levels[l] + offsets[l - 1]) - offsets[l - 1];
        levels[l] -= carry;
        levels[l - 1] += carry;
    }
    double sum = 0.0;
    for (size_t l = 0; l < shape.count; l++) {
        const double rounded = sum + levels[l];
        const double lost = levels[l] - (rounded - sum);
        if (lost != 0.0)
            return (float)bits_double((double_bits(rounded) - ((lost < 0.0) != (rounded < 0.0))) |
                                      1);
        sum = rounded;
    }
    return (float)sum;
}

/* Some rows and the columns of one strip, all of which have a pending element. */
typedef struct {
    size_t row_count;
    size_t rows[BAND_ROWS];
    uint64_t open[BAND_ROWS];
    size_t first_column;
    size_t column_count;
    size_t columns[STRIP];
    size_t slot_of[STRIP]; /* Where a column of the strip is in `columns`. */
} batch;

static void store_element(const tile_work *tile, size_t row, size_t column, float value)
{
    store_result(tile->product, tile->out, row * tile->out_stride + column, value);
}

/* Adds the products from `k` on, as far as the buffers go, and stores the sums if that is all. */
static void redo_part(const tile_work *tile, const batch *work, size_t k)
{
    const matmul *product = tile->product;
    const tile_memory *memory = &tile->memory;
    const size_t depth = min_size(REDO_DEPTH, product->depth - k);
    const size_t stride = redo_stride(product->depth);
    decode_rows(matrix_from(product->a, 0, k), work->rows, work->row_count, depth,
                memory->redo_rows, stride);
    decode_rows(matrix_from(matrix_transposed(product->b), 0, k), work->columns, work->column_count,
                depth, memory->redo_columns, stride);
    double *levels = memory->redo_levels;
    for (size_t i = 0; i < work->row_count; i++)
        for (uint64_t open = work->open[i]; open; open &= open - 1) {
            const size_t slot = work->slot_of[__builtin_ctzll(open)];
            const ladder shape = ladder_of(tile, work->rows[i], work->columns[slot]);
            if (k == 0)
                start_levels(product->bias ? product->bias[work->columns[slot]] : 0.0, shape,
                             levels);
            add_products(memory->redo_rows + i * stride, memory->redo_columns + slot * stride,
                         round_up(depth, REDO_STEP), shape, levels);
            if (k + depth == product->depth)
                store_element(tile, work->rows[i], work->columns[slot],
                              round_levels(levels, shape));
            levels += shape.count;
        }
}

static void redo_in_integers(const tile_work *tile, const batch *work)
{
    const matmul *product = tile->product;
    for (size_t i = 0; i < work->row_count; i++)
        for (uint64_t open = work->open[i]; open; open &= open - 1) {
            const size_t column = work->first_column + (size_t)__builtin_ctzll(open);
            store_element(tile, work->rows[i], column,
                          exact_element(product, work->rows[i], column));
        }
}

static void collect_batch(const tile_work *tile, size_t strip, batch *work)
{
    uint64_t columns = 0;
    work->row_count = 0;
    for (size_t row = 0; row < tile->product->rows; row++) {
        const uint64_t open = tile->memory.pending[row * tile->memory.strips + strip];
        work->rows[work->row_count] = row;
        work->open[work->row_count] = open;
        work->row_count += open != 0;
        columns |= open;
    }
    work->first_column = strip * STRIP;
    for (work->column_count = 0; columns; columns &= columns - 1) {
        const size_t column = (size_t)__builtin_ctzll(columns);
        work->slot_of[column] = work->column_count;
        work->columns[work->column_count++] = work->first_column + column;
    }
}

void redo_pending(const tile_work *tile)
{
    for (size_t strip = 0; strip < tile->memory.strips; strip++) {
        batch work;
        collect_batch(tile, strip, &work);
        if (tile->product->depth > REDO_MOST_DEPTH)
            redo_in_integers(tile, &work);
        else
            for (size_t k = 0; work.row_count && k < tile->product->depth; k += REDO_DEPTH)
                redo_part(tile, &work, k);
    }
}
