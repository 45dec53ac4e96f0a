/* Works backward from y. A block, the elements that share a scale, first gets its amax, and with it
 * its multiplier. For each other element a is chosen, and b is solved for.
 *
 * A device's gate may be off in its last place, so either code is right for a value on a tie of y,
 * and the tie would test nothing. Values lie just beside ties, except where a rounding swallows
 * that freedom: to the dtype of x before float4, and to a subnormal before a huge weight. */
#include "data/draw.h"
#include "data/grid.h"
#include "formats/exp.h"
#include "ops/swiglu_group_quant/data.h"

/* From about 17.4 on, exp(-a) + 1 is 1, and the gate of a is a. */
#define OPEN_GATE 32.0f
#define HUGE_WEIGHT 0x1p127f
#define TINY_B 0x1p-133f
/* Relative to the value; several times what exp and two divisions may be off by. */
#define TIE_MARGIN 0x1p-19f

typedef enum {
    ON_BOUNDARY, /* The amax is where the scale's exponent changes, or beside that. */
    INSIDE,
    TINY, /* Around the least amax that a scale is made from. */
    LARGE,
    ZERO,
    NOT_FINITE
} pattern;

typedef struct {
    float a;
    float b;
    float gate; /* Of a, kept because exp is slow. */
} pair;

typedef struct {
    const batch *batch;
    const swiglu_call *call;
    uint64_t stream;
    ascq_dtype dtype;
    bool is_exact;
    float limit; /* Of both halves: the clamp's, or the dtype's. */
    pair open;   /* The largest a that the clamp leaves, up to OPEN_GATE. */
    float reach; /* A power of two that v can be in every row. */
    grouping groups;
} solver;

typedef struct {
    pattern pattern;
    size_t amax_place; /* In y. */
    pair amax_pair;
    float amax;
    float multiplier;
    edge_range edges;
} block;

static pair pair_of(const solver *s, float a, float b)
{
    const float used = min_or_nan(a, s->limit);
    return (pair){a, b, used >= OPEN_GATE ? used : used / (exp_rounded(-used) + 1.0f)};
}

static solver solver_of(const batch *batch, const swiglu_call *call)
{
    const ascq_dtype dtype = call->x->dtype;
    const float top = largest_value(dtype);
    solver s = {.batch = batch,
                .call = call,
                .stream = own_stream(batch),
                .dtype = dtype,
                .is_exact = batch->kind == ASCQ_DATA_EXACT,
                .limit = call->clamps ? min_or_nan(call->attrs.clamp_limit, top) : top,
                .groups = swiglu_grouping(batch, call)};
    s.open = pair_of(&s, min_or_nan(OPEN_GATE, cut_to_step(s.limit, step_at(dtype, s.limit))), 0);
    const float reach = s.open.gate * min_or_nan(s.limit, 0x1p60f) / 2;
    s.reach = binade_of(max_or_nan(reach, 0x1p-60f));
    return s;
}

static bool has_float4(const solver *s)
{
    return dtype_in(s->call->y_dtype, FP4_DTYPES);
}

static bool multiplier_is_divided(const swiglu_call *call)
{
    return call->attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8 ||
           (call->attrs.quant_mode == ASCQ_SWIGLU_BLOCK_FP8 && !call->attrs.round_scale);
}

static float weight_of_row(const solver *s, size_t row)
{
    static const float weights[] = {2.0f, 0.5f, -1.0f, 4.0f};
    if (!s->call->weight)
        return 1.0f;
    const bool can_hit_ties = s->dtype != ASCQ_FLOAT16 && s->limit >= OPEN_GATE && !has_float4(s) &&
                              !multiplier_is_divided(s->call);
    if (!s->is_exact && can_hit_ties && row % 5 == 1)
        return HUGE_WEIGHT;
    dice dice = dice_at(input_stream(s->batch, SWIGLU_WEIGHT), row);
    const float weight = weights[row % COUNT_OF(weights)];
    return !s->is_exact && row % 3 == 2 ? weight * roll_between(&dice, 1.0f, 1.5f) : weight;
}

static float clamped(const solver *s, float value)
{
    return min_or_nan(max_or_nan(value, -s->limit), s->limit);
}

static float activation(const solver *s, pair x, float weight)
{
    return x.gate * clamped(s, x.b) * weight;
}

/* The pair with the a of x whose activation is nearest to v. */
static pair solve(const solver *s, pair x, float v, float weight)
{
    x.b = x.gate == 0.0f ? 1.0f : nudged(s->dtype, v / x.gate / weight, 0);
    return x;
}

/* A power of two. An amax lies between it and half of it. */
static float level_of(const solver *s, pattern pattern, size_t index)
{
    const bool is_narrow = has_float4(s) && s->dtype == ASCQ_FLOAT16;
    if (pattern == LARGE)
        return min_or_nan(s->reach, 0x1p60f) / (is_narrow ? 8.0f : 4.0f);
    if (pattern == TINY && has_float4(s))
        return (is_narrow ? 0x1p-18f : 0x1p-126f) * power_of_two((int)(index % 4));
    if (pattern == TINY)
        return min_or_nan(s->reach, s->call->block ? 0x1p-13f : 0x1p-26f) / (float)(1 + index % 2);
    return min_or_nan(s->reach, 256.0f) / power_of_two((int)(index % 5));
}

static float static_scale(const solver *s, size_t group)
{
    return 0x1p16f / level_of(s, INSIDE, group);
}

/* A copy of the kernels' rules, for a finite amax: a corrected model must not change the data. */
static float multiplier_for(const solver *s, size_t index, float amax)
{
    const swiglu_call *call = s->call;
    if (call->attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8)
        return static_scale(s, index);
    if (call->attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8) {
        const float top = call->attrs.dst_type_max;
        amax = max_or_nan(amax, 1e-8f);
        return call->group_index ? top / amax : 1.0f / (amax / top);
    }
    const float top = largest_value(call->y_dtype);
    if (has_float4(s)) {
        const size_t field = exponent_field(round_to(s->dtype, amax));
        const size_t emax = exponent_field(top) - F32_BIAS;
        const size_t code = min_size(max_size(field, max_size(emax, 1)), 2 * F32_BIAS) - emax;
        return power_of_two(F32_BIAS - (int)code);
    }
    amax = max_or_nan(amax, 1e-4f);
    if (multiplier_is_divided(call))
        return top / amax;
    const uint32_t code = (float_bits(amax * (1.0f / top)) + F32_FRACTION) >> F32_FRACTION_BITS;
    return power_of_two(F32_BIAS - (int)code);
}

/* The amax, as a part of the level. */
static float roll_amax(const solver *s, pattern pattern, dice *dice)
{
    const swiglu_call *call = s->call;
    const float top = call->attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8
                          ? min_or_nan(max_or_nan(call->attrs.dst_type_max, 0x1p-60f), 0x1p60f)
                          : largest_value(call->y_dtype);
    const float boundary = has_float4(s) ? 0.5f : top / binade_of(top) / 2;
    if (call->attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8)
        return s->is_exact ? 0.5f : 0.875f;
    if (s->is_exact)
        return multiplier_is_divided(call) ? boundary : 0.75f;
    return pattern == ON_BOUNDARY ? roll_nudge(dice, s->dtype, boundary)
                                  : roll_between(dice, 0.5f, 1.0f);
}

static pattern pattern_of(const solver *s, size_t index)
{
    static const pattern cycle[] = {INSIDE, ON_BOUNDARY, INSIDE,    TINY,
                                    ZERO,   ON_BOUNDARY, LARGE,     INSIDE,
                                    TINY,   ON_BOUNDARY, NOT_FINITE};
    const swiglu_call *call = s->call;
    if (s->is_exact || call->attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8)
        return INSIDE;
    const size_t count = call->block ? s->groups.rows * call->scales_per_row : call->groups;
    return cycle[place_in_cycle(index % count, count, COUNT_OF(cycle))];
}

static block block_of(const solver *s, size_t index, size_t first, size_t count)
{
    dice dice = dice_at(common_stream(s->batch), index);
    block block = {.pattern = pattern_of(s, index)};
    block.amax_place = first + (roll(&dice, 2) ? count - 1 : roll(&dice, count));
    const float weight = weight_of_row(s, block.amax_place / s->call->hidden);
    const float sign = roll_sign(&dice);
    const float amax = level_of(s, block.pattern, index) * roll_amax(s, block.pattern, &dice);
    const float a = block.pattern == TINY ? round_to(s->dtype, s->open.a / 64) : s->open.a;
    block.amax_pair = solve(s, pair_of(s, a, 0), sign * amax, weight);
    block.amax = fabsf(activation(s, block.amax_pair, weight));
    block.multiplier = multiplier_for(s, index, block.amax);
    block.edges = edges_up_to(s->call->y_dtype, block.amax * block.multiplier);
    if (s->is_exact) /* Smaller values would make b subnormal in float16. */
        block.edges.low =
            min_or_nan(max_or_nan(2 * block.edges.low, block.edges.high / 1024), block.edges.high);
    if (block.pattern == NOT_FINITE)
        block.amax_pair.b = roll(&dice, 2) ? sign * INFINITY : NAN;
    return block;
}

static block block_at(const solver *s, size_t row, size_t column)
{
    const swiglu_call *call = s->call;
    if (call->block) {
        const size_t start = column / call->block * call->block;
        return block_of(s, row * call->scales_per_row + column / call->block,
                        row * call->hidden + start, min_size(call->block, call->hidden - start));
    }
    const size_t group = group_of_row(&s->groups, row);
    return block_of(s, group, group_start(&s->groups, group) * call->hidden,
                    max_size(group_size(&s->groups, group), 1) * call->hidden);
}

/* a carries the tie, and its product with b is a subnormal, which has no room for a's last place.
 */
static pair pair_on_tie(const solver *s, const block *block, dice *dice)
{
    const float magnitude = roll_between(dice, 0.3125f, 0.5f) * block->multiplier;
    const float step = step_at(s->call->y_dtype, magnitude);
    const float v = (cut_to_step(magnitude, step) + step / 2) / block->multiplier;
    return pair_of(s, nudged(s->dtype, v / (TINY_B * HUGE_WEIGHT), 0), roll_sign(dice) * TINY_B);
}

static float roll_a(const solver *s, dice *dice)
{
    const size_t choice = roll(dice, 8);
    if (choice == 0 && s->call->clamps)
        return nudged(s->dtype, s->limit * (float)(1 + roll(dice, 2)), 1);
    const float scale = min_or_nan(s->open.a / 4, 2.0f);
    const float part = (float)(1 + roll(dice, 1024)) / 1024;
    const float sizes[] = {s->open.a * (0.5f + part / 2), 4 * scale * part, -4 * scale * part};
    return nudged(s->dtype, sizes[choice / 3], 0);
}

/* Pairs that test the activation itself: exp's overflow and underflow, zeros, and b's clamp. */
static pair special_pair(const solver *s, const block *block, float weight, dice *dice)
{
    static const float shut_gates[] = {0.0f, -0.0f, -20.0f, -87.0f, -89.0f, -200.0f};
    const float sign = roll_sign(dice);
    if (s->call->clamps && roll(dice, 2)) {
        const float gate = min_or_nan(block->amax / 4 / s->limit / fabsf(weight), 0.25f);
        return pair_of(s, nudged(s->dtype, gate, 0), nudged(s->dtype, sign * 2 * s->limit, 0));
    }
    return pair_of(s, shut_gates[roll(dice, COUNT_OF(shut_gates))], sign);
}

static pair pair_near_edge(const solver *s, const block *block, float weight, dice *dice)
{
    const float a = roll_a(s, dice);
    float v = roll_edge(dice, &block->edges) / block->multiplier;
    if (fabsf(v) >= block->amax)
        v /= 2;
    if (has_float4(s))
        v = roll_nudge(dice, s->dtype, v);
    pair x = solve(s, has_float4(s) && roll(dice, 2) ? s->open : pair_of(s, a, 0), v, weight);
    if (fabsf(x.b) >= s->limit)
        x = solve(s, s->open, v, weight);
    if (!has_float4(s) && fabsf(activation(s, x, weight) - v) < TIE_MARGIN * fabsf(v)) {
        const int steps = s->dtype == ASCQ_FLOAT32 ? 128 : 1;
        x.b = nudged(s->dtype, x.b, roll(dice, 2) ? steps : -steps);
    }
    return x;
}

static pair pair_at(const solver *s, const block *block, size_t place, float weight)
{
    dice dice = dice_at(s->stream, place);
    if (block->pattern == ZERO)
        return solve(s, s->open, roll_sign(&dice) * 0.0f, weight);
    if (place == block->amax_place)
        return block->amax_pair;
    if (s->is_exact) {
        const float a = OPEN_GATE * (float)(1 + (int)roll(&dice, 2));
        return solve(s, s->limit >= 2 * OPEN_GATE ? pair_of(s, a, 0) : s->open,
                     roll_code_value(&dice, &block->edges) / block->multiplier, weight);
    }
    pair x;
    if (weight == HUGE_WEIGHT)
        x = pair_on_tie(s, block, &dice);
    else if (roll(&dice, 16) == 0)
        x = special_pair(s, block, weight, &dice);
    else
        x = pair_near_edge(s, block, weight, &dice);
    /* The amax must stay the amax. */
    return fabsf(activation(s, x, weight)) <= block->amax ? x : (pair){x.a, 0.0f, x.gate};
}

static void make_x(const solver *s)
{
    const batch *batch = s->batch;
    const swiglu_call *call = s->call;
    cursor at = cursor_at(batch->first, call->hidden);
    block block = {0};
    float weight = 1.0f;
    for (size_t i = 0; i < batch->count; i++, advance(&at)) {
        const size_t row = at.row / 2;
        if (i == 0 || at.column == 0 || (call->block && (at.column & (call->block - 1)) == 0)) {
            block = block_at(s, row, at.column);
            weight = weight_of_row(s, row);
        }
        const pair x = pair_at(s, &block, row * call->hidden + at.column, weight);
        batch->values[i] = at.row % 2 ? x.b : x.a;
    }
}

void swiglu_solved_values(const batch *batch, const swiglu_call *call)
{
    const solver s = solver_of(batch, call);
    if (batch->input == SWIGLU_X) {
        make_x(&s);
        return;
    }
    for (size_t i = 0; i < batch->count; i++)
        batch->values[i] = batch->input == SWIGLU_WEIGHT ? weight_of_row(&s, batch->first + i)
                                                         : static_scale(&s, batch->first + i);
}
