/* The back end for AVX2, with FMA and F16C. simd.h says what each function does. */
#ifndef ASCQ_SIMD_AVX2_H
#define ASCQ_SIMD_AVX2_H

#define VECTOR_BYTES 32
#define BYTE_DOT_EXCESS 128

#include "simd/types.h"

#if defined(ASCQ_EMULATE_AVX512) && HAS_BYTE_DOTS
#include "emulation/avx_vnni.h"
#else
#include <immintrin.h>
#endif

ALWAYS_INLINE vu32 max_u32(vu32 a, vu32 b)
{
    return (vu32)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vu32 max_halves(vu32 a, vu32 b)
{
    return (vu32)_mm256_max_epu16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vu32 min_u32(vu32 a, vu32 b)
{
    return (vu32)_mm256_min_epu32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vu8 max_u8(vu8 a, vu8 b)
{
    return (vu8)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vu8 min_u8(vu8 a, vu8 b)
{
    return (vu8)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vf32 at_least(vf32 value, vf32 floor)
{
    return _mm256_max_ps(floor, value);
}

ALWAYS_INLINE vf32 at_most(vf32 value, vf32 ceiling)
{
    return _mm256_min_ps(ceiling, value);
}

ALWAYS_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c)
{
    return _mm256_fmadd_ps(a, b, c);
}

ALWAYS_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c)
{
    return _mm256_fmadd_pd(a, b, c);
}

ALWAYS_INLINE vf32 rint_f32(vf32 value)
{
    return _mm256_round_ps(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

ALWAYS_INLINE vf32 floor_f32(vf32 value)
{
    return _mm256_round_ps(value, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

ALWAYS_INLINE vf32 ceil_f32(vf32 value)
{
    return _mm256_round_ps(value, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
}

ALWAYS_INLINE vf32 trunc_f32(vf32 value)
{
    return _mm256_round_ps(value, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

ALWAYS_INLINE vu32 choose_u32(vi32 mask, vu32 yes, vu32 no)
{
    return (vu32)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)mask);
}

ALWAYS_INLINE vu8 choose_u8(vi8 mask, vu8 yes, vu8 no)
{
    return (vu8)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)mask);
}

ALWAYS_INLINE bool any_lane(vi32 mask)
{
    return _mm256_movemask_ps((__m256)mask) != 0;
}

ALWAYS_INLINE bool any_byte(vi8 mask)
{
    return _mm256_movemask_epi8((__m256i)mask) != 0;
}

ALWAYS_INLINE uint32_t largest_lane(vu32 value)
{
    __m128i top = _mm_max_epu32(_mm256_castsi256_si128((__m256i)value),
                                _mm256_extracti128_si256((__m256i)value, 1));
    top = _mm_max_epu32(top, _mm_shuffle_epi32(top, _MM_SHUFFLE(1, 0, 3, 2)));
    top = _mm_max_epu32(top, _mm_shuffle_epi32(top, _MM_SHUFFLE(2, 3, 0, 1)));
    return (uint32_t)_mm_cvtsi128_si32(top);
}

ALWAYS_INLINE vu32 load_u8(const void *from)
{
    return (vu32)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
}

ALWAYS_INLINE vi32 load_i8(const void *from)
{
    return (vi32)_mm256_cvtepi8_epi32(_mm_loadu_si64(from));
}

ALWAYS_INLINE vu32 load_u16(const void *from)
{
    return (vu32)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}

ALWAYS_INLINE vu16 load_i8_as_16(const void *from)
{
    return (vu16)_mm_cvtepi8_epi16(_mm_loadu_si64(from));
}

ALWAYS_INLINE vf32 widen_f16(vu16 codes)
{
    return _mm256_cvtph_ps((__m128i)codes);
}

ALWAYS_INLINE vu16 narrow_f16(vf32 value)
{
    return (vu16)_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
}

ALWAYS_INLINE vf64 widen_low(vf32 value)
{
    return _mm256_cvtps_pd(_mm256_castps256_ps128(value));
}

ALWAYS_INLINE vf64 widen_high(vf32 value)
{
    return _mm256_cvtps_pd(_mm256_extractf128_ps(value, 1));
}

ALWAYS_INLINE vf32 narrow_f64(vf64 low, vf64 high)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

ALWAYS_INLINE vu8 narrow_u16(vu32 a, vu32 b)
{
    /* The packs work within each half of a vector, so a permutation restores the order. */
    return (vu8)_mm256_permute4x64_epi64(_mm256_packus_epi32((__m256i)a, (__m256i)b),
                                         _MM_SHUFFLE(3, 1, 2, 0));
}

ALWAYS_INLINE vu8 narrow_u8(vu32 a, vu32 b, vu32 c, vu32 d)
{
    const __m256i bytes = _mm256_packus_epi16(_mm256_packus_epi32((__m256i)a, (__m256i)b),
                                              _mm256_packus_epi32((__m256i)c, (__m256i)d));
    return (vu8)_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

ALWAYS_INLINE vu8 byte_plane(const vf32 values[4], int byte)
{
    static const uint8_t by_plane[16] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const vu32 order = {0, 4, 1, 5, 2, 6, 3, 7};
    const __m256i shuffle = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)by_plane));
    const __m256i a = _mm256_shuffle_epi8((__m256i)values[0], shuffle);
    const __m256i b = _mm256_shuffle_epi8((__m256i)values[1], shuffle);
    const __m256i c = _mm256_shuffle_epi8((__m256i)values[2], shuffle);
    const __m256i d = _mm256_shuffle_epi8((__m256i)values[3], shuffle);
    const __m256i ab = byte < 2 ? _mm256_unpacklo_epi32(a, b) : _mm256_unpackhi_epi32(a, b);
    const __m256i cd = byte < 2 ? _mm256_unpacklo_epi32(c, d) : _mm256_unpackhi_epi32(c, d);
    const __m256i plane = byte % 2 ? _mm256_unpackhi_epi64(ab, cd) : _mm256_unpacklo_epi64(ab, cd);
    return (vu8)_mm256_permutevar8x32_epi32(plane, (__m256i)order);
}

ALWAYS_INLINE vu16 pack_nibbles(vu8 codes)
{
    const __m256i pairs = _mm256_maddubs_epi16((__m256i)codes, _mm256_set1_epi16(0x1001));
    return (vu16)_mm_packus_epi16(_mm256_castsi256_si128(pairs),
                                  _mm256_extracti128_si256(pairs, 1));
}

ALWAYS_INLINE vu8 look_up(const uint8_t table[16], vu8 index)
{
    return (vu8)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)), (__m256i)index);
}

ALWAYS_INLINE vf32 gather_by_u8(const float *table, const void *indices)
{
    /* Plain loads beat the gather instruction on most CPUs that end at AVX2. */
    const uint8_t *at = indices;
    return (vf32){table[at[0]], table[at[1]], table[at[2]], table[at[3]],
                  table[at[4]], table[at[5]], table[at[6]], table[at[7]]};
}

ALWAYS_INLINE vf32 gather_by_u16(const float *table, const void *indices)
{
    const unaligned_u16 *at = indices;
    return (vf32){table[at[0]], table[at[1]], table[at[2]], table[at[3]],
                  table[at[4]], table[at[5]], table[at[6]], table[at[7]]};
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
    return (vu8)_mm256_set_m128i((__m128i)pieces[1], (__m128i)pieces[0]);
}

ALWAYS_INLINE vu8 zip_low(int bits, vu8 a, vu8 b)
{
    return (vu8)(bits == 8    ? _mm256_unpacklo_epi8((__m256i)a, (__m256i)b)
                 : bits == 16 ? _mm256_unpacklo_epi16((__m256i)a, (__m256i)b)
                              : _mm256_unpacklo_epi32((__m256i)a, (__m256i)b));
}

ALWAYS_INLINE vu8 zip_high(int bits, vu8 a, vu8 b)
{
    return (vu8)(bits == 8    ? _mm256_unpackhi_epi8((__m256i)a, (__m256i)b)
                 : bits == 16 ? _mm256_unpackhi_epi16((__m256i)a, (__m256i)b)
                              : _mm256_unpackhi_epi32((__m256i)a, (__m256i)b));
}

ALWAYS_INLINE vi16 even_bytes(vu8 bytes)
{
    return (vi16)_mm256_maddubs_epi16(_mm256_set1_epi16(1), (__m256i)bytes);
}

ALWAYS_INLINE vu32 add_pair_dots(vu32 sums, vi16 a, vi16 b)
{
#if HAS_BYTE_DOTS
    return (vu32)_mm256_dpwssd_avx_epi32((__m256i)sums, (__m256i)a, (__m256i)b);
#else
    return sums + (vu32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#endif
}

#if HAS_BYTE_DOTS
ALWAYS_INLINE vu32 add_byte_dots(vu32 sums, vi8 a, vu8 b)
{
    return (vu32)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)b, (__m256i)a);
}
#endif

#endif
