#include "ops/ascend_quant_v2/op.h"

typedef ascq_ascend_quant_v2_attrs attrs_type;

static const attrs_type defaults = ASCQ_ASCEND_QUANT_V2_ATTRS_INIT;

const char *const quant_round_modes[] = {"round", "floor", "ceil", "trunc", "hybrid", NULL};

static const ascq_tensor_info inputs[] = {
    {"x", "float16, bfloat16 or float32", false},
    {"scale", "one element, or one for each index along axis", false},
    {"offset", "the dtype and shape of scale", true},
};
static const ascq_tensor_info outputs[] = {{"y", "the shape of x", false}};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, sqrt_mode, ASCQ_ATTR_BOOL, NULL, "applies the scale twice"),
    ATTR(attrs_type, round_mode, ASCQ_ATTR_CHOICE, quant_round_modes,
         "round sends ties to even, but away from zero for hifloat8"),
    ATTR(attrs_type, dst_type, ASCQ_ATTR_DTYPE, NULL,
         "int8, int4 or int32 (packed int4); on the 950 also fp8 and hifloat8"),
    ATTR(attrs_type, axis, ASCQ_ATTR_INT, NULL, "the dimension of scale: one of the last two"),
};

const op_signature ascend_quant_v2_signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_SCALES, ROLE_OFFSETS},
    .outputs = {ROLE_PACKED_INT4},
    .nz_inputs = BIT(QUANT_X),
    .samples = {
        "x=float16|bfloat16|float32:RxH|RxNxH scale=x:H|1 offset=x:-|scale R=3 N=12 H=72",
        "x=:RxNxH scale=:N|1xNx1 axis=-2|1",
        "x=:H|1xRxH scale=:H|1x1xH|1 H=2504",
        "x=float32:2x16Rx64B:NZ scale=:1 R=2 B=2",
    }};

const ascq_op ascend_quant_v2_op = {"ascend_quant_v2",
                                    "static quantization: y = cast(x * scale + offset)",
                                    false,
                                    ASCQ_ASCEND910B,
                                    TABLE(inputs),
                                    TABLE(outputs),
                                    TABLE(attributes),
                                    &ascend_quant_v2_internals};

ascq_call ascq_ascend_quant_v2_call(const ascq_tensor *x, const ascq_tensor *scale,
                                    const ascq_tensor *offset, const attrs_type *attrs)
{
    return (ascq_call){&ascend_quant_v2_op, 1, {x, scale, offset}, attrs};
}

ascq_status ascq_ascend_quant_v2(const ascq_tensor *x, const ascq_tensor *scale,
                                 const ascq_tensor *offset, const attrs_type *attrs,
                                 const ascq_tensor *y, const ascq_options *options,
                                 ascq_error *error)
{
    const ascq_call call = ascq_ascend_quant_v2_call(x, scale, offset, attrs);
    return ascq_run(&call, &y, options, error);
}
