#include "ops/swiglu_group_quant/reference.h"

#include "formats/exp.h"
#include "ops/swiglu_group_quant/traverse.h"

float swiglu_gate(float a)
{
    return a / (exp_rounded(-a) + 1.0f);
}

float swiglu_value(const swiglu_call *call, size_t row, size_t column)
{
    float a = load_value(call->x, 2 * row * call->hidden + column);
    float b = load_value(call->x, (2 * row + 1) * call->hidden + column);
    if (call->clamps) {
        const float limit = call->attrs.clamp_limit;
        a = min_or_nan(a, limit);
        b = min_or_nan(max_or_nan(b, -limit), limit);
    }
    float v = swiglu_gate(a) * b;
    if (call->weight)
        v = v * load_value(call->weight, row);
    return call->adds_zero ? v + 0.0f : v;
}

/* Where a block's results go. */
typedef struct {
    size_t first;
    size_t count;
    size_t scale_index;
} block_place;

float swiglu_largest_finite(const float *v, size_t count)
{
    float largest = 0.0f;
    for (size_t i = 0; i < count; i++)
        if (isfinite(v[i]))
            largest = max_or_nan(largest, fabsf(v[i]));
    return largest;
}

/* Keys 1000 and 1100. Infinity and NaN stay out of the peak, and are cast unscaled. */
static void quantize_fp8(const swiglu_call *call, const float *v, block_place at)
{
    const swiglu_scale scale = swiglu_block_scale(call, swiglu_largest_finite(v, at.count));
    store_value(call->y_scale, at.scale_index, scale.scale);
    for (size_t i = 0; i < at.count; i++) {
        const float scaled = v[i] * scale.multiplier;
        store_value(call->y, at.first + i, isfinite(scaled) ? scaled : v[i]);
    }
}

/* Keys 2000 and 2100. */
static void quantize_mxfp8(const swiglu_call *call, const float *v, block_place at)
{
    float largest = 0.0f;
    for (size_t i = 0; i < at.count; i++)
        largest = max_or_nan(largest, fabsf(v[i]));
    const mx_scale scale = swiglu_mxfp8_scale(call, largest);
    store_code(call->y_scale->data, 8, at.scale_index, scale.code);
    for (size_t i = 0; i < at.count; i++)
        store_value(call->y, at.first + i, v[i] * scale.multiplier);
}

float swiglu_mxfp4_operand(const swiglu_call *call, float v)
{
    if (call->x->dtype == ASCQ_BFLOAT16)
        return round_to(ASCQ_BFLOAT16, v);
    const format *f16 = format_of(ASCQ_FLOAT16);
    const format *bf16 = format_of(ASCQ_BFLOAT16);
    uint32_t bits = encode(f16, v, ASCQ_RINT, false);
    /* Truncation drops three bits. The kernel keeps a value just above a tie from becoming it. */
    const uint32_t low = bits & swiglu_tie_mask(call->y_dtype);
    if (low >= 1 && low <= 7)
        bits |= 8;
    return decode(bf16, encode(bf16, decode(f16, bits), ASCQ_TRUNC, false));
}

/* Key 3000. The kernel rounds v to the dtype of x first. */
static void quantize_mxfp4(const swiglu_call *call, const float *v, block_place at)
{
    uint32_t exponent = 0;
    for (size_t i = 0; i < at.count; i++)
        exponent = (uint32_t)max_size(exponent, exponent_field(round_to(call->x->dtype, v[i])));
    const mx_scale scale = mxfp4_scale(exponent, float4_emax(call->y_dtype));
    store_code(call->y_scale->data, 8, at.scale_index, scale.code);
    for (size_t i = 0; i < at.count; i++)
        store_mxfp4(call->y, at.first + i, swiglu_mxfp4_operand(call, v[i]), scale);
}

static void quantize_block(const swiglu_call *call, size_t row, size_t column, size_t count)
{
    const block_place at = {row * call->hidden + column, count,
                            row * call->scales_per_row + column / call->block};
    float v[SWIGLU_FP8_BLOCK];
    for (size_t i = 0; i < count; i++) {
        v[i] = swiglu_value(call, row, column + i);
        if (call->y_origin)
            store_value(call->y_origin, at.first + i, v[i]);
    }
    if (call->attrs.quant_mode == ASCQ_SWIGLU_BLOCK_FP8)
        quantize_fp8(call, v, at);
    else if (dtype_in(call->y_dtype, FP8_DTYPES))
        quantize_mxfp8(call, v, at);
    else
        quantize_mxfp4(call, v, at);
}

void swiglu_quantize_blocks(const swiglu_call *call, size_t row, size_t column)
{
    for (; column < call->hidden; column += call->block)
        quantize_block(call, row, column, min_size(call->block, call->hidden - column));
}

static void quantize_block_row(const swiglu_call *call, const void *context, size_t row)
{
    (void)context;
    swiglu_quantize_blocks(call, row, 0);
}

ascq_status swiglu_blocks_reference(const job *job)
{
    return swiglu_for_each_row(job, quantize_block_row, NULL);
}

swiglu_scale swiglu_dynamic_scale(const swiglu_call *call, float largest)
{
    const float top = call->attrs.dst_type_max;
    /* With groups the kernel takes the larger by a scalar comparison, which drops a NaN. */
    const float peak = call->group_index && isnan(largest)
                           ? SWIGLU_HIFLOAT8_MIN_PEAK
                           : max_or_nan(largest, SWIGLU_HIFLOAT8_MIN_PEAK);
    const float scale = peak / top;
    return (swiglu_scale){scale, call->group_index ? top / peak : 1.0f / scale};
}

float swiglu_raise_peak(const swiglu_call *call, size_t row, size_t column, float peak)
{
    for (; column < call->hidden; column++)
        peak = max_or_nan(peak, fabsf(swiglu_value(call, row, column)));
    return peak;
}

void swiglu_quantize_hifloat8(const swiglu_call *call, size_t row, size_t column, float multiplier)
{
    const encoding to = {format_of(ASCQ_HIFLOAT8), ASCQ_ROUND, false};
    for (; column < call->hidden; column++) {
        const float v = swiglu_value(call, row, column);
        if (call->y_origin)
            store_value(call->y_origin, row * call->hidden + column, v);
        store_encoded(call->y->data, row * call->hidden + column, to, v * multiplier);
    }
}

static float raise_peak(const swiglu_call *call, const void *context, size_t row, float peak)
{
    (void)context;
    return swiglu_raise_peak(call, row, 0, peak);
}

static void quantize_scaled_row(const swiglu_call *call, const void *context, size_t row,
                                float multiplier)
{
    (void)context;
    swiglu_quantize_hifloat8(call, row, 0, multiplier);
}

ascq_status swiglu_hifloat8_reference(const job *job)
{
    return swiglu_for_each_group(job, raise_peak, quantize_scaled_row, NULL);
}
