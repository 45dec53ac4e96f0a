#include "ops/dequant_swiglu_quant/op.h"

#include "formats/format.h"
#include "ops/operators.h"

static const attrs_type defaults = ASCQ_DEQUANT_SWIGLU_QUANT_ATTRS_INIT;

static const char *const quant_modes[] = {"static", "dynamic", NULL};

static const ascq_tensor_info inputs[] = {
    {"x", "int32, bfloat16 or float16 [..., 2H]", false},
    {"weight_scale", "an int32 x needs it: float32 [G, 2H]", true},
    {"activation_scale", "float32, one element a row", true},
    {"bias", "int32, float32, float16 or bfloat16 [G, 2H]", true},
    {"quant_scale", "[G, H] or [G]: static mode divides by it, and dynamic mode multiplies", true},
    {"quant_offset", "static mode: the dtype and shape of quant_scale", true},
    {"group_index", "int64 [G], the number of rows in each group", true},
};
static const ascq_tensor_info outputs[] = {
    {"y", "[..., H], quantized", false},
    {"scale", "float32, one a row; static mode does not write it", false},
};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, activate_left, ASCQ_ATTR_BOOL, NULL, "puts the first half through the swish"),
    ATTR(attrs_type, quant_mode, ASCQ_ATTR_CHOICE, quant_modes,
         "dynamic takes a scale from each row"),
    ATTR(attrs_type, dst_type, ASCQ_ATTR_DTYPE, NULL,
         "int8; on the 950 also fp8, hifloat8 and float4"),
    ATTR(attrs_type, round_mode, ASCQ_ATTR_CHOICE, rounding_names,
         "rint, but round for hifloat8; for float4 also round, floor, ceil and trunc"),
    ATTR(attrs_type, activate_dim, ASCQ_ATTR_INT, NULL, "only the last dimension"),
    ATTR(attrs_type, swiglu_mode, ASCQ_ATTR_INT, NULL,
         "0 plain, 1 interleaved and clamped; on the 910B also 2 clamped, 3 clamped after the "
         "swish"),
    ATTR(attrs_type, clamp_limit, ASCQ_ATTR_FLOAT, NULL,
         "above 0; in swiglu_mode 2, 0 for no clamp"),
    ATTR(attrs_type, glu_alpha, ASCQ_ATTR_FLOAT, NULL, "swiglu_mode 1 and 2: the swish's slope"),
    ATTR(attrs_type, glu_bias, ASCQ_ATTR_FLOAT, NULL,
         "swiglu_mode 1 and 2: added to the linear part"),
};

const op_signature dequant_swiglu_signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_SCALES, ROLE_SCALES, ROLE_BIASES, ROLE_SCALES, ROLE_OFFSETS,
               ROLE_COUNTS},
    .outputs = {ROLE_VALUES, ROLE_SCALES},
    .samples = {
        ("x=int32|bfloat16|float16:Rx2H weight_scale=float32:Gx2H|- activation_scale=float32:-|R "
         "bias=int32|float32|float16|bfloat16:-|Gx2H quant_scale=float32|float16|bfloat16:-|GxH|G "
         "quant_offset=quant_scale:-|quant_scale group_index=int64|int32:-|G R=5 H=64 G=1|3 "
         "quant_mode=dynamic|static swiglu_mode=0|1|2|3 clamp_limit=7|1.5"),
        "x=int32:2xRx2H activation_scale=:-|2R H=64|72 dst_type=int8 round_mode=rint",
        ("quant_scale=float32:1|H group_index=:- G=1 H=72 swiglu_mode=0 dst_type=int8 "
         "round_mode=rint"),
        ("x=int32 quant_scale=float32:-|GxH group_index=int64 R=2 H=64|5128 G=1 swiglu_mode=0|1 "
         "clamp_limit=7 dst_type=int8|float8_e4m3fn round_mode=rint"),
        "x=int32 group_index=:G R=40 G=32 dst_type=int8 round_mode=rint",
    }};

const ascq_op dequant_swiglu_quant_op = {
    "dequant_swiglu_quant",
    "scales a matmul's result, applies SwiGLU, and quantizes each row",
    false,
    ASCQ_ASCEND910B,
    TABLE(inputs),
    TABLE(outputs),
    TABLE(attributes),
    &dequant_swiglu_internals};

ascq_call ascq_dequant_swiglu_quant_call(const ascq_tensor *x, const ascq_tensor *weight_scale,
                                         const ascq_tensor *activation_scale,
                                         const ascq_tensor *bias, const ascq_tensor *quant_scale,
                                         const ascq_tensor *quant_offset,
                                         const ascq_tensor *group_index, const attrs_type *attrs)
{
    return (ascq_call){
        &dequant_swiglu_quant_op,
        1,
        {x, weight_scale, activation_scale, bias, quant_scale, quant_offset, group_index},
        attrs};
}

ascq_status ascq_dequant_swiglu_quant(const ascq_tensor *x, const ascq_tensor *weight_scale,
                                      const ascq_tensor *activation_scale, const ascq_tensor *bias,
                                      const ascq_tensor *quant_scale,
                                      const ascq_tensor *quant_offset,
                                      const ascq_tensor *group_index, const attrs_type *attrs,
                                      const ascq_tensor *y, const ascq_tensor *scale,
                                      const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_dequant_swiglu_quant_call(
        x, weight_scale, activation_scale, bias, quant_scale, quant_offset, group_index, attrs);
    return ascq_run(&call, (const ascq_tensor *[]){y, scale}, options, error);
}
