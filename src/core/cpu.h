/* Which instruction sets this build and this CPU have, and how tuned code is found for each. */
#ifndef ASCQ_CORE_CPU_H
#define ASCQ_CORE_CPU_H

#include "ascq/options.h"

enum {
    ISA_COUNT = ASCQ_AVX512 + 1
};

bool cpu_has(ascq_isa isa);

/* A file named fast*.c is compiled once for each instruction set, and names what it exports
 * TUNED(name). Other code declares all of those with DECLARE_TUNED(type, name), and lists their
 * addresses in a table indexed by ascq_isa with {TUNED_ENTRIES(name)}. */
#define JOIN_NAMES(name, suffix) name##_##suffix
#define JOIN_EXPANDED(name, suffix) JOIN_NAMES(name, suffix)
#define TUNED(name) JOIN_EXPANDED(name, TUNED_FOR)

#if defined(__x86_64__)
#define DECLARE_TUNED(type, name) extern type name##_avx2, name##_avx512
#define TUNED_ENTRIES(name) [ASCQ_AVX2] = &name##_avx2, [ASCQ_AVX512] = &name##_avx512
#elif defined(__aarch64__)
#define DECLARE_TUNED(type, name) extern type name##_neon
#define TUNED_ENTRIES(name) [ASCQ_NEON] = &name##_neon
#else
#define DECLARE_TUNED(type, name) extern type name##_untuned
#define TUNED_ENTRIES(name) [ASCQ_DEFAULT_ISA] = NULL
#endif

#endif
