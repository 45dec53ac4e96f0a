#ifndef ASCQ_FORMATS_EXP_H
#define ASCQ_FORMATS_EXP_H

/* e^x, correctly rounded to nearest even, subnormal results included. It uses no libm. */
float exp_rounded(float x);

/* Below, e^x rounds to 0; above, to infinity. */
#define EXP_LOWEST (-104.0f)
#define EXP_HIGHEST 89.0f

#define EXP_LOG2_E 0x1.71547652b82fep0
/* ln 2 in two parts. The first has 32 bits, so its multiples are exact. */
#define EXP_LN2_HIGH 0x1.62e42feep-1
#define EXP_LN2_LOW 0x1.a39ef35793c76p-33
/* Adding this rounds a double to an integer, which lands in the low bits. */
#define EXP_ROUNDER 0x1.8p52

/* Taylor's series from r^13 down to r^2. The first term left out is below 2^-57. */
static const double exp_coefficients[] = {
    1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
    1.0 / 5040,       1.0 / 720,       1.0 / 120,      1.0 / 24,      1.0 / 6,      1.0 / 2};

#endif
