/* y = dequantize(x1 * x2). Its arithmetic is in epilogues.c, and its refusals in the plan. */
#include "ops/matmul/quant_matmul.h"

#include "call/plan.h"
#include "check/quirks.h"
#include "data/products.h"
#include "ops/operators.h"
#include "steps/run.h"

enum {
    MOST_FOLDED_ROWS = 256
};

quantized_matmul quant_matmul_of(const job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    quantized_matmul call = {layout_of(job, X1, attrs.transpose_x1, X2, attrs.transpose_x2), SCALE,
                             input_if_given(job, PERTOKEN_SCALE), input_if_given(job, BIAS),
                             attrs.dtype};
    call.layout.accumulate = attrs.accumulate;
    if (matmul_kernel_for(job, &call) == BLOCK_KERNEL) {
        const ascq_tensor *scales = job->in[PERTOKEN_SCALE];
        const size_t count = (size_t)scales->shape[scales->ndim - 1 - !attrs.transpose_x1];
        const bool has_tall_blocks =
            group_field(job, 2) ? group_field(job, 2) > 1 : count < call.layout.x.lines;
        call.layout.x.lines_per_scale = has_tall_blocks ? SCALED_BLOCK : 1;
        call.layout.weight.lines_per_scale = SCALED_BLOCK;
    }
    return call;
}

/* Inferred: a closed search chooses. This fits 69 of the 72 calls in the vendor's tiling tests. */
static bool is_likely_folded(const job *job, const matmul_layout *layout)
{
    const size_t rows = layout->x.lines;
    const bool is_listed = job->options.soc == ASCQ_ASCEND910B &&
                           row_count(&job->plan.outputs[Y]) == rows && rows <= 16 &&
                           layout->depth >= 13000 && layout->depth <= 18944 &&
                           layout->weight.lines >= 1500;
    return rows <= MOST_FOLDED_ROWS && !is_listed;
}

static matmul_kernel kernel_of(const job *job)
{
    const quantized_matmul call = quant_matmul_of(job);
    const ascq_scale_order order = ATTRS_OF(attrs_type, job).scale_order;
    const bool folds =
        order == ASCQ_AUTO_ORDER ? is_likely_folded(job, &call.layout) : order == ASCQ_FOLDED;
    return has_two_orders(job) && folds ? FOLDED_KERNEL : matmul_kernel_for(job, &call);
}

static void build_steps(const job *job, steps *s)
{
    const quantized_matmul call = quant_matmul_of(job);
    const matmul_result y = dequantized_product(s, &call, kernel_of(job));
    store(s, Y, y.v, y.mode);
}

/* ---- The kernels. A tiling search gives their keys. */

#define TAKES(function, kernel)                                                                    \
    static bool function(const job *job, int key)                                                  \
    {                                                                                              \
        (void)key;                                                                                 \
        return kernel_of(job) == (kernel);                                                         \
    }

TAKES(is_w4a8, W4A8_KERNEL)
TAKES(is_mx, MX_KERNEL)
TAKES(is_block, BLOCK_KERNEL)
TAKES(is_raw, RAW_KERNEL)
TAKES(is_fixpipe, FIXPIPE_KERNEL)
TAKES(is_folded, FOLDED_KERNEL)

/* clang-format off */
static const key_row keys[] = {
    {{SOC_950,  ASCQ_ANY_KEY, "RunWeightQuantMxBlazeSwat",     "w4a8: e4m3fn by float4"},                        is_w4a8},
    {{SOC_950,  ASCQ_ANY_KEY, "QbmmMxKernel",                  "mx: e8m0 scales"},                               is_mx},
    {{SOC_950,  ASCQ_ANY_KEY, "QbmmCmctPertileKernel",         "block: block scales"},                           is_block},
    {{SOC_950,  ASCQ_ANY_KEY, "MatMulASWKernel",               "raw: an int32 y"},                               is_raw},
    {{SOC_950,  ASCQ_ANY_KEY, "MatMulASWKernel",               "fixpipe: a packed scale, or one multiplier"},    is_fixpipe},
    {{SOC_950,  ASCQ_ANY_KEY, "QuantBmmPertokenRegbaseKernel", "vector: the rest"},                              always},
    {{SOC_910B, ASCQ_ANY_KEY, "BmmDequant",                    "raw: an int32 y"},                               is_raw},
    {{SOC_910B, ASCQ_ANY_KEY, "BmmDequant",                    "fixpipe: a packed scale"},                       is_fixpipe},
    {{SOC_910B, ASCQ_ANY_KEY, "BmmDequantPertokenOpt",         "folded: int8 with pertoken_scale, M up to 256"}, is_folded},
    {{SOC_910B, ASCQ_ANY_KEY, "BmmDequantBf16, BmmDequantPertoken", "chained: the rest"},                        always},
};
/* clang-format on */

/* ---- For checks. */

static bool rebuild_in_other_order(steps *s)
{
    return has_two_orders(s->job) &&
           rebuild_with(s, "scale_order",
                        kernel_of(s->job) == FOLDED_KERNEL ? "chained" : "folded");
}

/* It is a bug only against an order that the call asks for. */
static bool take_other_order(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the scales are %s",
                kernel_of(s->job) == FOLDED_KERNEL ? "applied one after the other (chained)"
                                                   : "multiplied together first (folded)");
    return ATTRS_OF(attrs_type, s->job).scale_order != ASCQ_AUTO_ORDER && rebuild_in_other_order(s);
}

static bool mix_orders(steps *s, int folds_likelier, text *words)
{
    if (!has_two_orders(s->job))
        return false;
    const quantized_matmul call = quant_matmul_of(s->job);
    s->count = 0;
    store(s, Y, either_order(s, &call, folds_likelier), NEAREST);
    text_append(words, "the scales are folded in some elements and chained in others, where one "
                       "kernel serves all of y");
    return true;
}

/* The 950 may split K, and then casts on the vector unit, which does not saturate. */
static bool take_other_kernel(steps *s)
{
    const job *job = s->job;
    if (!runs_on(job, SOC_950))
        return ATTRS_OF(attrs_type, job).scale_order == ASCQ_AUTO_ORDER &&
               rebuild_in_other_order(s);
    encoding *to = &s->list[s->stores[Y]].to;
    if (!to->saturate || saturates(job) || !dtype_in(to->format->dtype, HALF_DTYPES) ||
        element_count(job->in[SCALE]) > 1)
        return false;
    to->saturate = false;
    return true;
}

static const char *inferred_step(const job *job, wrong_element wrong)
{
    const bool is_largest = fabsf(wrong.golden) == largest_value(job->plan.outputs[Y].dtype);
    if (kernel_of(job) == FIXPIPE_KERNEL && !runs_on(job, SOC_950) && is_largest &&
        isinf(wrong.device))
        return "the 910B's output stage saturates a float result of integers";
    return inferred_nan_scale(job, wrong.golden);
}

static const bug bugs[] = {{"untruncated_scale", keep_scale_bits, 1, NULL},
                           {"rounded_scale", round_scale_bits, 1, NULL},
                           {"truncated_scale", truncate_scale, 1, NULL},
                           {"rounding_mode", round_int8_otherwise, OTHER_INT8_ROUNDINGS, NULL},
                           {"floor_half", round_int8_by_floor, 1, NULL},
                           {"other_scale_order", take_other_order, 1, NULL},
                           {"mixed_scale_orders", mix_orders, 2, NULL}};

static const op_quirks quirks = {TABLE(bugs), inferred_step, .other_kernel = take_other_kernel};

/* ---- The table. */

static ascq_status check_values(const job *job)
{
    return check_packed_scales(job, SCALE);
}

static size_t nz_strip(const job *job, int input)
{
    return input == X2 && job->in[X1]->dtype == ASCQ_FLOAT8_E4M3FN ? MX_BLOCK : 0;
}

static const attrs_type defaults = ASCQ_QUANT_MATMUL_ATTRS_INIT;

static const char *const scale_orders[] = {"auto", "chained", "folded", NULL};

static const ascq_tensor_info inputs[] = {
    {"x1", "[..., M, K]: int8, int4 (or int32 that packs it), fp8, hifloat8 or float4", false},
    {"x2", "[..., K, N], like x1; it may be FRACTAL_NZ", false},
    {"scale", "of x2: [1] or [N], also packed in 64 bits; or its MX or block scales", false},
    {"offset", "float32 [1] or [N], with an int8 y; the kernel never reads it", true},
    {"bias", "[N] or [B, 1, N]; an int32 one is added before the scales", true},
    {"pertoken_scale", "of x1: float32 [M]; or its MX or block scales", true},
};
static const ascq_tensor_info outputs[] = {{"y", "[..., M, N]", false}};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, transpose_x1, ASCQ_ATTR_BOOL, NULL, "x1 is stored as [..., K, M]"),
    ATTR(attrs_type, transpose_x2, ASCQ_ATTR_BOOL, NULL, "x2 is stored as [..., N, K]"),
    ATTR(attrs_type, dtype, ASCQ_ATTR_DTYPE, NULL,
         "required: int8, int32, float16, bfloat16 or float32"),
    ATTR(attrs_type, scale_order, ASCQ_ATTR_CHOICE, scale_orders,
         "not the vendor's: the 910B's kernel for int8 with pertoken_scale"),
    ACCUMULATE_ATTR(attrs_type),
    ATTR(attrs_type, group_size, ASCQ_ATTR_INT64, NULL,
         "gm * 2^32 + gn * 2^16 + gk, for MX and block scales"),
};

#define FLOATS "float8_e4m3fn|float8_e5m2|hifloat8"
#define FLOAT_RESULT "dtype=bfloat16|float16|float32 scale_order=auto "

static const op_signature signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_PACKED_INT4, ROLE_PACKED_INT4, ROLE_PACKED_SCALES, ROLE_OFFSETS, ROLE_BIASES,
               ROLE_SCALES},
    .outputs = {ROLE_VALUES},
    .nz_inputs = BIT(X2),
    .samples = {
        ("x1=int8:RxK|KxR x2=x1:KxN|NxK|KxN:NZ|NxK:NZ scale=float32|bfloat16|uint64|int64:N|1 "
         "offset=float32:-|N "
         "bias=int32|float32|float16|bfloat16:-|N pertoken_scale=float32:R|- R=5 K=72 N=40 "
         "dtype=bfloat16|float16|int8|int32"),
        "x1=:2xRxK|RxK x2=:KxN|2xKxN|3x1xKxN bias=:-|2x1xN scale=float32:N transpose_x1=false "
        "transpose_x2=false dtype=bfloat16 scale_order=auto",
        "x1=int4:RxK scale=float32|uint64:N dtype=float16|bfloat16 transpose_x1=false "
        "scale_order=auto",
        "x1=int32:RxK x2=:NxK scale=float32:N K=9 dtype=float16 transpose_x1=false "
        "transpose_x2=true scale_order=auto",
        "x1=" FLOATS " x2=" FLOATS
        " scale=float32|uint64 bias=float32 pertoken_scale=:R|1|- " FLOAT_RESULT,
        ("x1=float8_e4m3fn|float8_e5m2|float4_e2m1:RxK x2=x1:NxK|NxK:NZ scale=float8_e8m0:NxK/64x2 "
         "pertoken_scale=float8_e8m0:RxK/64x2 "
         "bias=float32 group_size=4295032864 transpose_x1=false transpose_x2=true " FLOAT_RESULT),
        ("x1=float8_e4m3fn|float4_e2m1:KxR x2=x1:KxN scale=float8_e8m0:K/64xNx2 "
         "pertoken_scale=float8_e8m0:K/64xRx2 R=6 "
         "bias=float32 group_size=4295032864 transpose_x1=true transpose_x2=false " FLOAT_RESULT),
        ("x1=float8_e4m3fn:RxK x2=float4_e2m1:NxK|NxK:NZ scale=float8_e8m0:NxK/64x2 "
         "pertoken_scale=float8_e8m0:RxK/64x2 "
         "bias=bfloat16|float16:-|1xN group_size=32 transpose_x1=false transpose_x2=true "
         "dtype=bfloat16|float16 scale_order=auto"),
        ("x1=" FLOATS ":RxK x2=x1:KxN scale=float32:K/128xN/128 "
         "pertoken_scale=:RxK/128|R/128xK/128 bias=:- K=136 N=136|8 R=2 "
         "group_size=4303356032|549764202624 transpose_x1=false transpose_x2=false " FLOAT_RESULT),
    }};

static const op_internals internals = {.signature = &signature,
                                       .plan = plan_quant_matmul,
                                       .check_values = check_values,
                                       .nz_strip = nz_strip,
                                       .keys = keys,
                                       .key_count = COUNT_OF(keys),
                                       .steps = build_steps,
                                       .run = run_steps,
                                       .data = &data_of_products,
                                       .quirks = &quirks};

const ascq_op quant_matmul_op = {"quant_matmul",
                                 "a quantized linear layer: y = dequantize(x1 * x2)",
                                 false,
                                 ASCQ_ASCEND910B,
                                 TABLE(inputs),
                                 TABLE(outputs),
                                 TABLE(attributes),
                                 &internals};

ascq_call ascq_quant_matmul_call(const ascq_tensor *x1, const ascq_tensor *x2,
                                 const ascq_tensor *scale, const ascq_tensor *offset,
                                 const ascq_tensor *bias, const ascq_tensor *pertoken_scale,
                                 const attrs_type *attrs)
{
    return (ascq_call){&quant_matmul_op, 1, {x1, x2, scale, offset, bias, pertoken_scale}, attrs};
}

ascq_status ascq_quant_matmul(const ascq_tensor *x1, const ascq_tensor *x2,
                              const ascq_tensor *scale, const ascq_tensor *offset,
                              const ascq_tensor *bias, const ascq_tensor *pertoken_scale,
                              const attrs_type *attrs, const ascq_tensor *y,
                              const ascq_options *options, ascq_error *error)
{
    const ascq_call call =
        ascq_quant_matmul_call(x1, x2, scale, offset, bias, pertoken_scale, attrs);
    return ascq_run(&call, &y, options, error);
}
