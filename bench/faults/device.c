/* The vector unit, and the faults of stores. */
#include "device.h"

#include <float.h>
#include <stdlib.h>

enum {
    TAIL_BYTES = 8,
    BLOCK_BYTES = 32,
    CORES = 8,
    STALE_BYTE = 0x5A
};

float *new_floats(size_t count)
{
    float *floats = calloc(count + 1, sizeof(float));
    if (!floats)
        give_up("out of memory");
    return floats;
}

double *new_doubles(size_t count)
{
    return (double *)(void *)new_floats(2 * count);
}

static void spoil_stores(bug bug, const ascq_tensor *output, bool has_nibbles)
{
    uint8_t *bytes = output->data;
    const size_t row = output->bytes / row_count(output);
    const size_t tail = min_size(TAIL_BYTES, row);
    for (size_t end = row; bug == UNWRITTEN_TAIL && end <= output->bytes; end += row)
        memset(bytes + end - tail, 0, tail);
    if (bug == UNWRITTEN_ROW)
        memset(bytes + row_count(output) / 2 * row, 0, row);
    for (size_t i = 0; bug == UNWRITTEN_BLOCKS && i < output->bytes; i++)
        bytes[i] = i / BLOCK_BYTES % CORES == 1 ? STALE_BYTE : bytes[i];
    for (size_t i = 0; bug == SWAPPED_NIBBLES && has_nibbles && i < output->bytes; i++)
        bytes[i] = (uint8_t)(bytes[i] << 4 | bytes[i] >> 4);
    /* The sign of a NaN, or of a sum of zero, is free. */
    size_t flipped = row;
    while (bug == FLIPPED_SIGN && dtype_in(output->dtype, HALF_DTYPES) && flipped < output->bytes &&
           !(fabsf(load_value(output, flipped / 2 - 1)) > 0))
        flipped += 2;
    if (bug == FLIPPED_SIGN)
        bytes[flipped - 1] ^= 0x80;
}

outcome *run_device(const device *device, kernel *kernel, const sample *call)
{
    outcome *result = outcome_new(call, &call->options, 0);
    if (result->status != ASCQ_OK)
        give_up("%s", result->error.message);
    for (int i = 0; i < result->plan.output_count; i++)
        for (int rank = 0; rank < call->ranks; rank++)
            memset(result->tensors[i][rank].data, device->dirt, result->tensors[i][rank].bytes);
    kernel(device, call, result);
    const ascq_tensor *last = &result->tensors[0][call->ranks - 1];
    spoil_stores(device->bug, last, ascq_dtype_bits(last->dtype) == 4 || last->dtype == ASCQ_INT32);
    return result;
}

static ascq_rounding faulty_rounding(bug bug, const format *target, ascq_rounding rounding)
{
    const bool is_tapered = target->kind == FORMAT_TAPERED;
    if (bug == TIES_AWAY && rounding == ASCQ_RINT)
        return ASCQ_ROUND;
    if (bug == TRUNCATES && !is_tapered)
        return ASCQ_TRUNC;
    if (bug == IGNORES_ROUND_MODE)
        return is_tapered ? ASCQ_ROUND : ASCQ_RINT;
    return rounding;
}

void store_as(const device *device, ascq_dtype dtype, void *data, size_t index, float value,
              ascq_rounding rounding, bool saturate)
{
    const bug bug = device->bug;
    const format *target = format_of(dtype);
    const bool is_integer = target->kind == FORMAT_INTEGER;
    if (bug == DOUBLE_ROUNDING && target->bits <= 8)
        value = round_to(ASCQ_FLOAT16, value);
    if (bug == FLOOR_OF_HALF_MORE && is_integer && rounding == ASCQ_RINT)
        value = floorf(value + 0.5f);
    if (bug == NARROW_RANGE && is_integer && target->min < 0 && value < (float)-target->max)
        value = (float)-target->max;
    saturate = bug == SATURATION_MODE || (saturate && bug != NO_SATURATION);
    uint32_t code = encode(target, value, faulty_rounding(bug, target, rounding), saturate);
    const uint32_t sign = BIT(target->bits - 1);
    if (bug == FLUSHED_SUBNORMALS && target->kind == FORMAT_BINARY &&
        (code & ~sign) < BIT(target->fraction_bits))
        code &= sign;
    store_code(data, target->bits, index, code);
}

void store_cast(const device *device, const ascq_tensor *output, size_t index, float value,
                ascq_rounding rounding, bool saturate)
{
    store_as(device, output->dtype == ASCQ_INT32 ? ASCQ_INT4 : output->dtype, output->data, index,
             value, rounding, saturate);
}

float narrowed(const device *device, ascq_dtype dtype, float value)
{
    const format *target = format_of(dtype);
    return decode(target, encode(target, value, ASCQ_RINT, device->bug == SATURATION_MODE));
}

static bool leans_up(lean lean, double exact)
{
    if (lean == ERRATIC)
        return double_bits(exact) * UINT64_C(0x9E3779B97F4A7C15) >> 63;
    return lean == UPWARD || lean == (exact > 0 ? OUTWARD : INWARD);
}

/* The next float32 up or down from a finite one. */
static float beside(float value, bool up)
{
    if (value == 0.0f)
        return up ? 0x1p-149f : -0x1p-149f;
    return bits_float(float_bits(value) + ((value > 0.0f) == up ? 1U : UINT32_MAX));
}

float rounded(lean lean, double exact)
{
    const float nearest = (float)exact;
    if (lean == NEAREST || nearest == exact || !isfinite(nearest))
        return nearest;
    const bool up = leans_up(lean, exact);
    return (nearest > exact) == up ? nearest : beside(nearest, up);
}

static float flushed(const device *device, float value)
{
    return device->flushes && fabsf(value) < FLT_MIN ? copysignf(0.0f, value) : value;
}

/* As far as one unit of last place allows: a whole one from a result that is exact. */
static float pushed(const device *device, lean lean, double exact)
{
    const float result = rounded(lean, exact);
    const bool moves = lean != NEAREST && result == exact && isnormal(result);
    return flushed(device, moves ? beside(result, leans_up(lean, exact)) : result);
}

float device_exp(const device *device, float x)
{
    return pushed(device, device->exp, exp((double)flushed(device, x)));
}

float device_divide(const device *device, float a, float b)
{
    return pushed(device, device->divide, (double)flushed(device, a) / flushed(device, b));
}

float device_amax(const device *device, const float *values, size_t count)
{
    float amax = 0.0f;
    for (size_t i = 0; i < count; i++)
        amax = max_or_nan(amax, device->bug == SIGNED_AMAX ? values[i] : fabsf(values[i]));
    return fabsf(amax);
}

void store_float4_block(const device *device, const ascq_tensor *output, size_t first,
                        const float *values, size_t count, uint32_t code, bool vanishes)
{
    const float multiplier = code == 0xFF ? NAN : vanishes ? 0.0f : ldexpf(1.0f, 127 - (int)code);
    for (size_t i = 0; i < count; i++)
        store_cast(device, output, first + i, round_to(ASCQ_BFLOAT16, values[i] * multiplier),
                   ASCQ_RINT, false);
}

void store_scale_code(const device *device, const ascq_tensor *scales, size_t index, size_t per_row,
                      uint32_t code)
{
    if (device->bug != LAST_SCALE_ZERO || (index + 1) % per_row)
        store_code(scales->data, 8, index, (code + (device->bug == SCALE_CODE_TOO_HIGH)) % 256);
}
