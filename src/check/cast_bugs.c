/* The bugs of a last cast, which every operator can have. */
#include "check/bugs.h"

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

static float in_other_mode(fault fault, encoding to, float value)
{
    return cast_in_mode(to, (ascq_rounding)fault.variant, value);
}

static float with_ties_up(fault fault, encoding to, float value)
{
    if (to.format->kind == FORMAT_INTEGER)
        return cast_in_mode(to, fault.variant ? ASCQ_TRUNC : ASCQ_FLOOR, value + 0.5f);
    return cast_in_mode(to, ASCQ_ROUND, value < 0 ? bits_float(float_bits(value) - 1) : value);
}

/* Variant 1 of a saturating cast keeps NaN. */
static float saturating_or_not(fault fault, encoding to, float value)
{
    to.saturate = !to.saturate && !(fault.variant && isnan(value));
    return cast_value(to, value);
}

static float in_narrow_range(fault fault, encoding to, float value)
{
    (void)fault;
    return higher_of(cast_value(to, value), (float)-to.format->max);
}

static float flushed(fault fault, encoding to, float value)
{
    (void)fault;
    const bool is_tapered = to.format->kind == FORMAT_TAPERED;
    const float cast = cast_value(to, value);
    const float zero = is_tapered ? 0.0f : copysignf(0.0f, cast);
    return fabsf(cast) < power_of_two(is_tapered ? -15 : 1 - to.format->bias) ? zero : cast;
}

static float rounded_twice(fault fault, encoding to, float value)
{
    return cast_value(to, round_to((ascq_dtype)fault.variant, value));
}

static const bug rounding_mode = {"rounding_mode", .cast = in_other_mode};
static const bug floor_half = {"floor_half", .cast = with_ties_up};
static const bug no_saturation = {"no_saturation", .cast = saturating_or_not};
static const bug saturation_mode = {"saturation_mode", .cast = saturating_or_not};
static const bug narrow_range = {"narrow_range", .cast = in_narrow_range};
static const bug flushed_subnormals = {"flushed_subnormals", .cast = flushed};
static const bug double_rounding = {"double_rounding", .cast = rounded_twice};

bool rounds_one_way(fault fault)
{
    return (fault.bug == &rounding_mode && fault.variant != ASCQ_RINT &&
            fault.variant != ASCQ_ROUND) ||
           (fault.bug == &floor_half && fault.variant);
}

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
            consider(diagnosis, (fault){&rounding_mode, mode, 0},
                     "the cast to %s has another rounding mode: %s (%s), not %s", name,
                     rounding_names[mode], ways[mode], rounding_names[to.rounding]);
    if (target->kind == FORMAT_EXPONENT)
        return;
    consider(diagnosis, (fault){&floor_half, 0, 0}, "the cast to %s rounds as floor(x + 0.5)",
             name);
    if (target->min < 0)
        consider(diagnosis, (fault){&floor_half, 1, 0},
                 "the cast to %s rounds as (int)(x + 0.5), which is wrong below zero", name);
    if (to.saturate)
        consider(diagnosis, (fault){&no_saturation, 0, 0}, "the cast to %s does not saturate",
                 name);
    for (int keeps_nan = 0; !to.saturate && keeps_nan < 2; keeps_nan++)
        consider(diagnosis, (fault){&saturation_mode, keeps_nan, 0},
                 "the cast to %s saturates, as on a device in saturation mode", name);
    if (target->min < 0)
        consider(diagnosis, (fault){&narrow_range, 0, 0}, "%s saturates at -%d, not at -%d", name,
                 (int)target->max, (int)-target->min);
    if (target->kind != FORMAT_INTEGER)
        consider(diagnosis, (fault){&flushed_subnormals, 0, 0},
                 "the subnormals of %s are flushed to zero", name);
    const ascq_dtype stops[] = {ASCQ_FLOAT16, ASCQ_BFLOAT16};
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        consider(diagnosis, (fault){&double_rounding, stops[i], 0},
                 "the value is rounded to %s before its cast to %s", ascq_dtype_name(stops[i]),
                 name);
}
