/* All elements of a unit have one gate, and its amax is the top of y times that gate and a power of
 * two. So b is a tie times a power of two, which any dtype of x holds.
 *
 * Where the gate is a power of two too, no step rounds. Under a clamp it may not be: then it
 * cancels only to the last place or two, and a part of the values lie that far from their ties. */
#include "data/ties.h"

#include "data/draw.h"
#include "data/grid.h"
#include "data/solved_site.h"
#include "steps/units.h"

/* exp(-a) + 1 is 2, so the gate is a / 2. Even float16 holds this a. */
#define TINY_GATE (-0x1p-23f)
/* The binade of the least amax that a scale of fp8 is made from, after a SwiGLU. */
#define LEAST_AMAX 0x1p-14f
#define LARGEST_B 64.0f

enum {
    TRIES = 8
};

typedef struct {
    window elements;
    size_t amax_place; /* Among them. With an offset, the next has the lowest value. */
    float a;
    float quantum; /* What becomes 1 in y. */
    edge_range ties;
} tied_unit;

static bool has_open_gate(const outline *o)
{
    return !o->is_gated || o->limit >= OPEN_GATE;
}

/* A tiny gate needs a scale that can make up for it, and nothing narrow in between. */
static bool has_tiny_gate(const outline *o)
{
    return !has_open_gate(o) && !dtype_in(o->y_dtype, FP4_DTYPES) &&
           (o->scales_by_powers || o->scale_multiplies || o->geometry.units.kind >= BY_GROUP);
}

/* What an amax becomes. Every rule for a power of two agrees on 1.5. */
static float top_of(const outline *o)
{
    return o->scales_by_powers ? 1.5f * binade_of(largest_value(o->y_dtype))
           : o->is_static      ? min_or_nan(o->top, 0x1.Fp15f)
                               : o->top;
}

/* But for its place. Gates that round take turns, since each suits other ties. */
static tied_unit unit_of_turn(const outline *o, size_t turn)
{
    tied_unit u = {.a = binade_of(open_gate(o))};
    if (has_tiny_gate(o))
        u.a = TINY_GATE;
    else if (!has_open_gate(o))
        u.a *= 1 - (float)(turn % 8) / 16;
    const float gate = o->is_gated ? fabsf(gate_value(o, u.a)) : 1.0f;
    const float largest_b = binade_of(min_or_nan(o->limit, LARGEST_B));
    const float top = top_of(o);
    u.quantum = (o->scales_by_powers ? binade_of(gate) : gate) * largest_b / 2 / binade_of(top);
    if (has_open_gate(o) && o->glu_bias == 0.0f)
        u.quantum /= power_of_two((int)(turn % 3));
    if (has_tiny_gate(o) && o->scales_by_powers)
        u.quantum = LEAST_AMAX / binade_of(top);
    u.ties = edges_up_to(o->y_dtype, min_or_nan(top, gate * largest_b / u.quantum));
    return u;
}

float scale_for_ties(const outline *o)
{
    return o->is_static ? unit_of_turn(o, 0).quantum : 1.0f;
}

static window elements_around(const outline *o, size_t row, size_t column)
{
    const steps *s = &o->geometry;
    if (o->is_static)
        return (window){0, s->rows, 0, s->columns};
    if (s->units.kind != BY_GROUP)
        return unit_at(s, row, column).elements;
    const size_t group = group_of_row(&o->groups, row);
    return (window){group_start(&o->groups, group), group_size(&o->groups, group), 0, s->columns};
}

static tied_unit unit_around(const outline *o, size_t row, size_t column)
{
    const steps *s = &o->geometry;
    const window elements = elements_around(o, row, column);
    dice dice = dice_at(common_stream(o->batch), elements.row * s->columns + elements.column);
    tied_unit u = unit_of_turn(o, o->is_static ? 0 : roll(&dice, 24));
    u.elements = elements;
    u.amax_place = roll(&dice, min_size(window_size(elements), LONG_ROW));
    if (o->is_static) /* The scale has it. */
        u.quantum = 1.0f;
    return u;
}

/* Those where the lower neighbour is even come as often as the others. */
static float roll_tie(const outline *o, const tied_unit *u, dice *dice)
{
    const float sign = lowest_value(o->y_dtype) == 0.0f ? 1.0f : roll_sign(dice);
    const uint32_t low = float_bits(u->ties.low);
    const float magnitude =
        dtype_in(o->y_dtype, INTEGER_DTYPES)
            ? roll_between(dice, 0.0f, min_or_nan(u->ties.high, 255.0f))
            : bits_float(low + (uint32_t)roll(dice, float_bits(u->ties.high) - low));
    const float step = step_at(o->y_dtype, magnitude);
    return sign * (cut_to_step(magnitude, step) + step / 2);
}

static operands operands_at(const outline *o, const tied_unit *u, size_t row, size_t column)
{
    const site at = site_at(o, row, column);
    const uint64_t stream = random_word(own_stream(o->batch), row * o->geometry.columns + column);
    const size_t place = index_in(u->elements, row, column);
    const double top = top_of(o);
    if (!o->is_static && place == u->amax_place)
        return solve(&at, u->a, (o->is_asymmetric || stream % 2 ? top : -top) * u->quantum);
    if (o->is_asymmetric && place == (u->amax_place + 1) % window_size(u->elements))
        return solve(&at, u->a, -(top + dtype_in(o->y_dtype, INTEGER_DTYPES)) * u->quantum);
    operands x = solve(&at, u->a, 0.0);
    for (uint64_t try = 0; try < TRIES; try++) {
        dice dice = dice_at(stream, try);
        const double wanted = (double)roll_tie(o, u, &dice) * u->quantum;
        if (fabs(wanted) >= top * u->quantum)
            continue;
        x = solve(&at, u->a, wanted);
        if (fabs(value_at(&at, x) - wanted) <= fabs(wanted) * 0x1p-22)
            break;
    }
    return x;
}

void solve_for_ties(const outline *o, double values[])
{
    const batch *batch = o->batch;
    cursor at = main_cursor(o);
    tied_unit u = {0};
    for (size_t i = 0; i < batch->count; i++, advance(&at)) {
        const size_t column = column_of_y(o, at.column);
        if (!is_inside(u.elements, at.row, column))
            u = unit_around(o, at.row, column);
        const operands x = operands_at(o, &u, at.row, column);
        values[i] = o->is_gated && is_gate(o, at.column) ? x.a : x.b;
    }
}
