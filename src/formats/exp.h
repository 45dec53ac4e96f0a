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

#endif
