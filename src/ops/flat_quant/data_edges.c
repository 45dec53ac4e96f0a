/* Each factor moves index i to i + 1, round the end, and flips the sign if i is odd. So x can put
 * any value anywhere in u. Index 0 is also added to all the others: a token that has half a step
 * of its dtype there makes ties for the roundings of t and u. Every sum is exact. */
#include "data/draw.h"
#include "data/grid.h"
#include "ops/flat_quant/data.h"

enum {
    SMALLEST_SIDE_WITH_CARRY = 4
};

typedef enum {
    TIES,
    CARRIES,
    DENSE, /* Small integers everywhere, index 0 too. */
    TINY,
    AT_THE_TOP,
    ZERO,
    NOT_FINITE
} pattern;

/* The elements that share a scale. Values are in units of the token's level. */
typedef struct {
    size_t index;
    size_t amax_place;
    float amax;
    float below_amax;
    float multiplier;
    edge_range edges;
} block;

typedef struct {
    const flat_call *call;
    ascq_dtype dtype;
    bool is_float4;
    size_t index;
    uint64_t stream;
    pattern pattern;
    float level;
    block block;
} token;

static bool is_carry(size_t index, size_t side)
{
    return index == 0 && side >= SMALLEST_SIDE_WITH_CARRY;
}

static size_t moved(size_t index, size_t side)
{
    return index + 1 == side ? 0 : index + 1;
}

static float flip(size_t index)
{
    return index % 2 ? -1.0f : 1.0f;
}

void flat_edge_factor(const batch *batch, size_t side)
{
    cursor at = cursor_at(batch->first, side);
    for (size_t i = 0; i < batch->count; i++, advance(&at)) {
        const size_t from = batch->input == FLAT_P1 ? at.column : at.row;
        const size_t to = batch->input == FLAT_P1 ? at.row : at.column;
        batch->values[i] = to == moved(from, side) ? flip(from)
                           : is_carry(from, side)  ? 1.0f
                                                   : 0.0f;
    }
}

static float level_of(const token *token, dice *dice)
{
    /* Only float4 keeps the range of bfloat16: int4 passes through float16. */
    const bool is_wide = token->is_float4 && token->dtype == ASCQ_BFLOAT16;
    if (token->pattern == TINY)
        return power_of_two((is_wide ? -130 : -21) + (int)roll(dice, 5));
    if (token->pattern == AT_THE_TOP)
        return is_wide ? 0x1p120f : 0x1p13f;
    return power_of_two((int)roll(dice, 9) - 4);
}

static token token_at(const batch *batch, const flat_call *call, size_t index)
{
    static const pattern cycle[] = {TIES, CARRIES, DENSE, AT_THE_TOP, TINY,      TIES,
                                    ZERO, CARRIES, DENSE, TINY,       NOT_FINITE};
    token token = {.call = call,
                   .dtype = batch->dtype,
                   .is_float4 = call->attrs.dst_dtype == ASCQ_FLOAT4_E2M1,
                   .index = index,
                   .stream = random_word(own_stream(batch), index),
                   /* From the first token, since a group_list leaves the last ones out. */
                   .pattern = cycle[index % COUNT_OF(cycle)],
                   .block.index = SIZE_MAX};
    if (index + 1 == call->tokens && token.pattern >= ZERO)
        token.pattern = TIES;
    dice dice = {token.stream};
    token.level = level_of(&token, &dice);
    return token;
}

/* A copy of the kernels' rules, for an amax near 4: a corrected model must not change the data. */
static float float4_multiplier(float top, float amax)
{
    const float binade = binade_of(amax);
    if (top == 0.0f)
        return 4 / binade;
    if (top == 6.0f || top == 7.0f)
        return (amax > binade * top / 4 ? 2 : 4) / binade;
    const float ratio = amax * (1.0f / top);
    return (ratio > binade_of(ratio) ? 0.5f : 1.0f) / binade_of(ratio);
}

/* An amax at which the scale's code changes, or one step to either side. */
static void choose_float4_scale(const token *token, block *block, dice *dice)
{
    const float top = token->call->attrs.dst_type_max;
    const float boundaries[] = {4.0f, 6.0f, 7.0f, top > 0.0f ? top : 8.0f};
    const float boundary = boundaries[roll(dice, COUNT_OF(boundaries))];
    const float shrink = roll(dice, 2) ? 1.0f : 0.5f;
    const float amax = shrink * roll_nudge(dice, ASCQ_BFLOAT16, boundary);
    block->amax = token->pattern == AT_THE_TOP && amax >= 8.0f ? amax / 2 : amax;
    block->multiplier = float4_multiplier(top, block->amax);
    if (block->index % 7 == 3 &&
        (block->index + 1) * MX_BLOCK < token->call->rows * token->call->columns)
        block->amax = 0.0f;
}

/* An amax for which the multiplier is as near to a power of two as the dtype allows. */
static void choose_int4_scale(const token *token, block *block)
{
    const float top =
        min_or_nan(largest_value(ASCQ_INT4) / token->call->attrs.clip_ratio, 0x1p100f);
    block->amax = round_to(token->dtype, 4 * (top / binade_of(top)));
    if (token->pattern == AT_THE_TOP)
        block->amax = nudged(token->dtype, 8.0f, token->dtype == ASCQ_FLOAT16 ? -1 : 0);
    block->multiplier = top / block->amax;
}

static bool comes_from_carry(const flat_call *call, size_t place)
{
    const size_t row = place / call->columns;
    const size_t column = place % call->columns;
    return (row == 1 && is_carry(0, call->rows)) ||
           (column == 1 && call->p2 && is_carry(0, call->columns));
}

static block block_at(const token *token, size_t index)
{
    const flat_call *call = token->call;
    const size_t size = call->rows * call->columns;
    const size_t first = index * MX_BLOCK;
    const size_t count = token->is_float4 ? min_size(MX_BLOCK, size - first) : size;
    dice dice = dice_at(token->stream, size + index);
    block block = {.index = index};
    block.amax_place = first + (roll(&dice, 2) ? count - 1 : roll(&dice, count));
    if (comes_from_carry(call, block.amax_place))
        block.amax_place = first + count - 1;
    if (token->is_float4)
        choose_float4_scale(token, &block, &dice);
    else
        choose_int4_scale(token, &block);
    block.below_amax = nudged(token->dtype, block.amax, -1);
    block.edges =
        edges_up_to(token->is_float4 ? ASCQ_FLOAT4_E2M1 : ASCQ_INT4, block.amax * block.multiplier);
    return block;
}

/* What u is to be at `place`. */
static float wanted_value(token *token, size_t place, dice dice)
{
    const size_t index = token->is_float4 ? place / MX_BLOCK : 0;
    if (token->block.index != index)
        token->block = block_at(token, index);
    const block *block = &token->block;
    if (place == block->amax_place || block->amax == 0.0f)
        return (token->pattern == AT_THE_TOP ? 1.0f : roll_sign(&dice)) * block->amax;
    const float edge = roll_edge(&dice, &block->edges) / block->multiplier;
    /* The neighbour of 0 is so small that a sum with it would not be exact. */
    const float value = roll_nudge(&dice, token->dtype, edge) * (float)(edge != 0.0f);
    return copysignf(min_or_nan(fabsf(value), block->below_amax), value);
}

/* Half a step of the values from 2 to 4. At the top it is half a step of the amax, and every other
 * such token adds it, to overflow float16. */
static float carry_of(const token *token, size_t row, dice dice)
{
    if (token->pattern == AT_THE_TOP)
        return flip(row + token->index + 1) * step_at(token->dtype, 2.0f);
    return token->pattern == CARRIES ? roll_sign(&dice) * step_at(token->dtype, 1.0f) : 0.0f;
}

static float element_of(token *token, size_t row, size_t column)
{
    const flat_call *call = token->call;
    dice dice = dice_at(token->stream, row * call->columns + column);
    const bool in_carry_row = is_carry(row, call->rows);
    const bool in_carry_column = call->p2 && is_carry(column, call->columns);
    if (token->pattern == ZERO)
        return roll_sign(&dice) * 0.0f;
    if (token->pattern == DENSE)
        return roll_nonzero(&dice, 127) / 32;
    if (token->pattern == NOT_FINITE && row + 1 == call->rows && column + 1 == call->columns)
        return roll(&dice, 2) ? INFINITY : NAN;
    if (in_carry_row || in_carry_column)
        return in_carry_row && in_carry_column ? 0.0f : carry_of(token, row, dice);
    const size_t to_column = call->p2 ? moved(column, call->columns) : column;
    return wanted_value(token, moved(row, call->rows) * call->columns + to_column, dice) *
           flip(row) * (call->p2 ? flip(column) : 1.0f);
}

void flat_edge_tokens(const batch *batch, const flat_call *call)
{
    cursor at = cursor_at(batch->first, call->columns);
    cursor line = cursor_at(at.row, call->rows); /* The token, and the row in it. */
    token token = token_at(batch, call, line.row);
    for (size_t i = 0; i < batch->count; i++) {
        if (token.index != line.row)
            token = token_at(batch, call, line.row);
        batch->values[i] = token.level * element_of(&token, line.column, at.column);
        advance(&at);
        if (at.column == 0)
            advance(&line);
    }
}
