/* Compiled as C and as C++: each _INIT macro must set every field of its struct. */
#include "ascq/ascq.h"

ascq_ascend_quant_v2_attrs ascend_quant_v2_attrs = ASCQ_ASCEND_QUANT_V2_ATTRS_INIT;
ascq_cast_attrs cast_attrs = ASCQ_CAST_ATTRS_INIT;
ascq_check_options check_options = ASCQ_CHECK_OPTIONS_INIT;
ascq_tolerance tolerance = ASCQ_TOLERANCE_INIT;
ascq_flat_quant_attrs flat_quant_attrs = ASCQ_FLAT_QUANT_ATTRS_INIT;
ascq_recipe recipe = ASCQ_RECIPE_INIT;
ascq_matmul_attrs matmul_attrs = ASCQ_MATMUL_ATTRS_INIT;
ascq_mc2_attrs mc2_attrs = ASCQ_MC2_ATTRS_INIT;
ascq_options options = ASCQ_OPTIONS_INIT;
ascq_trans_quant_param_attrs trans_quant_param_attrs = ASCQ_TRANS_QUANT_PARAM_ATTRS_INIT;
ascq_quant_reduce_scatter_attrs quant_reduce_scatter_attrs = ASCQ_QUANT_REDUCE_SCATTER_ATTRS_INIT;
ascq_quant_all_reduce_attrs quant_all_reduce_attrs = ASCQ_QUANT_ALL_REDUCE_ATTRS_INIT;
ascq_swiglu_group_quant_attrs swiglu_group_quant_attrs = ASCQ_SWIGLU_GROUP_QUANT_ATTRS_INIT;
ascq_dynamic_quant_attrs dynamic_quant_attrs = ASCQ_DYNAMIC_QUANT_ATTRS_INIT;
ascq_dynamic_mx_quant_attrs dynamic_mx_quant_attrs = ASCQ_DYNAMIC_MX_QUANT_ATTRS_INIT;
ascq_quantize_attrs quantize_attrs = ASCQ_QUANTIZE_ATTRS_INIT;
ascq_dequant_swiglu_quant_attrs dequant_swiglu_quant_attrs = ASCQ_DEQUANT_SWIGLU_QUANT_ATTRS_INIT;
ascq_quant_matmul_attrs quant_matmul_attrs = ASCQ_QUANT_MATMUL_ATTRS_INIT;
ascq_grouped_matmul_attrs grouped_matmul_attrs = ASCQ_GROUPED_MATMUL_ATTRS_INIT;
ascq_grouped_matmul_swiglu_quant_attrs grouped_swiglu_attrs =
    ASCQ_GROUPED_MATMUL_SWIGLU_QUANT_ATTRS_INIT;
