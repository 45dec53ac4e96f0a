/* encode() for vectors. Give a constant dtype and rounding, and all but their steps fold away. */
#ifndef ASCQ_FORMATS_VECTOR_ENCODE_H
#define ASCQ_FORMATS_VECTOR_ENCODE_H

#include "formats/vector_hifloat8.h"

typedef struct {
    ascq_dtype dtype;
    ascq_rounding rounding;
    bool saturate;
    bool streaming; /* See put_bytes. */
} vector_target;

ALWAYS_INLINE vf32 canonical_nan(vf32 value)
{
    return choose_f32(is_nan_f32(value), (vf32)splat_u32(F32_NAN), value);
}

/* NaN becomes 0. */
ALWAYS_INLINE vf32 saturate_f32(vf32 value, float lowest, float highest)
{
    const vf32 number = (vf32)((vi32)value & ~is_nan_f32(value));
    return at_most(at_least(number, splat_f32(lowest)), splat_f32(highest));
}

/* The float32 bits of what `code` would be if the format's exponent had no top. */
ALWAYS_INLINE uint32_t unbounded_bits(const format *target, uint32_t code)
{
    return (code << (F32_FRACTION_BITS - target->fraction_bits)) +
           ((uint32_t)(F32_BIAS - target->bias) << F32_FRACTION_BITS);
}

/* The bfloat16 is in the high half. A NaN must be canonical. */
ALWAYS_INLINE vu32 round_high_half(vf32 value)
{
    return (vu32)value + 0x7FFF + ((vu32)value >> 16 & 1);
}

/* round_to() for float16, bfloat16 or float32. */
ALWAYS_INLINE vf32 round_values_to(ascq_dtype dtype, vf32 value)
{
    if (dtype == ASCQ_FLOAT16)
        return widen_f16(narrow_f16(value));
    if (dtype == ASCQ_BFLOAT16)
        return (vf32)(round_high_half(canonical_nan(value)) & 0xFFFF0000U);
    return value;
}

ALWAYS_INLINE vu32 sign_of_code(const format *target, vf32 value)
{
    return (vu32)value >> 31 << (target->bits - 1);
}

/* ASCQ_RINT into 8 bits or fewer. The magnitude is added to a power of two whose last place is the
 * target's step, so the adder rounds it. That number's low bits already hold the code of the
 * binade's start, which is even; so the sum's low bits are the code. */
ALWAYS_INLINE vu32 encode_nearest_narrow(const format *target, vf32 value, bool saturate)
{
    const bool overflows = !saturate && target->nan;
    const uint32_t lowest = F32_BIAS + 1 - target->bias;
    const uint32_t step = BIT(target->fraction_bits);
    const vu32 magnitude = magnitude_bits(value);
    const vu32 capped =
        min_u32(magnitude, splat_u32(unbounded_bits(target, target->largest + overflows)));
    const vu32 exponent = max_u32(capped >> F32_FRACTION_BITS, splat_u32(lowest));
    const vu32 rounder =
        exponent * (BIT(F32_FRACTION_BITS) + step) +
        (((uint32_t)(F32_FRACTION_BITS - target->fraction_bits) << F32_FRACTION_BITS) -
         lowest * step);
    const vu32 code = (vu32)((vf32)capped + (vf32)rounder) & 0xFF;
    if (overflows && !target->infinity) /* NaN has no sign, and is what overflow gives. */
        return code | (sign_of_code(target, value) & ~(vu32)(code == target->nan));
    const vi32 is_nan = (vi32)magnitude > (int32_t)F32_INFINITY;
    const vu32 with_sign = code | sign_of_code(target, value);
    return overflows ? choose_u32(is_nan, splat_u32(target->nan), with_sign)
                     : with_sign & ~(vu32)is_nan;
}

/* Any mode into any binary format below 32 bits, by the steps of the scalar model. */
ALWAYS_INLINE vu32 encode_binary_vector(const format *target, vf32 value, ascq_rounding rounding,
                                        bool saturate)
{
    const uint32_t lowest = F32_BIAS + 1 - target->bias;
    const vu32 magnitude = magnitude_bits(value);
    const vu32 own_exponent = max_u32(magnitude >> F32_FRACTION_BITS, splat_u32(1));
    const vu32 significand = magnitude - ((own_exponent - 1) << F32_FRACTION_BITS);
    const vu32 exponent = max_u32(own_exponent, splat_u32(lowest));
    const vu32 dropped =
        min_u32(exponent - own_exponent + (uint32_t)(F32_FRACTION_BITS - target->fraction_bits),
                splat_u32(31));
    const vu32 rest_mask = (splat_u32(1) << dropped) - 1;
    const vu32 negative = (vu32)((vi32)value >> 31);

    vu32 may_overflow = splat_u32(0);
    vu32 nudge = splat_u32(0);
    if (rounding == ASCQ_RINT || rounding == ASCQ_ROUND) {
        may_overflow = ~may_overflow;
        nudge =
            (rest_mask >> 1) + (rounding == ASCQ_ROUND ? splat_u32(1) : significand >> dropped & 1);
    } else if (rounding == ASCQ_FLOOR || rounding == ASCQ_CEIL) {
        may_overflow = rounding == ASCQ_FLOOR ? negative : ~negative;
        nudge = rest_mask & may_overflow;
    }
    vu32 code = ((exponent - lowest) << target->fraction_bits) + ((significand + nudge) >> dropped);
    if (rounding == ASCQ_ODD)
        code |= min_u32(significand & rest_mask, splat_u32(1));

    /* The code after the largest is infinity, or e4m3's NaN. */
    const uint32_t overflows = !saturate && target->nan;
    may_overflow |= (vu32)(magnitude == F32_INFINITY);
    code = min_u32(code, target->largest + (may_overflow & overflows));
    const uint32_t nan = overflows ? target->nan : 0;
    const vi32 is_nan = ((vi32)magnitude > (int32_t)F32_INFINITY) | (code == (nan ? nan : ~0U));
    return choose_u32(is_nan, splat_u32(nan), code | sign_of_code(target, value));
}

ALWAYS_INLINE vf32 round_to_integer(vf32 value, ascq_rounding rounding)
{
    switch (rounding) {
    case ASCQ_RINT:
        return rint_f32(value);
    case ASCQ_FLOOR:
        return floor_f32(value);
    case ASCQ_CEIL:
        return ceil_f32(value);
    case ASCQ_ROUND: /* Adding the float below 1/2 carries exactly when the rest is 1/2 or more. */
        return trunc_f32(value + (vf32)(((vu32)value & F32_SIGN) | float_bits(0x1.fffffep-2f)));
    default:
        return trunc_f32(value);
    }
}

/* For values that may be out of int32's range: their low bits, or the end of the range. */
ALWAYS_INLINE vu32 encode_wide_integer(const format *target, vf32 integer, bool saturate)
{
    const vu32 magnitude = magnitude_bits(integer);
    const vi32 is_large = (vi32)magnitude >= (int32_t)float_bits(0x1p31f);
    const vu32 negative = (vu32)((vi32)integer >> 31);
    const vu32 shift = (magnitude >> F32_FRACTION_BITS) - (F32_BIAS + F32_FRACTION_BITS);
    const vu32 low_bits =
        ((magnitude & F32_FRACTION) | BIT(F32_FRACTION_BITS)) << (shift & 31) & (vu32)(shift < 32);
    const vu32 end = choose_u32((vi32)negative, splat_u32((uint32_t)target->min),
                                splat_u32((uint32_t)target->max));
    const vu32 large =
        saturate ? end
                 : choose_u32(magnitude == F32_INFINITY, end, (low_bits ^ negative) - negative);
    const vu32 small = (vu32)to_i32((vf32)((vi32)integer & ~is_large));
    return choose_u32(is_large, large, small) & ~(vu32)is_nan_f32(integer);
}

ALWAYS_INLINE vu32 encode_integer_vector(const format *target, vf32 value, ascq_rounding rounding,
                                         bool saturate)
{
    const uint32_t mask = UINT32_MAX >> (32 - target->bits);
    if (!saturate || target->bits == 32)
        return encode_wide_integer(target, round_to_integer(value, rounding), saturate) & mask;
    const vf32 in_range = saturate_f32(value, (float)target->min, (float)target->max);
    if (rounding == ASCQ_RINT) /* The adder rounds, and leaves the integer in the low bits. */
        return (vu32)(in_range + 0x1.8p23f) & mask;
    return (vu32)to_i32(round_to_integer(in_range, rounding)) & mask;
}

/* What a conversion to 16 bits by the processor, or by round_high_half, must be given. */
ALWAYS_INLINE vf32 settle_specials(const format *target, vf32 value, bool saturate)
{
    const float largest = bits_float(unbounded_bits(target, target->largest));
    return saturate ? saturate_f32(value, -largest, largest) : canonical_nan(value);
}

/* One code a lane. Not for HiFloat8, which is encoded a quad at a time. */
ALWAYS_INLINE vu32 encode_values(vector_target to, vf32 value)
{
    const format *target = format_of(to.dtype);
    if (target->kind == FORMAT_INTEGER)
        return encode_integer_vector(target, value, to.rounding, to.saturate);
    if (target->kind == FORMAT_EXPONENT)
        return magnitude_bits(value) >> F32_FRACTION_BITS;
    if (to.dtype == ASCQ_FLOAT32)
        return (vu32)canonical_nan(value);
    if (to.rounding == ASCQ_RINT && to.dtype == ASCQ_BFLOAT16)
        return round_high_half(settle_specials(target, value, to.saturate)) >> 16;
    if (to.rounding == ASCQ_RINT && target->bits <= 8)
        return encode_nearest_narrow(target, value, to.saturate);
    return encode_binary_vector(target, value, to.rounding, to.saturate);
}

ALWAYS_INLINE void store_codes(vector_target to, uint8_t *at, const vu32 codes[4])
{
    const int bits = format_of(to.dtype)->bits;
    if (bits == 32) {
        FOR_QUAD (i)
            put_bytes(at + i * VECTOR_BYTES, &codes[i], VECTOR_BYTES, to.streaming);
    } else if (bits == 16) {
        const vu8 low = narrow_u16(codes[0], codes[1]);
        const vu8 high = narrow_u16(codes[2], codes[3]);
        put_bytes(at, &low, sizeof low, to.streaming);
        put_bytes(at + sizeof low, &high, sizeof high, to.streaming);
    } else if (bits == 8) {
        const vu8 bytes = narrow_u8(codes[0], codes[1], codes[2], codes[3]);
        put_bytes(at, &bytes, sizeof bytes, to.streaming);
    } else {
        const vu16 nibbles = pack_nibbles(narrow_u8(codes[0], codes[1], codes[2], codes[3]));
        put_bytes(at, &nibbles, sizeof nibbles, to.streaming);
    }
}

/* Encodes QUAD values to `index` on, which is even for a 4-bit dtype. */
ALWAYS_INLINE void store_quad(vector_target to, void *data, size_t index, quad values)
{
    const format *target = format_of(to.dtype);
    uint8_t *at = (uint8_t *)data + (target->bits == 4 ? index / 2 : index * (target->bits / 8));
    if (to.dtype == ASCQ_HIFLOAT8) {
        const vu8 codes = encode_hifloat8(values, to.rounding == ASCQ_HYBRID, to.saturate);
        put_bytes(at, &codes, sizeof codes, to.streaming);
    } else if (to.dtype == ASCQ_FLOAT16 && to.rounding == ASCQ_RINT) {
        FOR_QUAD (i) {
            const vu16 codes = narrow_f16(settle_specials(target, values.part[i], to.saturate));
            put_bytes(at + i * sizeof codes, &codes, sizeof codes, to.streaming);
        }
    } else {
        vu32 codes[4];
        FOR_QUAD (i)
            codes[i] = encode_values(to, values.part[i]);
        store_codes(to, at, codes);
    }
}

#endif
