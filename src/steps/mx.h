/* The rules by which kernels find an MX block's scale. Each gives it as a value, 2^(code - 127),
 * and NaN for the code 255, which an infinity or a NaN gets. E is a float32's exponent field. */
#ifndef ASCQ_STEPS_MX_H
#define ASCQ_STEPS_MX_H

#include "steps/steps.h"

/* code = max(E(amax) - emax, 0) */
value mx_floor_scale(steps *s, value amax, int emax);

/* code = max(((p + d) >> 7) - 2, 0), where p is the high 16 bits of amax. The sum carries when the
 * significand is above top / 4: d is 0x1F for a top of 7, else 0x3F. */
value mx_carry_scale(steps *s, value amax, float top);

/* code = E(ratio), plus 1 if it is normal and has a fraction */
value mx_ceiling_scale(steps *s, value ratio);

/* E(a), as a number. */
value exponent_of(steps *s, value a);

/* 2^(127 - code) where `condition` is not zero, and else 0. */
value mx_multiplier(steps *s, value scale, value condition);

#endif
