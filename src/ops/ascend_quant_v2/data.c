#include "data/draw.h"
#include "data/grid.h"
#include "ops/ascend_quant_v2/op.h"

/* One channel's inputs, as they are stored. */
typedef struct {
    float scale;
    float offset;
} affine;

static bool ignores_scale(const quant_call *call)
{
    return call->x->layout == ASCQ_FRACTAL_NZ;
}

static void make_bell(const batch *batch, const quant_call *call)
{
    const float deviation = suited_deviation(call->to.format->dtype);
    if (batch->input == QUANT_OFFSET) {
        draw_magnitudes(batch, deviation / 8, deviation / 3);
    } else if (batch->input == QUANT_SCALE) {
        draw_uniform(batch, 0.75f * deviation, 1.25f * deviation);
        for (size_t i = 0; i < batch->count; i++) {
            /* As after calibration, an outlier channel has a smaller scale. */
            const float scale =
                batch->values[i] / channel_gain(batch, batch->first + i, call->channels);
            batch->values[i] = call->attrs.sqrt_mode ? sqrtf(scale) : scale;
        }
    } else if (ignores_scale(call)) {
        draw_activations(batch, deviation, (channel_axis){1, last_dim(call->x)});
    } else {
        const size_t channels = call->channels > 1 ? call->channels : last_dim(call->x);
        draw_activations(batch, 1.0f, (channel_axis){call->run, channels});
    }
}

/* A power of two lets a 16-bit x hit any tie. A scale with a full significand shows the order of
 * the steps, and a float32 x is fine enough to hit ties through it. */
static bool has_full_significand(const batch *batch, const quant_call *call, size_t channel)
{
    if (batch->kind == ASCQ_DATA_EXACT)
        return false;
    return call->x->dtype == ASCQ_FLOAT32 ? channel % 2 == 0 : channel % 4 == 3;
}

/* Neighbours, and the first and the last channel, seldom share a scale. None is 1. */
static affine channel_affine(const batch *batch, const quant_call *call, size_t channel)
{
    static const float scales[] = {2.0f, 0.5f, 4.0f, -2.0f, 0.25f, 8.0f, -4.0f};
    dice dice = dice_at(common_stream(batch), channel);
    const size_t turn = channel + channel / COUNT_OF(scales) / 4;
    affine affine = {scales[turn % COUNT_OF(scales)], roll_nonzero(&dice, 3)};
    if (batch->kind == ASCQ_DATA_EDGES && channel % 5 == 4)
        affine.offset = 0.0f; /* Any other would swamp the subnormals of the output. */
    if (has_full_significand(batch, call, channel)) {
        const float factor = roll_between(&dice, 1.0f, 1.5f);
        affine.scale = nudged(call->scale->dtype, affine.scale * factor, 0);
        affine.offset = nudged(call->scale->dtype, affine.offset * factor, 0);
    }
    return affine;
}

/* The x that the operator takes to `target`. */
static float solve(const quant_call *call, affine affine, float target)
{
    if (ignores_scale(call))
        return target;
    const float scale = call->attrs.sqrt_mode ? affine.scale * affine.scale : affine.scale;
    return (call->offset ? target - affine.offset : target) / scale;
}

static float edge_x(const batch *batch, const quant_call *call, affine affine, dice dice,
                    edge_range range)
{
    const size_t choice = roll(&dice, 32);
    if (choice == 0)
        return roll_special(&dice, batch->dtype);
    /* A 16-bit x cannot keep a small value apart from an offset. */
    if (call->offset && affine.offset != 0.0f && batch->dtype != ASCQ_FLOAT32 && choice >= 8)
        range.low = max_or_nan(range.low, 0.5f);
    const float target =
        choice == 1 ? roll_nonzero(&dice, 4) * 1.25f * range.high : roll_edge(&dice, &range);
    return roll_nudge(&dice, batch->dtype, solve(call, affine, target));
}

static void make_solved_x(const batch *batch, const quant_call *call)
{
    const ascq_dtype target = call->to.format->dtype;
    const edge_range edges = edges_up_to(target, INFINITY);
    /* Small integers, since any dtype of x holds their difference from an offset. */
    const edge_range integers = {target, 1.0f, min_or_nan(edges.high, 127.0f)};
    const uint64_t stream = own_stream(batch);
    const size_t run = call->channels > 1 ? call->run : SIZE_MAX;
    cursor at = cursor_at(batch->first, run);
    affine affine = {0};
    for (size_t i = 0; i < batch->count; i++, advance(&at)) {
        if (i == 0 || at.column == 0)
            affine = channel_affine(batch, call, at.row % call->channels);
        dice dice = dice_at(stream, batch->first + i);
        batch->values[i] =
            batch->kind == ASCQ_DATA_EDGES
                ? edge_x(batch, call, affine, dice, edges)
                : solve(call, affine, cut_to_step(roll_code_value(&dice, &integers), 1.0f));
    }
}

static void make_values(const batch *batch)
{
    const quant_call call = quant_call_of(batch->job);
    if (batch->kind == ASCQ_DATA_DEFAULT || batch->kind == ASCQ_DATA_LLM) {
        make_bell(batch, &call);
    } else if (batch->input == QUANT_X) {
        make_solved_x(batch, &call);
    } else {
        for (size_t i = 0; i < batch->count; i++) {
            const affine affine = channel_affine(batch, &call, batch->first + i);
            batch->values[i] = batch->input == QUANT_SCALE ? affine.scale : affine.offset;
        }
    }
}

const op_data ascend_quant_v2_data = {.make_values = make_values, .fills_as_stored = true};
