#include "data/draw.h"
#include "data/grid.h"
#include "ops/quant_all_reduce/op.h"

/* What the ranks hold in one block of edges. Two of them have a part of their own. */
typedef enum {
    DENSE,      /* Any finite code on every rank. */
    TIES,       /* The partner adds half steps of the output to the leader's value. */
    CANCELLING, /* The partner takes back the leader's large value, so the order shows. */
    AT_THE_TOP, /* Ties around the output's largest value. */
    SUBNORMAL,  /* Half steps of the output's smallest value. */
    ZERO_SCALE,
    SPECIAL_DATA,
    NAN_SCALE
} pattern;

typedef struct {
    pattern pattern;
    bool leads;
    bool is_partner;
    float unit;  /* Every dtype of x holds 0.5, 1 and 1.5 of these. */
    dice common; /* The same on every rank. */
} block_role;

static ascq_dtype output_dtype(const reduce_call *call)
{
    return call->job->plan.outputs[0].dtype;
}

static block_role role_in_block(const batch *batch, const reduce_call *call, size_t block)
{
    static const pattern cycle[] = {DENSE,        TIES, CANCELLING, AT_THE_TOP, DENSE,
                                    SUBNORMAL,    TIES, ZERO_SCALE, CANCELLING, DENSE,
                                    SPECIAL_DATA, TIES, NAN_SCALE};
    const size_t ranks = (size_t)call->ranks;
    dice dice = dice_at(common_stream(batch), block);
    const size_t leader = roll(&dice, ranks);
    const size_t partner = (leader + 1 + roll(&dice, ranks - 1)) % ranks;
    const size_t rank = (size_t)batch->rank;
    return (block_role){cycle[place_in_cycle(block, element_count(call->scales), COUNT_OF(cycle))],
                        rank == leader, rank == partner && rank != leader,
                        call->x->dtype == ASCQ_INT8 ? 2.0f : 1.0f, dice};
}

static float edge_scale(const batch *batch, const reduce_call *call, size_t block)
{
    block_role role = role_in_block(batch, call, block);
    const ascq_dtype output = output_dtype(call);
    const bool is_float = batch->dtype == ASCQ_FLOAT32;
    dice own = dice_at(own_stream(batch), block);
    const float modest = 4.0f / largest_value(call->x->dtype);
    const float top = largest_value(output);
    const float level = power_of_two((int)roll(&role.common, 16) - 8);
    switch (role.pattern) {
    case TIES:
        if (call->ranks == 1 && is_float)
            return (level + step_at(output, level) / 2) / role.unit;
        return (role.leads ? level : step_at(output, level)) / role.unit;
    case AT_THE_TOP:
        /* e8m0 cannot hold the largest value, so it comes from the next power of two if it can. */
        if (role.leads)
            return (is_float || output != ASCQ_FLOAT16 ? top : 2 * top) / role.unit;
        return step_at(output, top) / role.unit;
    case CANCELLING:
        if (role.leads || role.is_partner)
            return modest * roll_between(&role.common, 0x1p20f, 0x1p21f);
        break;
    case SUBNORMAL:
        return max_or_nan(step_at(output, 0.0f) / role.unit, is_float ? 0x1p-149f : 0x1p-126f);
    case ZERO_SCALE:
        return 0.0f;
    case NAN_SCALE:
        if (role.leads)
            return NAN;
        break;
    default:
        break;
    }
    return modest * roll_between(&own, 1.0f, 16.0f);
}

static float edge_x(const block_role *role, ascq_dtype dtype, dice own, size_t index)
{
    dice common = dice_at(role->common.rest, index);
    switch (role->pattern) {
    case TIES:
    case AT_THE_TOP:
        if (role->leads)
            return roll_sign(&own) * role->unit;
        return role->is_partner ? roll_nonzero(&own, 3) * role->unit / 2 : 0.0f;
    case SUBNORMAL:
        return roll_nonzero(&own, 3) * role->unit / 2;
    case CANCELLING:
        if (role->leads || role->is_partner)
            return roll_any_code(&common, dtype, false) * (role->leads ? 1.0f : -1.0f);
        break;
    default:
        break;
    }
    return roll_any_code(&own, dtype, role->pattern == SPECIAL_DATA);
}

static void make_edge_x(const batch *batch, const reduce_call *call)
{
    const uint64_t stream = own_stream(batch);
    cursor at = cursor_at(batch->first, call->hidden);
    block_role role = {0};
    for (size_t i = 0; i < batch->count; i++, advance(&at)) {
        const size_t index = batch->first + i;
        if (i == 0 || at.column % MX_BLOCK == 0)
            role = role_in_block(batch, call, reduce_scale_index(call, index));
        batch->values[i] = edge_x(&role, batch->dtype, dice_at(stream, index), index);
    }
}

/* Integers times powers of two, whose magnitudes add up to no more than the output holds exactly.
 * With more ranks than that, they take turns. */
static void make_exact(const batch *batch, const reduce_call *call)
{
    const size_t exact_integers = (size_t)1 << precision_of(output_dtype(call));
    const size_t turns = ceil_div((size_t)call->ranks, exact_integers);
    const size_t share = max_size(exact_integers / (size_t)call->ranks, 1);
    const size_t most = min_size(share, 4);
    const size_t doublings = (size_t)(63 - __builtin_clzll(min_size(share / most, 16)));
    const float unit = call->x->dtype == ASCQ_FLOAT4_E1M2 ? 0.25f : 1.0f;
    const uint64_t stream = own_stream(batch);
    for (size_t i = 0; i < batch->count; i++) {
        dice dice = dice_at(stream, batch->first + i);
        if (batch->input == REDUCE_SCALES)
            batch->values[i] = power_of_two((int)roll(&dice, doublings + 1) - 3);
        else if (turns > 1 && (batch->first + i + (size_t)batch->rank) % turns)
            batch->values[i] = 0.0f;
        else
            batch->values[i] = roll_nonzero(&dice, most) * unit;
    }
}

static void make_values(const batch *batch)
{
    const reduce_call call = reduce_call_of(batch->job);
    const float deviation = suited_deviation(call.x->dtype);
    if (batch->kind == ASCQ_DATA_EXACT) {
        make_exact(batch, &call);
    } else if (batch->kind == ASCQ_DATA_EDGES && batch->input == REDUCE_X) {
        make_edge_x(batch, &call);
    } else if (batch->kind == ASCQ_DATA_EDGES) {
        for (size_t i = 0; i < batch->count; i++)
            batch->values[i] = edge_scale(batch, &call, batch->first + i);
    } else if (batch->input == REDUCE_SCALES) {
        draw_uniform(batch, 0.25f / deviation, 2.0f / deviation);
    } else {
        /* In a model's data the outliers set the scale, and the rest use few codes. */
        draw_activations(batch, batch->kind == ASCQ_DATA_LLM ? deviation / 6 : deviation,
                         (channel_axis){1, call.hidden});
    }
}

const op_data quant_all_reduce_data = {.make_values = make_values};
