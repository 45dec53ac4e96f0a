#include "core/cpu.h"

bool cpu_has(ascq_isa isa)
{
    switch (isa) {
#if defined(__x86_64__)
    case ASCQ_AVX2: /* Every CPU with AVX2 and FMA also has F16C. */
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case ASCQ_AVX512:
#ifdef ASCQ_EMULATE_AVX512
        return cpu_has(ASCQ_AVX2);
#else
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
#elif defined(__aarch64__)
    case ASCQ_NEON:
        return true;
#endif
    default:
        return isa == ASCQ_SCALAR;
    }
}
