/* The data of shmem's operators. It stands beside data/product_factors.c since its seeds are
 * released.
 *
 * Exact data and edges have the three stretches of stretches.h. All magnitudes add up to less than
 * 2^24 units, so float32 is exact in any order. */
#include "data/draw.h"
#include "data/grid.h"
#include "data/stretches.h"
#include "ops/mc2/op.h"

enum {
    EDGE_CORE_FACTOR = 3
};

#define UNIT 0x1p-4f /* Of both operands. */

typedef struct {
    const batch *batch;
    mc2_call call;
    bool is_a;
    uint64_t stream;
    uint64_t common;
    size_t climb; /* The length of the first stretch, and of the last. */
    size_t core;
    size_t stride; /* Beyond the budget, only every so many terms of the climb are not zero. */
    size_t climb_most;
    size_t summed_ranks;
    size_t live_core; /* Exact data: the terms of the core that are not zero. */
    size_t core_most;
    size_t turns; /* With more ranks than the dtype can count, they take turns. */
} operand;

/* One of two factors whose product is at most `budget`. */
static size_t factor_of(size_t budget, bool is_first)
{
    const size_t first = max_size((size_t)sqrt((double)budget), 1);
    return min_size(is_first ? first : max_size(budget / first, 1), LARGEST_FACTOR);
}

static operand operand_of(const batch *batch)
{
    operand o = {.batch = batch,
                 .call = mc2_call_of(batch->job),
                 .is_a = batch->input == MC2_A,
                 .stream = own_stream(batch),
                 .common = common_stream(batch)};
    const bool for_edges = batch->kind == ASCQ_DATA_EDGES;
    o.core = core_length(o.call.k, for_edges);
    o.climb = (o.call.k - o.core) / 2;
    o.stride = ceil_div(o.call.k, CLIMB_BUDGET);
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the plan refuses K = 0. */
    o.climb_most = factor_of(CLIMB_BUDGET / o.call.k, o.is_a);
    o.summed_ranks = o.call.collective == ALL_GATHER ? 1 : (size_t)o.call.ranks;

    /* Any sum of ranks' results must be an integer that the 16-bit dtype holds. */
    const size_t integers = (size_t)1 << precision_of(o.call.dtype);
    const size_t share = max_size(integers / o.summed_ranks, 1);
    o.turns = ceil_div(o.summed_ranks, for_edges ? integers / EDGE_CORE_FACTOR : integers);
    o.live_core = live_core_length(o.core, share);
    o.core_most = factor_of(share / o.live_core, o.is_a);
    return o;
}

/* `line` is a row of a or a column of b. */
ALWAYS_INLINE float climb_value(const operand *o, size_t line, size_t k)
{
    const bool descends = k >= o->climb;
    const size_t term = descends ? k - o->climb - o->core : k;
    if (o->stride > 1 && (o->climb - 1 - term) % o->stride)
        return 0.0f;
    const uint64_t line_stream = random_word(o->stream, line);
    dice dice = dice_at(line_stream, term);
    const uint64_t signs = line_stream ^ random_word(o->common, term) ^ (descends && o->is_a);
    const float magnitude = (float)(int)(1 + roll(&dice, o->climb_most));
    return bits_float(float_bits(magnitude) | (uint32_t)signs << 31);
}

static bool has_turn(const operand *o, size_t line)
{
    return (line + (size_t)o->batch->rank) % o->turns == 0;
}

static dice core_dice(const operand *o, size_t line, size_t term)
{
    return dice_at(random_word(o->stream, line), o->climb + term);
}

static float exact_core(const operand *o, size_t line, size_t term)
{
    dice dice = core_dice(o, line, term);
    return term + o->live_core >= o->core && has_turn(o, line) ? roll_nonzero(&dice, o->core_most)
                                                               : 0.0f;
}

/* What a row of edges gives. In all but the first, at most two ranks have a result, so that the
 * order of the ranks cannot matter. */
typedef enum {
    ALL_RANKS,
    TIES,
    AT_THE_TOP,
    SUBNORMAL,
    ZERO,
    NOT_FINITE
} row_pattern;

static row_pattern pattern_of_row(const operand *o, size_t row)
{
    static const row_pattern cycle[] = {ALL_RANKS, TIES, AT_THE_TOP, SUBNORMAL, ALL_RANKS, TIES,
                                        ZERO,      TIES, ALL_RANKS,  TIES,      NOT_FINITE};
    const row_pattern pattern = cycle[place_in_cycle(row, o->call.m, COUNT_OF(cycle))];
    return pattern == ALL_RANKS && (o->summed_ranks <= 2 || o->core == 1) ? TIES : pattern;
}

/* The first term has a full significand, often all ones. The second has 1 to 3 quarters of the
 * step that four times the first has. */
static float edge_core_of_b(const operand *o, size_t column, size_t term)
{
    static const float quarters[] = {2.0f, 2.0f, 1.0f, EDGE_CORE_FACTOR};
    dice dice = core_dice(o, column, term);
    const float sign = roll_sign(&dice);
    const size_t half = (size_t)1 << (precision_of(o->call.dtype) - 1);
    if (term > 0)
        return sign * quarters[roll(&dice, COUNT_OF(quarters))];
    return sign * (float)(roll(&dice, 4) ? half + roll(&dice, half) : 2 * half - 1);
}

static float edge_core_of_a(const operand *o, row_pattern pattern, size_t row, size_t term)
{
    dice dice = core_dice(o, row, term);
    const size_t turn = (row / 2 + (size_t)o->batch->rank) % o->summed_ranks;
    if (pattern == ALL_RANKS)
        return term == 1 && has_turn(o, row) ? roll_sign(&dice) : 0.0f;
    const bool is_partner = turn == 1 && pattern == TIES && (row % 2 || o->summed_ranks == 2);
    if (term > 1 || (turn != 0 && !(is_partner && term == 1)))
        return 0.0f;
    if (pattern == SUBNORMAL)
        return term == 1 ? roll_nonzero(&dice, LARGEST_FACTOR / EDGE_CORE_FACTOR) : 0.0f;
    if (pattern == NOT_FINITE && term == 0)
        return INFINITY;
    return roll_sign(&dice) * (term == 1 ? 1.0f : o->core == 1 ? 3.0f : 4.0f);
}

static float edge_of_a(const operand *o, row_pattern pattern, size_t row, size_t k)
{
    const bool in_core = k - o->climb < o->core;
    /* Near the top a climb would overflow, in some orders only. */
    if (pattern == ZERO || (!in_core && pattern != ALL_RANKS && pattern != TIES))
        return k % 2 ? -0.0f : 0.0f;
    if (!in_core)
        return UNIT * climb_value(o, row, k);
    const ascq_dtype dtype = o->call.dtype;
    const float step = pattern == AT_THE_TOP  ? step_at(dtype, largest_value(dtype))
                       : pattern == SUBNORMAL ? step_at(dtype, 0.0f)
                                              : 4 * UNIT * UNIT;
    return edge_core_of_a(o, pattern, row, k - o->climb) * (step / (4 * UNIT));
}

static void make_cancelling(const batch *batch)
{
    const operand o = operand_of(batch);
    const bool k_is_last = o.is_a ? !o.call.attrs.trans_a : o.call.attrs.trans_b;
    cursor at = cursor_at(batch->first, last_dim(batch->job->in[batch->input]));
    for (size_t i = 0; i < batch->count; i++, advance(&at)) {
        const size_t line = k_is_last ? at.row : at.column;
        const size_t k = k_is_last ? at.column : at.row;
        const size_t term = k - o.climb;
        if (batch->kind == ASCQ_DATA_EXACT)
            batch->values[i] =
                UNIT * (term < o.core ? exact_core(&o, line, term) : climb_value(&o, line, k));
        else if (o.is_a)
            batch->values[i] = edge_of_a(&o, pattern_of_row(&o, line), line, k);
        else
            batch->values[i] =
                UNIT * (term < o.core ? edge_core_of_b(&o, line, term) : climb_value(&o, line, k));
    }
}

static void make_values(const batch *batch)
{
    if (batch->kind == ASCQ_DATA_EXACT || batch->kind == ASCQ_DATA_EDGES) {
        make_cancelling(batch);
        return;
    }
    /* Each operand takes half of the scaling that gives c a deviation of 1. */
    const mc2_call call = mc2_call_of(batch->job);
    const float terms = (float)call.k * (float)(call.collective == ALL_GATHER ? 1 : call.ranks);
    const float deviation = 1.0f / sqrtf(sqrtf(terms));
    if (batch->input == MC2_A)
        draw_activations(batch, deviation, (channel_axis){call.attrs.trans_a ? call.m : 1, call.k});
    else
        draw_bell(batch, deviation);
}

const op_data mc2_shmem_data = {.make_values = make_values};
