/* exp_rounded() for a vector: its steps, fused. The exhaustive proof covers this one too. */
#ifndef ASCQ_FORMATS_VECTOR_EXP_H
#define ASCQ_FORMATS_VECTOR_EXP_H

#include "formats/exp.h"
#include "simd/simd.h"

/* The eight chains of Horner's rule advance together, so that none waits for its last result. A NaN
 * gives some NaN. */
ALWAYS_INLINE quad exp_quad(quad x)
{
    enum {
        CHAINS = 8
    };
    vf64 r[CHAINS];
    vf64 sum[CHAINS];
    vu64 k_bits[CHAINS];
#pragma GCC unroll 8
    for (size_t i = 0; i < CHAINS; i++) {
        const vf32 limited =
            at_most(at_least(x.part[i / 2], splat_f32(EXP_LOWEST)), splat_f32(EXP_HIGHEST));
        const vf64 wide = i % 2 ? widen_high(limited) : widen_low(limited);
        const vf64 shifted = fma_f64(wide, splat_f64(EXP_LOG2_E), splat_f64(EXP_ROUNDER));
        const vf64 k = shifted - EXP_ROUNDER;
        r[i] = fma_f64(k, splat_f64(-EXP_LN2_LOW), fma_f64(k, splat_f64(-EXP_LN2_HIGH), wide));
        k_bits[i] = (vu64)shifted;
        sum[i] = splat_f64(exp_coefficients[0]);
    }
#pragma GCC unroll 1
    for (size_t term = 1; term < COUNT_OF(exp_coefficients); term++) {
#pragma GCC unroll 8
        for (size_t i = 0; i < CHAINS; i++)
            sum[i] = fma_f64(sum[i], r[i], splat_f64(exp_coefficients[term]));
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < CHAINS; i++) {
        const vf64 e_to_r = fma_f64(fma_f64(sum[i], r[i], splat_f64(1.0)), r[i], splat_f64(1.0));
        sum[i] = e_to_r * (vf64)((k_bits[i] + 1023) << 52);
    }
    FOR_QUAD (i)
        x.part[i] = narrow_f64(sum[2 * i], sum[2 * i + 1]);
    return x;
}

#endif
