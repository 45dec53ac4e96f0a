/* Works backward from y. A unit first gets its extremes, and with them its multiplier and its
 * offset. Each other element is then solved for, from an edge of y between those.
 *
 * After a division that may be off in its last place, either code is right for a value on a tie,
 * and the tie would test nothing. So values lie just beside ties, except where the multiplier is
 * exact, or a rounding swallows that freedom: of the sum with an offset, or to bfloat16. */
#include "data/draw.h"
#include "data/grid.h"
#include "data/solved_site.h"
#include "steps/units.h"

/* Relative to the value; more than a device may be off by. */
#define TIE_MARGIN 0x1p-21
#define GATED_TIE_MARGIN 0x1p-19

typedef struct {
    size_t index; /* In y. */
    operands x;
    float value;
} extreme;

typedef struct {
    window elements;
    unit_pattern pattern;
    extreme extremes[2];
    float low;
    float high;
    double multiplier;
    double offset;
    edge_range edges;
} solved_unit;

static bool is_exact(const outline *o)
{
    return o->batch->kind == ASCQ_DATA_EXACT;
}

static bool is_mx(const outline *o)
{
    return o->geometry.has_pairs;
}

static bool is_integer(ascq_dtype dtype)
{
    return format_of(dtype)->kind == FORMAT_INTEGER;
}

static double wide_binade(double magnitude)
{
    return bits_double(double_bits(magnitude) >> 52 << 52);
}

/* A kernel that goes in chunks divides in the scalar unit. */
static bool ties_survive(const outline *o)
{
    if (o->is_static)
        return o->tables[OFFSET].tensor || dtype_in(o->y_dtype, FP4_DTYPES);
    return is_mx(o) || o->is_asymmetric || dtype_in(o->y_dtype, FP4_DTYPES) ||
           o->geometry.list[o->geometry.statistics[0]].chunk;
}

/* Among the subnormals, where a multiplier overflows, at the least MX code, or the least scale. */
static int roll_tiny_exponent(const outline *o, dice *dice)
{
    const size_t choice = roll(dice, 3);
    if (o->x_dtype == ASCQ_FLOAT16)
        return (int)roll(dice, 10) - (o->is_gated ? 16 : 22);
    if (choice == 0 && is_mx(o))
        return (int)exponent_field(largest_value(o->y_dtype)) - 2 * F32_BIAS + (int)roll(dice, 3) -
               1;
    if (choice == 0 && o->is_asymmetric)
        return (int)roll(dice, 12) - 38;
    return (int)roll(dice, 22) - 131;
}

/* A power of two. The amax, or the distance of the extremes, is from this to twice as much. */
static double roll_level(const outline *o, unit_pattern pattern, size_t number, dice *dice)
{
    if (pattern == TINY_UNIT && o->x_dtype != ASCQ_INT32)
        return power_of_two(roll_tiny_exponent(o, dice));
    if (pattern == HUGE_UNIT && o->x_dtype != ASCQ_INT32)
        return binade_of(largest_value(o->x_dtype)) * (double)power_of_two((int)roll(dice, 3) - 2) *
               (o->is_asymmetric ? 2 : 1);
    if (o->is_gated)
        return reach_of(o) / power_of_two(3 + (int)(number % 3));
    return power_of_two((int)(number % 7) - 2);
}

/* Where the code of some MX rule changes: for an amax as it is, and for one that is rounded to
 * bfloat16 first. */
static float roll_mx_boundary(const outline *o, dice *dice)
{
    const float boundaries[] = {1.0f, 1.5f, 1.75f, o->top / binade_of(o->top)};
    float boundary = boundaries[roll(dice, COUNT_OF(boundaries))];
    if (roll(dice, 3) == 0)
        boundary += boundary == 1.0f ? 1.0f - 0x1p-8f : 0x1p-8f;
    return roll_nudge(dice, o->x_dtype, boundary);
}

static double span_of(const outline *o)
{
    return 2.0 * o->top + is_integer(o->y_dtype);
}

static float roll_significand(const outline *o, unit_pattern pattern, dice *dice)
{
    if (pattern == ROUGH_UNIT)
        return roll_between(dice, 1.0f, 2.0f);
    if (is_mx(o))
        return is_exact(o) ? 1.5f : roll_mx_boundary(o, dice);
    const float width = o->is_asymmetric ? (float)span_of(o) : o->top;
    return width / binade_of(width);
}

/* The part of the span that lies above 0. It leaves an offset that is far from 0, and whole. */
static double roll_high_share(const outline *o, unit_pattern pattern, dice *dice)
{
    const double span = span_of(o);
    if (pattern == ONE_SIDED_UNIT)
        return 1.25;
    if (is_exact(o) && !is_integer(o->y_dtype))
        return 0.5;
    const double part = (double)(2 + roll(dice, 3)) / 16;
    const double share = roll(dice, 2) ? part : 1 - part;
    return is_integer(o->y_dtype) ? rint(share * span) / span : share;
}

/* In the last place, in the vector before the last, in the first place, or anywhere. A kernel may
 * miss one near the end of a very long row, which would spoil exact data. */
static size_t roll_position(const outline *o, size_t count, bool is_last_unit, dice *dice)
{
    const size_t any = roll(dice, count);
    if (is_exact(o) && count > LONG_ROW)
        return any % LONG_ROW;
    const size_t places[] = {count - 1, count > 64 ? count - 64 : any, 0, any};
    return places[is_last_unit ? 0 : roll(dice, COUNT_OF(places))];
}

static extreme extreme_at(const outline *o, window elements, size_t position, double wanted)
{
    const size_t row = elements.row + position / elements.columns;
    const size_t column = elements.column + position % elements.columns;
    const site at = site_at(o, row, column);
    const operands x = solve(&at, open_gate(o), wanted);
    return (extreme){row * o->geometry.columns + column, x, value_at(&at, x)};
}

static void choose_extremes(const outline *o, solved_unit *u, size_t number, bool is_last)
{
    const uint64_t stream = random_word(common_stream(o->batch), number);
    dice sizes = dice_at(stream, 0);
    dice places = dice_at(stream, 1);
    const size_t count = window_size(u->elements);
    const size_t position = roll_position(o, count, is_last, &places);
    const double level = roll_level(o, u->pattern, number, &sizes);
    const double size = level * roll_significand(o, u->pattern, &sizes);
    if (o->is_asymmetric) {
        const double high = size * roll_high_share(o, u->pattern, &sizes);
        const size_t swapped = roll(&places, 2);
        const bool is_constant = u->pattern == ONE_SIDED_UNIT && number % 2;
        u->extremes[0] = extreme_at(o, u->elements, position, high - size * (double)swapped);
        u->extremes[1] = extreme_at(o, u->elements, (position + count - 1) % count,
                                    high - size * (double)(swapped == is_constant));
        u->low = min_or_nan(u->extremes[0].value, u->extremes[1].value);
        u->high = max_or_nan(u->extremes[0].value, u->extremes[1].value);
    } else {
        const float sign = is_last ? -1.0f : roll_sign(&sizes);
        u->extremes[0] = u->extremes[1] = extreme_at(o, u->elements, position, sign * size);
        u->high = fabsf(u->extremes[0].value);
        u->low = -u->high;
    }
    if (u->pattern == NOT_FINITE_UNIT && o->x_dtype != ASCQ_INT32)
        u->extremes[0].x.b = roll(&places, 2) ? roll_sign(&places) * INFINITY : NAN;
}

/* Units are numbered along each strip, and then down. */
static size_t unit_number(const steps *s, size_t row, size_t column)
{
    const size_t width = s->units.kind == ALONG_ROWS     ? s->units.block
                         : s->units.kind == DOWN_COLUMNS ? 1
                                                         : s->columns;
    return strip_of_row(s, row) * ceil_div(s->columns, width) + column / width;
}

static void scale_unit(const outline *o, solved_unit *u)
{
    const double width = (double)u->high - u->low;
    if (!(width > 0.0 && isfinite(width)))
        return;
    if (is_mx(o)) {
        u->multiplier = binade_of(largest_value(o->y_dtype)) / wide_binade(u->high);
    } else if (o->is_asymmetric) {
        u->multiplier = span_of(o) / width;
        u->offset = o->top - u->high * u->multiplier;
    } else {
        u->multiplier = o->top / (double)u->high;
    }
    /* No other element equals an extreme, so a reduction that misses one shows. */
    u->edges = edges_up_to(o->y_dtype, (float)(u->high * u->multiplier + u->offset) * 0.995f);
}

static solved_unit unit_around(const outline *o, size_t row, size_t column)
{
    const steps *s = &o->geometry;
    solved_unit u = {.elements = {0, s->rows, 0, s->columns},
                     .extremes = {{.index = SIZE_MAX}, {.index = SIZE_MAX}},
                     .low = -INFINITY,
                     .high = INFINITY,
                     .multiplier = 1.0,
                     .edges = edges_up_to(o->y_dtype, INFINITY)};
    if (!o->is_static) {
        const size_t number = unit_number(s, row, column);
        const size_t count = unit_number(s, max_size(o->groups.rows, 1) - 1, s->columns - 1) + 1;
        u.elements = unit_at(s, row, column).elements;
        u.pattern = pattern_at(o, number, count);
        choose_extremes(o, &u, number, number + 1 == count);
        scale_unit(o, &u);
    }
    if (is_exact(o) && o->is_static) /* Any dtype of x holds their difference from an offset. */
        u.edges = (edge_range){o->y_dtype, 1.0f, min_or_nan(u.edges.high, 120.0f)};
    else if (is_exact(o)) /* Smaller values would be subnormal in float16. */
        u.edges.low = min_or_nan(max_or_nan(2 * u.edges.low, u.edges.high / 256), u.edges.high);
    return u;
}

/* What y is to be before its cast. */
static float roll_target(const outline *o, const solved_unit *u, float offset, dice *dice)
{
    const size_t choice = roll(dice, 32);
    float target = is_exact(o) ? roll_code_value(dice, &u->edges) : roll_edge(dice, &u->edges);
    if (lowest_value(o->y_dtype) == 0.0f && (is_exact(o) || choice % 8))
        target = fabsf(target);
    if (is_exact(o))
        return o->is_static ? cut_to_step(target, 1.0f) : target;
    if (choice == 0 && o->is_static)
        return roll_nonzero(dice, 4) * 1.25f * u->edges.high;
    if (choice < 24 || offset == 0.0f || !(fabsf(offset) <= u->edges.high))
        return target;
    const float step = step_at(o->y_dtype, offset);
    return cut_to_step(offset, step) + step * ((float)(int)roll(dice, 4) - 1.5f);
}

static float roll_gate(const outline *o, dice *dice)
{
    const size_t choice = roll(dice, 8);
    if (is_exact(o))
        return isnan(o->alpha) ? OPEN_GATE : open_gate(o);
    if (choice == 0)
        return 2 * open_gate(o);
    const float part = (float)(1 + roll(dice, 1024)) / 1024;
    const float sizes[] = {0.5f + part / 2, part / 4, -part / 4};
    return open_gate(o) * sizes[choice / 3];
}

/* Zeros and the extremes of the dtype; gates at which exp overflows, and b beyond its clamp. */
static operands roll_special_operands(const site *at, const solved_unit *u, dice *dice)
{
    static const float shut_gates[] = {0.0f, -0.0f, -20.0f, -51.25f, -87.0f, -89.0f, -200.0f};
    const outline *o = at->o;
    if (!o->is_gated)
        return (operands){0.0, roll_special(dice, o->x_dtype)};
    const float sign = roll_sign(dice);
    if (roll(dice, 2) || !isfinite(o->limit))
        return operands_of(at, shut_gates[roll(dice, COUNT_OF(shut_gates))], sign);
    const float most = o->is_static ? o->top * fabsf(at->scale) : u->high / fabsf(at->scale);
    return operands_of(at, min_or_nan(most / o->limit / 2, 1.0f), 2 * sign * o->limit);
}

static bool is_near_tie(const site *at, const solved_unit *u, operands x)
{
    const double q = fabs(value_at(at, x) * u->multiplier + u->offset);
    const double steps = q / step_at(at->o->y_dtype, (float)q);
    return fabs(steps - floor(steps) - 0.5) <
           steps * (at->o->is_gated ? GATED_TIE_MARGIN : TIE_MARGIN);
}

static bool is_within(const site *at, const solved_unit *u, operands x)
{
    const float v = value_at(at, x);
    return at->o->is_static || (v > u->low && v < u->high);
}

static operands roll_edge_operands(const site *at, const solved_unit *u, dice targets, dice *dice)
{
    const outline *o = at->o;
    const float target = roll_target(o, u, at->offset + (float)u->offset, &targets);
    double wanted = (target - u->offset) / u->multiplier;
    if (wanted < u->low || wanted > u->high)
        wanted = u->low + ((double)u->high - u->low) * roll_between(dice, 0.0f, 1.0f);
    operands x = solve(at, roll_gate(o, dice), wanted);
    if (is_exact(o))
        return x;
    /* b has met its clamp, or the end of its dtype. */
    if (o->is_gated && !(fabs(value_at(at, x) - wanted) <= fabs(wanted) / 64))
        x = solve(at, open_gate(o), wanted);
    const int side = roll(dice, 2) ? 1 : -1;
    if (ties_survive(o) ? roll(dice, 2) : is_near_tie(at, u, x))
        x = moved(at, x, is_within(at, u, moved(at, x, side)) ? side : -side);
    return x;
}

static operands operands_at(const outline *o, const solved_unit *u, size_t row, size_t column)
{
    const size_t index = row * o->geometry.columns + column;
    const uint64_t stream = random_word(own_stream(o->batch), index);
    const site at = site_at(o, row, column);
    dice dice = dice_at(stream, 0);
    if (u->pattern == ZERO_UNIT)
        return operands_of(&at, -200.0f, roll_sign(&dice) * 0.0f);
    if (u->pattern == ONE_SIDED_UNIT && o->is_gated) {
        const float a = roll_between(&dice, -12.0f, -8.0f);
        return operands_of(&at, a, roll_between(&dice, -2.0f, 2.0f));
    }
    for (int i = 0; i < 2; i++)
        if (index == u->extremes[i].index)
            return u->extremes[i].x;
    const operands x = !is_exact(o) && roll(&dice, 16) == 0
                           ? roll_special_operands(&at, u, &dice)
                           : roll_edge_operands(&at, u, dice_at(stream, 1), &dice);
    /* The extremes must stay the extremes. Among subnormals there may be no room beside a tie. */
    const bool is_idle_tie = !o->is_static && !ties_survive(o) && is_near_tie(&at, u, x);
    return is_within(&at, u, x) && !is_idle_tie
               ? x
               : solve(&at, open_gate(o), u->low / 2.0 + u->high / 2.0);
}

void solve_main_input(const outline *o, double values[])
{
    const batch *batch = o->batch;
    cursor at = main_cursor(o);
    solved_unit u = {0};
    for (size_t i = 0; i < batch->count; i++, advance(&at)) {
        const size_t column = column_of_y(o, at.column);
        if (!is_inside(u.elements, at.row, column))
            u = unit_around(o, at.row, column);
        const operands x = operands_at(o, &u, at.row, column);
        values[i] = o->is_gated && is_gate(o, at.column) ? x.a : x.b;
    }
}
