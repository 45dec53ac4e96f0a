/* Modes 2 and 3. */
#include "ops/swiglu_group_quant/traverse.h"
#include "ops/swiglu_group_quant/vector_activation.h"

/* The gate and the clamps make no magnitude larger, and rounding keeps order. So |v| is at most
 * |(a * b) * weight|, and v is NaN only where that is infinite or NaN. */
ALWAYS_INLINE bool may_reach(ascq_dtype dtype, activation_row row, size_t column, uint32_t peak)
{
    const quad a = load_quad(dtype, row.a, column);
    const quad b = load_quad(dtype, row.b, column);
    vu32 bound = splat_u32(0);
    FOR_QUAD (i)
        bound = max_u32(bound, magnitude_bits((a.part[i] * b.part[i]) * row.weight));
    return any_lane((vi32)bound >= (int32_t)min_size(peak, F32_INFINITY));
}

ALWAYS_INLINE float raise_peak_of(ascq_dtype dtype, const swiglu_call *call, activation_row input,
                                  size_t row, float known)
{
    uint32_t peak = float_bits(known);
    size_t column = 0;
    for (; column + QUAD <= call->hidden; column += QUAD) {
        if (!may_reach(dtype, input, column, peak))
            continue;
        const quad v = activation_quad(dtype, input, column);
        vu32 largest = splat_u32(peak);
        FOR_QUAD (i)
            largest = max_u32(largest, magnitude_bits(v.part[i]));
        peak = largest_lane(largest);
    }
    return swiglu_raise_peak(call, row, column, bits_float(peak));
}

static float raise_peak(const swiglu_call *call, const void *constants, size_t row, float known)
{
    const activation_row input = activation_row_of(call, constants, row);
    if (call->x->dtype == ASCQ_FLOAT16)
        return raise_peak_of(ASCQ_FLOAT16, call, input, row, known);
    if (call->x->dtype == ASCQ_BFLOAT16)
        return raise_peak_of(ASCQ_BFLOAT16, call, input, row, known);
    return raise_peak_of(ASCQ_FLOAT32, call, input, row, known);
}

ALWAYS_INLINE void quantize_row_of(ascq_dtype dtype, const swiglu_call *call,
                                   const activation_constants *constants, size_t row,
                                   float multiplier)
{
    const activation_row input = activation_row_of(call, constants, row);
    char *y = output_row(call->y, call->hidden, row);
    char *origin = output_row(call->y_origin, call->hidden, row);
    const vector_target to_y = {ASCQ_HIFLOAT8, ASCQ_ROUND, false,
                                should_stream(y, constants->total_bytes)};
    const vector_target to_origin = {dtype, ASCQ_RINT, false,
                                     should_stream(origin, constants->total_bytes)};
    const size_t whole = call->hidden / QUAD * QUAD;
    for (size_t column = 0; column < whole; column += QUAD) {
        quad v = activation_quad(dtype, input, column);
        if (origin)
            store_quad(to_origin, origin, column, v);
        FOR_QUAD (i)
            v.part[i] *= multiplier;
        store_quad(to_y, y, column, v);
    }
    finish_streaming();
    swiglu_quantize_hifloat8(call, row, whole, multiplier);
}

static void quantize_row(const swiglu_call *call, const void *constants, size_t row,
                         float multiplier)
{
    if (call->x->dtype == ASCQ_FLOAT16)
        quantize_row_of(ASCQ_FLOAT16, call, constants, row, multiplier);
    else if (call->x->dtype == ASCQ_BFLOAT16)
        quantize_row_of(ASCQ_BFLOAT16, call, constants, row, multiplier);
    else
        quantize_row_of(ASCQ_FLOAT32, call, constants, row, multiplier);
}

ascq_status TUNED(swiglu_hifloat8_fast)(const job *job)
{
    const activation_constants constants = activation_constants_of(job);
    return swiglu_for_each_group(job, raise_peak, quantize_row, &constants);
}
