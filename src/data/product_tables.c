/* The scales, offsets and biases of a product. */
#include "data/grid.h"
#include "data/product_makers.h"
#include "formats/mx.h"
#include "formats/packed_scale.h"
#include "steps/matmul.h"

/* Truncated, it is 1.5. So one scale shows a truncation, a rounded sum, and still some ties. */
#define BARELY_ROUGH (1.5f + 0x3p-12f)

/* Their product is half a place below 1. */
#define NEAR_COLUMN (1.0f + 0x3p-23f)
#define NEAR_ROW (1.0f - 0x7p-24f)

static bool makes_edges(const product_outline *o)
{
    return o->batch->kind == ASCQ_DATA_EDGES;
}

/* The first bit that the cube drops is set, so that rounding is not truncating. */
static float roughened(float scale)
{
    return bits_float(float_bits(scale) | BIT(PACKED_DROPPED_BITS - 1) | 1);
}

/* An odd factor that lengthens a short sum until it has more bits than y. */
static float tie_factor(const product_outline *o, const product_line *column, dice *dice)
{
    if (!makes_edges(o) || column->factor != &o->weight || !dtype_in(o->y_dtype, HALF_DTYPES) ||
        column->pattern.terms != STRETCHES)
        return 1.0f;
    const float size = sum_size(o, column) / (o->x.unit * o->weight.unit);
    const size_t half =
        (size_t)binade_of(fmaxf(power_of_two(precision_of(o->y_dtype)) / size, 1.0f));
    return (float)(int)((half + roll(dice, half)) | 1) / (float)(int)half;
}

static float line_scale(const product_outline *o, const product_line *line)
{
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    dice dice = dice_at(own_stream(o->batch), line->number);
    const bool is_column = line->factor == &o->weight;
    const float scale = base_of(o, line) * line_level(o, line);
    if (line->factor->holder == ONE_SCALE)
        return o->is_drawn                   ? roughened(scale)
               : is_column && makes_edges(o) ? scale * BARELY_ROUGH
                                             : scale;
    if (spoils_scale(o, line))
        return specials[roll(&dice, COUNT_OF(specials))];
    if (line->pattern.purpose == LEAST_LINE)
        return roll_sign(&dice) * 0.0f;
    if (line->pattern.purpose == TAKEN_BACK)
        return scale * NEAR_COLUMN;
    if (line->pattern.purpose == NEAR_POWER && o->weight.holder == LINE_SCALES)
        return scale * (is_column ? tie_factor(o, line, &dice) * NEAR_COLUMN : NEAR_ROW);
    if (!line->pattern.is_rough) {
        const bool undoes = makes_edges(o) && o->weight.holder == ONE_SCALE &&
                            dtype_of_input(o, o->weight.scales) == ASCQ_FLOAT32;
        return undoes ? scale / BARELY_ROUGH : scale * tie_factor(o, line, &dice);
    }
    /* A sum of zero then gives -0. */
    const bool is_negative =
        makes_edges(o) && (line->pattern.terms == ZEROS ? roll(&dice, 4) : !roll(&dice, 8));
    return roughened(is_negative && !o->is_gated ? -scale : scale);
}

static product_line line_of_entry(const product_outline *o, const factor_outline *f, size_t index)
{
    return line_of(o, f, index / f->lines, index % f->lines);
}

static float mx_scale_at(const product_outline *o, const product_line *line, size_t block,
                         float level)
{
    if (spoils_scale(o, line) && odd_place(o, line) / MX_BLOCK == block)
        return NAN;
    if (is_zero_block(o, line, block))
        return (line->number + block) % 8 ? 0x1p-127f : 0x1p127f;
    return base_of(o, line) * level;
}

/* Scales lie as their factor does, and those of MX in pairs. */
static float depth_scale_at(const product_outline *o, const factor_outline *f, size_t index)
{
    const bool is_mx = f->holder == MX_SCALES;
    const size_t together = is_mx ? 2 : 1;
    const size_t lines = ceil_div(f->lines, f->lines_per_scale);
    const size_t steps = ceil_div(o->depth, is_mx ? MX_PAIR : SCALED_BLOCK);
    const size_t matrix = index / together / (lines * steps);
    const size_t place = index / together % (lines * steps);
    const size_t number = f->depth_is_last ? place / steps : place % lines;
    const size_t block =
        (f->depth_is_last ? place % steps : place / lines) * together + index % together;
    if (o->batch->kind == ASCQ_DATA_TIES)
        return tied_scale(o, f, number);
    const product_line line = line_of(o, f, matrix, number * f->lines_per_scale);
    /* Blocks of columns take turns, since they hold every pattern. */
    const bool is_rough =
        !is_mx &&
        (makes_edges(o) && f->lines_per_scale > 1 ? number % 3 == 1 : line.pattern.is_rough);
    dice dice = dice_at(own_stream(o->batch), index);
    const float level = roll_level(&dice, matrix + number + block, is_rough);
    if (is_mx)
        return mx_scale_at(o, &line, block, level);
    return is_rough ? roughened(base_of(o, &line) * level) : base_of(o, &line) * level;
}

void make_factor_scales(const product_outline *o, const factor_outline *f)
{
    const batch *batch = o->batch;
    for (size_t i = 0; i < batch->count; i++) {
        if (f->holder >= MX_SCALES) {
            batch->values[i] = depth_scale_at(o, f, batch->first + i);
        } else if (batch->kind == ASCQ_DATA_TIES) {
            batch->values[i] = tied_scale(o, f, (batch->first + i) % f->lines);
        } else {
            const product_line line = line_of_entry(o, f, batch->first + i);
            batch->values[i] = line_scale(o, &line);
        }
    }
}

/* Edges have offsets where y ignores them too. Large ones bring back what the first clamp cut. */
uint64_t packed_scale_at(const product_outline *o, size_t index)
{
    const product_line column = line_of_entry(o, &o->weight, index);
    dice dice = dice_at(~own_stream(o->batch), index);
    const bool has_own = makes_edges(o) && o->weight.holder == LINE_SCALES;
    float offset = roll_nonzero(&dice, o->batch->kind == ASCQ_DATA_EXACT ? 15 : 24);
    if (has_own && column.pattern.purpose == LARGE_LINE)
        offset = column.pattern.is_rough
                     ? (offset < 0 ? PACKED_LEAST_OFFSET : PACKED_GREATEST_OFFSET)
                     : offset + copysignf(180.0f, offset);
    const bool is_unsigned = has_own && index % 5 == 3;
    if (is_unsigned && column.pattern.purpose != LARGE_LINE)
        offset += 96.0f;
    const uint32_t bits = float_bits(line_scale(o, &column));
    const uint64_t word =
        pack_scale(bits, o->y_dtype == ASCQ_INT8 || makes_edges(o) ? (int)offset : 0) | bits;
    return is_unsigned ? word & ~PACKED_SIGNED_RESULT : word;
}

/* Nearly half a place of float32 from a tie of y, so that the sum decides where it rounds to. */
static double huge_bias(const product_outline *o, dice *dice)
{
    const int bits = o->y_dtype == ASCQ_INT8 ? 5 : o->y_dtype == ASCQ_BFLOAT16 ? 8 : 11;
    const size_t odd = BIT(bits) + 2 * roll(dice, BIT(bits - 1)) + 1;
    const double beside = 63.0 * roll_sign(dice);
    return roll_sign(dice) * ((double)(odd << (30 - bits)) + beside);
}

/* What a unit of a column's sum with a usual row comes to in d, at the least. */
static float unit_in_d(const product_outline *o, const product_line *column)
{
    const bool has_level = o->weight.holder != NO_HOLDER && !has_depth_scales(o);
    return row_base(o) * base_of(o, column) * (has_level ? line_level(o, column) : 1.0f);
}

/* In the units of the sum: an integer, unless the column is rough. */
static float roll_term(const product_outline *o, const product_line *column, dice *dice,
                       size_t exact_most)
{
    const float levels = has_depth_scales(o) ? USUAL_LEVEL * USUAL_LEVEL : 1.0f;
    const float size = sum_size(o, column) * levels;
    if (o->is_drawn) {
        const float sign = roll_sign(dice);
        return sign * roll_between(dice, size / 8, size / 2) *
               (o->x.holder && !o->scales_bias && levels == 1.0f ? USUAL_LEVEL : 1.0f);
    }
    const float unit = o->x.unit * o->weight.unit;
    if (column->pattern.terms == ZEROS && roll(dice, 4))
        return roll(dice, 4) ? -0.0f : 0.0f;
    const bool is_small = !makes_edges(o) && !has_depth_scales(o);
    return unit *
           roll_nonzero(
               dice, max_size(is_small ? exact_most : (size_t)fminf(size / unit / 2, 0x1p21f), 1));
}

static float finite_in(ascq_dtype dtype, float value)
{
    return fminf(fmaxf(value, lowest_value(dtype)), largest_value(dtype));
}

double bias_at(const product_outline *o, size_t index)
{
    const product_line column = line_of_entry(o, &o->weight, index);
    const ascq_dtype dtype = o->batch->dtype;
    dice dice = dice_at(own_stream(o->batch), index);
    if (column.pattern.purpose == HUGE_BIAS)
        return huge_bias(o, &dice);
    if (column.pattern.purpose == TAKEN_BACK)
        return -sum_size(o, &column) * unit_in_d(o, &column) *
               (o->x.holder == NO_HOLDER ? 1.0f : 2.0f);
    const float term = roll_term(o, &column, &dice, o->share / (o->x.holder == NO_HOLDER ? 4 : 16));
    if (dtype == ASCQ_INT32)
        return rintf(term);
    const float bias = finite_in(dtype, o->scales_bias ? term : term * unit_in_d(o, &column));
    /* A term of the sum must stay a multiple of its unit. */
    const bool is_late =
        !o->scales_bias && o->weight.holder != OWN_ELEMENTS && !has_depth_scales(o);
    return is_late && column.pattern.is_rough && bias != 0.0f
               ? finite_in(dtype, bias * roll_between(&dice, 0.9f, 1.1f))
               : bias;
}

float addend_at(const product_outline *o, size_t index)
{
    const product_line column = column_of_weight(o, 0, index % o->weight.lines);
    dice dice = dice_at(own_stream(o->batch), index);
    return finite_in(o->batch->dtype,
                     roll_term(o, &column, &dice, o->share / 4) * unit_in_d(o, &column));
}
