#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_GATE_TABLE_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_GATE_TABLE_H

#include "ascq/dtype.h"

/* a / (exp(-a) + 1) */
float swiglu_gate(float a);

/* swiglu_gate() of each of the 65,536 codes of float16 or bfloat16, made at the first call. NULL
 * for another dtype. */
const float *swiglu_gate_table(ascq_dtype dtype);

#endif
