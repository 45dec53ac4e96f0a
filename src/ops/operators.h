/* The operators that have no header of their own. */
#ifndef ASCQ_OPS_OPERATORS_H
#define ASCQ_OPS_OPERATORS_H

#include "ascq/registry.h"

extern const ascq_op dynamic_quant_op;
extern const ascq_op dynamic_mx_quant_op;
extern const ascq_op quantize_op;
extern const ascq_op trans_quant_param_op;
extern const ascq_op dequant_swiglu_quant_op;
extern const ascq_op quant_matmul_op;
extern const ascq_op grouped_matmul_op;
extern const ascq_op grouped_matmul_swiglu_quant_op;

#endif
