/* The steps of the scalar model, for the code that must agree with it. */
#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_REFERENCE_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_REFERENCE_H

#include "ops/swiglu_group_quant/op.h"

#define SWIGLU_FP8_MIN_PEAK 1e-4f
#define SWIGLU_HIFLOAT8_MIN_PEAK 1e-8f

/* A stored float32 scale, and what the values are multiplied by. */
typedef struct {
    float scale;
    float multiplier;
} swiglu_scale;

/* a / (exp(-a) + 1) */
float swiglu_gate(float a);

/* The activation, v, at one place of y. */
float swiglu_value(const swiglu_call *call, size_t row, size_t column);

/* The largest value of an fp8 dtype, and the kernel's constant for its reciprocal. */
static inline float swiglu_fp8_top(ascq_dtype dtype)
{
    return dtype == ASCQ_FLOAT8_E4M3FN ? 448.0f : 57344.0f;
}

static inline float swiglu_fp8_inverse_top(ascq_dtype dtype)
{
    return bits_float(dtype == ASCQ_FLOAT8_E4M3FN ? 0x3B124925 : 0x37924925);
}

/* The exponent field of `value`, plus 1 if it has a fraction. NaN gives 256. */
static inline uint32_t exponent_rounded_up(float value)
{
    return ((float_bits(value) & F32_MAGNITUDE) + F32_FRACTION) >> F32_FRACTION_BITS;
}

/* Keys 1000 and 1100, from the largest finite |v| of a block. */
static inline swiglu_scale swiglu_block_scale(const swiglu_call *call, float largest)
{
    const float peak = max_or_nan(largest, SWIGLU_FP8_MIN_PEAK);
    const float scale = peak * swiglu_fp8_inverse_top(call->y_dtype);
    if (!call->attrs.round_scale)
        return (swiglu_scale){scale, swiglu_fp8_top(call->y_dtype) / peak};
    const int exponent = (int)exponent_rounded_up(scale) - F32_BIAS;
    return (swiglu_scale){power_of_two(exponent), power_of_two(-exponent)};
}

/* Keys 2000 and 2100, from the largest |v| of a block. The kernel's integer arithmetic wraps:
 * infinity gives the code 0xFF and multiplies by -inf, NaN gives 0 and multiplies by -2^127. */
static inline mx_scale swiglu_mxfp8_scale(const swiglu_call *call, float largest)
{
    const float peak = max_or_nan(largest, SWIGLU_FP8_MIN_PEAK);
    const uint32_t n = exponent_rounded_up(peak * swiglu_fp8_inverse_top(call->y_dtype));
    return (mx_scale){n % 256, bits_float((2 * F32_BIAS - n) << F32_FRACTION_BITS)};
}

/* Key 3000: the bits of a float16 that are searched for what truncation to bfloat16 would lose. */
static inline uint32_t swiglu_tie_mask(ascq_dtype float4)
{
    return float4 == ASCQ_FLOAT4_E2M1 ? 0xFF : 0x7F;
}

/* Key 3000: the bfloat16 value that is multiplied, for the activation v. */
float swiglu_mxfp4_operand(const swiglu_call *call, float v);

/* Key 4000, from the largest |v| of a group. */
swiglu_scale swiglu_dynamic_scale(const swiglu_call *call, float largest);

float swiglu_largest_finite(const float *v, size_t count);

/* These three take a row from `column`, which starts a block, to its end. */

/* Modes 0 and 1: writes all outputs. */
void swiglu_quantize_blocks(const swiglu_call *call, size_t row, size_t column);

/* The larger of `peak` and the largest |v|; NaN if one is. */
float swiglu_raise_peak(const swiglu_call *call, size_t row, size_t column, float peak);

/* Modes 2 and 3: writes y and y_origin. */
void swiglu_quantize_hifloat8(const swiglu_call *call, size_t row, size_t column, float multiplier);

job_function swiglu_blocks_reference, swiglu_hifloat8_reference;

#endif
