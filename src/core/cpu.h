/* Which instruction sets this build and this CPU have, and how tuned code is found for each. */
#ifndef ASCQ_CORE_CPU_H
#define ASCQ_CORE_CPU_H

#include "ascq/options.h"

enum {
    ISA_COUNT = ASCQ_AVX512 + 1
};

bool cpu_has(ascq_isa isa);

/* Whether an instruction set that the CPU has comes with dot products of bytes: VNNI, or NEON's. */
bool cpu_has_byte_dots(ascq_isa isa);

/* A file named fast*.c is compiled once for each instruction set, and names what it exports
 * TUNED(name). Other code declares all of those with DECLARE_TUNED(type, name), and lists their
 * addresses in a table indexed by ascq_isa with {TUNED_ENTRIES(name)}. Those in gemm/integers are
 * compiled once more with HAS_BYTE_DOTS, and DECLARE_DOTS and DOTS_ENTRIES stand for those. */
#define JOIN_NAMES(name, suffix) name##_##suffix
#define JOIN_EXPANDED(name, suffix) JOIN_NAMES(name, suffix)
#define TUNED(name) JOIN_EXPANDED(name, TUNED_FOR)

#if defined(__x86_64__)
#define DECLARE_TUNED(type, name) extern type name##_avx2, name##_avx512
#define TUNED_ENTRIES(name) [ASCQ_AVX2] = &name##_avx2, [ASCQ_AVX512] = &name##_avx512
#define DECLARE_DOTS(type, name) extern type name##_avx2_dots, name##_avx512_dots
#define DOTS_ENTRIES(name) [ASCQ_AVX2] = &name##_avx2_dots, [ASCQ_AVX512] = &name##_avx512_dots
#elif defined(__aarch64__)
#define DECLARE_TUNED(type, name) extern type name##_neon
#define TUNED_ENTRIES(name) [ASCQ_NEON] = &name##_neon
#define DECLARE_DOTS(type, name) extern type name##_neon_dots
#define DOTS_ENTRIES(name) [ASCQ_NEON] = &name##_neon_dots
#else
#define DECLARE_TUNED(type, name) extern type name##_untuned
#define TUNED_ENTRIES(name) [ASCQ_DEFAULT_ISA] = NULL
#define DECLARE_DOTS DECLARE_TUNED
#define DOTS_ENTRIES TUNED_ENTRIES
#endif

#endif
