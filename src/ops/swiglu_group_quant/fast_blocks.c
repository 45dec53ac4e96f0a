/* Modes 0 and 1. A stretch of a row is activated into a buffer, its blocks get their scales, and
 * then it is encoded. */
#include "ops/swiglu_group_quant/vector_activation.h"

enum {
    STRETCH = 2 * SWIGLU_FP8_BLOCK
};

/* Whole blocks of 128 elements. */
typedef struct {
    _Alignas(VECTOR_BYTES) float v[STRETCH];
    size_t count;
    char *y;
    char *scales;
    bool streaming;
} stretch;

ALWAYS_INLINE void activate(ascq_dtype dtype, activation_row row, size_t column, char *origin,
                            stretch *at)
{
    const vector_target to = {dtype, ASCQ_RINT, false,
                              at->streaming && (uintptr_t)origin % 16 == 0};
    for (size_t i = 0, count = at->count; i < count; i += QUAD) {
        const quad v = activation_quad(dtype, row, column + i);
        FOR_QUAD (j)
            store_f32(at->v + i + j * LANES, v.part[j]);
        if (origin)
            store_quad(to, origin, column + i, v);
    }
}

ALWAYS_INLINE float largest_magnitude(const float *v, size_t count)
{
    vu32 largest = magnitude_bits(load_f32(v));
#pragma GCC unroll 16
    for (size_t i = LANES; i < count; i += LANES)
        largest = max_u32(largest, magnitude_bits(load_f32(v + i)));
    return bits_float(largest_lane(largest));
}

static float largest_finite(const float *v)
{
    float largest = 0.0f;
    for (size_t i = 0; i < SWIGLU_FP8_BLOCK; i++)
        if (isfinite(v[i]))
            largest = max_or_nan(largest, fabsf(v[i]));
    return largest;
}

ALWAYS_INLINE void encode_scaled(ascq_dtype dtype, size_t block, const stretch *at,
                                 const float *multipliers)
{
    const vector_target to = {dtype, ASCQ_RINT, false, at->streaming};
    char *y = at->y;
    for (size_t i = 0, count = at->count; i < count; i += QUAD) {
        quad scaled;
        FOR_QUAD (j)
            scaled.part[j] =
                load_f32(at->v + i + j * LANES) * multipliers[i / block + j * LANES / block];
        store_quad(to, y, i, scaled);
    }
}

/* The multiplier is finite and above 0, and takes no finite v past the top. So v * mult is not
 * finite just where v is not, and then it is v. */
ALWAYS_INLINE void quantize_fp8(ascq_dtype dtype, const swiglu_call *call, const stretch *at)
{
    float multipliers[STRETCH / SWIGLU_FP8_BLOCK] = {0};
    for (size_t block = 0; block < at->count / SWIGLU_FP8_BLOCK; block++) {
        const float *v = at->v + block * SWIGLU_FP8_BLOCK;
        float largest = largest_magnitude(v, SWIGLU_FP8_BLOCK);
        if (!isfinite(largest))
            largest = largest_finite(v);
        const float amax = max_or_nan(largest, SWIGLU_FP8_LEAST_AMAX);
        float scale = amax * swiglu_fp8_inverse_top(dtype);
        if (call->attrs.round_scale) {
            const int exponent = (int)exponent_rounded_up(scale) - F32_BIAS;
            scale = power_of_two(exponent);
            multipliers[block] = power_of_two(-exponent);
        } else {
            multipliers[block] = swiglu_fp8_top(dtype) / amax;
        }
        store_code(at->scales, 32, block, float_bits(scale));
    }
    encode_scaled(dtype, SWIGLU_FP8_BLOCK, at, multipliers);
}

ALWAYS_INLINE void quantize_mxfp8(ascq_dtype dtype, const stretch *at)
{
    float multipliers[STRETCH / MX_BLOCK] = {0};
    for (size_t block = 0; block < at->count / MX_BLOCK; block++) {
        const float amax = max_or_nan(largest_magnitude(at->v + block * MX_BLOCK, MX_BLOCK),
                                      SWIGLU_FP8_LEAST_AMAX);
        const uint32_t n = exponent_rounded_up(amax * swiglu_fp8_inverse_top(dtype));
        store_code(at->scales, 8, block, n % 256);
        multipliers[block] = bits_float((2 * F32_BIAS - n) << F32_FRACTION_BITS);
    }
    encode_scaled(dtype, MX_BLOCK, at, multipliers);
}

/* The marked and truncated w of steps.c. */
ALWAYS_INLINE vf32 truncate_float16(ascq_dtype float4, vu16 half)
{
    const vu16 low = half & (uint16_t)swiglu_tie_mask(float4);
    const vu16 marked = half | ((vu16)(low - 1 < 7) & 8);
    return (vf32)((vu32)widen_f16(marked) & 0xFFFF0000U);
}

/* The product with a power of two is exact, or so small that it gives zero however it is rounded.
 * So it need not pass through bfloat16. */
ALWAYS_INLINE void quantize_mxfp4(ascq_dtype source, ascq_dtype dtype, stretch *at)
{
    float multipliers[STRETCH / MX_BLOCK] = {0};
    for (size_t block = 0; block < at->count / MX_BLOCK; block++) {
        float *v = at->v + block * MX_BLOCK;
        vu32 largest = splat_u32(0);
#pragma GCC unroll 8
        for (size_t i = 0; i < MX_BLOCK; i += LANES) {
            const vf32 value = load_f32(v + i);
            const vf32 w = round_values_to(source, value);
            largest = max_u32(largest, magnitude_bits(w));
            store_f32(v + i,
                      source == ASCQ_FLOAT16 ? truncate_float16(dtype, narrow_f16(value)) : w);
        }
        const mx_scale scale =
            mxfp4_scale(largest_lane(largest) >> F32_FRACTION_BITS, float4_emax(dtype));
        store_code(at->scales, 8, block, scale.code);
        multipliers[block] = scale.multiplier;
    }
    encode_scaled(dtype, MX_BLOCK, at, multipliers);
}

ALWAYS_INLINE void quantize_stretch(ascq_dtype source, const swiglu_call *call, stretch *at)
{
    const bool is_mx = call->block == MX_BLOCK;
    if (call->y_dtype == ASCQ_FLOAT4_E2M1)
        quantize_mxfp4(source, ASCQ_FLOAT4_E2M1, at);
    else if (call->y_dtype == ASCQ_FLOAT4_E1M2)
        quantize_mxfp4(source, ASCQ_FLOAT4_E1M2, at);
    else if (call->y_dtype == ASCQ_FLOAT8_E4M3FN && is_mx)
        quantize_mxfp8(ASCQ_FLOAT8_E4M3FN, at);
    else if (call->y_dtype == ASCQ_FLOAT8_E4M3FN)
        quantize_fp8(ASCQ_FLOAT8_E4M3FN, call, at);
    else if (is_mx)
        quantize_mxfp8(ASCQ_FLOAT8_E5M2, at);
    else
        quantize_fp8(ASCQ_FLOAT8_E5M2, call, at);
}

ALWAYS_INLINE void quantize_row(ascq_dtype source, const swiglu_window *part, size_t row)
{
    const swiglu_call *call = &part->call;
    const window whole = part->run->window;
    const activation_row input = activation_row_of(part, row);
    char *origin = output_row(part, SWIGLU_Y_ORIGIN, row);
    const size_t y_step = STRETCH * (size_t)format_of(call->y_dtype)->bits / 8;
    const size_t scales_step =
        call->block == MX_BLOCK ? STRETCH / MX_BLOCK : STRETCH / SWIGLU_FP8_BLOCK * sizeof(float);
    stretch at;
    at.y = output_row(part, SWIGLU_Y, row);
    at.scales = scale_address(part->s, part->run, SWIGLU_Y_SCALE,
                              unit_at(part->s, row, whole.column).scale);
    at.streaming = streams_to(part, at.y);
    for (size_t column = 0; column < whole.columns; column += STRETCH) {
        at.count = min_size(STRETCH, whole.columns - column);
        activate(source, input, column, origin, &at);
        quantize_stretch(source, call, &at);
        at.y += y_step;
        at.scales += scales_step;
    }
}

static ascq_status quantize_rows(void *context, span rows)
{
    const swiglu_window *part = context;
    for (size_t i = rows.begin; i < rows.end; i++) {
        if (part->call.x->dtype == ASCQ_FLOAT16)
            quantize_row(ASCQ_FLOAT16, part, part->run->window.row + i);
        else
            quantize_row(ASCQ_BFLOAT16, part, part->run->window.row + i);
    }
    finish_streaming();
    return ASCQ_OK;
}

ascq_status TUNED(swiglu_blocks_by_hand)(const steps *s, const window_run *run)
{
    /* Only without the hardware's limits can a row end inside a block of 128. */
    if (s->columns % SWIGLU_FP8_BLOCK)
        return run_by_tiles(s, run);
    swiglu_window part = swiglu_window_of(s, run);
    return for_rows(run, quantize_rows, &part);
}
