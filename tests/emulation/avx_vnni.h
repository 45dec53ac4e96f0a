/* AVX-VNNI on a CPU with AVX2. SIMDe has the same instructions under their AVX-512 names. */
#ifndef ASCQ_TESTS_EMULATION_AVX_VNNI_H
#define ASCQ_TESTS_EMULATION_AVX_VNNI_H

#include <immintrin.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these stand in for the compiler's own names. */
#define _mm256_dpbusd_avx_epi32 emulated_dpbusd
#define _mm256_dpwssd_avx_epi32 emulated_dpwssd
/* NOLINTEND(bugprone-reserved-identifier) */

/* Out of line, so that an unrolled kernel compiles quickly. */
static __attribute__((noinline, unused)) __m256i emulated_dpbusd(__m256i sums, __m256i a, __m256i b)
{
    return simde_mm256_dpbusd_epi32(sums, a, b);
}

static __attribute__((noinline, unused)) __m256i emulated_dpwssd(__m256i sums, __m256i a, __m256i b)
{
    return simde_mm256_dpwssd_epi32(sums, a, b);
}

#endif
