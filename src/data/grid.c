#include "data/grid.h"

#include "formats/hifloat8.h"

float lowest_value(ascq_dtype dtype)
{
    const format *format = format_of(dtype);
    if (format->kind == FORMAT_INTEGER || format->kind == FORMAT_EXPONENT)
        return (float)format->min;
    return -largest_value(dtype);
}

float step_at(ascq_dtype dtype, float magnitude)
{
    const format *format = format_of(dtype);
    const int exponent = (int)exponent_field(magnitude) - F32_BIAS;
    const int lowest = 1 - format->bias;
    switch (format->kind) {
    case FORMAT_INTEGER:
        return 1.0f;
    case FORMAT_EXPONENT:
        return power_of_two(exponent);
    case FORMAT_TAPERED:
        return power_of_two(hifloat8_step_exponent(exponent < 15 ? exponent : 15));
    default:
        return power_of_two((exponent > lowest ? exponent : lowest) - format->fraction_bits);
    }
}

float suited_deviation(ascq_dtype dtype)
{
    /* HiFloat8 is at its most precise below 16. */
    return dtype == ASCQ_HIFLOAT8 ? 8.0f : min_or_nan(largest_value(dtype) / 3, 4096.0f);
}

float nudged(ascq_dtype dtype, float value, int steps)
{
    const format *format = format_of(dtype);
    const int64_t code = (int64_t)encode(format, fabsf(value), ASCQ_RINT, true) + steps;
    const size_t magnitude = min_size(code < 0 ? 0 : (size_t)code, format->largest);
    return copysignf(decode(format, (uint32_t)magnitude), value);
}

float roll_nudge(dice *dice, ascq_dtype dtype, float value)
{
    static const int steps[] = {0, 0, 1, -1};
    return nudged(dtype, value, steps[roll(dice, COUNT_OF(steps))]);
}

edge_range edges_up_to(ascq_dtype dtype, float high)
{
    high = min_or_nan(high, largest_value(dtype));
    return (edge_range){dtype, min_or_nan(step_at(dtype, 0.0f) / 2, high), high};
}

/* Mostly uniform in the bits, which is nearly uniform in the logarithm. */
static float roll_magnitude(dice *dice, const edge_range *range)
{
    const uint32_t low = float_bits(range->low);
    const uint32_t spread = float_bits(range->high) - low;
    const size_t choice = roll(dice, 8);
    const uint64_t part = roll(dice, 1 << 24);
    const float low_end =
        bits_float(low + (uint32_t)(part * min_size(spread, 4 << F32_FRACTION_BITS) >> 24));
    const float linear = range->low + (range->high - range->low) * ((float)(int)part * 0x1p-24f);
    const float any = bits_float(low + (uint32_t)(part * spread >> 24));
    const float choices[] = {range->high, low_end, linear, linear, any, any, any, any};
    return choices[choice];
}

float roll_code_value(dice *dice, const edge_range *range)
{
    const float sign = roll_sign(dice);
    const float magnitude = roll_magnitude(dice, range);
    return sign * cut_to_step(magnitude, step_at(range->dtype, magnitude));
}

float roll_edge(dice *dice, const edge_range *range)
{
    static const float places[] = {0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.0f, 0.0f, 0.75f};
    const float place = places[roll(dice, COUNT_OF(places))];
    float value = roll_code_value(dice, range);
    /* Two's complement reaches one further down. */
    if (format_of(range->dtype)->min < 0)
        value -= (float)(int)(roll(dice, 2) & (value < 0.0f));
    return value + copysignf(place * step_at(range->dtype, value), value);
}

float roll_special(dice *dice, ascq_dtype dtype)
{
    const float specials[] = {0.0f, INFINITY, NAN, step_at(dtype, 0.0f), largest_value(dtype)};
    const float sign = roll_sign(dice);
    return sign * specials[roll(dice, COUNT_OF(specials))];
}

float roll_any_code(dice *dice, ascq_dtype dtype, bool special)
{
    const format *format = format_of(dtype);
    const float value = decode(format, (uint32_t)roll(dice, (size_t)1 << format->bits));
    return special || isfinite(value) ? value : 1.0f;
}
