/* AVX-VNNI on a CPU with AVX2. SIMDe has the same instructions under their AVX-512 names. */
#ifndef ASCQ_TESTS_EMULATION_AVX_VNNI_H
#define ASCQ_TESTS_EMULATION_AVX_VNNI_H

#include <immintrin.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these stand in for the compiler's own names. */
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
