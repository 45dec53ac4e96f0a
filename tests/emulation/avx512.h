/* AVX-512 on a CPU with AVX2, so that the 16-lane kernels are tested everywhere. SIMDe has most of
 * the intrinsics. The rest are their AVX2 forms, applied to each half. */
#ifndef ASCQ_TESTS_EMULATION_AVX512_H
#define ASCQ_TESTS_EMULATION_AVX512_H

#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

typedef union {
    vu32 whole;
    __m256i halves[2];
    __m128i quarters[4];
} emulated_parts;

#define LOW_QUARTER(value) _mm256_castsi256_si128((__m256i)(value))
#define HIGH_QUARTER(value) _mm256_extracti128_si256((__m256i)(value), 1)
#define JOINED(low, high) ((emulated_parts){.halves = {(__m256i)(low), (__m256i)(high)}}.whole)
#define HALF(value, index) ((emulated_parts){.whole = (vu32)(value)}.halves[index])

#undef _mm512_cvtps_ph
#undef _mm512_i32gather_ps
#undef _mm512_madd_epi16
#undef _mm512_dpwssd_epi32
#undef _mm512_dpbusd_epi32
#undef _mm512_reduce_max_epu32

/* NOLINTBEGIN(bugprone-reserved-identifier): these stand in for the compiler's own names. */
#define _mm512_cvtepu8_epi32(x)                                                                    \
    JOINED(_mm256_cvtepu8_epi32(x), _mm256_cvtepu8_epi32(_mm_srli_si128(x, 8)))
#define _mm512_cvtepi8_epi32(x)                                                                    \
    JOINED(_mm256_cvtepi8_epi32(x), _mm256_cvtepi8_epi32(_mm_srli_si128(x, 8)))
#define _mm512_cvtepu16_epi32(x)                                                                   \
    JOINED(_mm256_cvtepu16_epi32(LOW_QUARTER(x)), _mm256_cvtepu16_epi32(HIGH_QUARTER(x)))
#define _mm512_cvtph_ps(x)                                                                         \
    ((vf32)JOINED(_mm256_cvtph_ps(LOW_QUARTER(x)), _mm256_cvtph_ps(HIGH_QUARTER(x))))
#define _mm512_cvtps_ph(x, mode)                                                                   \
    _mm256_set_m128i(_mm256_cvtps_ph((__m256)HALF(x, 1), mode),                                    \
                     _mm256_cvtps_ph((__m256)HALF(x, 0), mode))
#define _mm512_cvtps_pd(x)                                                                         \
    ((vf64)JOINED(_mm256_cvtps_pd((__m128)LOW_QUARTER(x)),                                         \
                  _mm256_cvtps_pd((__m128)HIGH_QUARTER(x))))
#define _mm512_cvtpd_ps(x)                                                                         \
    _mm256_set_m128(_mm256_cvtpd_ps((__m256d)HALF(x, 1)), _mm256_cvtpd_ps((__m256d)HALF(x, 0)))
#define _mm512_i32gather_ps(index, table, size)                                                    \
    ((vf32)JOINED(_mm256_i32gather_ps(table, HALF(index, 0), size),                                \
                  _mm256_i32gather_ps(table, HALF(index, 1), size)))
#define _mm512_madd_epi16 emulated_madd
#define _mm512_dpwssd_epi32 emulated_dpwssd
#define _mm512_dpbusd_epi32 emulated_dpbusd
#define _mm512_reduce_max_epu32(x) emulated_largest((vu32)(x))
/* NOLINTEND(bugprone-reserved-identifier) */

/* Inlined in an unrolled kernel, these take a minute to compile. */
#define OUT_OF_LINE static __attribute__((noinline, unused))

OUT_OF_LINE __m512i emulated_madd(__m512i a, __m512i b)
{
    return simde_mm512_madd_epi16(a, b);
}

OUT_OF_LINE __m512i emulated_dpwssd(__m512i sums, __m512i a, __m512i b)
{
    return simde_mm512_dpwssd_epi32(sums, a, b);
}

OUT_OF_LINE __m512i emulated_dpbusd(__m512i sums, __m512i a, __m512i b)
{
    return simde_mm512_dpbusd_epi32(sums, a, b);
}

static inline uint32_t emulated_largest(vu32 lanes)
{
    uint32_t largest = 0;
    for (int i = 0; i < LANES; i++)
        largest = lanes[i] > largest ? lanes[i] : largest;
    return largest;
}

#endif
