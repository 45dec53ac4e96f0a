#include "core/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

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

#if defined(ASCQ_EMULATE_AVX512)

bool cpu_has_byte_dots(ascq_isa isa)
{
    return isa != ASCQ_SCALAR;
}

#elif defined(__x86_64__)

static bool has_avx_vnni;

/* Once, since a hypervisor takes microseconds to answer. Few compilers know this feature's name. */
__attribute__((constructor)) static void look_for_avx_vnni(void)
{
    unsigned eax, ebx, ecx, edx;
    has_avx_vnni = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && eax >= 1 &&
                   __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax >> 4 & 1);
}

bool cpu_has_byte_dots(ascq_isa isa)
{
    return isa == ASCQ_AVX512 ? __builtin_cpu_supports("avx512vnni")
                              : isa == ASCQ_AVX2 && has_avx_vnni;
}

#elif defined(__aarch64__)

bool cpu_has_byte_dots(ascq_isa isa)
{
    return isa == ASCQ_NEON && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP);
}

#else

bool cpu_has_byte_dots(ascq_isa isa __attribute__((unused)))
{
    return false;
}

#endif
