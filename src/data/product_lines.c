#include "data/product_lines.h"

#include "data/grid.h"
#include "formats/mx.h"

#define OUTLIER_POWER 440.0f /* The mean square of a channel's gain in llm data. */

static const line_pattern rough_line = {DENSE, USUAL_LINE, true};

/* ---- Patterns. The cycles have odd lengths, so that each pattern meets each lane. */

enum {
    ROW_CYCLE = 13,
    GATED_CYCLE = 11,
    COLUMN_CYCLE = 17
};

size_t period_of_patterns(const product_outline *o, const factor_outline *f)
{
    if (o->batch->kind != ASCQ_DATA_EDGES)
        return 1;
    return f == &o->x ? ROW_CYCLE : o->is_gated ? GATED_CYCLE : COLUMN_CYCLE * o->parts;
}

static line_pattern pattern_of_all(const product_outline *o)
{
    return (line_pattern){o->is_drawn || has_depth_scales(o) ? DENSE : STRETCHES, USUAL_LINE,
                          o->is_drawn};
}

product_line row_of_x(const product_outline *o, size_t index)
{
    static const line_pattern cycle[ROW_CYCLE] = {
        {STRETCHES, USUAL_LINE, false}, {DENSE, USUAL_LINE, true},
        {HEAVY, USUAL_LINE, false},     {STRETCHES, NEAR_POWER, false},
        {ZEROS, USUAL_LINE, true},      {STRETCHES, LARGE_LINE, false},
        {STRETCHES, USUAL_LINE, false}, {SINGLE, USUAL_LINE, true},
        {STRETCHES, SMALL_LINE, true},  {STRETCHES, NEAR_POWER, false},
        {STRETCHES, NOT_FINITE, true},  {HEAVY, USUAL_LINE, true},
        {DENSE, USUAL_LINE, false}};
    const size_t row = index % o->rows;
    product_line line = {&o->x, pattern_of_all(o), row, row % 2};
    if (o->batch->kind != ASCQ_DATA_EDGES)
        return line;
    const size_t place =
        place_in_cycle(row, row < o->groups.rows ? o->groups.rows : o->rows, ROW_CYCLE);
    line.pattern = cycle[place];
    if (o->limit > 0.0f && line.pattern.purpose == NEAR_POWER && place > ROW_CYCLE / 2)
        line.pattern = (line_pattern){SINGLE, SHUT_GATES, false};
    /* At one edge of a group at least, a row that takes the wrong expert must show. */
    if (o->groups.groups > 1 && row + 1 - group_start(&o->groups, o->groups.groups / 2) < 2)
        line.pattern = rough_line;
    return line;
}

/* A scale for the whole row follows, so no column may be huge or not finite. */
static line_pattern gated_pattern(size_t place)
{
    static const line_terms cycle[GATED_CYCLE] = {DENSE, DENSE,     STRETCHES, DENSE, HEAVY, DENSE,
                                                  DENSE, STRETCHES, DENSE,     ZEROS, DENSE};
    return (line_pattern){cycle[place % COUNT_OF(cycle)], USUAL_LINE, true};
}

static line_pattern column_pattern(const product_outline *o, size_t place)
{
    static const line_pattern cycle[COLUMN_CYCLE] = {
        {DENSE, USUAL_LINE, true},      {STRETCHES, USUAL_LINE, false},
        {STRETCHES, LARGE_LINE, false}, {HEAVY, USUAL_LINE, true},
        {STRETCHES, NEAR_POWER, false}, {ZEROS, USUAL_LINE, true},
        {SINGLE, HUGE_BIAS, false},     {STRETCHES, SMALL_LINE, false},
        {SINGLE, USUAL_LINE, true},     {DENSE, USUAL_LINE, false},
        {STRETCHES, USUAL_LINE, true},  {DENSE, LEAST_LINE, true},
        {STRETCHES, USUAL_LINE, false}, {DENSE, LARGE_LINE, true},
        {DENSE, NOT_FINITE, true},      {STRETCHES, NEAR_POWER, false},
        {SINGLE, TAKEN_BACK, false}};
    const line_pattern pattern = cycle[place % COUNT_OF(cycle)];
    if (pattern.purpose == HUGE_BIAS &&
        (dtype_of_input(o, o->bias) != ASCQ_INT32 || o->weight.holder == ONE_SCALE))
        return (line_pattern){SINGLE, USUAL_LINE, false};
    if (pattern.purpose == TAKEN_BACK &&
        (o->bias == ABSENT || o->scales_bias || o->weight.holder != LINE_SCALES))
        return rough_line;
    /* One rank alone has these, so that the order of ranks cannot move an overflow or a tie. */
    const bool is_alone = pattern.purpose == LARGE_LINE || pattern.purpose == HUGE_BIAS ||
                          pattern.purpose == TAKEN_BACK || place % COUNT_OF(cycle) == 1;
    if (is_alone && o->parts > 1 && place / COUNT_OF(cycle) % o->parts != (size_t)o->batch->rank)
        return (line_pattern){ZEROS, USUAL_LINE, false};
    return pattern;
}

product_line column_of_weight(const product_outline *o, size_t matrix, size_t column)
{
    const size_t expert = o->has_experts ? matrix : 0;
    const size_t columns = o->weight.lines;
    product_line line = {&o->weight, pattern_of_all(o), expert * columns + column,
                         (expert + column) % 2};
    if (o->batch->kind != ASCQ_DATA_EDGES)
        return line;
    const size_t from_end = columns - 1 - column;
    line.pattern = o->is_gated ? gated_pattern(from_end + 5 * expert)
                               : column_pattern(o, from_end + 5 * expert);
    /* So that the amax is often in the last place. */
    if (o->is_gated && (from_end == 0 || from_end == columns / 2))
        line.pattern.purpose = LARGE_LINE;
    return line;
}

/* ---- Choices. */

dice line_dice(const product_line *line, size_t choice)
{
    return dice_at(random_word(line->factor->choices, line->number), choice);
}

float single_value(const product_outline *o, const product_line *line)
{
    const ascq_dtype dtype = line->factor->dtype;
    dice dice = line_dice(line, OF_VALUE);
    if (line->pattern.purpose == HUGE_BIAS)
        return roll_sign(&dice);
    if (line->pattern.purpose == TAKEN_BACK)
        return 5 * line->factor->unit; /* With it, the two orders of scales round apart. */
    if (line->pattern.purpose == SHUT_GATES)
        return -1.0f;
    if (has_integers(o))
        return roll(&dice, 2) ? lowest_value(dtype) : roll_nonzero(&dice, line->factor->climb_most);
    const edge_range range = edges_up_to(dtype, dtype_in(dtype, HALF_DTYPES) ? 256.0f : INFINITY);
    const float value = roll_code_value(&dice, &range);
    return copysignf(fmaxf(fabsf(value), step_at(dtype, 0.0f)), value);
}

/* The cube's output stage takes no multiplier that is not finite. */
bool spoils_scale(const product_outline *o, const product_line *line)
{
    const factor_outline *f = line->factor;
    if (line->pattern.purpose != NOT_FINITE ||
        (f->holder != LINE_SCALES && f->holder != MX_SCALES) ||
        (f == &o->weight && has_packed_scales(o)))
        return false;
    dice dice = line_dice(line, OF_VALUE);
    return dtype_in(f->dtype, INTEGER_DTYPES | FP4_DTYPES) || roll(&dice, 2);
}

size_t odd_place(const product_outline *o, const product_line *line)
{
    if (line->pattern.purpose == TAKEN_BACK || line->pattern.purpose == SHUT_GATES)
        return o->climb + o->core - 1;
    dice dice = line_dice(line, OF_PLACE);
    return roll(&dice, 4) ? roll(&dice, o->depth) : o->depth - 1;
}

bool is_zero_block(const product_outline *o, const product_line *line, size_t block)
{
    if (o->batch->kind != ASCQ_DATA_EDGES || line->factor->holder != MX_SCALES)
        return false;
    if (line->pattern.terms != DENSE || (block + 1) * MX_BLOCK >= o->depth)
        return line->pattern.terms == ZEROS;
    dice dice = line_dice(line, OF_BLOCKS + block);
    return roll(&dice, 8) == 0;
}

float roll_level(dice *dice, size_t parity, bool is_rough)
{
    if (!is_rough)
        return (float)(1 << (parity % 2 + 2 * (roll(dice, 2) & ~parity)));
    return parity % 2 ? roll_between(dice, 2.8f, 3.75f) : roll_between(dice, 1.5f, 2.2f);
}

float line_level(const product_outline *o, const product_line *line)
{
    dice dice = line_dice(line, OF_LEVEL);
    if (o->parts == 1 || o->batch->kind != ASCQ_DATA_EXACT)
        dice = dice_at(dice.rest, (uint64_t)o->batch->rank);
    if ((line->factor->holder == ONE_SCALE && !o->is_drawn) ||
        (line->factor == &o->x && line->pattern.purpose == NEAR_POWER))
        return 2.0f;
    return roll_level(&dice, line->parity,
                      line->pattern.is_rough &&
                          (o->is_drawn || line->factor->holder != OWN_ELEMENTS));
}

/* ---- Sizes. */

/* Of integers from 1 to `most`. */
static float usual_size(const factor_outline *f, size_t most)
{
    return f->unit * (0.58f * (float)most + 0.42f);
}

static float x_size(const product_outline *o)
{
    if (!o->is_drawn)
        return usual_size(&o->x, o->climb ? o->x.climb_most : o->x.core_most);
    const float power = o->x.deviation * o->x.deviation;
    if (o->batch->kind != ASCQ_DATA_LLM || o->depth == 1)
        return o->x.deviation;
    const float most = 0.75f * fminf(largest_value(o->x.dtype), 0x1p20f);
    return sqrtf(power + fminf(OUTLIER_POWER * power, most * most) / (float)min_size(o->depth, 64));
}

float sum_size(const product_outline *o, const product_line *column)
{
    const float depth = (float)o->depth;
    if (o->is_drawn)
        return x_size(o) * o->weight.deviation * (sqrtf(depth) + depth * o->lean * o->lean);
    const float terms = (float)ceil_div(o->depth, o->stride);
    if (column->pattern.purpose == HUGE_BIAS)
        return 0x1p30f;
    if (column->pattern.purpose == TAKEN_BACK)
        return o->x.unit * single_value(o, column);
    if (column->pattern.terms == SINGLE)
        return x_size(o) * fabsf(single_value(o, column));
    if (column->pattern.terms == HEAVY && o->climb)
        return x_size(o) * usual_size(&o->weight, o->weight.climb_most) * terms;
    if (column->pattern.terms == DENSE)
        return x_size(o) * usual_size(&o->weight, o->weight.climb_most) * sqrtf(terms);
    return usual_size(&o->x, o->x.core_most) * usual_size(&o->weight, o->weight.core_most) *
           sqrtf((float)o->live_core);
}

static float nearest_power(float magnitude)
{
    return binade_of(fminf(fmaxf(magnitude * 1.4f, 0x1p-126f), 0x1p124f));
}

float row_base(const product_outline *o)
{
    return o->x.holder == NO_HOLDER ? 1.0f : nearest_power(1.0f / (x_size(o) * USUAL_LEVEL));
}

/* Under MX, a large row and a column of the code 0 make up for each other. */
static float base_of_row(const product_outline *o, const product_line *row)
{
    const bool reaches_ends = o->x.holder == MX_SCALES && !o->is_gated;
    if (o->x.holder != LINE_SCALES && o->x.holder != MX_SCALES)
        return row_base(o);
    if (row->pattern.purpose == SHUT_GATES)
        return 0x1p40f;
    if (row->pattern.terms == SINGLE)
        return nearest_power(1.0f / fabsf(single_value(o, row)));
    if (row->pattern.purpose == LARGE_LINE)
        return row_base(o) * (reaches_ends ? 0x1p96f : 0x1p6f);
    if (row->pattern.purpose == SMALL_LINE)
        return reaches_ends ? 0x1p-127f : row_base(o) * 0x1p-12f;
    return row_base(o);
}

static float wanted_size(const product_outline *o, line_purpose purpose)
{
    if (purpose == LARGE_LINE)
        return o->is_gated ? 2 * o->deviation : o->y_dtype == ASCQ_INT8 ? 300.0f : 0x1p16f;
    if (purpose == SMALL_LINE)
        return o->y_dtype == ASCQ_INT8 ? 2.0f : 0x1p-17f;
    return purpose == TAKEN_BACK ? 0x1p9f : o->deviation;
}

/* One scale for many columns puts their largest sums past float16, or their ties within int8. */
static float shared_base(const product_outline *o, float scaling)
{
    product_line usual = {&o->weight, .pattern = pattern_of_all(o)};
    if (o->batch->kind != ASCQ_DATA_EDGES || o->y_dtype == ASCQ_INT8)
        return o->deviation / (sum_size(o, &usual) * scaling);
    usual.pattern = rough_line;
    return (o->parts > 1 ? o->deviation : 0x1p13f) / (sum_size(o, &usual) * scaling);
}

static float base_of_column(const product_outline *o, const product_line *column)
{
    const size_holder holder = o->weight.holder;
    const line_purpose purpose = column->pattern.purpose;
    if (holder == NO_HOLDER ||
        (o->batch->kind == ASCQ_DATA_EXACT && o->y_dtype == ASCQ_INT8 && !o->is_gated) ||
        (holder == OWN_ELEMENTS && column->pattern.terms == SINGLE))
        return 1.0f;
    if (purpose == LEAST_LINE && holder == MX_SCALES)
        return 0x1p-127f;
    /* An overflow of float32 inside the sum would depend on its order, but after it does not. */
    if (purpose == LARGE_LINE && holder == LINE_SCALES && !o->is_gated &&
        dtype_in(o->y_dtype, BIT(ASCQ_BFLOAT16) | BIT(ASCQ_FLOAT32)))
        return nearest_power(0x1p126f / sum_size(o, column));
    const float scaling =
        row_base(o) * USUAL_LEVEL * (o->x.holder == NO_HOLDER ? 1.0f : USUAL_LEVEL);
    const float base = holder == ONE_SCALE || holder == BLOCK_SCALES
                           ? shared_base(o, scaling)
                           : wanted_size(o, purpose) / (sum_size(o, column) * scaling);
    if (o->is_drawn && holder != MX_SCALES)
        return base;
    /* The elements must stay integers that float16 holds. */
    return nearest_power(holder == OWN_ELEMENTS ? fminf(fmaxf(base, 0x1p-20f), 0x1p10f) : base);
}

float base_of(const product_outline *o, const product_line *line)
{
    return line->factor == &o->x ? base_of_row(o, line) : base_of_column(o, line);
}
