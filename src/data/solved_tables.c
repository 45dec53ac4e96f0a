/* Scales, biases and offsets through which x can be solved for. */
#include "data/grid.h"
#include "data/solved.h"
#include "data/ties.h"

/* What 1 of an int32 x is before the gate, so that an open gate is near 2^24. */
#define INT32_UNIT 0x1p-16f
#define HUGE_FLOAT_BIAS 2048.0f

typedef struct {
    ascq_dtype dtype;
    size_t turn; /* Differs between neighbours, along a line and across lines. */
    bool is_edge;
    bool is_rough; /* It has a full significand, which shows the order of the steps. */
    dice dice;
} entry;

static entry entry_at(const outline *o, table_use use, size_t index)
{
    const table *table = &o->tables[use];
    const size_t width = table->reading.width;
    const size_t line = index / width;
    const size_t column = index % width;
    /* From the end, so that a single scale and the last amax get a power of two. */
    const size_t from_end = width > 1 ? width - 1 - column : table->reading.lines - 1 - line;
    const bool is_edge = o->batch->kind == ASCQ_DATA_EDGES;
    return (entry){table->tensor->dtype, column + column / 28 + 3 * line + line / 28, is_edge,
                   is_edge && from_end % 4 == 2,
                   dice_at(input_stream(o->batch, table->input), index)};
}

unit_pattern pattern_at(const outline *o, size_t index, size_t count)
{
    static const unit_pattern cycle[] = {ALIGNED_UNIT, ROUGH_UNIT, ALIGNED_UNIT,    TINY_UNIT,
                                         HUGE_UNIT,    ZERO_UNIT,  NOT_FINITE_UNIT, ONE_SIDED_UNIT,
                                         ALIGNED_UNIT, ROUGH_UNIT, TINY_UNIT,       ALIGNED_UNIT,
                                         ROUGH_UNIT};
    return o->batch->kind != ASCQ_DATA_EDGES || index >= count
               ? ALIGNED_UNIT
               : cycle[place_in_cycle(index, count, COUNT_OF(cycle))];
}

float reach_of(const outline *o)
{
    if (!o->is_gated)
        return binade_of(largest_value(o->x_dtype));
    const float most = min_or_nan(o->limit, OPEN_GATE);
    return binade_of(max_or_nan(most * most / 2, 0x1p-60f));
}

/* None is 1, unless the size is from 1/4 to 4 and not 1. */
static float scale_of(entry *at, float size)
{
    static const float factors[] = {2.0f, 0.5f, 4.0f, -2.0f, 0.25f, -0.5f, -4.0f};
    const float scale = size * factors[at->turn % COUNT_OF(factors)];
    return at->is_rough ? nudged(at->dtype, scale * roll_between(&at->dice, 1.0f, 1.5f), 0) : scale;
}

/* A dynamic scale is chosen freely; a static one must let v reach beyond the top. */
static float last_scale(const outline *o, entry *at, size_t index)
{
    if (o->batch->kind == ASCQ_DATA_TIES)
        return nudged(at->dtype, at->turn % 3 == 2 ? -scale_for_ties(o) : scale_for_ties(o), 0);
    if (!o->is_static)
        return scale_of(at, 1.0f);
    if (at->is_edge && index % 32 == 6)
        return 0.0f;
    const float most = reach_of(o) / binade_of(o->top) / 16;
    return scale_of(at, most >= 1.0f ? 1.0f : min_or_nan(most, 0.125f));
}

/* An offset that is much larger than v / scale swallows the last place of that quotient, and so
 * lets a tie survive it. Every other float offset is a tie itself. */
static float offset_of(const outline *o, entry *at)
{
    const bool is_unsigned = lowest_value(at->dtype) == 0.0f || lowest_value(o->y_dtype) == 0.0f;
    const float sign = is_unsigned ? 1.0f : roll_sign(&at->dice);
    if (!at->is_edge)
        return sign * (float)(1 + at->turn % 3);
    if (at->turn % 5 == 4)
        return 0.0f; /* Any other would swamp the subnormals of the output. */
    const float size = min_or_nan(32.0f, binade_of(o->top) / 2) * (1 + (float)(at->turn % 7) / 4);
    const float step = step_at(o->y_dtype, size);
    const float even = max_or_nan(cut_to_step(size, 2 * step), 2 * step);
    const bool is_tie = at->turn % 2 == 0 && !dtype_in(at->dtype, INTEGER_DTYPES);
    return nearest_value(at->dtype, sign * (is_tie ? even + step / 2 : size), true);
}

/* x takes a huge bias back. That shows a sum in float32, and a product that is not rounded. */
static double bias_of(entry *at, table_use use)
{
    const bool is_huge = at->is_edge && at->turn % 5 == 2;
    const float sign = roll_sign(&at->dice);
    if (use == FLOAT_BIAS)
        return sign * (is_huge ? HUGE_FLOAT_BIAS : (float)(17 + 16 * (at->turn % 3)) / 64);
    return sign * (double)((is_huge ? 1 << 29 : 1 << 12) + roll(&at->dice, 1 << 16));
}

double table_entry(const outline *o, table_use use, size_t index)
{
    if (!o->tables[use].tensor)
        return use == COLUMN_SCALE || use == ROW_SCALE || use == SCALE;
    entry at = entry_at(o, use, index);
    switch (use) {
    case COLUMN_SCALE:
        return scale_of(&at, at.turn % 5 ? INT32_UNIT : INT32_UNIT / 8);
    case ROW_SCALE:
        return (at.turn % 2 ? 2.0f : 0.5f) * (at.is_rough ? roll_between(&at.dice, 1.0f, 1.5f) : 1);
    case SCALE:
        return last_scale(o, &at, index);
    case OFFSET:
        return offset_of(o, &at);
    default:
        return bias_of(&at, use);
    }
}

double stored_entry(const outline *o, table_use use, size_t index)
{
    const double entry = table_entry(o, use, index);
    if (use == SCALE && o->scale_multiplies)
        return 1 / entry;
    if (use != ROW_SCALE)
        return entry;
    switch (pattern_at(o, index, o->groups.rows)) {
    case TINY_UNIT:
        return entry * (index % 2 ? 0x1p-66 : 0x1p-40);
    case HUGE_UNIT:
        return entry * 0x1p56;
    case NOT_FINITE_UNIT:
        return index % 2 ? INFINITY : NAN;
    default:
        return entry;
    }
}
