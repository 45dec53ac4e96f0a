#include "ops/flat_quant/op.h"

typedef ascq_flat_quant_attrs attrs_type;

static const attrs_type defaults = ASCQ_FLAT_QUANT_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"x", "float16 or bfloat16 [K, M, N]", false},
    {"kronecker_p1", "[M, M], the dtype of x", false},
    {"kronecker_p2", "[N, N], the dtype of x; with key 6, [0, 0] skips it", false},
    {"group_list", "910B: int64 [G], or [G, 2] for type 2; limits the tokens", true},
};
static const ascq_tensor_info outputs[] = {
    {"out", "int4 [K, M, N], or float4 [K, M*N]", false},
    {"quant_scale", "float32 [K], or for float4 one float8_e8m0 to 32 elements", false},
};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, clip_ratio, ASCQ_ATTR_FLOAT, NULL, "int4: in (0, 1]"),
    ATTR(attrs_type, dst_dtype, ASCQ_ATTR_DTYPE, NULL,
         "int4, int32 (packed int4), or on the 950 float4_e2m1"),
    ATTR(attrs_type, dst_type_max, ASCQ_ATTR_FLOAT, NULL, "float4: 0, or from 6 to 12"),
    ATTR(attrs_type, group_list_type, ASCQ_ATTR_INT, NULL,
         "0 running sums, 1 counts, 2 pairs of index and count"),
    ACCUMULATE_ATTR(attrs_type),
};

const op_signature flat_quant_signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_VALUES, ROLE_VALUES, ROLE_GROUP_LIST},
    .outputs = {ROLE_PACKED_INT4, ROLE_SCALES},
    .samples = {
        ("x=float16|bfloat16:RxMxN kronecker_p1=x:MxM kronecker_p2=x:NxN group_list=int64:-|G|Gx2 "
         "R=3 M=20 N=24 G=2 clip_ratio=1|0.75 dst_type_max=0|7 group_list_type=0|1|2"),
        "x=:Rx16Mx16N kronecker_p1=:16Mx16M kronecker_p2=:16Nx16N|0x0 M=1 N=2",
        "M=1 N=72",
        "M=80|144 N=8",
        "R=1 M=4 N=8|136",
        "R=1 M=224 N=224",
    }};

const ascq_op flat_quant_op = {"flat_quant",
                               "P1 * X * P2 for each token, then dynamic quantization to 4 bits",
                               false,
                               ASCQ_ASCEND950,
                               TABLE(inputs),
                               TABLE(outputs),
                               TABLE(attributes),
                               &flat_quant_internals};

ascq_call ascq_flat_quant_call(const ascq_tensor *x, const ascq_tensor *kronecker_p1,
                               const ascq_tensor *kronecker_p2, const ascq_tensor *group_list,
                               const attrs_type *attrs)
{
    return (ascq_call){&flat_quant_op, 1, {x, kronecker_p1, kronecker_p2, group_list}, attrs};
}

ascq_status ascq_flat_quant(const ascq_tensor *x, const ascq_tensor *kronecker_p1,
                            const ascq_tensor *kronecker_p2, const ascq_tensor *group_list,
                            const attrs_type *attrs, const ascq_tensor *out,
                            const ascq_tensor *quant_scale, const ascq_options *options,
                            ascq_error *error)
{
    const ascq_call call = ascq_flat_quant_call(x, kronecker_p1, kronecker_p2, group_list, attrs);
    return ascq_run(&call, (const ascq_tensor *[]){out, quant_scale}, options, error);
}
