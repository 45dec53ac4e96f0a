#ifndef ASCQ_FORMATS_SILU_H
#define ASCQ_FORMATS_SILU_H

#include "ascq/dtype.h"

/* a / (exp(-a) + 1) */
float silu(float a);

/* silu() of each of the 65,536 codes of float16 or bfloat16, made at the first call. NULL
 * for another dtype. */
const float *silu_table(ascq_dtype dtype);

#endif
