/* Every operator, in the registry's order. */
#ifndef ASCQ_OPS_OPERATORS_H
#define ASCQ_OPS_OPERATORS_H

#include "ascq/registry.h"

extern const ascq_op cast_op;
extern const ascq_op ascend_quant_v2_op;
extern const ascq_op flat_quant_op;
extern const ascq_op swiglu_group_quant_op;
extern const ascq_op quant_all_reduce_op;
extern const ascq_op matmul_all_reduce_op;
extern const ascq_op all_gather_matmul_op;
extern const ascq_op matmul_reduce_scatter_op;
extern const ascq_op dynamic_quant_op;
extern const ascq_op dynamic_mx_quant_op;
extern const ascq_op quantize_op;
extern const ascq_op dequant_swiglu_quant_op;
extern const ascq_op trans_quant_param_op;
extern const ascq_op quant_reduce_scatter_op;
extern const ascq_op quant_matmul_op;
extern const ascq_op grouped_matmul_op;
extern const ascq_op grouped_matmul_swiglu_quant_op;
extern const ascq_op mm_all_reduce_op;
extern const ascq_op all_gather_mm_op;
extern const ascq_op mm_reduce_scatter_op;

#endif
