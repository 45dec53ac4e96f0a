#include "ops/quant_all_reduce/op.h"

typedef ascq_quant_all_reduce_attrs attrs_type;

static const attrs_type defaults = ASCQ_QUANT_ALL_REDUCE_ATTRS_INIT;

const char *const reduce_ops[] = {"sum", NULL};

static const ascq_tensor_info inputs[] = {
    {"x", "int8, fp8 or hifloat8, [B, H] or [B, S, H]", false},
    {"scales", "float32 [..., H/128], or for fp8 also float8_e8m0 [..., H/64, 2]", false},
};
static const ascq_tensor_info outputs[] = {{"output", "the shape of x", false}};
static const ascq_attr_info attributes[] = {
    REDUCE_ATTRS(attrs_type),
    ATTR(attrs_type, type, ASCQ_ATTR_INT, NULL,
         "1, 2 or 3: the kernel demo's number for the dtypes of x, scales and output"),
};

const op_signature quant_all_reduce_signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_SCALES},
    .outputs = {ROLE_VALUES},
    .samples = {
        ("x=int8|hifloat8|float8_e4m3fn|float8_e5m2|float4_e2m1|float4_e1m2:RxH "
         "scales=float32:RxH/128 R=8 H=1152"),
        "scales=float8_e8m0:RxH/64x2",
        "x=:2xRxH scales=:2xRxH/128 R=2 H=200|1024",
    }};

const ascq_op quant_all_reduce_op = {"quant_all_reduce",
                                     "dequantizes each rank's data, and gives all ranks the sum",
                                     true,
                                     ASCQ_ASCEND950,
                                     TABLE(inputs),
                                     TABLE(outputs),
                                     TABLE(attributes),
                                     &quant_all_reduce_internals};

ascq_call ascq_quant_all_reduce_call(int ranks, const ascq_tensor x[], const ascq_tensor scales[],
                                     const attrs_type *attrs)
{
    return (ascq_call){&quant_all_reduce_op, ranks, {x, scales}, attrs};
}

ascq_status ascq_quant_all_reduce(int ranks, const ascq_tensor x[], const ascq_tensor scales[],
                                  const attrs_type *attrs, const ascq_tensor output[],
                                  const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_quant_all_reduce_call(ranks, x, scales, attrs);
    return ascq_run(&call, &output, options, error);
}
