#include "ops/swiglu_group_quant/op.h"

typedef ascq_swiglu_group_quant_attrs attrs_type;

static const attrs_type defaults = ASCQ_SWIGLU_GROUP_QUANT_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"x", "float16 or bfloat16 [..., 2H]; in modes 2 and 3 also float32", false},
    {"weight", "float32, one element a row", true},
    {"group_index", "int64 [G], the number of rows in each group", true},
    {"scale", "mode 2 needs it: float32 [G], or [1] without groups", true},
};
static const ascq_tensor_info outputs[] = {
    {"y", "[..., H], quantized", false},
    {"y_scale", "one scale a block or, in mode 3, a group", false},
    {"y_origin", "[..., H] in the dtype of x, with output_origin", true},
};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, quant_mode, ASCQ_ATTR_INT, NULL,
         "0 fp8 in blocks of 128, 1 MX, 2 static hifloat8, 3 dynamic hifloat8"),
    ATTR(attrs_type, dst_type, ASCQ_ATTR_DTYPE, NULL, "modes 0 and 1: fp8; mode 1 also float4"),
    ATTR(attrs_type, block_size, ASCQ_ATTR_INT, NULL, "0, or 128 in mode 0 and 32 in mode 1"),
    ATTR(attrs_type, round_scale, ASCQ_ATTR_BOOL, NULL,
         "rounds scales up to powers of two; mode 1 needs it"),
    ATTR(attrs_type, clamp_limit, ASCQ_ATTR_FLOAT, NULL, "above 0, or -1 for no clamp"),
    ATTR(attrs_type, dst_type_max, ASCQ_ATTR_FLOAT, NULL, "mode 3: what a group's amax becomes"),
    ATTR(attrs_type, output_origin, ASCQ_ATTR_BOOL, NULL, "adds the output y_origin"),
};

const op_signature swiglu_group_quant_signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_WEIGHTS, ROLE_COUNTS, ROLE_SCALES},
    .outputs = {ROLE_VALUES, ROLE_SCALES, ROLE_VALUES},
    .samples = {
        ("x=bfloat16|float16|float32:Rx2H weight=float32:-|R group_index=int64:-|G "
         "scale=float32:-|G|1 R=19 H=384 G=3 quant_mode=0|1|2|3 block_size=0|32|128 "
         "clamp_limit=-1|1.5 dst_type_max=15|56"),
        "x=:2xRx2H weight=:-|2R R=3 H=128|2560 G=1",
        "quant_mode=1 round_scale=true block_size=0",
    }};

const ascq_op swiglu_group_quant_op = {"swiglu_group_quant",
                                       "SwiGLU, then quantization by block or by group",
                                       false,
                                       ASCQ_ASCEND950,
                                       TABLE(inputs),
                                       TABLE(outputs),
                                       TABLE(attributes),
                                       &swiglu_group_quant_internals};

ascq_call ascq_swiglu_group_quant_call(const ascq_tensor *x, const ascq_tensor *weight,
                                       const ascq_tensor *group_index, const ascq_tensor *scale,
                                       const attrs_type *attrs)
{
    return (ascq_call){&swiglu_group_quant_op, 1, {x, weight, group_index, scale}, attrs};
}

ascq_status ascq_swiglu_group_quant(const ascq_tensor *x, const ascq_tensor *weight,
                                    const ascq_tensor *group_index, const ascq_tensor *scale,
                                    const attrs_type *attrs, const ascq_tensor *y,
                                    const ascq_tensor *y_scale, const ascq_tensor *y_origin,
                                    const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_swiglu_group_quant_call(x, weight, group_index, scale, attrs);
    return ascq_run(&call, (const ascq_tensor *[]){y, y_scale, y_origin}, options, error);
}
