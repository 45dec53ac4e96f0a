#include "device.h"

#include <stdlib.h>

typedef struct {
    const device *device;
    bug bug;
    ascq_swiglu_group_quant_attrs attrs;
    const ascq_tensor *x;
    const ascq_tensor *weight;
    const ascq_tensor *counts;
    const ascq_tensor *scale;
    const ascq_tensor *y;
    const ascq_tensor *y_scale;
    const ascq_tensor *y_origin;
    size_t rows;
    size_t hidden;
} swiglu;

static float activation(const swiglu *s, size_t row, size_t column)
{
    const size_t start = 2 * row * s->hidden;
    const size_t first = s->bug == INTERLEAVED_HALVES ? 2 * column : column;
    const size_t second = first + (s->bug == INTERLEAVED_HALVES ? 1 : s->hidden);
    float a = load_value(s->x, start + (s->bug == SWAPPED_HALVES ? second : first));
    float b = load_value(s->x, start + (s->bug == SWAPPED_HALVES ? first : second));
    const float limit = s->attrs.clamp_limit;
    if (limit > 0.0f && s->bug != MISSING_CLAMP) {
        a = min_or_nan(s->bug == GATE_CLAMPED_BELOW ? max_or_nan(a, -limit) : a, limit);
        b = min_or_nan(max_or_nan(b, -limit), limit);
    }
    float power = device_exp(s->device, -a);
    if (s->bug == FAST_SIGMOID)
        power = bits_float(float_bits(power) & 0xFFFFF000U);
    float v = device_divide(s->device, a, power + 1.0f) * b;
    if (s->weight && s->bug != MISSING_WEIGHT)
        v *= load_value(s->weight, row);
    if (dtype_in(s->y->dtype, FP8_DTYPES))
        v += 0.0f;
    return s->bug == HALF_PRECISION ? round_to(s->x->dtype, v) : v;
}

static float at_least(const swiglu *s, float amax, float least)
{
    return s->bug == MISSING_MIN_AMAX ? amax : max_or_nan(amax, least);
}

static float over_top(const swiglu *s, float amax)
{
    return amax * bits_float(s->y->dtype == ASCQ_FLOAT8_E4M3FN ? 0x3B124925 : 0x37924925);
}

/* The exponent field of the power of two at or above `scale`. */
static uint32_t field_above(const swiglu *s, float scale)
{
    const bool has_fraction = float_bits(scale) << 9;
    return exponent_field(scale) + has_fraction - (s->bug == SCALE_HALVED);
}

static void quantize_fp8(const swiglu *s, size_t block, const float *v)
{
    float finite[128];
    for (size_t i = 0; i < 128; i++)
        finite[i] = isfinite(v[i]) ? v[i] : 0.0f;
    const float amax = at_least(s, device_amax(s->device, finite, 128), 1e-4f);
    float scale = over_top(s, amax);
    float multiplier =
        device_divide(s->device, s->y->dtype == ASCQ_FLOAT8_E4M3FN ? 448.0f : 57344.0f, amax);
    if (s->attrs.round_scale && s->bug != IGNORES_ROUND_SCALE) {
        scale = ldexpf(1.0f, (int)field_above(s, scale) - 127);
        multiplier = 1.0f / scale;
    }
    if (s->bug != LAST_SCALE_ZERO || (block + 1) % (s->hidden / 128))
        store_value(s->y_scale, block, scale);
    for (size_t i = 0; i < 128; i++)
        store_cast(s->device, s->y, block * 128 + i,
                   isfinite(v[i] * multiplier) ? v[i] * multiplier : v[i], ASCQ_RINT, false);
}

static void quantize_mxfp8(const swiglu *s, size_t block, const float *v)
{
    const uint32_t n =
        field_above(s, over_top(s, at_least(s, device_amax(s->device, v, 32), 1e-4f)));
    store_scale_code(s->device, s->y_scale, block, s->hidden / 32, n);
    for (size_t i = 0; i < 32; i++)
        store_cast(s->device, s->y, block * 32 + i, v[i] * bits_float((254 - n) << 23), ASCQ_RINT,
                   false);
}

/* Truncates a float16 to bfloat16, but keeps a value just above a tie off it. */
static float half_to_bfloat16(const swiglu *s, float half)
{
    const format *f16 = format_of(ASCQ_FLOAT16);
    uint32_t bits = encode(f16, half, ASCQ_RINT, false);
    const uint32_t low = bits & (s->y->dtype == ASCQ_FLOAT4_E2M1 ? 0xFF : 0x7F);
    if (low >= 1 && low <= 7)
        bits |= 8;
    return bits_float(float_bits(decode(f16, bits)) & 0xFFFF0000U);
}

static void quantize_mxfp4(const swiglu *s, size_t block, const float *v)
{
    const bool rounds = s->bug != UNROUNDED_INTERMEDIATE;
    float w[32];
    for (size_t i = 0; i < 32; i++)
        w[i] = rounds ? narrowed(s->device, s->x->dtype, v[i]) : v[i];
    const uint32_t field = exponent_field(device_amax(s->device, w, 32));
    const uint32_t emax = (s->y->dtype == ASCQ_FLOAT4_E2M1 ? 2 : 0) + (s->bug == SCALE_HALVED);
    const uint32_t code = field == 255 ? 0xFF : field > emax ? field - emax : 0;
    store_scale_code(s->device, s->y_scale, block, s->hidden / 32, code);
    for (size_t i = 0; i < 32 && rounds && s->x->dtype == ASCQ_FLOAT16; i++)
        w[i] = half_to_bfloat16(s, w[i]);
    if (rounds || field == 0 || field == 255) {
        store_float4_block(s->device, s->y, block * 32, w, 32, code, field == 0);
        return;
    }
    for (size_t i = 0; i < 32; i++)
        store_value(s->y, block * 32 + i, ldexpf(w[i], 127 - (int)code));
}

/* The row after a group that starts at `start`. */
static size_t group_end(const swiglu *s, size_t group, size_t start)
{
    if (!s->counts)
        return s->rows;
    const size_t count = (size_t)load_int64(s->counts, group);
    return min_size(s->bug == OTHER_GROUP_FORM ? max_size(count, start) : start + count, s->rows);
}

static float group_multiplier(const swiglu *s, size_t group, const float *v, size_t count)
{
    if (s->scale && s->attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8)
        return load_value(s->scale, group);
    const float top = s->attrs.dst_type_max;
    float amax = at_least(s, device_amax(s->device, v, count), 1e-8f);
    if (s->counts && isnan(amax))
        amax = 1e-8f;
    const float scale = device_divide(s->device, amax, top);
    store_value(s->y_scale, group, scale);
    return s->counts ? device_divide(s->device, top, amax) : device_divide(s->device, 1.0f, scale);
}

static void quantize_groups(const swiglu *s, const float *v)
{
    const bool ignores = s->bug == IGNORES_GROUPS;
    const size_t groups = s->counts && !ignores ? element_count(s->counts) : 1;
    memset(s->y->data, 0, s->y->bytes);
    for (size_t group = 0, row = 0; group < groups; group++) {
        const size_t begin = row * s->hidden;
        row = ignores ? s->rows : group_end(s, group, row);
        const size_t end = row * s->hidden;
        const float multiplier =
            begin < end ? group_multiplier(s, group, v + begin, end - begin) : 0.0f;
        for (size_t i = begin; i < end; i++)
            store_cast(s->device, s->y, i, v[i] * multiplier, ASCQ_ROUND, false);
    }
}

static void quantize_blocks(const swiglu *s, const float *v, size_t count)
{
    const size_t size = s->attrs.quant_mode == ASCQ_SWIGLU_MX ? 32 : 128;
    for (size_t block = 0; block < count / size; block++) {
        if (size == 128)
            quantize_fp8(s, block, v + block * size);
        else if (dtype_in(s->y->dtype, FP8_DTYPES))
            quantize_mxfp8(s, block, v + block * size);
        else
            quantize_mxfp4(s, block, v + block * size);
    }
}

void swiglu_kernel(const device *device, const sample *call, const outcome *result)
{
    swiglu s = {.device = device,
                .bug = device->bug,
                .x = call->inputs[0],
                .weight = optional_input(call, 1),
                .counts = optional_input(call, 2),
                .scale = optional_input(call, 3),
                .y = result->outputs[0],
                .y_scale = result->outputs[1],
                .y_origin = result->outputs[2],
                .rows = row_count(result->outputs[0]),
                .hidden = last_dim(result->outputs[0])};
    READ_ATTRS(s.attrs, call);
    const bool by_group = s.y->dtype == ASCQ_HIFLOAT8;
    size_t rows = by_group || !s.counts ? s.rows : 0;
    for (size_t group = 0; !by_group && s.counts && group < element_count(s.counts); group++)
        rows = group_end(&s, group, rows);

    float *v = new_floats(rows * s.hidden);
    for (size_t i = 0; i < rows * s.hidden; i++) {
        v[i] = activation(&s, i / s.hidden, i % s.hidden);
        if (s.y_origin)
            store_value(s.y_origin, i, narrowed(device, s.x->dtype, v[i]));
    }
    if (by_group)
        quantize_groups(&s, v);
    else
        quantize_blocks(&s, v, rows * s.hidden);
    free(v);
}
