/* Encoding HiFloat8 a quad at a time. All that counts of a value is its sign, its exponent and the
 * top of its fraction, so the work is done on bytes. */
#ifndef ASCQ_FORMATS_VECTOR_HIFLOAT8_H
#define ASCQ_FORMATS_VECTOR_HIFLOAT8_H

#include "formats/format.h"
#include "formats/hifloat8.h"
#include "simd/simd.h"

ALWAYS_INLINE vu8 narrow_quad(const vu32 lanes[4])
{
    return narrow_u8(lanes[0], lanes[1], lanes[2], lanes[3]);
}

/* 0xFF where hybrid rounding goes up, for exponents outside -3 to 3. */
ALWAYS_INLINE vu32 hybrid_goes_up(vf32 value)
{
    const vi32 magnitude = (vi32)magnitude_bits(value);
    /* A true comparison is -1. The fewer fraction bits are kept, the higher the rest starts. */
    const vi32 start = 7 - (magnitude >= (int32_t)float_bits(0x1p8f)) -
                       (magnitude < (int32_t)float_bits(0x1p-7f)) -
                       (magnitude < (int32_t)float_bits(0x1p-15f)) -
                       (magnitude < (int32_t)float_bits(0x1p-22f));
    const int32_t mask = BIT(HIFLOAT8_HYBRID_BITS) - 1;
    const vi32 rest = (magnitude | (int32_t)BIT(F32_FRACTION_BITS)) >> start & mask;
    return ~(vu32)((magnitude & mask) > rest) & 0xFF;
}

/* The distance of a biased exponent from that of 1, at most 15. */
ALWAYS_INLINE vu8 exponent_distance(vu8 exponent)
{
    const vu8 one = splat_u8(F32_BIAS);
    return min_u8(max_u8(exponent, one) - min_u8(exponent, one), splat_u8(15));
}

/* The code of a magnitude that has been rounded. `fraction` has seven bits. */
ALWAYS_INLINE vu8 hifloat8_codes(vu8 exponent, vu8 fraction)
{
    /* The first code of the binade, by the distance of its exponent above and below 0. */
    static const uint8_t above[16] = {0x08, 0x10, 0x20, 0x28, 0x40, 0x44, 0x48, 0x4C,
                                      0x60, 0x62, 0x64, 0x66, 0x68, 0x6A, 0x6C, 0x6E};
    static const uint8_t below[16] = {0x08, 0x18, 0x30, 0x38, 0x50, 0x54, 0x58, 0x5C,
                                      0x70, 0x72, 0x74, 0x76, 0x78, 0x7A, 0x7C, 0x7E};
    /* The kept fraction, by its top three bits; from 8 on, for a binade that keeps two. */
    static const uint8_t kept[16] = {0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 1, 1, 2, 2, 3, 3};
    const vu8 distance = exponent_distance(exponent);
    const vu8 first =
        choose_u8((vi8)(exponent >= F32_BIAS), look_up(above, distance), look_up(below, distance));
    const vu8 two_or_three = look_up(kept, fraction >> 4 | ((vu8)((vi8)distance > 3) & 8));
    const vu8 normal = first + choose_u8((vi8)distance > 7, fraction >> 6, two_or_three);

    const vu8 zero = splat_u8(F32_BIAS + HIFLOAT8_MIN_EXPONENT - 1);
    return choose_u8((vi8)(exponent >= F32_BIAS + HIFLOAT8_MIN_NORMAL_EXPONENT), normal,
                     max_u8(exponent, zero) - zero);
}

ALWAYS_INLINE vu8 encode_hifloat8(quad values, bool hybrid, bool saturate)
{
    static const uint8_t half_steps[16] = {8,  8,  8,  8,  16, 16, 16, 16,
                                           32, 32, 32, 32, 32, 32, 32, 32};
    const format *target = format_of(ASCQ_HIFLOAT8);
    vu32 exponents[4];
    vu32 fractions[4];
    vu32 ups[4];
    FOR_QUAD (i) {
        /* The sum makes a NaN quiet, so that it shows in the top of the fraction. */
        const vu32 bits = (vu32)(values.part[i] + 0.0f);
        exponents[i] = bits >> 24;
        fractions[i] = bits << 8 >> 24;
        ups[i] = hybrid ? hybrid_goes_up(values.part[i]) : splat_u32(0);
    }
    const vu8 high = narrow_quad(exponents);
    const vu8 low = narrow_quad(fractions);
    const vu8 exponent = high + high - (vu8)((vi8)low < 0);
    const vu8 fraction = low & 0x7F;

    const vu8 distance = exponent_distance(exponent);
    const vi8 is_normal = (vi8)(exponent >= F32_BIAS + HIFLOAT8_MIN_NORMAL_EXPONENT);
    vu8 nudge = choose_u8(is_normal, look_up(half_steps, distance), splat_u8(64));
    /* Twice the half step carries for sure: just below the smallest value, all goes up to it. */
    const vu8 doubled =
        hybrid ? narrow_quad(ups) : (vu8)(exponent == F32_BIAS + HIFLOAT8_MIN_EXPONENT - 1);
    nudge = hybrid ? choose_u8((vi8)distance > 3, (nudge + nudge) & doubled, nudge)
                   : nudge + (nudge & doubled);
    const vu8 nudged = fraction + nudge;
    const vu8 carry = (vu8)((vi8)nudged < 0);
    vu8 code = hifloat8_codes(exponent - carry, nudged & ~carry);

    /* 40960 is 2^15 with 32 in these seven bits. A hybrid step up from 2^15 is the same code. */
    const vi8 overflows = (vi8)(exponent >= F32_BIAS + 16 + (vu8)((vi8)fraction > 31)) |
                          (vi8)(code == (uint8_t)target->infinity);
    code = choose_u8(overflows, splat_u8(saturate ? target->largest : target->infinity), code);
    code |= high & 0x80 & ~(vu8)(code == 0);
    const vi8 is_nan = (vi8)(exponent == F32_SPECIAL_EXPONENT) & ((vi8)fraction > 0);
    return choose_u8(is_nan, splat_u8(saturate ? 0 : target->nan), code);
}

#endif
