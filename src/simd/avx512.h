/* The back end for AVX-512 F, BW, DQ and VL. simd.h says what each function does. */
#ifndef ASCQ_SIMD_AVX512_H
#define ASCQ_SIMD_AVX512_H

#define VECTOR_BYTES 64
#define BYTE_DOT_EXCESS 128

#include "simd/types.h"

#ifdef ASCQ_EMULATE_AVX512
#include "emulation/avx512.h"
#else
#include <immintrin.h>
#endif

ALWAYS_INLINE vu32 max_u32(vu32 a, vu32 b)
{
    return (vu32)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vu32 max_halves(vu32 a, vu32 b)
{
    return (vu32)_mm512_max_epu16((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vu32 min_u32(vu32 a, vu32 b)
{
    return (vu32)_mm512_min_epu32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vu8 max_u8(vu8 a, vu8 b)
{
    return (vu8)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vu8 min_u8(vu8 a, vu8 b)
{
    return (vu8)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vf32 at_least(vf32 value, vf32 floor)
{
    return _mm512_max_ps(floor, value);
}

ALWAYS_INLINE vf32 at_most(vf32 value, vf32 ceiling)
{
    return _mm512_min_ps(ceiling, value);
}

ALWAYS_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c)
{
    return _mm512_fmadd_ps(a, b, c);
}

ALWAYS_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c)
{
    return _mm512_fmadd_pd(a, b, c);
}

ALWAYS_INLINE vf32 rint_f32(vf32 value)
{
    return _mm512_roundscale_ps(value, _MM_FROUND_TO_NEAREST_INT);
}

ALWAYS_INLINE vf32 floor_f32(vf32 value)
{
    return _mm512_roundscale_ps(value, _MM_FROUND_TO_NEG_INF);
}

ALWAYS_INLINE vf32 ceil_f32(vf32 value)
{
    return _mm512_roundscale_ps(value, _MM_FROUND_TO_POS_INF);
}

ALWAYS_INLINE vf32 trunc_f32(vf32 value)
{
    return _mm512_roundscale_ps(value, _MM_FROUND_TO_ZERO);
}

ALWAYS_INLINE vu32 choose_u32(vi32 mask, vu32 yes, vu32 no)
{
    return ((vu32)mask & yes) | (~(vu32)mask & no);
}

ALWAYS_INLINE vu8 choose_u8(vi8 mask, vu8 yes, vu8 no)
{
    return ((vu8)mask & yes) | (~(vu8)mask & no);
}

ALWAYS_INLINE bool any_lane(vi32 mask)
{
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
}

ALWAYS_INLINE bool any_byte(vi8 mask)
{
    return any_lane((vi32)mask);
}

ALWAYS_INLINE uint32_t largest_lane(vu32 value)
{
    return _mm512_reduce_max_epu32((__m512i)value);
}

ALWAYS_INLINE vu32 load_u8(const void *from)
{
    return (vu32)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
}

ALWAYS_INLINE vi32 load_i8(const void *from)
{
    return (vi32)_mm512_cvtepi8_epi32(_mm_loadu_si128(from));
}

ALWAYS_INLINE vu32 load_u16(const void *from)
{
    return (vu32)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

ALWAYS_INLINE vu16 load_i8_as_16(const void *from)
{
    return (vu16)_mm256_cvtepi8_epi16(_mm_loadu_si128(from));
}

ALWAYS_INLINE vf32 widen_f16(vu16 codes)
{
    return _mm512_cvtph_ps((__m256i)codes);
}

ALWAYS_INLINE vu16 narrow_f16(vf32 value)
{
    return (vu16)_mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
}

ALWAYS_INLINE vf64 widen_low(vf32 value)
{
    return _mm512_cvtps_pd(_mm512_castps512_ps256(value));
}

ALWAYS_INLINE vf64 widen_high(vf32 value)
{
    return _mm512_cvtps_pd((__m256)_mm512_extractf64x4_pd((__m512d)value, 1));
}

ALWAYS_INLINE vf32 narrow_f64(vf64 low, vf64 high)
{
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high),
                              1);
}

ALWAYS_INLINE vu8 narrow_u16(vu32 a, vu32 b)
{
    /* The packs work within each quarter of a vector, so a permutation restores the order. */
    const vu64 order = {0, 2, 4, 6, 1, 3, 5, 7};
    return (vu8)_mm512_permutexvar_epi64((__m512i)order,
                                         _mm512_packus_epi32((__m512i)a, (__m512i)b));
}

ALWAYS_INLINE vu8 narrow_u8(vu32 a, vu32 b, vu32 c, vu32 d)
{
    const vu32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const __m512i bytes = _mm512_packus_epi16(_mm512_packus_epi32((__m512i)a, (__m512i)b),
                                              _mm512_packus_epi32((__m512i)c, (__m512i)d));
    return (vu8)_mm512_permutexvar_epi32((__m512i)order, bytes);
}

ALWAYS_INLINE vu8 byte_plane(const vf32 values[4], int byte)
{
    static const uint8_t by_plane[16] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const vu32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const __m512i shuffle = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)by_plane));
    const __m512i a = _mm512_shuffle_epi8((__m512i)values[0], shuffle);
    const __m512i b = _mm512_shuffle_epi8((__m512i)values[1], shuffle);
    const __m512i c = _mm512_shuffle_epi8((__m512i)values[2], shuffle);
    const __m512i d = _mm512_shuffle_epi8((__m512i)values[3], shuffle);
    const __m512i ab = byte < 2 ? _mm512_unpacklo_epi32(a, b) : _mm512_unpackhi_epi32(a, b);
    const __m512i cd = byte < 2 ? _mm512_unpacklo_epi32(c, d) : _mm512_unpackhi_epi32(c, d);
    const __m512i plane = byte % 2 ? _mm512_unpackhi_epi64(ab, cd) : _mm512_unpacklo_epi64(ab, cd);
    return (vu8)_mm512_permutexvar_epi32((__m512i)order, plane);
}

ALWAYS_INLINE vu16 pack_nibbles(vu8 codes)
{
    return (vu16)_mm512_cvtepi16_epi8(
        _mm512_maddubs_epi16((__m512i)codes, _mm512_set1_epi16(0x1001)));
}

ALWAYS_INLINE vu8 look_up(const uint8_t table[16], vu8 index)
{
    return (vu8)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)),
                                    (__m512i)index);
}

ALWAYS_INLINE vf32 gather_by_u8(const float *table, const void *indices)
{
    return _mm512_i32gather_ps((__m512i)load_u8(indices), table, sizeof *table);
}

ALWAYS_INLINE vf32 gather_by_u16(const float *table, const void *indices)
{
    return _mm512_i32gather_ps((__m512i)load_u16(indices), table, sizeof *table);
}

ALWAYS_INLINE void stream_16(void *to, const void *bytes)
{
    _mm_stream_si128(to, _mm_loadu_si128(bytes));
}

ALWAYS_INLINE void finish_streaming(void)
{
    _mm_sfence();
}

ALWAYS_INLINE vu8 join_pieces(const vector_piece pieces[PIECES])
{
    const __m256i low = _mm256_set_m128i((__m128i)pieces[1], (__m128i)pieces[0]);
    const __m256i high = _mm256_set_m128i((__m128i)pieces[3], (__m128i)pieces[2]);
    return (vu8)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

ALWAYS_INLINE vu8 zip_low(int bits, vu8 a, vu8 b)
{
    return (vu8)(bits == 8    ? _mm512_unpacklo_epi8((__m512i)a, (__m512i)b)
                 : bits == 16 ? _mm512_unpacklo_epi16((__m512i)a, (__m512i)b)
                              : _mm512_unpacklo_epi32((__m512i)a, (__m512i)b));
}

ALWAYS_INLINE vu8 zip_high(int bits, vu8 a, vu8 b)
{
    return (vu8)(bits == 8    ? _mm512_unpackhi_epi8((__m512i)a, (__m512i)b)
                 : bits == 16 ? _mm512_unpackhi_epi16((__m512i)a, (__m512i)b)
                              : _mm512_unpackhi_epi32((__m512i)a, (__m512i)b));
}

ALWAYS_INLINE vi16 even_bytes(vu8 bytes)
{
    return (vi16)_mm512_maddubs_epi16(_mm512_set1_epi16(1), (__m512i)bytes);
}

ALWAYS_INLINE vu32 add_pair_dots(vu32 sums, vi16 a, vi16 b)
{
#if HAS_BYTE_DOTS
    return (vu32)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
#else
    return sums + (vu32)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#endif
}

#if HAS_BYTE_DOTS
ALWAYS_INLINE vu32 add_byte_dots(vu32 sums, vi8 a, vu8 b)
{
    return (vu32)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)b, (__m512i)a);
}
#endif

#endif
