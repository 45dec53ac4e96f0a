foreach(name same_bits ascend_quant_v2 cast flat_quant mc2 quant_all_reduce swiglu_plans
             swiglu_values dynamic_quant dynamic_mx_quant quantize dequant_swiglu_quant
             quant_matmul grouped_matmul grouped_swiglu typed_functions
             mc2_aclnn_plans mc2_aclnn_values)
  ascq_add_test(${name} SOURCES ${name}.c LIBRARIES ascq_test_support)
endforeach()
foreach(name trans_quant_param quant_reduce_scatter)
  ascq_add_test(${name} SOURCES ${name}.c ../check/judged.c LIBRARIES ascq_test_support)
endforeach()
