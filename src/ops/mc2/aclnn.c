/* The tables of the three operators that torch_npu calls. */
#include "ops/mc2/parts.h"

/* ---- The kernels. A row is a part and a sum; aclnn_plan.c picks those. */

#define KERNEL(name, its_part, its_sum)                                                            \
    static bool name(const job *job, int key)                                                      \
    {                                                                                              \
        (void)key;                                                                                 \
        const mc2_call call = mc2_call_of(job);                                                    \
        return call.part == (its_part) && call.sum == (its_sum);                                   \
    }

KERNEL(late_wide, LATE, WIDE_SUM)
KERNEL(late_hccl, LATE, HCCL_SUM)
KERNEL(cube_wide, CUBE, WIDE_SUM)
KERNEL(cube_hccl, CUBE, HCCL_SUM)
KERNEL(cube_zeroed, CUBE, ZEROED_SUM)
KERNEL(cube_owner, CUBE, OWNER_SUM)
KERNEL(standalone_int8, STANDALONE, INT8_SUM)
KERNEL(standalone_wide, STANDALONE, WIDE_SUM)
KERNEL(standalone_hccl, STANDALONE, HCCL_SUM)
KERNEL(twice_owner, TWICE, OWNER_SUM)
KERNEL(twice_alone, TWICE, NO_SUM)
KERNEL(vector_owner, VECTOR, OWNER_SUM)
KERNEL(vector_alone, VECTOR, NO_SUM)

static bool by_aiv(const job *job, int key)
{
    (void)key;
    return mc2_call_of(job).comm_mode == ASCQ_COMM_AIV;
}

/* clang-format off */
#define ANY ASCQ_ANY_KEY
static const key_row all_reduce_keys[] = {
    {{SOC_910B, ANY, "MatmulAllReduce910General",                    "cube, hccl: floats"},                                              cube_hccl},
    {{SOC_910B, ANY, "BmmDequant, MatmulAllReduceReduceSum",         "standalone, int8: comm_quant scales"},                             standalone_int8},
    {{SOC_910B, ANY, "BmmDequant",                                   "standalone, hccl: int8"},                                          standalone_hccl},
    {{SOC_950,  ANY, "MatmulAllReduceEpilogue, ReduceSumForAlltoAll", "late, wide: floats on 4 or 8 ranks"},                             late_wide},
    {{SOC_950,  ANY, "MatmulAllReduceEpilogue",                      "late, hccl: floats"},                                              late_hccl},
    {{SOC_950,  ANY, "MatMulASWKernel, MatmulAllReduceQuantReduceSum", "standalone, int8: comm_quant scales"},                           standalone_int8},
    {{SOC_950,  ANY, "MatMulASWKernel, ReduceSumForAlltoAll",        "standalone, wide: 4 or 8 ranks, but not ccu on 8 with K from 4608"}, standalone_wide},
    {{SOC_950,  ANY, "MatMulASWKernel",                              "standalone, hccl: int8"},                                          standalone_hccl},
};

static const key_row all_gather_keys[] = {
    {{SOC_910B, ANY, "AllGatherMatmulAIVMode",  "twice: a packed x2_scale"},   twice_alone},
    {{SOC_910B, ANY, "AllGatherMatmulAIVMode",  "vector: a float32 x2_scale"}, vector_alone},
    {{SOC_910B, ANY, "AllGatherMatmulAIVMode",  "cube: floats with aiv"},      by_aiv},
    {{SOC_910B, ANY, "AllGatherMatmulFullMesh", "cube: floats"},               always},
    {{SOC_950,  ANY, "AllGatherMatmulFP16BF16", "cube: floats"},               always},
};

static const key_row reduce_scatter_keys[] = {
    {{SOC_910B,             ANY, "MatmulReduceScatterAivMode",       "twice, owner: a packed x2_scale"},                                twice_owner},
    {{SOC_910B,             ANY, "MatmulReduceScatterAivMode",       "vector, owner: a float32 x2_scale"},                              vector_owner},
    {{BIT(ASCQ_ASCEND910B), ANY, "MatmulReduceScatterAivModeSmallM", "cube, zeroed: aiv, M up to 2048, N above 512, M*N below 90*2^20"}, cube_zeroed},
    {{SOC_910B,             ANY, "MatmulReduceScatterAivMode",       "cube, owner: aiv"},                                               cube_owner},
    {{SOC_910B,             ANY, "MatmulReduceScatterFullMesh",      "cube, hccl: floats"},                                             cube_hccl},
    {{SOC_950,              ANY, "MatmulReduceScatterFP16BF16, ReduceSumForAlltoAll", "cube, wide: ccu on 4 or 8 ranks"},               cube_wide},
    {{SOC_950,              ANY, "MatmulReduceScatterFP16BF16",      "cube, hccl: floats"},                                             cube_hccl},
};
/* clang-format on */

/* ---- The signatures. */

static const ascq_tensor_info all_reduce_inputs[] = {
    {"x1", "float16, bfloat16 or int8; [M, K] or [B, S, K]", false},
    {"x2", "the dtype of x1, [K, N]; with is_trans_b, [N, K]", false},
    {"bias", "[N], of the dtype of y; with int8, int32. Every rank adds its own", true},
    {"x3", "like y. Every rank adds its own", true},
    {"dequant_scale", "int8: [1], [N] or [1, N]; bfloat16, packed, or float32 with pertoken_scale",
     true},
    {"pertoken_scale", "int8: float32 [M]", true},
    {"comm_quant_scale_1", "int8: [N] or [1, N], of the dtype of y; the parts travel as int8",
     true},
    {"comm_quant_scale_2", "like comm_quant_scale_1, for the sum", true},
};
static const ascq_tensor_info band_inputs[] = {
    {"x1", "float16 or bfloat16 [M, K]; with aiv also int8", false},
    {"x2", "the dtype of x1, [K, N]; with is_trans_b, [N, K]", false},
    {"bias", "[N], of the dtype of y; with aiv also float32, and none in the gather", true},
    {"x1_scale", "int8: float32 [M] or [M, 1]", true},
    {"x2_scale", "int8: [N] or [1, N]; float32, or packed in int64", true},
};
static const ascq_tensor_info all_reduce_outputs[] = {
    {"y", "the shape of x1, with N for K", false}};
static const ascq_tensor_info reduce_scatter_outputs[] = {{"y", "[M/ranks, N]", false}};
static const ascq_tensor_info all_gather_outputs[] = {
    {"y", "[ranks*M, N]", false},
    {"gather_out", "[ranks*M, K], with is_gather_out", true},
};

const char *const mc2_comm_modes[] = {"ai_cpu", "aiv", "ccu", NULL};
static const char *const reduce_ops[] = {"sum", NULL};

#define COMMON_ATTRS(type, about_mode, about_dtype)                                                \
    ATTR(type, is_trans_a, ASCQ_ATTR_BOOL, NULL, "must be false"),                                 \
        ATTR(type, is_trans_b, ASCQ_ATTR_BOOL, NULL, "x2 is stored transposed"),                   \
        ATTR(type, comm_turn, ASCQ_ATTR_INT, NULL, "must be 0"),                                   \
        ATTR(type, comm_mode, ASCQ_ATTR_CHOICE, mc2_comm_modes, about_mode),                       \
        ATTR(type, y_dtype, ASCQ_ATTR_DTYPE, NULL, about_dtype), ACCUMULATE_ATTR(type)
#define BAND_ATTRS(type)                                                                           \
    COMMON_ATTRS(                                                                                  \
        type, "aiv: the 910B and 910_93; ccu: the 950",                                            \
        "with a float32 x2_scale, bfloat16 (the default) or float16; else the inputs decide")
#define REDUCE_OP_ATTR                                                                             \
    ATTR(ascq_mm_reduce_attrs, reduce_op, ASCQ_ATTR_CHOICE, reduce_ops, "the kernels have no other")

static const ascq_attr_info all_reduce_attributes[] = {
    COMMON_ATTRS(ascq_mm_reduce_attrs, "not aiv; ccu: the 950",
                 "if given, the dtype that the inputs decide"),
    REDUCE_OP_ATTR,
};
static const ascq_attr_info reduce_scatter_attributes[] = {BAND_ATTRS(ascq_mm_reduce_attrs),
                                                           REDUCE_OP_ATTR};
static const ascq_attr_info gather_attributes[] = {
    BAND_ATTRS(ascq_all_gather_mm_attrs),
    ATTR(ascq_all_gather_mm_attrs, gather_index, ASCQ_ATTR_INT, NULL, "must be 0"),
    ATTR(ascq_all_gather_mm_attrs, is_gather_out, ASCQ_ATTR_BOOL, NULL,
         "false leaves gather_out out; not with aiv"),
};

static const ascq_mm_reduce_attrs reduce_defaults = ASCQ_MM_REDUCE_ATTRS_INIT;
static const ascq_all_gather_mm_attrs gather_defaults = ASCQ_ALL_GATHER_MM_ATTRS_INIT;

#define FLOATS "x1=float16|bfloat16:RxK x2=x1:KxN|NxK bias=x1:-|N is_trans_a=false y_dtype=- "

static const op_signature all_reduce_signature = {
    .default_attrs = &reduce_defaults,
    .inputs = {ROLE_VALUES, ROLE_VALUES, ROLE_BIASES, ROLE_BIASES, ROLE_PACKED_SCALES, ROLE_SCALES,
               ROLE_SCALES, ROLE_SCALES},
    .outputs = {ROLE_VALUES},
    .nz_inputs = BIT(MC2_B),
    .common_inputs = BIT(MC2_COMM_SCALE_1) | BIT(MC2_COMM_SCALE_2),
    .samples = {
        (FLOATS "x3=x1:-|RxN dequant_scale=bfloat16:- pertoken_scale=float32:- "
                "comm_quant_scale_1=x3:- comm_quant_scale_2=x3:- R=8 K=40 N=24"),
        "x1=:2xRxK x3=:-|2xRxN R=3",
        ("x1=int8 x2=:KxN|NxK|KxN:NZ|NxK:NZ bias=int32 x3=bfloat16 dequant_scale=bfloat16:N|1|1xN "
         "pertoken_scale=:-|R "
         "comm_quant_scale_1=:-|N comm_quant_scale_2=:comm_quant_scale_1"),
        ("x1=int8 bias=int32 x3=float16 dequant_scale=float32:N|1 pertoken_scale=:R "
         "comm_quant_scale_1=:-|1xN comm_quant_scale_2=:comm_quant_scale_1"),
        ("x1=int8 bias=int32 x3=float16 dequant_scale=uint64|int64:N|1 "
         "comm_quant_scale_1=:-|N comm_quant_scale_2=:comm_quant_scale_1"),
    }};

#define BAND_SIGNATURE(defaults, more)                                                             \
    {                                                                                              \
        .default_attrs = &(defaults),                                                              \
        .inputs = {ROLE_VALUES, ROLE_VALUES, ROLE_BIASES, ROLE_SCALES, ROLE_PACKED_SCALES},        \
        .outputs = {ROLE_VALUES, ROLE_VALUES}, .nz_inputs = BIT(MC2_B), .samples = {               \
            (FLOATS "x1_scale=float32:- x2_scale=float32:- R=8 K=256 N=8"),                        \
            ("x1=int8 x2=:KxN|NxK|KxN:NZ|NxK:NZ bias=float32|float16|bfloat16 x1_scale=:-|R|Rx1 "  \
             "x2_scale=float32|int64:N|1xN comm_mode=aiv y_dtype=-|float16"),                      \
            "x2=:KxN:NZ|NxK:NZ comm_mode=aiv N=24 ranks=2",                                        \
            more                                                                                   \
        }                                                                                          \
    }

static const op_signature all_gather_signature = BAND_SIGNATURE(gather_defaults, NULL);
static const op_signature reduce_scatter_signature =
    BAND_SIGNATURE(reduce_defaults, "bias=float32 comm_mode=aiv R=2 N=520 ranks=2");

#define INTERNALS(its_signature, table)                                                            \
    {                                                                                              \
        MC2_DRIVERS, .signature = &(its_signature), .plan = mc2_aclnn_plan,                        \
                     .check_values = mc2_aclnn_check_values, .keys = (table),                      \
                     .key_count = COUNT_OF(table), .data = &mc2_aclnn_data                         \
    }

static const op_internals all_reduce = INTERNALS(all_reduce_signature, all_reduce_keys);
static const op_internals all_gather = INTERNALS(all_gather_signature, all_gather_keys);
static const op_internals reduce_scatter = INTERNALS(reduce_scatter_signature, reduce_scatter_keys);

const ascq_op mm_all_reduce_op = {
    "mm_all_reduce",
    "torch_npu's: every rank gets the sum of all ranks' x1 * x2, in floats or int8",
    true,
    ASCQ_ASCEND910B,
    TABLE(all_reduce_inputs),
    TABLE(all_reduce_outputs),
    TABLE(all_reduce_attributes),
    &all_reduce};

const ascq_op all_gather_mm_op = {
    "all_gather_mm",
    "torch_npu's: each rank multiplies all ranks' x1, stacked, by its own x2",
    true,
    ASCQ_ASCEND910B,
    TABLE(band_inputs),
    TABLE(all_gather_outputs),
    TABLE(gather_attributes),
    &all_gather};

const ascq_op mm_reduce_scatter_op = {
    "mm_reduce_scatter",
    "torch_npu's: each rank gets one band of rows of the sum of all ranks' x1 * x2",
    true,
    ASCQ_ASCEND910B,
    TABLE(band_inputs),
    TABLE(reduce_scatter_outputs),
    TABLE(reduce_scatter_attributes),
    &reduce_scatter};

ascq_call ascq_mm_all_reduce_call(int ranks, const ascq_tensor x1[], const ascq_tensor x2[],
                                  const ascq_tensor bias[], const ascq_tensor x3[],
                                  const ascq_tensor dequant_scale[],
                                  const ascq_tensor pertoken_scale[],
                                  const ascq_tensor comm_quant_scale_1[],
                                  const ascq_tensor comm_quant_scale_2[],
                                  const ascq_mm_reduce_attrs *attrs)
{
    return (ascq_call){
        &mm_all_reduce_op,
        ranks,
        {x1, x2, bias, x3, dequant_scale, pertoken_scale, comm_quant_scale_1, comm_quant_scale_2},
        attrs};
}

ascq_status ascq_mm_all_reduce(int ranks, const ascq_tensor x1[], const ascq_tensor x2[],
                               const ascq_tensor bias[], const ascq_tensor x3[],
                               const ascq_tensor dequant_scale[],
                               const ascq_tensor pertoken_scale[],
                               const ascq_tensor comm_quant_scale_1[],
                               const ascq_tensor comm_quant_scale_2[],
                               const ascq_mm_reduce_attrs *attrs, const ascq_tensor y[],
                               const ascq_options *options, ascq_error *error)
{
    const ascq_call call =
        ascq_mm_all_reduce_call(ranks, x1, x2, bias, x3, dequant_scale, pertoken_scale,
                                comm_quant_scale_1, comm_quant_scale_2, attrs);
    return ascq_run(&call, &y, options, error);
}

ascq_call ascq_mm_reduce_scatter_call(int ranks, const ascq_tensor x1[], const ascq_tensor x2[],
                                      const ascq_tensor bias[], const ascq_tensor x1_scale[],
                                      const ascq_tensor x2_scale[],
                                      const ascq_mm_reduce_attrs *attrs)
{
    return (ascq_call){&mm_reduce_scatter_op, ranks, {x1, x2, bias, x1_scale, x2_scale}, attrs};
}

ascq_status ascq_mm_reduce_scatter(int ranks, const ascq_tensor x1[], const ascq_tensor x2[],
                                   const ascq_tensor bias[], const ascq_tensor x1_scale[],
                                   const ascq_tensor x2_scale[], const ascq_mm_reduce_attrs *attrs,
                                   const ascq_tensor y[], const ascq_options *options,
                                   ascq_error *error)
{
    const ascq_call call =
        ascq_mm_reduce_scatter_call(ranks, x1, x2, bias, x1_scale, x2_scale, attrs);
    return ascq_run(&call, &y, options, error);
}

ascq_call ascq_all_gather_mm_call(int ranks, const ascq_tensor x1[], const ascq_tensor x2[],
                                  const ascq_tensor bias[], const ascq_tensor x1_scale[],
                                  const ascq_tensor x2_scale[],
                                  const ascq_all_gather_mm_attrs *attrs)
{
    return (ascq_call){&all_gather_mm_op, ranks, {x1, x2, bias, x1_scale, x2_scale}, attrs};
}

ascq_status ascq_all_gather_mm(int ranks, const ascq_tensor x1[], const ascq_tensor x2[],
                               const ascq_tensor bias[], const ascq_tensor x1_scale[],
                               const ascq_tensor x2_scale[], const ascq_all_gather_mm_attrs *attrs,
                               const ascq_tensor y[], const ascq_tensor gather_out[],
                               const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_all_gather_mm_call(ranks, x1, x2, bias, x1_scale, x2_scale, attrs);
    return ascq_run(&call, (const ascq_tensor *[]){y, gather_out}, options, error);
}
