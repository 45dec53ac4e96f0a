#include "ops/cast/op.h"

typedef ascq_cast_attrs attrs_type;

static const attrs_type defaults = ASCQ_CAST_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {{"x", "any dtype but int32, int64 and uint64", false}};
static const ascq_tensor_info outputs[] = {{"y", "the shape of x", false}};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, dst_type, ASCQ_ATTR_DTYPE, NULL, "required; any dtype but int64 and uint64"),
    ATTR(attrs_type, round_mode, ASCQ_ATTR_CHOICE, rounding_names,
         "by default round for hifloat8, trunc for float8_e8m0, else rint"),
    ATTR(attrs_type, saturate, ASCQ_ATTR_BOOL, NULL, "by default true for integers, else false"),
};

const op_signature cast_signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES},
    .outputs = {ROLE_VALUES},
    .samples = {
        ("x=float32|float16|bfloat16|int8|uint8|int4|hifloat8|"
         "float8_e4m3fn|float8_e5m2|float8_e8m0|float4_e2m1|float4_e1m2:RxH R=5 H=38"),
        "x=float32:R R=350",
    }};

const ascq_op cast_op = {"cast",
                         "converts each element, with one rounding",
                         false,
                         ASCQ_DEFAULT_SOC,
                         TABLE(inputs),
                         TABLE(outputs),
                         TABLE(attributes),
                         &cast_internals};

ascq_call ascq_cast_call(const ascq_tensor *x, const attrs_type *attrs)
{
    return (ascq_call){&cast_op, 1, {x}, attrs};
}

ascq_status ascq_cast(const ascq_tensor *x, const attrs_type *attrs, const ascq_tensor *y,
                      const ascq_options *options, ascq_error *error)
{
    REQUIRE_POINTER(error, y);
    attrs_type full = defaults;
    TRY(overlay_struct("attrs", attrs, &full, sizeof full, error));
    if (full.dst_type == ASCQ_NO_DTYPE)
        full.dst_type = y->dtype;
    const ascq_call call = ascq_cast_call(x, &full);
    return ascq_run(&call, &y, options, error);
}
