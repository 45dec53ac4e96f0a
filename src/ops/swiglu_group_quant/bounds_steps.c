#include "ops/swiglu_group_quant/bounds_steps.h"

#include "formats/exp.h"

#include <float.h>

ALWAYS_INLINE range gated(const swiglu_call *call, range gate, float b, size_t row)
{
    range v = range_product(gate, only(b));
    if (call->weight)
        v = range_product(v, only(load_value(call->weight, row)));
    return call->adds_zero ? range_plus(v, 0.0f) : v;
}

swiglu_values swiglu_values_at(const swiglu_call *call, size_t index)
{
    const size_t row = index / call->hidden;
    float a = load_value(call->x, index + row * call->hidden);
    float b = load_value(call->x, index + (row + 1) * call->hidden);
    if (call->clamps) {
        const float limit = call->attrs.clamp_limit;
        a = min_or_nan(a, limit);
        b = min_or_nan(max_or_nan(b, -limit), limit);
    }
    /* Flushing exp's operand or result changes nothing once 1 is added. */
    const range divisor = range_plus(within_one_ulp(only(exp_rounded(-a))), 1.0f);
    const range gate = range_unflushed_quotient(only(a), divisor);
    /* The divisor is at least 1, so a subnormal a makes a subnormal gate. */
    return (swiglu_values){gated(call, gate, b, row),
                           has_subnormal(gate) ? gated(call, ANY_ZERO, b, row) : NO_VALUE};
}

range swiglu_value_range(const swiglu_call *call, size_t index)
{
    const swiglu_values v = swiglu_values_at(call, index);
    return hull(v.kept, v.flushed);
}

static bool is_float4(const swiglu_call *call)
{
    return dtype_in(call->y_dtype, FP4_DTYPES);
}

range swiglu_raise_peaks(const swiglu_call *call, range peaks, range v)
{
    range size = range_magnitude(is_float4(call) ? range_round(v, call->x->dtype) : v);
    if (call->attrs.quant_mode == ASCQ_SWIGLU_BLOCK_FP8 && !is_finite_range(size)) {
        /* What is not finite counts as zero. */
        const bool may_be_finite = has_numbers(size) && isfinite(size.low);
        size = (range){0.0f, may_be_finite ? lower_of(size.high, FLT_MAX) : 0.0f, false};
    }
    return range_max(peaks, size);
}

range swiglu_peaks(const swiglu_call *call, size_t first, size_t count, const uint8_t *golden,
                   uint8_t top)
{
    range peaks = only(0.0f);
    for (int sign = 0; golden && sign <= 0x80; sign += 0x80)
        for (const uint8_t *at = golden;
             (at = memchr(at, top | sign, (size_t)(golden + count - at))) != NULL; at++)
            peaks = swiglu_raise_peaks(call, peaks,
                                       swiglu_value_range(call, first + (size_t)(at - golden)));
    /* The others lie half a code, at least 1/32, below the peak, so they matter only if it can
     * fall that far: if it was flushed, or is not the golden's. */
    if (peaks.low > 0 && is_finite_range(peaks) && peaks.low >= peaks.high * (1 - 0x1p-6f))
        return peaks;
    for (size_t i = 0; i < count; i++)
        peaks = swiglu_raise_peaks(call, peaks, swiglu_value_range(call, first + i));
    return peaks;
}

static scaling block_scaling(const void *context, float largest)
{
    const swiglu_call *call = context;
    const swiglu_scale scale = swiglu_block_scale(call, largest);
    const range peak = only(max_or_nan(largest, SWIGLU_FP8_MIN_PEAK));
    return (scaling){only(scale.scale),
                     call->attrs.round_scale
                         ? only(scale.multiplier)
                         : range_quotient(only(swiglu_fp8_top(call->y_dtype)), peak)};
}

static scaling mxfp8_scaling(const void *call, float largest)
{
    return mx_scaling(swiglu_mxfp8_scale(call, largest));
}

static scaling mxfp4_scaling(const void *context, float largest)
{
    const swiglu_call *call = context;
    return mx_scaling(mxfp4_scale(exponent_field(largest), float4_emax(call->y_dtype)));
}

static scaling dynamic_scaling(const void *context, float largest)
{
    const swiglu_call *call = context;
    const range top = only(call->attrs.dst_type_max);
    const range peak =
        only(call->group_index && isnan(largest) ? SWIGLU_HIFLOAT8_MIN_PEAK
                                                 : max_or_nan(largest, SWIGLU_HIFLOAT8_MIN_PEAK));
    const range scale = range_quotient(peak, top);
    return (scaling){scale, call->group_index ? range_quotient(top, peak)
                                              : range_quotient(only(1.0f), scale)};
}

scale_rule swiglu_scale_rule(const swiglu_call *call)
{
    if (is_float4(call))
        return (scale_rule){mxfp4_scaling, call, call->x->dtype};
    const int mode = call->attrs.quant_mode;
    return (scale_rule){mode == ASCQ_SWIGLU_BLOCK_FP8 ? block_scaling
                        : mode == ASCQ_SWIGLU_MX      ? mxfp8_scaling
                                                      : dynamic_scaling,
                        call, ASCQ_FLOAT32};
}

/* The step from float16 keeps order, except among its subnormals, where each value is tried. */
static range mxfp4_operands(const swiglu_call *call, range v)
{
    const range w = range_round(v, call->x->dtype);
    if (call->x->dtype == ASCQ_BFLOAT16 || !has_numbers(w))
        return w;
    range operands =
        hull(only(swiglu_mxfp4_operand(call, w.low)), only(swiglu_mxfp4_operand(call, w.high)));
    operands.has_nan |= w.has_nan;
    if (w.low < 0x1p-14f && w.high > -0x1p-14f) {
        const int last = (int)(lower_of(w.high, 0x1p-14f) * 0x1p24f);
        for (int steps = (int)(higher_of(w.low, -0x1p-14f) * 0x1p24f) + 1; steps < last; steps++)
            operands = hull(operands, only(swiglu_mxfp4_operand(call, (float)steps * 0x1p-24f)));
    }
    return operands;
}

range swiglu_y_range(const swiglu_call *call, range v, range multiplier)
{
    if (is_float4(call))
        return range_round(
            range_round(range_product(mxfp4_operands(call, v), multiplier), ASCQ_BFLOAT16),
            call->y_dtype);
    /* Key 1000 casts v itself if the product is not finite, and then the two are the same. */
    const ascq_rounding rounding = call->y_dtype == ASCQ_HIFLOAT8 ? ASCQ_ROUND : ASCQ_RINT;
    return range_cast(range_product(v, multiplier),
                      (encoding){format_of(call->y_dtype), rounding, false});
}
