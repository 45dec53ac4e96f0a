/* exp_rounded() for a vector: its steps, fused. The exhaustive proof covers this one too. */
#ifndef ASCQ_FORMATS_VECTOR_EXP_H
#define ASCQ_FORMATS_VECTOR_EXP_H

#include "formats/exp.h"
#include "simd/simd.h"

ALWAYS_INLINE vf64 exp_in_double(vf64 x)
{
    const vf64 shifted = fma_f64(x, splat_f64(EXP_LOG2_E), splat_f64(EXP_ROUNDER));
    const vf64 k = shifted - EXP_ROUNDER;
    const vf64 r = fma_f64(k, splat_f64(-EXP_LN2_LOW), fma_f64(k, splat_f64(-EXP_LN2_HIGH), x));
    vf64 sum = splat_f64(exp_coefficients[0]);
    _Pragma("GCC unroll 16") for (size_t i = 1; i < COUNT_OF(exp_coefficients); i++) sum =
        fma_f64(sum, r, splat_f64(exp_coefficients[i]));
    sum = fma_f64(fma_f64(sum, r, splat_f64(1.0)), r, splat_f64(1.0));
    return sum * (vf64)(((vu64)shifted + 1023) << 52);
}

/* A NaN gives some NaN. */
ALWAYS_INLINE vf32 exp_values(vf32 x)
{
    x = at_most(at_least(x, splat_f32(EXP_LOWEST)), splat_f32(EXP_HIGHEST));
    return narrow_f64(exp_in_double(widen_low(x)), exp_in_double(widen_high(x)));
}

#endif
