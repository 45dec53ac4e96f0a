/* decode() for a vector. Give a constant dtype, and all but its own steps fold away. A NaN may have
 * any sign and payload. */
#ifndef ASCQ_FORMATS_VECTOR_DECODE_H
#define ASCQ_FORMATS_VECTOR_DECODE_H

#include "formats/format.h"
#include "formats/hifloat8.h"
#include "simd/simd.h"

/* Each 4-bit code in the top of its lane. */
ALWAYS_INLINE vu32 load_nibbles(const uint8_t *from)
{
    static const uint32_t shifts[16] = {28, 24, 20, 16, 12, 8, 4, 0, 28, 24, 20, 16, 12, 8, 4, 0};
    static const int32_t second_word[16] = {0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1, -1, -1};
    uint32_t words[2] = {0, 0};
    memcpy(words, from, LANES / 2);
    const vu32 word = LANES > 8 ? choose_u32((vi32)load_u32(second_word), splat_u32(words[1]),
                                             splat_u32(words[0]))
                                : splat_u32(words[0]);
    return word << load_u32(shifts);
}

ALWAYS_INLINE vf32 decode_float4(const format *source, vu32 top_aligned)
{
    const vu32 fields = (top_aligned & 0x70000000U) >> (5 + source->fraction_bits);
    const vf32 as_normal = (vf32)(fields + float_bits(0.5f));
    /* A subnormal lacks the leading 1: it is 2 v - 1, which is the smaller just when v < 1. */
    const vf32 magnitude = at_most(as_normal, as_normal + as_normal - 1.0f);
    return (vf32)((vu32)magnitude | (top_aligned & F32_SIGN));
}

/* Moved into a float16's fields, e4m3 is 256 times too small. Its NaN carries into bit 14. */
ALWAYS_INLINE vf32 decode_e4m3(vu16 sign_extended)
{
    const vu16 half = (sign_extended << 7) & 0xBF80;
    return widen_f16(half | ((half + 0x80) & 0x4000)) * 256.0f;
}

ALWAYS_INLINE vf32 decode_e8m0(vu32 codes)
{
    const vu32 bits = max_u32(codes << F32_FRACTION_BITS, splat_u32(BIT(F32_FRACTION_BITS - 1)));
    return (vf32)(bits | (vu32)(codes == 0xFF));
}

/* LANES values from `index` on, which is even for a 4-bit dtype. */
ALWAYS_INLINE vf32 load_values(ascq_dtype dtype, const void *data, size_t index)
{
    const format *source = format_of(dtype);
    const uint8_t *from =
        (const uint8_t *)data + (source->bits == 4 ? index / 2 : index * (source->bits / 8));
    switch (dtype) {
    case ASCQ_FLOAT32:
        return load_f32(from);
    case ASCQ_FLOAT16:
        return widen_f16(load_halves(from));
    case ASCQ_BFLOAT16:
        return (vf32)(load_u16(from) << 16);
    case ASCQ_FLOAT8_E5M2:
        return widen_f16(load_i8_as_16(from) << 8);
    case ASCQ_FLOAT8_E4M3FN:
        return decode_e4m3(load_i8_as_16(from));
    case ASCQ_FLOAT8_E8M0:
        return decode_e8m0(load_u8(from));
    case ASCQ_HIFLOAT8:
        return gather_by_u8(hifloat8_values, from);
    case ASCQ_INT32:
        return to_f32((vi32)load_u32(from));
    case ASCQ_INT8:
        return to_f32(load_i8(from));
    case ASCQ_UINT8:
        return to_f32((vi32)load_u8(from));
    case ASCQ_INT4:
        return to_f32((vi32)load_nibbles(from) >> 28);
    default:
        return decode_float4(source, load_nibbles(from));
    }
}

/* QUAD values, for a loop that walks on through `data`. */
ALWAYS_INLINE quad load_quad(ascq_dtype dtype, const void *data, size_t index)
{
    const size_t bits = (size_t)format_of(dtype)->bits;
    prefetch_ahead((const char *)data + index / 2 * (bits / 4), QUAD * bits / 8);
    quad values;
    FOR_QUAD (i)
        values.part[i] = load_values(dtype, data, index + i * LANES);
    return values;
}

#endif
