/* Consecutive groups of rows of x, each multiplied by its own weight. */
#include "ascq/grouped_matmul.h"

#include "check/quirks.h"
#include "data/products.h"
#include "ops/matmul/epilogues.h"
#include "ops/matmul/operands.h"
#include "ops/operators.h"
#include "steps/run.h"

typedef ascq_grouped_matmul_attrs attrs_type;

enum {
    SCALE = GROUP_LIST + 1,
    PER_TOKEN_SCALE,
    BIAS
};

enum {
    Y
};

static ascq_dtype result_of(const job *job)
{
    const ascq_dtype given = ATTRS_OF(attrs_type, job).output_dtype;
    return given == ASCQ_NO_DTYPE ? job->in[X]->dtype : given;
}

static bool is_integer(const job *job, int key)
{
    (void)key;
    return job->in[X]->dtype == ASCQ_INT8 && result_of(job) == ASCQ_INT32;
}

static bool is_plain(const job *job, int key)
{
    (void)key;
    return dtype_in(job->in[X]->dtype, HALF_DTYPES);
}

static bool is_mx(const job *job, int key)
{
    (void)key;
    return job->in[X]->dtype == ASCQ_FLOAT4_E2M1 ||
           (dtype_in(job->in[X]->dtype, FP8_DTYPES) && job->in[SCALE] &&
            job->in[SCALE]->dtype == ASCQ_FLOAT8_E8M0);
}

/* ---- The arithmetic. */

static void build_steps(const job *job, steps *s)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const bool is_scaled = job->in[SCALE] && !is_mx(job, 0);
    const bool has_late_bias = is_scaled && job->in[BIAS] && job->in[BIAS]->dtype != ASCQ_INT32;
    matmul_layout layout = experts_layout(job, attrs.transpose_weight);
    layout.accumulate = attrs.accumulate;
    layout.bias = has_late_bias ? ABSENT : input_if_given(job, BIAS);
    if (is_mx(job, 0)) {
        layout.x.scales = PER_TOKEN_SCALE;
        layout.weight.scales = SCALE;
    }
    set_matmul(s, layout);
    stop_after_groups(s);

    value v = sum_of_products(s);
    if (is_scaled) {
        epilogue_terms terms = {per_expert(s, SCALE), ABSENT, ABSENT};
        terms.token_scale = job->in[PER_TOKEN_SCALE] ? per_row(s, PER_TOKEN_SCALE) : ABSENT;
        terms.bias = has_late_bias ? per_expert(s, BIAS) : ABSENT;
        const bool is_copied = result_of(job) != ASCQ_BFLOAT16 || job->in[PER_TOKEN_SCALE];
        v = scaled_in_turn(s, v, terms, is_copied && !runs_on(job, SOC_950));
    }
    store(s, Y, v, is_integer(job, 0) ? SATURATING : NEAREST);
}

/* clang-format off */
static const key_row keys[] = {
    {{SOC_910B, ASCQ_ANY_KEY, "GMMCompute",             "integer: int8 to int32"},        is_integer},
    {{SOC_910B, ASCQ_ANY_KEY, "GMMCompute",             "plain: float16 or bfloat16 x"},  is_plain},
    {{SOC_910B, ASCQ_ANY_KEY, "GMMQuantMixCoreCompute", "scaled: the rest"},              always},
    {{SOC_950,  ASCQ_ANY_KEY, "GmmASWKernel",           "integer: int8 to int32"},        is_integer},
    {{SOC_950,  ASCQ_ANY_KEY, "GroupedMatMulKernel",    "plain: float16 or bfloat16 x"},  is_plain},
    {{SOC_950,  ASCQ_ANY_KEY, "GmmTensorApiMxKernel",   "MX: e8m0 scales"},               is_mx},
    {{SOC_950,  ASCQ_ANY_KEY, "GQmmMixRegbaseKernel",   "scaled: the rest"},              always},
};
/* clang-format on */

/* ---- What is refused. */

static ascq_status check_attributes(const job *job, attrs_type attrs)
{
    if (attrs.split_item != 2 && attrs.split_item != 3)
        return refuse(job->error,
                      "split_item is %d, but lists of outputs are not modelled: it must be 2 or 3",
                      attrs.split_item);
    if (attrs.group_type != 0)
        return refuse(job->error,
                      "group_type is %d, but only groups of rows are modelled: it must be 0",
                      attrs.group_type);
    if (attrs.group_list_type != ASCQ_GROUP_ENDS && attrs.group_list_type != ASCQ_GROUP_COUNTS)
        return refuse(
            job->error,
            "group_list_type is %d, but it must be 0, for running totals, or 1, for counts",
            attrs.group_list_type);
    if (attrs.transpose_x)
        return refuse(job->error,
                      "transpose_x is true, but that is not modelled: it must be false");
    if (attrs.act_type != 0)
        return refuse(job->error, "act_type is %d, but activations are not modelled: it must be 0",
                      attrs.act_type);
    return ASCQ_OK;
}

/* An empty set is an input that must be left out. */
typedef struct {
    dtype_set y;
    dtype_set scale;
    dtype_set per_token_scale;
    dtype_set bias;
} companions;

static companions companions_of(const job *job)
{
    const ascq_dtype x = job->in[X]->dtype;
    const dtype_set y = dtype_in(result_of(job), ALL_DTYPES) ? DTYPE(result_of(job)) : 0;
    const dtype_set float32 = DTYPE(ASCQ_FLOAT32);
    const dtype_set e8m0 = DTYPE(ASCQ_FLOAT8_E8M0);
    const dtype_set int32 = DTYPE(ASCQ_INT32);
    const bool is_950 = runs_on(job, SOC_950);
    if (is_plain(job, 0))
        return (companions){DTYPE(x), 0, 0, is_950 ? y | float32 : x == ASCQ_FLOAT16 ? y : float32};
    if (is_mx(job, 0))
        return (companions){WIDE_FLOAT_DTYPES, e8m0, e8m0, x == ASCQ_FLOAT4_E2M1 ? float32 : 0};
    if (x != ASCQ_INT8)
        return (companions){WIDE_FLOAT_DTYPES, float32, float32, 0};
    if (is_integer(job, 0))
        return (companions){int32, 0, 0, int32};
    const dtype_set bfloat16 = y & DTYPE(ASCQ_BFLOAT16);
    if (is_950)
        return (companions){HALF_DTYPES | int32, bfloat16 | float32, float32, int32 | float32 | y};
    return (companions){HALF_DTYPES | int32, bfloat16 ? bfloat16 : float32, float32,
                        int32 | (job->in[PER_TOKEN_SCALE] ? bfloat16 : 0)};
}

static ascq_status check_dtypes(const job *job)
{
    const companions allowed = companions_of(job);
    text when = {""};
    text_append(&when, "with %s x", ascq_dtype_name(job->in[X]->dtype));
    if (job->in[X]->dtype == ASCQ_INT8 && result_of(job) == ASCQ_INT8)
        text_append(&when, ", since an int8 output is not modelled,");
    TRY(require_dtype("output_dtype", result_of(job), allowed.y, when.chars, job->error));
    text_append(&when, " and %s y on the %s", ascq_dtype_name(result_of(job)),
                runs_on(job, SOC_950) ? "950" : "910B");
    TRY(require_presence(job, SCALE, allowed.scale != 0, when.chars));
    TRY(require_input_dtype(job, SCALE, allowed.scale, when.chars));
    if (is_mx(job, 0))
        TRY(require_presence(job, PER_TOKEN_SCALE, true, "with MX scales"));
    TRY(require_input_dtype(job, PER_TOKEN_SCALE, allowed.per_token_scale, when.chars));
    return require_input_dtype(job, BIAS, allowed.bias, when.chars);
}

static ascq_status check_shapes(const job *job, const matmul_layout *layout)
{
    const ascq_tensor *weight = job->in[WEIGHT];
    const ascq_tensor *table = SHAPE(weight->shape[0], (int64_t)layout->weight.lines);
    TRY(require_groups(job, (size_t)weight->shape[0], (size_t)weight->shape[0]));
    TRY(require_shape(job, BIAS, table, NULL));
    TRY(require_expert_scales(job, layout, PER_TOKEN_SCALE, SCALE));
    if (runs_on(job, SOC_950) && layout->weight.lines == 1 && job->in[SCALE] && !is_mx(job, 0))
        return refuse(job->error,
                      "weight is %s, but with a scale N must be above 1: on the 950 that "
                      "selects per-tensor scaling, which is not modelled",
                      shape_text(weight).chars);
    if (!runs_on(job, SOC_950) && max_size(layout->depth, last_dim(weight)) > LONGEST_STORED_ROW)
        return refuse(job->error,
                      "weight is %s, but on the 910B K and its last dimension must be at most %d",
                      shape_text(weight).chars, LONGEST_STORED_ROW);
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const dtype_set floats = runs_on(job, SOC_950) ? NARROW_FLOATS | DTYPE(ASCQ_FLOAT4_E2M1) : 0;
    TRY(check_attributes(job, attrs));
    TRY(check_experts(job, DTYPE(ASCQ_INT8) | HALF_DTYPES | floats, attrs.transpose_weight));
    TRY(check_dtypes(job));
    const matmul_layout layout = experts_layout(job, attrs.transpose_weight);
    TRY(check_shapes(job, &layout));
    if (job->in[X]->dtype == ASCQ_INT8)
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, accumulate);
    add_output(job, with_last_dim(job->in[X], result_of(job), layout.weight.lines));
    return ASCQ_OK;
}

/* ---- The table. */

static tensor_role group_role(const job *job)
{
    return ATTRS_OF(attrs_type, job).group_list_type == ASCQ_GROUP_COUNTS ? ROLE_COUNTS : ROLE_ENDS;
}

static const char *inferred_step(const job *job, wrong_element wrong)
{
    return inferred_nan_scale(job, wrong.golden);
}

static const bug bugs[] = {{"truncated_scale", truncate_scale, 1, NULL}};
static const op_quirks quirks = {TABLE(bugs), .inferred_step = inferred_step};

static const attrs_type defaults = ASCQ_GROUPED_MATMUL_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"x", "[M, K]: int8, float16, bfloat16; on the 950 also fp8, hifloat8 and float4", false},
    {"weight", "[E, K, N], like x; it may be FRACTAL_NZ", false},
    {"group_list", "int64 [E]: each group's end, or its number of rows", false},
    {"scale", "[E, N]; or the weight's MX scales", true},
    {"per_token_scale", "float32 [M]; or the MX scales of x", true},
    {"bias", "[E, N]; an int32 one is added before the scales", true},
};
static const ascq_tensor_info outputs[] = {
    {"y", "[M, N]; rows after the last group are not written", false}};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, split_item, ASCQ_ATTR_INT, NULL, "required: 2 or 3, which are alike"),
    ATTR(attrs_type, group_type, ASCQ_ATTR_INT, NULL, "required: 0, for groups of rows"),
    ATTR(attrs_type, group_list_type, ASCQ_ATTR_INT, NULL, "0 for running totals, 1 for counts"),
    ATTR(attrs_type, transpose_weight, ASCQ_ATTR_BOOL, NULL, "weight is stored as [E, N, K]"),
    ATTR(attrs_type, transpose_x, ASCQ_ATTR_BOOL, NULL, "only false"),
    ATTR(attrs_type, act_type, ASCQ_ATTR_INT, NULL, "only 0"),
    ATTR(attrs_type, output_dtype, ASCQ_ATTR_DTYPE, NULL, "of y; by default that of x"),
    ACCUMULATE_ATTR(attrs_type),
};

#define MX_OPERANDS                                                                                \
    "x=float8_e4m3fn|float8_e5m2|float4_e2m1 per_token_scale=float8_e8m0:RxK/64x2 bias=float32 "   \
    "output_dtype=bfloat16|float16|float32 "

static const op_signature signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_VALUES, ROLE_GROUP_LIST, ROLE_SCALES, ROLE_SCALES, ROLE_BIASES},
    .outputs = {ROLE_VALUES},
    .nz_inputs = BIT(WEIGHT),
    .samples = {
        ("x=int8:RxK weight=x:ExKxN|ExNxK group_list=int64:E scale=bfloat16|float32:ExN|- "
         "per_token_scale=float32:R|- "
         "bias=int32|float32|float16|bfloat16:-|ExN R=9 E=3 K=72 N=24 split_item=2 group_type=0 "
         "group_list_type=0|1 "
         "transpose_x=false output_dtype=bfloat16|float16|int32"),
        "weight=:ExKxN:NZ|ExNxK:NZ E=2 K=32 N=64",
        "x=bfloat16|float16 scale=:- per_token_scale=:- output_dtype=bfloat16|float16",
        "x=float8_e4m3fn|float8_e5m2|hifloat8 weight=x scale=float32:ExN bias=:- "
        "output_dtype=bfloat16|float16|float32",
        MX_OPERANDS "weight=:ExKxN scale=float8_e8m0:ExK/64xNx2 transpose_weight=false",
        MX_OPERANDS "weight=:ExNxK scale=float8_e8m0:ExNxK/64x2 transpose_weight=true",
    }};

static const op_internals internals = {.signature = &signature,
                                       .plan = plan,
                                       .check_values = check_group_list,
                                       .group_role = group_role,
                                       .keys = keys,
                                       .key_count = COUNT_OF(keys),
                                       .steps = build_steps,
                                       .run = run_steps,
                                       .data = &data_of_products,
                                       .quirks = &quirks};

const ascq_op grouped_matmul_op = {"grouped_matmul",
                                   "a mixture of experts: each group of rows times its own weight",
                                   false,
                                   ASCQ_ASCEND910B,
                                   TABLE(inputs),
                                   TABLE(outputs),
                                   TABLE(attributes),
                                   &internals};

ascq_call ascq_grouped_matmul_call(const ascq_tensor *x, const ascq_tensor *weight,
                                   const ascq_tensor *group_list, const ascq_tensor *scale,
                                   const ascq_tensor *per_token_scale, const ascq_tensor *bias,
                                   const attrs_type *attrs)
{
    return (ascq_call){
        &grouped_matmul_op, 1, {x, weight, group_list, scale, per_token_scale, bias}, attrs};
}

ascq_status ascq_grouped_matmul(const ascq_tensor *x, const ascq_tensor *weight,
                                const ascq_tensor *group_list, const ascq_tensor *scale,
                                const ascq_tensor *per_token_scale, const ascq_tensor *bias,
                                const attrs_type *attrs, const ascq_tensor *y,
                                const ascq_options *options, ascq_error *error)
{
    const ascq_call call =
        ascq_grouped_matmul_call(x, weight, group_list, scale, per_token_scale, bias, attrs);
    return ascq_run(&call, &y, options, error);
}
