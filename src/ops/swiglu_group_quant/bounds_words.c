/* What a verdict says of a wrong element. */
#include "check/bounds.h"
#include "ops/swiglu_group_quant/bounds_steps.h"

/* The elements of y under the scale at a place, or under which the element there lies. */
typedef struct {
    size_t first;
    size_t count;
} stretch;

static stretch stretch_at(const swiglu_call *call, place at)
{
    const bool is_scale = at.output == SWIGLU_Y_SCALE;
    if (call->block) {
        const size_t row = at.index / (is_scale ? call->scales_per_row : call->hidden);
        const size_t block =
            is_scale ? at.index % call->scales_per_row : at.index % call->hidden / call->block;
        const size_t column = min_size(block * call->block, call->hidden);
        return (stretch){row * call->hidden + column, min_size(call->block, call->hidden - column)};
    }
    stretch group = {0, 0};
    for (size_t g = 0; g < call->groups; g++, group.first += group.count) {
        group.count = swiglu_group_rows(call, g) * call->hidden;
        if (is_scale ? g == at.index : at.index < group.first + group.count)
            return group;
    }
    return (stretch){group.first, 0};
}

static float peak_of(const swiglu_call *call, stretch part)
{
    float peak = 0.0f;
    for (size_t i = part.first; i < part.first + part.count; i++)
        peak = max_or_nan(peak, fabsf(swiglu_value(call, i / call->hidden, i % call->hidden)));
    return peak;
}

void swiglu_describe(const job *job, place at, text *inputs)
{
    const swiglu_call call = swiglu_call_of(job);
    const stretch under = stretch_at(&call, at);
    const size_t row = (at.output == SWIGLU_Y_SCALE ? under.first : at.index) / call.hidden;
    if (at.output != SWIGLU_Y_SCALE) {
        text_append(inputs, "a = %s, b = %s",
                    float_text(load_value(call.x, at.index + row * call.hidden)).chars,
                    float_text(load_value(call.x, at.index + (row + 1) * call.hidden)).chars);
        if (call.weight)
            text_append(inputs, ", weight = %s", float_text(load_value(call.weight, row)).chars);
        text_append(inputs, ", so v = %s",
                    float_text(swiglu_value(&call, row, at.index % call.hidden)).chars);
    } else if (!call.block) {
        text_append(inputs, "the %zu rows from row %zu on", under.count / call.hidden, row);
    }
    if (call.block && at.output != SWIGLU_Y_ORIGIN)
        text_append(inputs, "%sthe block's peak |v| = %s", *inputs->chars ? "; " : "",
                    float_text(peak_of(&call, under)).chars);
}

const char *swiglu_inferred_step(const job *job, place at, float golden, float value)
{
    const swiglu_call call = swiglu_call_of(job);
    const bool is_mxfp8 = call.block == MX_BLOCK && call.adds_zero;
    const bool drops_nan =
        call.attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8 && call.group_index;
    if (at.output != SWIGLU_Y_ORIGIN && is_mxfp8 &&
        !isfinite(peak_of(&call, stretch_at(&call, at))))
        return "in an MXFP8 block with an infinity or a NaN, the scale's integer arithmetic wraps";
    if (at.output != SWIGLU_Y_ORIGIN && drops_nan && isnan(value) && !isnan(golden))
        return "with group_index, a peak that is NaN becomes 1e-8";
    return inferred_saturation(job, at, golden, value);
}
