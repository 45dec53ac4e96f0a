/* The back end for NEON on aarch64. simd.h says what each function does. */
#ifndef ASCQ_SIMD_NEON_H
#define ASCQ_SIMD_NEON_H

#define VECTOR_BYTES 16
#define BYTE_DOT_EXCESS 0

#include "simd/types.h"

#include <arm_neon.h>

ALWAYS_INLINE uint8x8_t load_four_bytes(const void *from)
{
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vcreate_u8(bytes);
}

ALWAYS_INLINE vu32 max_u32(vu32 a, vu32 b)
{
    return vmaxq_u32(a, b);
}

ALWAYS_INLINE vu32 max_halves(vu32 a, vu32 b)
{
    return (vu32)vmaxq_u16((uint16x8_t)a, (uint16x8_t)b);
}

ALWAYS_INLINE vu32 min_u32(vu32 a, vu32 b)
{
    return vminq_u32(a, b);
}

ALWAYS_INLINE vu8 max_u8(vu8 a, vu8 b)
{
    return vmaxq_u8(a, b);
}

ALWAYS_INLINE vu8 min_u8(vu8 a, vu8 b)
{
    return vminq_u8(a, b);
}

ALWAYS_INLINE vf32 at_least(vf32 value, vf32 floor)
{
    return vmaxq_f32(value, floor);
}

ALWAYS_INLINE vf32 at_most(vf32 value, vf32 ceiling)
{
    return vminq_f32(value, ceiling);
}

ALWAYS_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c)
{
    return vfmaq_f32(c, a, b);
}

ALWAYS_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c)
{
    return vfmaq_f64(c, a, b);
}

ALWAYS_INLINE vf32 rint_f32(vf32 value)
{
    return vrndnq_f32(value);
}

ALWAYS_INLINE vf32 floor_f32(vf32 value)
{
    return vrndmq_f32(value);
}

ALWAYS_INLINE vf32 ceil_f32(vf32 value)
{
    return vrndpq_f32(value);
}

ALWAYS_INLINE vf32 trunc_f32(vf32 value)
{
    return vrndq_f32(value);
}

ALWAYS_INLINE vu32 choose_u32(vi32 mask, vu32 yes, vu32 no)
{
    return vbslq_u32((vu32)mask, yes, no);
}

ALWAYS_INLINE vu8 choose_u8(vi8 mask, vu8 yes, vu8 no)
{
    return vbslq_u8((vu8)mask, yes, no);
}

ALWAYS_INLINE bool any_lane(vi32 mask)
{
    return vmaxvq_u32((vu32)mask) != 0;
}

ALWAYS_INLINE bool any_byte(vi8 mask)
{
    return any_lane((vi32)mask);
}

ALWAYS_INLINE uint32_t largest_lane(vu32 value)
{
    return vmaxvq_u32(value);
}

ALWAYS_INLINE vu32 load_u8(const void *from)
{
    return vmovl_u16(vget_low_u16(vmovl_u8(load_four_bytes(from))));
}

ALWAYS_INLINE vi32 load_i8(const void *from)
{
    return vmovl_s16(vget_low_s16(vmovl_s8((int8x8_t)load_four_bytes(from))));
}

ALWAYS_INLINE vu32 load_u16(const void *from)
{
    return vmovl_u16((uint16x4_t)vld1_u8(from));
}

ALWAYS_INLINE vu16 load_i8_as_16(const void *from)
{
    return (vu16)vget_low_s16(vmovl_s8((int8x8_t)load_four_bytes(from)));
}

ALWAYS_INLINE vf32 widen_f16(vu16 codes)
{
    return vcvt_f32_f16((float16x4_t)codes);
}

ALWAYS_INLINE vu16 narrow_f16(vf32 value)
{
    return (vu16)vcvt_f16_f32(value);
}

ALWAYS_INLINE vf64 widen_low(vf32 value)
{
    return vcvt_f64_f32(vget_low_f32(value));
}

ALWAYS_INLINE vf64 widen_high(vf32 value)
{
    return vcvt_high_f64_f32(value);
}

ALWAYS_INLINE vf32 narrow_f64(vf64 low, vf64 high)
{
    return vcvt_high_f32_f64(vcvt_f32_f64(low), high);
}

ALWAYS_INLINE vu8 narrow_u16(vu32 a, vu32 b)
{
    return (vu8)vuzp1q_u16((uint16x8_t)a, (uint16x8_t)b);
}

ALWAYS_INLINE vu8 narrow_u8(vu32 a, vu32 b, vu32 c, vu32 d)
{
    return vuzp1q_u8(narrow_u16(a, b), narrow_u16(c, d));
}

ALWAYS_INLINE vu8 byte_plane(const vf32 values[4], int byte)
{
    const uint16x8x2_t ab = vuzpq_u16((uint16x8_t)values[0], (uint16x8_t)values[1]);
    const uint16x8x2_t cd = vuzpq_u16((uint16x8_t)values[2], (uint16x8_t)values[3]);
    return vuzpq_u8((vu8)ab.val[byte / 2], (vu8)cd.val[byte / 2]).val[byte % 2];
}

ALWAYS_INLINE vu16 pack_nibbles(vu8 codes)
{
    return (vu16)vmovn_u16(vsraq_n_u16((uint16x8_t)codes, (uint16x8_t)codes, 4));
}

ALWAYS_INLINE vu8 look_up(const uint8_t table[16], vu8 index)
{
    return vqtbl1q_u8(vld1q_u8(table), index);
}

ALWAYS_INLINE vf32 gather_by_u8(const float *table, const void *indices)
{
    const uint8_t *at = indices;
    return (vf32){table[at[0]], table[at[1]], table[at[2]], table[at[3]]};
}

ALWAYS_INLINE vf32 gather_by_u16(const float *table, const void *indices)
{
    const unaligned_u16 *at = indices;
    return (vf32){table[at[0]], table[at[1]], table[at[2]], table[at[3]]};
}

ALWAYS_INLINE void stream_16(void *to, const void *bytes)
{
    /* Arm cores notice a run of whole lines, and stream by themselves. */
    memcpy(to, bytes, 16);
}

ALWAYS_INLINE void finish_streaming(void)
{
}

ALWAYS_INLINE vu8 join_pieces(const vector_piece pieces[PIECES])
{
    return (vu8)pieces[0];
}

ALWAYS_INLINE vu8 zip_low(int bits, vu8 a, vu8 b)
{
    return bits == 8    ? (vu8)vzip1q_u8(a, b)
           : bits == 16 ? (vu8)vzip1q_u16((uint16x8_t)a, (uint16x8_t)b)
                        : (vu8)vzip1q_u32((uint32x4_t)a, (uint32x4_t)b);
}

ALWAYS_INLINE vu8 zip_high(int bits, vu8 a, vu8 b)
{
    return bits == 8    ? (vu8)vzip2q_u8(a, b)
           : bits == 16 ? (vu8)vzip2q_u16((uint16x8_t)a, (uint16x8_t)b)
                        : (vu8)vzip2q_u32((uint32x4_t)a, (uint32x4_t)b);
}

ALWAYS_INLINE vi16 even_bytes(vu8 bytes)
{
    return vshrq_n_s16(vshlq_n_s16((int16x8_t)bytes, 8), 8);
}

/* A block of sums narrows each operand once, so a step costs little more than its multiplies. */
ALWAYS_INLINE vu32 add_pair_dots(vu32 sums, vi16 a, vi16 b)
{
    const uint32x4_t a_pairs = (uint32x4_t)a;
    const uint32x4_t b_pairs = (uint32x4_t)b;
    const int32x4_t first =
        vmlal_s16((int32x4_t)sums, (int16x4_t)vmovn_u32(a_pairs), (int16x4_t)vmovn_u32(b_pairs));
    return (vu32)vmlal_s16(first, (int16x4_t)vshrn_n_u32(a_pairs, 16),
                           (int16x4_t)vshrn_n_u32(b_pairs, 16));
}

#if HAS_BYTE_DOTS
ALWAYS_INLINE vu32 add_byte_dots(vu32 sums, vi8 a, vu8 b)
{
    return (vu32)vdotq_s32((int32x4_t)sums, (int8x16_t)b, (int8x16_t)a);
}
#endif

#endif
