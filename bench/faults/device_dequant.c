/* dequant_swiglu_quant */
#include "device.h"

#include <float.h>
#include <stdlib.h>

enum {
    LONGEST_UNCUT_ROW = 4000,
    PIECE = 2048,
    LONGEST_FULL_ROW = 5120
};

typedef struct {
    const device *device;
    bug bug;
    ascq_dequant_swiglu_quant_attrs attrs;
    const ascq_tensor *x;
    const ascq_tensor *weight_scale;
    const ascq_tensor *activation_scale;
    const ascq_tensor *bias;
    const ascq_tensor *quant_scale;
    const ascq_tensor *quant_offset;
    const ascq_tensor *counts;
    const ascq_tensor *y;
    const ascq_tensor *scale;
    enum {
        GROUPED,
        PLAIN,
        ON_950
    } family;
    bool is_dynamic;
    int mode;
    size_t hidden;
    size_t scale_width; /* Of quant_scale. */
    size_t row;
    size_t group;
} dequantizer;

static float dequantized(const dequantizer *d, size_t offset)
{
    const size_t index = d->row * 2 * d->hidden + offset;
    if (d->x->dtype != ASCQ_INT32)
        return load_value(d->x, index);
    const size_t entry = d->group * 2 * d->hidden + offset;
    const ascq_tensor *bias = d->bug == MISSING_BIAS ? NULL : d->bias;
    const bool is_integer = bias && bias->dtype == ASCQ_INT32;
    const bool adds_first = bias && (is_integer ? d->bug != BIAS_LAST : d->bug == BIAS_FIRST);
    float value = load_value(d->x, index);
    if (adds_first && is_integer && d->bug != BIAS_ADDED_AS_FLOAT)
        value =
            (float)(int32_t)(load_code(d->x->data, 32, index) + load_code(bias->data, 32, entry));
    else if (adds_first)
        value += load_value(bias, entry);
    float factor = given_scale(d->device, d->weight_scale, entry);
    if (d->activation_scale && d->bug != MISSING_ROW_SCALE) {
        value *= factor;
        factor = load_value(d->activation_scale, d->row);
    }
    if (!bias || adds_first)
        return value * factor;
    return d->bug == FUSED_MULTIPLY_ADD ? fmaf(value, factor, load_value(bias, entry))
                                        : value * factor + load_value(bias, entry);
}

static float swish(const dequantizer *d, float a, float alpha)
{
    float power = device_exp(d->device, a * -alpha);
    if (d->bug == FAST_SIGMOID)
        power = bits_float(float_bits(power) & 0xFFFFF000U);
    const bool is_exact =
        d->family == ON_950 && d->is_dynamic && !(d->mode == 1 && d->hidden <= LONGEST_FULL_ROW);
    return is_exact ? a / (power + 1.0f) : device_divide(d->device, a, power + 1.0f);
}

static float activation(const dequantizer *d, size_t column)
{
    const bool alternates = (d->mode == 1) != (d->bug == INTERLEAVED_HALVES);
    const bool is_left = (d->mode == 1 || d->attrs.activate_left) != (d->bug == SWAPPED_HALVES);
    const size_t left = alternates ? 2 * column : column;
    const size_t right = left + (alternates ? 1 : d->hidden);
    const float a = dequantized(d, is_left ? left : right);
    const float b = dequantized(d, is_left ? right : left);
    if (d->mode == 0)
        return swish(d, a, 1.0f) * b;
    const bool clamps = d->attrs.clamp_limit > 0 && d->bug != MISSING_CLAMP;
    const float limit = clamps ? d->attrs.clamp_limit : INFINITY;
    const float c = max_or_nan(min_or_nan(b, limit), -limit);
    if (d->mode == 3)
        return min_or_nan(swish(d, a, 1.0f), limit) * c;
    const float gate = min_or_nan(d->bug == GATE_CLAMPED_BELOW ? max_or_nan(a, -limit) : a, limit);
    return swish(d, gate, d->bug == MISSING_GLU_ALPHA ? 1.0f : d->attrs.glu_alpha) *
           (d->bug == MISSING_GLU_BIAS ? c : c + d->attrs.glu_bias);
}

static size_t scale_index(const dequantizer *d, size_t column)
{
    return d->group * d->scale_width + column % d->scale_width;
}

static void store_q(const dequantizer *d, size_t column, float q)
{
    if (dtype_in(d->y->dtype, FP4_DTYPES) && d->bug != UNROUNDED_INTERMEDIATE)
        q = round_to(ASCQ_BFLOAT16, q);
    store_cast(d->device, d->y, d->row * d->hidden + column, q, d->attrs.round_mode, true);
}

static float static_q(const dequantizer *d, size_t column, float v)
{
    if (!d->quant_scale)
        return v;
    const float s = given_scale(d->device, d->quant_scale, scale_index(d, column));
    const float offset = d->quant_offset ? load_value(d->quant_offset, scale_index(d, column)) : 0;
    const bool adds_first = d->quant_offset && d->bug == OFFSET_FIRST;
    v = adds_first ? v + offset : v;
    if (d->bug == MULTIPLIES_BY_SCALE)
        v *= s;
    else if (d->scale_width > 1 || d->family == ON_950)
        v = device_divide(d->device, v, s);
    else if (s != 0 || d->family == PLAIN)
        v *= 1.0f / s;
    return d->quant_offset && !adds_first ? with_offset(d->device, v, offset) : v;
}

static float row_amax(const dequantizer *d, const float *v)
{
    const size_t count = reduced_count(d->device, d->hidden);
    if (d->family != PLAIN || d->hidden <= LONGEST_UNCUT_ROW || !d->device->meets_nan_quirks)
        return device_amax(d->device, v, count);
    float amax = -FLT_MAX;
    for (size_t begin = 0; begin < count; begin += PIECE)
        amax = fmaxf(amax, device_amax(d->device, v + begin, min_size(PIECE, count - begin)));
    return amax;
}

static void quantize_dynamically(const dequantizer *d, float *v, bool is_last)
{
    const float early_amax = row_amax(d, v);
    for (size_t i = 0; d->quant_scale && d->bug != MISSING_LAST_SCALES && i < d->hidden; i++) {
        const float s = given_scale(d->device, d->quant_scale, scale_index(d, i));
        v[i] = d->bug == DIVIDES_BY_SCALE ? v[i] / s : v[i] * s;
    }
    const float amax = d->bug == AMAX_BEFORE_SCALES ? early_amax : row_amax(d, v);
    const float top = target_top(d->device, d->y->dtype);
    const float scale = d->family == GROUPED ? amax * (1.0f / top)
                        : d->family == PLAIN ? amax / top
                                             : device_divide(d->device, amax, top);
    store_scale(d->device, d->scale, d->row, is_last, scale);
    for (size_t i = 0; i < d->hidden; i++)
        store_q(d, i,
                d->family == PLAIN ? v[i] * (1.0f / scale) : device_divide(d->device, v[i], scale));
}

void dequant_kernel(const device *device, const sample *call, const outcome *result)
{
    dequantizer d = {.device = device,
                     .bug = device->bug,
                     .x = call->inputs[0],
                     .weight_scale = optional_input(call, 1),
                     .activation_scale = optional_input(call, 2),
                     .bias = optional_input(call, 3),
                     .quant_scale = optional_input(call, 4),
                     .quant_offset = optional_input(call, 5),
                     .counts = optional_input(call, 6),
                     .y = result->outputs[0],
                     .scale = result->outputs[1],
                     .hidden = last_dim(result->outputs[0])};
    READ_ATTRS(d.attrs, call);
    d.family = result->plan.soc == ASCQ_ASCEND950 ? ON_950 : d.counts ? GROUPED : PLAIN;
    d.is_dynamic = d.attrs.quant_mode == ASCQ_DYNAMIC_QUANT;
    d.mode = d.family == PLAIN ? 0 : d.attrs.swiglu_mode;
    if (d.quant_scale)
        d.scale_width = element_count(d.quant_scale) / (d.counts ? element_count(d.counts) : 1);

    float *v = new_floats(d.hidden);
    const size_t rows = row_count(d.y);
    for (; d.row < rows && (d.group = device_group(device, d.counts, false, d.row)) != NO_GROUP;
         d.row++) {
        for (size_t i = 0; i < d.hidden; i++)
            v[i] = held(device, d.x, activation(&d, i));
        if (d.is_dynamic)
            quantize_dynamically(&d, v,
                                 d.row + 1 == rows ||
                                     device_group(device, d.counts, false, d.row + 1) == NO_GROUP);
        for (size_t i = 0; !d.is_dynamic && i < d.hidden; i++)
            store_q(&d, i, static_q(&d, i, v[i]));
    }
    free(v);
}
