/* dynamic_quant */
#include "device.h"

#include <float.h>
#include <stdlib.h>

enum {
    VECTOR = 64,
    CHUNK = 10240,
    VECTORS_IN_A_PASS = 256
};

typedef struct {
    const device *device;
    bug bug;
    const ascq_tensor *x;
    const outcome *result;
    bool is_950;
    int key;
    float top;
    float span;
    size_t count; /* Of the elements of a unit, which lie `stride` apart. */
    size_t stride;
    size_t units;
} dynamic;

typedef struct {
    float amax;
    float high;
    float low;
} extremes;

static bool goes_in_chunks(const dynamic *d)
{
    return !d->is_950 && (d->key == 6 || d->key == 8);
}

static bool is_in_gap(const dynamic *d, size_t i)
{
    const size_t vectors = d->count / VECTOR;
    return !d->is_950 && d->key <= 1 && d->bug != NO_GAP && vectors > VECTORS_IN_A_PASS &&
           i / VECTOR == vectors - 1;
}

static extremes reduce(const dynamic *d, const float *v, size_t begin, size_t end)
{
    extremes found = {0.0f, -INFINITY, INFINITY};
    for (size_t i = begin; i < end; i++) {
        const float value = v[i * d->stride];
        if (!is_in_gap(d, i))
            found.amax = max_or_nan(found.amax, d->bug == SIGNED_AMAX ? value : fabsf(value));
        found.high = max_or_nan(found.high, value);
        found.low = min_or_nan(found.low, value);
    }
    found.amax = fabsf(found.amax);
    return found;
}

static extremes extremes_of(const dynamic *d, const float *v)
{
    const size_t count = reduced_count(d->device, d->count);
    if (!goes_in_chunks(d))
        return reduce(d, v, 0, count);
    extremes all = {-FLT_MAX, -FLT_MAX, FLT_MAX};
    for (size_t begin = 0; begin < count; begin += CHUNK) {
        const extremes c = reduce(d, v, begin, min_size(begin + CHUNK, count));
        all.amax = all.amax > c.amax ? all.amax : c.amax;
        all.high = all.high > c.high ? all.high : c.high;
        all.low = all.low > c.low ? c.low : all.low;
    }
    return all;
}

static void store_q(const dynamic *d, size_t index, float q)
{
    const ascq_tensor *y = d->result->outputs[0];
    const format *target = format_of(y->dtype == ASCQ_INT32 ? ASCQ_INT4 : y->dtype);
    /* Units down the columns come in no rising order, which a nibble's store needs. */
    uint8_t code = 0;
    store_as(d->device, target->dtype, &code, 0, q, usual_rounding(y->dtype), true);
    uint8_t *byte = (uint8_t *)y->data + index * (size_t)target->bits / 8;
    const int shift = target->bits == 4 ? (int)(index % 2 * 4) : 0;
    *byte = (uint8_t)((*byte & ~((BIT(target->bits) - 1) << shift)) | (uint32_t)code << shift);
}

static void quantize_symmetric(const dynamic *d, size_t unit, size_t first, const float *v,
                               extremes found)
{
    const bool is_product = d->is_950 || d->key == 2 || d->key == 3 || d->key >= 10;
    const float mult =
        goes_in_chunks(d) ? d->top / found.amax : device_divide(d->device, d->top, found.amax);
    float scale = is_product ? found.amax * (1.0f / d->top) : 1.0f / mult;
    if (d->bug == SCALE_BY_DIVISION && (is_product || goes_in_chunks(d)))
        scale = found.amax / d->top;
    store_scale(d->device, d->result->outputs[1], unit, unit + 1 == d->units, scale);
    for (size_t i = first; i < first + d->count * d->stride; i += d->stride)
        store_q(
            d, i,
            held(d->device, d->x, d->is_950 ? device_divide(d->device, v[i], scale) : v[i] * mult));
}

static void quantize_asymmetric(const dynamic *d, size_t unit, size_t first, const float *v,
                                extremes found)
{
    const float width = found.high - found.low;
    float scale = d->is_950 && d->bug != SCALE_BY_DIVISION ? width * (1.0f / d->span) + 0.0f
                                                           : width / d->span + 0.0f;
    if (!d->is_950 && d->bug != MISSING_MIN_AMAX)
        scale = scale > 1e-12f ? scale : 1e-12f;
    const float offset = d->top - found.high / scale;
    store_scale(d->device, d->result->outputs[1], unit, unit + 1 == d->units, scale);
    store_value(d->result->outputs[2], unit, offset);
    for (size_t i = first; i < first + d->count * d->stride; i += d->stride) {
        const float scaled =
            d->is_950 ? device_divide(d->device, v[i], scale) : v[i] * (1.0f / scale);
        store_q(d, i,
                d->bug == FUSED_MULTIPLY_ADD && !d->is_950
                    ? fmaf(v[i], 1.0f / scale, offset)
                    : with_offset(d->device, held(d->device, d->x, scaled), offset));
    }
}

static float *smoothed(const dynamic *d, const sample *call, bool is_per_channel, bool smooths)
{
    const ascq_tensor *scales = smooths ? optional_input(call, 1) : NULL;
    const size_t width = last_dim(d->x);
    float *v = new_floats(element_count(d->x));
    for (size_t row = 0; row < row_count(d->x); row++) {
        const size_t group = device_group(d->device, optional_input(call, 2), true, row);
        for (size_t column = 0, i = row * width; column < width; column++, i++) {
            v[i] = load_value(d->x, i);
            if (!scales)
                continue;
            const bool by_row = is_per_channel != (d->bug == WRONG_SCALE_AXIS);
            const size_t index = (by_row ? row : group * width + column) % element_count(scales);
            const float scale = given_scale(d->device, scales, index);
            v[i] = held(d->device, d->x, d->bug == DIVIDES_BY_SCALE ? v[i] / scale : v[i] * scale);
        }
    }
    return v;
}

void dynamic_kernel(const device *device, const sample *call, const outcome *result)
{
    ascq_dynamic_quant_attrs attrs;
    READ_ATTRS(attrs, call);
    const ascq_tensor *x = call->inputs[0];
    const ascq_dtype dtype = result->outputs[0]->dtype;
    const bool is_per_channel = attrs.quant_mode == ASCQ_PER_CHANNEL;
    dynamic d = {.device = device,
                 .bug = device->bug,
                 .x = x,
                 .result = result,
                 .is_950 = result->plan.soc == ASCQ_ASCEND950,
                 .key = result->plan.key,
                 .top = target_top(device, dtype),
                 .stride = is_per_channel ? last_dim(x) : 1,
                 .units = element_count(result->outputs[1])};
    d.count = element_count(x) / d.units;
    if (dtype == ASCQ_HIFLOAT8 && attrs.dst_type_max >= 1e-6f && d.bug != IGNORES_DST_TYPE_MAX)
        d.top = attrs.dst_type_max;
    d.span = 2 * d.top + (float)dtype_in(dtype, INTEGER_DTYPES);

    float *v = smoothed(&d, call, is_per_channel, d.bug != MISSING_LAST_SCALES);
    float *plain = d.bug == AMAX_BEFORE_SCALES ? smoothed(&d, call, is_per_channel, false) : NULL;
    for (size_t unit = 0; unit < d.units; unit++) {
        const size_t first = unit / d.stride * d.stride * d.count + unit % d.stride;
        const extremes found = extremes_of(&d, (plain ? plain : v) + first);
        (attrs.is_symmetrical ? quantize_symmetric : quantize_asymmetric)(&d, unit, first, v,
                                                                          found);
    }
    free(plain);
    free(v);
}
