/* Modes 2 and 3. */
#include "ops/swiglu_group_quant/vector_activation.h"

typedef struct {
    swiglu_window part;
    float multiplier;      /* Of the dynamic mode. */
    atomic_uint amax_bits; /* Magnitudes order as their bits do, with NaN on top. */
} row_loop;

/* The gate and the clamps make no magnitude larger, and rounding keeps order. So |v| is at most
 * |(a * b) * weight|, and v is NaN only where that is infinite or NaN. */
ALWAYS_INLINE bool may_reach(ascq_dtype dtype, activation_row row, size_t column, uint32_t amax)
{
    const quad a = load_quad(dtype, row.a, column);
    const quad b = load_quad(dtype, row.b, column);
    vu32 bound = splat_u32(0);
    FOR_QUAD (i)
        bound = max_u32(bound, magnitude_bits((a.part[i] * b.part[i]) * row.weight));
    return any_lane((vi32)bound >= (int32_t)min_size(amax, F32_INFINITY));
}

ALWAYS_INLINE uint32_t raise_amax(ascq_dtype dtype, activation_row input, size_t count,
                                  uint32_t amax)
{
    for (size_t column = 0; column < count; column += QUAD) {
        if (!may_reach(dtype, input, column, amax))
            continue;
        const quad v = activation_quad(dtype, input, column);
        vu32 largest = splat_u32(amax);
        FOR_QUAD (i)
            largest = max_u32(largest, magnitude_bits(v.part[i]));
        amax = largest_lane(largest);
    }
    return amax;
}

static ascq_status find_amax(void *context, span rows)
{
    row_loop *loop = context;
    const window whole = loop->part.run->window;
    const ascq_dtype dtype = loop->part.call.x->dtype;
    uint32_t amax = loop->amax_bits;
    for (size_t i = rows.begin; i < rows.end; i++) {
        const activation_row input = activation_row_of(&loop->part, whole.row + i);
        amax = dtype == ASCQ_FLOAT16    ? raise_amax(ASCQ_FLOAT16, input, whole.columns, amax)
               : dtype == ASCQ_BFLOAT16 ? raise_amax(ASCQ_BFLOAT16, input, whole.columns, amax)
                                        : raise_amax(ASCQ_FLOAT32, input, whole.columns, amax);
    }
    raise_atomically(&loop->amax_bits, amax);
    return ASCQ_OK;
}

ALWAYS_INLINE void quantize_row(ascq_dtype dtype, const swiglu_window *part, size_t row,
                                float multiplier)
{
    const activation_row input = activation_row_of(part, row);
    char *y = output_row(part, SWIGLU_Y, row);
    char *origin = output_row(part, SWIGLU_Y_ORIGIN, row);
    const vector_target to_y = {ASCQ_HIFLOAT8, ASCQ_ROUND, false, streams_to(part, y)};
    const vector_target to_origin = {dtype, ASCQ_RINT, false, streams_to(part, origin)};
    for (size_t column = 0, count = part->run->window.columns; column < count; column += QUAD) {
        quad v = activation_quad(dtype, input, column);
        if (origin)
            store_quad(to_origin, origin, column, v);
        FOR_QUAD (i)
            v.part[i] *= multiplier;
        store_quad(to_y, y, column, v);
    }
}

static ascq_status quantize_rows(void *context, span rows)
{
    const row_loop *loop = context;
    const swiglu_window *part = &loop->part;
    const window whole = part->run->window;
    const bool is_static = part->call.attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8;
    for (size_t row = whole.row + rows.begin; row < whole.row + rows.end; row++) {
        const size_t group = row_group(part->s, row);
        const bool is_grouped = group < part->s->groups;
        const float multiplier =
            is_static && is_grouped ? load_value(part->call.scale, group) : loop->multiplier;
        if (part->call.x->dtype == ASCQ_FLOAT16)
            quantize_row(ASCQ_FLOAT16, part, row, multiplier);
        else if (part->call.x->dtype == ASCQ_BFLOAT16)
            quantize_row(ASCQ_BFLOAT16, part, row, multiplier);
        else
            quantize_row(ASCQ_FLOAT32, part, row, multiplier);
        finish_streaming();
        if (!is_grouped)
            memset(output_row(part, SWIGLU_Y, row), 0, whole.columns);
    }
    return ASCQ_OK;
}

static ascq_status quantize_group(const steps *s, window_run run, size_t group)
{
    row_loop loop = {.part = swiglu_window_of(s, &run)};
    const swiglu_call *call = &loop.part.call;
    const runner whole = run.runner;
    if (group < s->groups) {
        run.runner = runner_part(&whole, 0.0, 0.5);
        TRY(for_rows(&run, find_amax, &loop));
        const float amax = (call->group_index ? greater_or_second : max_or_nan)(
            bits_float(loop.amax_bits), SWIGLU_HIFLOAT8_LEAST_AMAX);
        const float scale = amax / call->attrs.dst_type_max;
        store_encoded(scale_address(s, &run, SWIGLU_Y_SCALE, group), 0,
                      s->list[s->stores[SWIGLU_Y_SCALE]].to, scale);
        loop.multiplier = call->group_index ? call->attrs.dst_type_max / amax : 1.0f / scale;
    }
    run.runner = runner_part(&whole, 0.5, 1.0);
    return for_rows(&run, quantize_rows, &loop);
}

ascq_status TUNED(swiglu_hifloat8_by_hand)(const steps *s, const window_run *run)
{
    if (s->columns % QUAD)
        return run_by_tiles(s, run);
    if (s->units.kind == NO_UNITS)
        return for_rows(run, quantize_rows, &(row_loop){.part = swiglu_window_of(s, run)});
    return for_each_strip(s, run, quantize_group);
}
