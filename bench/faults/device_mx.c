/* dynamic_mx_quant */
#include "device.h"

#include <stdlib.h>

enum {
    NAN_CODE = 255,
    LARGEST_BLOCK = 1024
};

typedef struct {
    const device *device;
    bug bug;
    ascq_dynamic_mx_quant_attrs attrs;
    const ascq_tensor *x;
    const ascq_tensor *scales;
    int rule;
    bool is_last_axis;
    size_t length; /* L and P */
    size_t after;
    size_t codes_per_line; /* With the spare one. */
} microscaler;

static int rule_of(const microscaler *m)
{
    const float top = m->attrs.dst_type_max;
    if (m->bug == OTHER_MX_RULE && m->attrs.dst_type != ASCQ_FLOAT4_E1M2)
        return m->attrs.scale_alg ? 0 : m->attrs.dst_type == ASCQ_FLOAT4_E2M1 ? 2 : 1;
    return m->attrs.scale_alg == 2 && top != 0 && top != 6 && top != 7 ? 3 : m->attrs.scale_alg;
}

static int carried_code(const microscaler *m, float amax)
{
    const bool truncates = m->is_last_axis && m->x->dtype == ASCQ_FLOAT32;
    const float narrow = truncates ? amax : round_to(ASCQ_BFLOAT16, amax);
    const int p = (int)(float_bits(narrow) >> 16);
    return isinf(narrow) ? NAN_CODE : ((p + (m->attrs.dst_type_max == 7 ? 0x1F : 0x3F)) >> 7) - 2;
}

static int unbounded_code(const microscaler *m, float amax)
{
    const ascq_dtype dtype = m->attrs.dst_type;
    const bool is_e4m3 = dtype == ASCQ_FLOAT8_E4M3FN;
    if (m->rule == 0)
        return (int)exponent_field(amax) - (is_e4m3                     ? 8
                                            : dtype == ASCQ_FLOAT8_E5M2 ? 15
                                            : dtype == ASCQ_FLOAT4_E2M1 ? 2
                                                                        : 0);
    if (m->rule == 2)
        return carried_code(m, amax);
    const float bound = m->bug == IGNORES_LOW_BOUND ? 0.0f : m->attrs.max_low_bound;
    const float s = m->rule == 1
                        ? fmaxf(amax, bound) * bits_float(is_e4m3 ? 0x3B124925 : 0x37924925)
                        : amax * (1.0f / m->attrs.dst_type_max);
    const uint32_t field = exponent_field(s);
    const uint32_t fraction = float_bits(s) & F32_FRACTION;
    if (m->rule == 3)
        return (int)field + (field > 0 && fraction > 0);
    return amax == 0 ? 0 : (int)field + (fraction > (field > 0 ? 0 : 0x400000));
}

static uint32_t code_of(const microscaler *m, float amax)
{
    if (!isfinite(amax))
        return NAN_CODE;
    const int code = unbounded_code(m, amax) - (m->bug == SCALE_HALVED);
    return code > 0 ? (uint32_t)code : 0;
}

static float multiplier_of(const microscaler *m, uint32_t code, float amax)
{
    if (m->device->meets_nan_quirks && isnan(amax) && m->rule == 2 && !m->is_last_axis)
        return 0x1p-127f;
    if (code == NAN_CODE)
        return NAN;
    const bool vanishes = code == 0 && m->rule % 2 == 0 && m->bug != LEAST_CODE_NOT_ZERO;
    return vanishes ? 0.0f : ldexpf(1.0f, 127 - (int)code);
}

static void store_block_code(const microscaler *m, size_t slab, size_t block, size_t column,
                             uint32_t code)
{
    const size_t line = slab * m->codes_per_line + block;
    const size_t index = m->bug == UNPAIRED_SCALES ? line * m->after + column
                                                   : (line / 2 * m->after + column) * 2 + line % 2;
    store_code(m->scales->data, 8, index, code);
}

/* Stores the block's code, and leaves its w in the places of its elements. */
static void scale_block(const microscaler *m, size_t slab, size_t block, size_t column, float *w)
{
    const size_t size = (size_t)m->attrs.blocksize;
    if (block * size >= m->length) {
        store_block_code(m, slab, block, column, m->bug == SPARE_CODE_NOT_ZERO ? 127 : 0);
        return;
    }
    const size_t first = (slab * m->length + block * size) * m->after + column;
    const size_t count = min_size(size, m->length - block * size);
    float values[LARGEST_BLOCK];
    for (size_t i = 0; i < count; i++)
        values[i] = load_value(m->x, first + i * m->after);
    const float amax = device_amax(m->device, values, reduced_count(m->device, count));
    const uint32_t code = code_of(m, amax);
    const bool is_lost = m->bug == LAST_SCALE_ZERO && (block + 1) * size >= m->length;
    store_block_code(m, slab, block, column,
                     is_lost ? 0 : (code + (m->bug == SCALE_CODE_TOO_HIGH)) % 256);
    const float multiplier = multiplier_of(m, code, amax);
    const bool narrows = m->x->dtype == ASCQ_BFLOAT16 || m->bug == THROUGH_BFLOAT16;
    for (size_t i = 0; i < count; i++)
        w[first + i * m->after] =
            narrows ? round_to(ASCQ_BFLOAT16, values[i] * multiplier) : values[i] * multiplier;
}

void mx_kernel(const device *device, const sample *call, const outcome *result)
{
    const ascq_tensor *x = call->inputs[0];
    microscaler m = {
        .device = device, .bug = device->bug, .x = x, .scales = result->outputs[1], .after = 1};
    READ_ATTRS(m.attrs, call);
    const int axis = (m.attrs.axis + x->ndim) % x->ndim;
    m.rule = rule_of(&m);
    m.is_last_axis = axis == x->ndim - 1;
    m.length = (size_t)x->shape[axis];
    for (int i = axis + 1; i < x->ndim; i++)
        m.after *= (size_t)x->shape[i];
    m.codes_per_line = 2 * ceil_div(m.length, 2 * (size_t)m.attrs.blocksize);

    const size_t count = element_count(x);
    float *w = new_floats(count);
    for (size_t slab = 0; slab < count / m.length / m.after; slab++)
        for (size_t block = 0; block < m.codes_per_line; block++)
            for (size_t column = 0; column < m.after; column++)
                scale_block(&m, slab, block, column, w);
    for (size_t i = 0; i < count; i++)
        store_cast(device, result->outputs[0], i, w[i], m.attrs.round_mode, true);
    free(w);
}
