/* e^x = 2^k * e^r with |r| <= ln(2) / 2, in double, then rounded to float. The double is within
 * about one ulp. No bound shows that this is always enough: the exhaustive proof does. */
#include "formats/exp.h"

#include "formats/format.h"

float exp_rounded(float x)
{
    if (isnan(x))
        return bits_float(F32_NAN);
    if (x < EXP_LOWEST)
        return 0.0f;
    if (x > EXP_HIGHEST)
        return INFINITY;

    const double k = (x * EXP_LOG2_E + EXP_ROUNDER) - EXP_ROUNDER;
    const double r_high = x - k * EXP_LN2_HIGH;
    const double r_low = -k * EXP_LN2_LOW;
    const double r = r_high + r_low;
    double tail = 0.0;
    for (size_t i = 0; i < COUNT_OF(exp_coefficients); i++)
        tail = tail * r + exp_coefficients[i];
    const double e_to_r = 1.0 + (r_high + (r_low + r * r * tail));
    return (float)(e_to_r * bits_double((uint64_t)((int)k + 1023) << 52));
}
