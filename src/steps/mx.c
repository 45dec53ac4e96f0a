#include "steps/mx.h"

#include "formats/mx.h"

static float scale_of_code(float a, int code)
{
    const uint32_t bits = code > 0 ? (uint32_t)code << F32_FRACTION_BITS : float_bits(0x1p-127f);
    const bool is_nan = (exponent_field(a) == MX_NAN_CODE) | (code >= MX_NAN_CODE);
    return bits_float(is_nan ? F32_NAN : bits);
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
    return (float)(int)exponent_field(a);
}

NAMED_STEP(floor_rule, floor_scale, .formula = "2^max(floor(log2($)) - #, -127)");
NAMED_STEP(carry_rule, carry_scale,
           .formula = "2^max(floor(log2($)) - 2 + c, -127); c is 1 if its top 8 bits exceed # / 4");
NAMED_STEP(ceiling_rule, ceiling_scale, .formula = "2^ceil(log2($)); 2^-127 for a subnormal");
NAMED_STEP(exponent_rule, exponent, .formula = "the exponent field of $");

value mx_floor_scale(steps *s, value amax, int emax)
{
    return apply(s, &floor_rule, amax, (float)emax);
}

value mx_carry_scale(steps *s, value amax, float top)
{
    return apply(s, &carry_rule, amax, top);
}

value mx_ceiling_scale(steps *s, value ratio)
{
    return apply(s, &ceiling_rule, ratio, 0.0f);
}

value exponent_of(steps *s, value a)
{
    return apply(s, &exponent_rule, a, 0.0f);
}

value mx_multiplier(steps *s, value scale, value condition)
{
    const value inverse = divide(s, constant(s, 1.0f), scale);
    return called(s, "multiplier", choose(s, condition, inverse, constant(s, 0.0f)));
}
