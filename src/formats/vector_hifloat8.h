/* Encoding HiFloat8 a quad at a time. The work is done on bytes: one vector holds the exponents of
 * all the values, another the top of their fractions. A true comparison is -1. */
#ifndef ASCQ_FORMATS_VECTOR_HIFLOAT8_H
#define ASCQ_FORMATS_VECTOR_HIFLOAT8_H

#include "formats/format.h"
#include "formats/hifloat8.h"
#include "simd/simd.h"

/* Each byte of `high`, shifted left by one, with the top bit of `low` moved in. */
ALWAYS_INLINE vu8 shift_in(vu8 high, vu8 low)
{
    return high + high - (vu8)((vi8)low < 0);
}

/* Of signed bytes. */
ALWAYS_INLINE vu8 magnitude_u8(vu8 value)
{
    return min_u8(value, -value);
}

/* The code of a normal magnitude. `exponent` is from -15 to 15, and `fraction` has seven bits. */
ALWAYS_INLINE vu8 normal_hifloat8_codes(vu8 exponent, vu8 fraction)
{
    /* The first code of a binade, by the magnitude of its exponent, and what a negative one adds.
     */
    static const uint8_t first[16] = {0x08, 0x10, 0x20, 0x28, 0x40, 0x44, 0x48, 0x4C,
                                      0x60, 0x62, 0x64, 0x66, 0x68, 0x6A, 0x6C, 0x6E};
    static const uint8_t negative[16] = {0,  8,  16, 16, 16, 16, 16, 16,
                                         16, 16, 16, 16, 16, 16, 16, 16};
    /* The kept fraction, by its top three bits; from 8 on, for a binade that keeps two. */
    static const uint8_t kept[16] = {0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 1, 1, 2, 2, 3, 3};
    const vu8 distance = magnitude_u8(exponent);
    const vu8 two_or_three = look_up(kept, fraction >> 4 | ((vu8)((vi8)distance > 3) & 8));
    return look_up(first, distance) + (look_up(negative, distance) & (vu8)((vi8)exponent < 0)) +
           choose_u8((vi8)distance > 7, fraction >> 6, two_or_three);
}

/* Where hybrid rounding goes up, for a normal exponent outside -3 to 3. The 14 bits of the rest
 * start at bit 8 of the float where one fraction bit is kept, and at bit 7 where two are. */
ALWAYS_INLINE vi8 normal_hybrid_goes_up(const vf32 values[4], vu8 distance)
{
    const vu8 low = byte_plane(values, 0);
    const vu8 middle = byte_plane(values, 1);
    const vu8 high = byte_plane(values, 2);
    const vi8 keeps_one = (vi8)distance > 7;
    const vi8 rest_high = (vi8)(choose_u8(keeps_one, high, shift_in(high, middle)) & 0x3F);
    const vu8 rest_low = choose_u8(keeps_one, middle, shift_in(middle, low));
    return rest_high - (vi8)(rest_low >= low) > (vi8)(middle & 0x3F);
}

/* For exponents from -15 to 14, which can neither overflow nor become subnormal. */
ALWAYS_INLINE vu8 round_normal_hifloat8(const vf32 values[4], vu8 exponent, vu8 fraction,
                                        bool hybrid)
{
    static const uint8_t half_steps[16] = {8,  8,  8,  8,  16, 16, 16, 16,
                                           32, 32, 32, 32, 32, 32, 32, 32};
    const vu8 distance = magnitude_u8(exponent);
    vu8 nudge = look_up(half_steps, distance);
    if (hybrid)
        nudge = choose_u8((vi8)distance > 3,
                          (nudge + nudge) & (vu8)normal_hybrid_goes_up(values, distance), nudge);
    const vu8 nudged = fraction + nudge;
    const vu8 carry = (vu8)((vi8)nudged < 0);
    return normal_hifloat8_codes(exponent - carry, nudged & ~carry);
}

/* Whether a subnormal goes up. They are powers of two, so the rest is the whole fraction; below the
 * smallest, it includes the leading 1. */
ALWAYS_INLINE vi8 subnormal_goes_up(const vf32 values[4], vu8 biased, vu8 fraction, bool hybrid)
{
    if (!hybrid)
        return ((vi8)fraction > 63) | (vi8)(biased == F32_BIAS + HIFLOAT8_MIN_EXPONENT - 1);
    const int32_t mask = BIT(HIFLOAT8_HYBRID_BITS) - 1;
    vf32 goes_up[4];
    FOR_QUAD (i) {
        const vi32 magnitude = (vi32)magnitude_bits(values[i]);
        const vi32 start = 9 - (magnitude < (int32_t)float_bits(0x1p-22f));
        const vi32 rest = (magnitude | (int32_t)BIT(F32_FRACTION_BITS)) >> start & mask;
        goes_up[i] = (vf32)(rest >= (magnitude & mask));
    }
    return (vi8)byte_plane(goes_up, 0);
}

/* Corrects `code` for the other exponents, and adds the sign. */
ALWAYS_INLINE vu8 settle_hifloat8_ends(const vf32 values[4], vu8 code, bool hybrid, bool saturate)
{
    const format *target = format_of(ASCQ_HIFLOAT8);
    const vu8 high = byte_plane(values, 3);
    const vu8 biased = shift_in(high, byte_plane(values, 2));
    const vu8 fraction = byte_plane(values, 2) & 0x7F;

    /* A step up from the largest subnormal, 7, lands on the smallest normal, 0x7E. */
    const vu8 zero = splat_u8(F32_BIAS + HIFLOAT8_MIN_EXPONENT - 1);
    const vu8 steps = biased - zero - (vu8)subnormal_goes_up(values, biased, fraction, hybrid);
    const vu8 subnormal =
        choose_u8((vi8)(steps == 8), splat_u8(0x7E), steps) & (vu8)(biased >= zero);
    code = choose_u8((vi8)(biased >= F32_BIAS + HIFLOAT8_MIN_NORMAL_EXPONENT), code, subnormal);

    /* 40960 is 2^15 with 32 in these seven bits. A hybrid step up from 2^15 is the same code. */
    const vi8 overflows = (vi8)(biased >= F32_BIAS + 16 + (vu8)((vi8)fraction > 31)) |
                          (vi8)(code == (uint8_t)target->infinity);
    code = choose_u8(overflows, splat_u8(saturate ? target->largest : target->infinity), code);
    code |= high & 0x80 & ~(vu8)(code == 0);

    vf32 is_nan[4];
    FOR_QUAD (i)
        is_nan[i] = (vf32)is_nan_f32(values[i]);
    return choose_u8((vi8)byte_plane(is_nan, 0), splat_u8(saturate ? 0 : target->nan), code);
}

ALWAYS_INLINE vu8 encode_hifloat8(quad values, bool hybrid, bool saturate)
{
    const vu8 high = byte_plane(values.part, 3);
    const vu8 low = byte_plane(values.part, 2);
    const vu8 exponent = shift_in(high, low) - F32_BIAS;
    const vu8 code = round_normal_hifloat8(values.part, exponent, low & 0x7F, hybrid);
    if (__builtin_expect(any_byte((vi8)(exponent + (15 + 128)) > 29 - 128), 0))
        return settle_hifloat8_ends(values.part, code, hybrid, saturate);
    return code | (high & 0x80);
}

#endif
