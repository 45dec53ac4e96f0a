#ifndef ASCQ_TESTS_MPFR_EXP_H
#define ASCQ_TESTS_MPFR_EXP_H

#include "core/util.h"

#include <mpfr.h>

/* The bits of e^x, rounded once to float32. At 128 bits, rounding to odd first changes nothing. */
static inline uint32_t exp_by_mpfr(float x)
{
    MPFR_DECL_INIT(power, 128);
    mpfr_set_flt(power, x, MPFR_RNDN);
    if (mpfr_exp(power, power, MPFR_RNDZ) && mpfr_min_prec(power) < 128)
        mpfr_nextabove(power);
    return mpfr_nan_p(power) ? 0x7FC00000 : float_bits(mpfr_get_flt(power, MPFR_RNDN));
}

#endif
