/* The bugs of a last cast, which every operator can have. */
#include "check/faults.h"

void consider_cast_faults(diagnosis *diagnosis, encoding to)
{
    static const char *const ways[] = {[ASCQ_RINT] = "to nearest, ties to even",
                                       [ASCQ_ROUND] = "to nearest, ties away from zero",
                                       [ASCQ_FLOOR] = "down",
                                       [ASCQ_CEIL] = "up",
                                       [ASCQ_TRUNC] = "toward zero",
                                       [ASCQ_ODD] = "to odd",
                                       [ASCQ_HYBRID] = "by the input's low bits"};
    const format *target = to.format;
    const char *name = ascq_dtype_name(target->dtype);
    if (target->dtype == ASCQ_FLOAT32)
        return;
    const int last_mode = target->kind == FORMAT_TAPERED ? ASCQ_HYBRID : ASCQ_ODD;
    for (int mode = ASCQ_RINT; mode <= last_mode; mode++)
        if (mode != (int)to.rounding)
            consider(diagnosis, (fault){ROUNDING_MODE, mode, 0},
                     "the cast to %s has another rounding mode: %s (%s), not %s", name,
                     rounding_names[mode], ways[mode], rounding_names[to.rounding]);
    if (target->kind == FORMAT_EXPONENT)
        return;
    consider(diagnosis, (fault){FLOOR_HALF, 0, 0}, "the cast to %s rounds as floor(x + 0.5)", name);
    if (to.saturate)
        consider(diagnosis, (fault){NO_SATURATION, 0, 0}, "the cast to %s does not saturate", name);
    for (int keeps_nan = 0; !to.saturate && keeps_nan < 2; keeps_nan++)
        consider(diagnosis, (fault){SATURATION_MODE, keeps_nan, 0},
                 "the cast to %s saturates, as on a device in saturation mode", name);
    if (target->min < 0)
        consider(diagnosis, (fault){NARROW_RANGE, 0, 0}, "%s saturates at -%d, not at -%d", name,
                 (int)target->max, (int)-target->min);
    if (target->kind != FORMAT_INTEGER)
        consider(diagnosis, (fault){FLUSHED_SUBNORMALS, 0, 0},
                 "the subnormals of %s are flushed to zero", name);
    const ascq_dtype stops[] = {ASCQ_FLOAT16, ASCQ_BFLOAT16};
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        consider(diagnosis, (fault){DOUBLE_ROUNDING, stops[i], 0},
                 "the value is rounded to %s before its cast to %s", ascq_dtype_name(stops[i]),
                 name);
}

static float cast_value(encoding to, float value)
{
    return decode(to.format, encode(to.format, value, to.rounding, to.saturate));
}

/* The neighbours of a positive value among those of a format that lacks the directed modes. */
static range neighbours(const format *target, float magnitude)
{
    range around = {0.0f, INFINITY, false};
    for (uint32_t code = 0; code < (target->kind == FORMAT_TAPERED ? 128U : 255U); code++) {
        const float value = decode(target, code);
        if (value <= magnitude)
            around.low = higher_of(around.low, value);
        if (value >= magnitude)
            around.high = lower_of(around.high, value);
    }
    return around;
}

static float cast_in_mode(encoding to, ascq_rounding mode, float value)
{
    const bool is_tapered = to.format->kind == FORMAT_TAPERED;
    const bool lacks_mode =
        is_tapered ? mode != ASCQ_ROUND && mode != ASCQ_HYBRID : to.format->kind == FORMAT_EXPONENT;
    if (!lacks_mode || !isfinite(value))
        return cast_value((encoding){to.format, mode, to.saturate}, value);

    const float magnitude = fabsf(value);
    const range around = neighbours(to.format, magnitude);
    const float high = is_tapered ? lower_of(around.high, 49152.0f) : around.high;
    const bool is_odd = encode(to.format, around.low, ASCQ_ROUND, false) & 1;
    const float excess = (magnitude - around.low) - (high - magnitude);
    const bool goes_up = mode == ASCQ_RINT    ? excess > 0 || (excess == 0 && is_odd)
                         : mode == ASCQ_ROUND ? excess >= 0
                         : mode == ASCQ_ODD   ? !is_odd
                                              : mode == (value < 0 ? ASCQ_FLOOR : ASCQ_CEIL);
    return cast_value((encoding){to.format, ASCQ_ROUND, to.saturate},
                      copysignf(goes_up ? high : around.low, value));
}

static float cast_ties_up(encoding to, float value)
{
    if (to.format->kind == FORMAT_INTEGER)
        return cast_in_mode(to, ASCQ_FLOOR, value + 0.5f);
    return cast_in_mode(to, ASCQ_ROUND, value < 0 ? bits_float(float_bits(value) - 1) : value);
}

static float flushed(const format *target, float value)
{
    const int lowest = target->kind == FORMAT_TAPERED ? -15 : 1 - target->bias;
    const float zero = target->kind == FORMAT_TAPERED ? 0.0f : copysignf(0.0f, value);
    return fabsf(value) < power_of_two(lowest) ? zero : value;
}

float faulty_cast(fault fault, encoding to, float value)
{
    switch (fault.kind) {
    case ROUNDING_MODE:
        return cast_in_mode(to, (ascq_rounding)fault.variant, value);
    case FLOOR_HALF:
        return cast_ties_up(to, value);
    case NO_SATURATION:
    case SATURATION_MODE:
        to.saturate = fault.kind == SATURATION_MODE && !(fault.variant && isnan(value));
        return cast_value(to, value);
    case NARROW_RANGE:
        return higher_of(cast_value(to, value), (float)-to.format->max);
    case FLUSHED_SUBNORMALS:
        return flushed(to.format, cast_value(to, value));
    case DOUBLE_ROUNDING:
        return cast_value(to, round_to((ascq_dtype)fault.variant, value));
    default:
        return cast_value(to, value);
    }
}
