/* Default and llm data, and the groups. The other kinds are solved for. */
#include "data/by_roles.h"

#include "data/draw.h"
#include "data/grid.h"
#include "data/solved.h"
#include "data/ties.h"

#define INT32_DEVIATION 4096.0f
#define ROW_SCALE_SIZE 0x1p-6f

/* Half of an unsigned dtype's range lies on either side of this. */
static float y_middle(const outline *o)
{
    return lowest_value(o->y_dtype) == 0.0f ? largest_value(o->y_dtype) / 2 : 0.0f;
}

static float y_deviation(const outline *o)
{
    return y_middle(o) != 0.0f ? y_middle(o) / 3 : suited_deviation(o->y_dtype);
}

/* Of a and b: wide enough that a usual clamp bites, or that y is filled without a scale. */
static float gate_deviation(const outline *o)
{
    if (o->is_static && !o->tables[SCALE].tensor)
        return sqrtf(y_deviation(o));
    return isfinite(o->limit) ? min_or_nan(o->limit / 2, 8.0f) : 1.0f;
}

static float v_deviation(const outline *o)
{
    if (!o->is_gated)
        return 1.0f;
    const float deviation = gate_deviation(o);
    return max_or_nan(deviation * max_or_nan(deviation, fabsf(o->glu_bias)), 0x1p-100f);
}

/* SwiGLU of normal data has so long a tail that most of a float4 row would be zero. So the gates
 * are mostly open here, and the other half stays away from 0. */
static void make_even_halves(const outline *o, float deviation)
{
    const batch *batch = o->batch;
    draw_normal(batch, 0.0f, 0.4f * deviation);
    cursor at = cursor_at(batch->first, 2 * o->geometry.columns);
    for (size_t i = 0; i < batch->count; i++, advance(&at))
        batch->values[i] +=
            is_gate(o, at.column) ? 1.5f * deviation : copysignf(deviation, batch->values[i]);
}

static void make_bell(const outline *o)
{
    const batch *batch = o->batch;
    const float deviation = o->x_dtype == ASCQ_INT32 ? INT32_DEVIATION
                            : o->is_gated            ? gate_deviation(o)
                                                     : 1.0f;
    if (o->is_gated && batch->kind == ASCQ_DATA_DEFAULT && dtype_in(o->y_dtype, FP4_DTYPES)) {
        make_even_halves(o, deviation);
        return;
    }
    draw_activations(batch, deviation, (channel_axis){1, last_dim(batch->job->in[MAIN_INPUT])});
    if (y_middle(o) != 0.0f && !o->tables[OFFSET].tensor)
        for (size_t i = 0; i < batch->count; i++)
            batch->values[i] += y_middle(o) / y_deviation(o);
}

/* As after calibration, the scale of an outlier channel makes up for it. */
static void make_scales(const outline *o)
{
    const batch *batch = o->batch;
    const float size = o->is_static ? v_deviation(o) / y_deviation(o) : 1.0f;
    const size_t width = o->tables[SCALE].reading.width;
    draw_uniform(batch, 0.75f * size, 1.25f * size);
    if (o->is_gated || width != last_dim(batch->job->in[MAIN_INPUT]))
        return;
    for (size_t i = 0; i < batch->count; i++) {
        const float gain = channel_gain(batch, (batch->first + i) % width, width);
        batch->values[i] *= o->is_static ? gain : 1.0f / sqrtf(gain);
    }
}

static void make_offsets(const outline *o)
{
    const batch *batch = o->batch;
    const float most = largest_value(batch->dtype);
    const float size = min_or_nan(y_deviation(o), most);
    const float middle = min_or_nan(y_middle(o), most - size / 3);
    draw_magnitudes(batch, size / 8, size / 3);
    for (size_t i = 0; i < batch->count; i++) {
        const float offset = middle + batch->values[i];
        batch->values[i] = lowest_value(batch->dtype) == 0.0f ? fabsf(offset) : offset;
    }
}

static void make_table(const outline *o, table_use use)
{
    const float column_size =
        gate_deviation(o) / INT32_DEVIATION / (o->tables[ROW_SCALE].tensor ? ROW_SCALE_SIZE : 1.0f);
    const float sizes[TABLE_USES + 1] = {[COLUMN_SCALE] = column_size,
                                         [ROW_SCALE] = ROW_SCALE_SIZE,
                                         [INTEGER_BIAS] = INT32_DEVIATION,
                                         [FLOAT_BIAS] = gate_deviation(o),
                                         [TABLE_USES] = 1.0f};
    if (use == SCALE)
        make_scales(o);
    else if (use == OFFSET)
        make_offsets(o);
    else if (use == INTEGER_BIAS || use == FLOAT_BIAS)
        draw_magnitudes(o->batch, sizes[use] / 16, sizes[use] / 3);
    else
        draw_uniform(o->batch, 0.75f * sizes[use], 1.25f * sizes[use]);
}

/* Returns false if the batch is left to be solved for. */
static bool draw_values(const outline *o)
{
    const batch *batch = o->batch;
    const bool is_solved = batch->kind != ASCQ_DATA_DEFAULT && batch->kind != ASCQ_DATA_LLM;
    const table_use use = use_of_batch(o);
    if (is_solved && (batch->input == MAIN_INPUT || use != TABLE_USES))
        return false;
    if (batch->input == MAIN_INPUT)
        make_bell(o);
    else if (batch->kind == ASCQ_DATA_TIES) /* A sign moves no value off its tie. */
        draw_magnitudes(batch, 1.0f, 1.0f);
    else
        make_table(o, use);
    return true;
}

/* A double holds every int32. */
static void solve_values(const outline *o, double values[])
{
    const batch *batch = o->batch;
    if (batch->input == MAIN_INPUT) {
        (batch->kind == ASCQ_DATA_TIES ? solve_for_ties : solve_main_input)(o, values);
        return;
    }
    const table_use use = use_of_batch(o);
    for (size_t i = 0; i < batch->count; i++)
        values[i] = stored_entry(o, use, batch->first + i);
}

static void make_values(const batch *batch)
{
    outline o;
    find_outline(batch, &o);
    if (draw_values(&o))
        return;
    double solved[BATCH_SIZE];
    solve_values(&o, solved);
    for (size_t i = 0; i < batch->count; i++)
        batch->values[i] = (float)solved[i];
}

static void make_int32(const batch *batch, int32_t values[])
{
    outline o;
    find_outline(batch, &o);
    double solved[BATCH_SIZE] = {0};
    const bool is_drawn = draw_values(&o);
    if (!is_drawn)
        solve_values(&o, solved);
    for (size_t i = 0; i < batch->count; i++)
        values[i] = (int32_t)(is_drawn ? rintf(batch->values[i]) : solved[i]);
}

static size_t group_entry(const batch *batch, size_t index)
{
    outline o;
    find_outline(batch, &o);
    return signature_of(batch->job->op)->inputs[batch->input] == ROLE_ENDS
               ? group_start(&o.groups, index + 1)
               : group_size(&o.groups, index);
}

const op_data data_by_roles = {make_values, group_entry, .make_int32 = make_int32,
                               .has_ties = always_has_ties};
