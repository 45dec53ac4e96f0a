#include "steps/mx.h"

#include "formats/mx.h"

static float scale_of_code(float a, int code)
{
    return isfinite(a) && code < MX_NAN_CODE ? power_of_two((code > 0 ? code : 0) - F32_BIAS) : NAN;
}

static float floor_scale(float amax, const step *step)
{
    return scale_of_code(amax, (int)exponent_field(amax) - (int)step->constant);
}

static float carry_scale(float amax, const step *step)
{
    const int high_bits = (int)(float_bits(amax) >> 16);
    return scale_of_code(amax, ((high_bits + (step->constant == 7.0f ? 0x1F : 0x3F)) >> 7) - 2);
}

static float ceiling_scale(float ratio, const step *step)
{
    (void)step;
    const int field = (int)exponent_field(ratio);
    return scale_of_code(ratio, field + (field > 0 && float_bits(ratio) & F32_FRACTION));
}

static float exponent(float a, const step *step)
{
    (void)step;
    return (float)exponent_field(a);
}

value mx_floor_scale(steps *s, value amax, int emax)
{
    static const named_step rule = {.of = floor_scale};
    return apply(s, &rule, amax, (float)emax);
}

value mx_carry_scale(steps *s, value amax, float top)
{
    static const named_step rule = {.of = carry_scale};
    return apply(s, &rule, amax, top);
}

value mx_ceiling_scale(steps *s, value ratio)
{
    static const named_step rule = {.of = ceiling_scale};
    return apply(s, &rule, ratio, 0.0f);
}

value exponent_of(steps *s, value a)
{
    static const named_step rule = {.of = exponent};
    return apply(s, &rule, a, 0.0f);
}

value mx_multiplier(steps *s, value scale, value condition)
{
    const value inverse = divide(s, constant(s, 1.0f), scale);
    return choose(s, condition, inverse, constant(s, 0.0f));
}
