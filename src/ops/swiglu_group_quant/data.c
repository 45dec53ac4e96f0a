#include "ops/swiglu_group_quant/data.h"

#include "data/by_roles.h"
#include "data/draw.h"
#include "formats/format.h"

/* Wide enough that a usual clamp bites. */
static float deviation_of(const swiglu_call *call)
{
    return call->clamps ? min_or_nan(call->attrs.clamp_limit / 2, 8.0f) : 1.0f;
}

/* SwiGLU of normal data has so long a tail that most of a float4 block would be zero. So the gates
 * are mostly open here, and the other half stays away from 0. */
static void make_even_x(const batch *batch, const swiglu_call *call)
{
    const float deviation = deviation_of(call);
    float *values = batch->values;
    draw_normal(batch, 0.0f, 0.75f * deviation);
    for (size_t i = 0; i < batch->count;) {
        const size_t half_row = (batch->first + i) / call->hidden;
        const size_t end = min_size((half_row + 1) * call->hidden - batch->first, batch->count);
        for (; i < end; i++)
            values[i] += half_row % 2 ? copysignf(deviation, values[i]) : 1.5f * deviation;
    }
}

static void make_values(const batch *batch)
{
    const swiglu_call call = swiglu_call_of(batch->job);
    const float deviation = deviation_of(&call);
    const float typical = max_or_nan(deviation * deviation, 0x1p-100f);
    if (batch->kind == ASCQ_DATA_TIES)
        data_by_roles.make_values(batch);
    else if (batch->kind == ASCQ_DATA_EDGES || batch->kind == ASCQ_DATA_EXACT)
        swiglu_solved_values(batch, &call);
    else if (batch->input == SWIGLU_WEIGHT)
        draw_uniform(batch, 0.125f, 1.0f);
    else if (batch->input == SWIGLU_SCALE)
        draw_uniform(batch, 2.0f / typical, 16.0f / typical);
    else if (batch->kind == ASCQ_DATA_DEFAULT && dtype_in(call.y_dtype, FP4_DTYPES))
        make_even_x(batch, &call);
    else
        draw_activations(batch, deviation, (channel_axis){1, 2 * call.hidden});
}

static size_t group_entry(const batch *batch, size_t index)
{
    const swiglu_call call = swiglu_call_of(batch->job);
    const grouping groups = swiglu_grouping(batch, &call);
    return group_size(&groups, index);
}

const op_data swiglu_group_quant_data = {
    .make_values = make_values, .group_entry = group_entry, .has_ties = always_has_ties};
