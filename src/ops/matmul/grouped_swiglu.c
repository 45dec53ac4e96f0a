/* grouped_matmul, SwiGLU and dynamic quantization in one kernel. */
#include "ascq/grouped_matmul.h"
#include "check/quirks.h"
#include "data/products.h"
#include "ops/matmul/epilogues.h"
#include "ops/matmul/operands.h"
#include "ops/operators.h"
#include "steps/mx.h"
#include "steps/run.h"

typedef ascq_grouped_matmul_swiglu_quant_attrs attrs_type;

enum {
    WEIGHT_SCALE = GROUP_LIST + 1,
    X_SCALE
};

enum {
    Y,
    Y_SCALE
};

enum {
    MX_MODE = 2,
    WIDEST_910B_ROW = 10240,
    NARROWEST_V2_ROW = 128
};

typedef enum {
    V1,
    V2,
    PER_ROW,
    MX
} kernel_row;

/* With the defaults that depend on the call. */
static attrs_type attrs_of(const job *job)
{
    attrs_type attrs = ATTRS_OF(attrs_type, job);
    if (attrs.version == -1)
        attrs.version = runs_on(job, SOC_950) ? 2 : 1;
    if (attrs.quant_dtype == ASCQ_NO_DTYPE)
        attrs.quant_dtype = job->in[X]->dtype;
    return attrs;
}

static kernel_row kernel_of(const job *job)
{
    const attrs_type attrs = attrs_of(job);
    if (runs_on(job, SOC_950))
        return attrs.quant_mode == MX_MODE ? MX : PER_ROW;
    return attrs.version == 1 ? V1 : V2;
}

/* ---- The arithmetic. */

static value dequantized(steps *s, kernel_row kernel, line_part half)
{
    const value sum = part_of(s, sum_of_products(s), half);
    if (kernel == MX)
        return sum;
    const value of_column = part_of(s, per_expert(s, WEIGHT_SCALE), half);
    const value of_row = per_row(s, X_SCALE);
    const epilogue_terms terms = {kernel == V1 ? of_row : of_column,
                                  kernel == V1 ? of_column : of_row, ABSENT};
    return scaled_in_turn(s, sum, terms, false);
}

static value activation(steps *s, kernel_row kernel, float limit)
{
    value a = called(s, "a", dequantized(s, kernel, FIRST_HALF));
    value b = called(s, "b", dequantized(s, kernel, SECOND_HALF));
    if (limit > 0) {
        a = minimum(s, a, constant(s, limit));
        b = minimum(s, b, constant(s, limit));
        b = maximum(s, b, constant(s, -limit));
    }
    return called(s, "v", multiply(s, swish(s, a, 1.0f, vector_divide), b));
}

static void quantize_through_float16(steps *s, value v)
{
    const value amax = called(s, "amax", max_abs(s, v, WHOLE_ROW));
    const value scale = divide(s, amax, constant(s, INT8_MAX));
    store(s, Y_SCALE, scale, NEAREST);
    const value scaled = multiply(s, v, divide(s, constant(s, 1.0f), scale));
    store(s, Y, narrow_to(s, scaled, ASCQ_FLOAT16), SATURATING);
}

static bool fits_int8(float a)
{
    return a > INT8_MIN - 0.5f && a < INT8_MAX + 0.5f;
}

/* Inferred: a cast to int8 that does not saturate. What fits is left for the store to round. */
static float low_byte(float a, const step *own)
{
    (void)own;
    return fits_int8(a) ? a : fabsf(a) < 0x1p31f ? (float)(int8_t)(int32_t)rintf(a) : 0.0f;
}

static range low_bytes(range a, const step *own)
{
    const range of_nan = a.has_nan ? only(0.0f) : NO_VALUE;
    if (!has_numbers(a))
        return of_nan;
    const range ends = {low_byte(a.low, own), low_byte(a.high, own), false};
    const bool is_unwrapped =
        a.low == a.high || rintf(ends.high) - rintf(ends.low) == rintf(a.high) - rintf(a.low);
    return hull(of_nan, is_unwrapped ? hull(only(ends.low), only(ends.high))
                                     : (range){INT8_MIN, INT8_MAX, false});
}

static void quantize_rows(steps *s, value v, kernel_row kernel, attrs_type attrs)
{
    static const named_step wrapping = {low_byte, .of_range = low_bytes,
                                        .formula =
                                            "$ if int8 holds it, else the low byte of its rint"};
    if (attrs.dequant_dtype != ASCQ_FLOAT32)
        v = narrow_to(s, v, attrs.dequant_dtype);
    const value amax = called(s, "amax", max_abs(s, v, WHOLE_ROW));
    const value scale = multiply(s, amax, constant(s, 1.0f / largest_value(attrs.quant_dtype)));
    store(s, Y_SCALE, scale, NEAREST);
    value q = vector_divide(s, v, scale);
    const bool is_int8 = attrs.quant_dtype == ASCQ_INT8;
    if (is_int8 && kernel == PER_ROW)
        q = apply(s, &wrapping, q, 0.0f);
    store(s, Y, q, is_int8 ? SATURATING : NEAREST);
}

static void quantize_blocks(steps *s, value v, ascq_dtype dtype)
{
    const value w = narrow_to(s, v, ASCQ_BFLOAT16);
    const value amax = called(s, "amax", max_abs(s, w, ROW_BLOCKS(MX_BLOCK)));
    const value scale =
        mx_floor_scale(s, amax, (int)exponent_field(largest_value(dtype)) - F32_BIAS);
    store(s, Y_SCALE, scale, NEAREST);
    store(s, Y, multiply(s, w, mx_multiplier(s, scale, exponent_of(s, amax))), SATURATING);
}

static void build_steps(const job *job, steps *s)
{
    const attrs_type attrs = attrs_of(job);
    const kernel_row kernel = kernel_of(job);
    matmul_layout layout = experts_layout(job, attrs.transpose_weight);
    layout.accumulate = attrs.accumulate;
    if (kernel == MX) {
        layout.x.scales = X_SCALE;
        layout.weight.scales = WEIGHT_SCALE;
    }
    set_matmul(s, layout);
    set_matrix(s, layout.x.lines, layout.weight.lines / 2);
    stop_after_groups(s);

    const value v = activation(s, kernel, attrs.swiglu_limit);
    if (kernel == V1)
        quantize_through_float16(s, v);
    else if (kernel == MX)
        quantize_blocks(s, v, attrs.quant_dtype);
    else
        quantize_rows(s, v, kernel, attrs);
}

/* ---- The kernels. */

static bool has_key(const job *job, int key)
{
    const bool splits = row_count(job->in[X]) > 2 * (BIT(23) / last_dim(job->in[WEIGHT]));
    return key == (kernel_of(job) == V2 ? 3 : splits);
}

static bool is_mx(const job *job, int key)
{
    (void)key;
    return kernel_of(job) == MX;
}

/* clang-format off */
static const key_row keys[] = {
    {{SOC_910B, 0,            "GMMSwigluCompute",                      "version 1, M up to 2 * floor(2^23 / N)"}, has_key},
    {{SOC_910B, 1,            "GMMSwigluSplitWorkSpaceCompute",        "version 1, more rows"},                   has_key},
    {{SOC_910B, 3,            "GroupedMatmulDequantSwigluQuantFusion", "version 2"},                              has_key},
    {{SOC_950,  ASCQ_ANY_KEY, "KernelGmmSwiGluMixOnlineDynamic",       "MX: quant_mode 2"},                       is_mx},
    {{SOC_950,  ASCQ_ANY_KEY, "KernelGmmSwiGluPertokenQuant",          "per row: quant_mode 0"},                  always},
};
/* clang-format on */

/* ---- What is refused. */

static ascq_status check_attributes(const job *job, attrs_type attrs)
{
    const bool is_950 = runs_on(job, SOC_950);
    const char *where = is_950 ? "on the 950" : "on the 910B";
    if (attrs.version != 2 && (is_950 || attrs.version != 1))
        return refuse(job->error, "version is %d, but %s it must be %s", attrs.version, where,
                      is_950 ? "2" : "1 or 2");
    if (attrs.group_list_type != ASCQ_GROUP_ENDS &&
        (attrs.version == 1 || attrs.group_list_type != ASCQ_GROUP_COUNTS))
        return refuse(job->error,
                      "group_list_type is %d, but it must be 0, for running totals, or in version "
                      "2 also 1, for counts",
                      attrs.group_list_type);
    if (attrs.dequant_mode != attrs.quant_mode ||
        (attrs.quant_mode != 0 && !(is_950 && attrs.quant_mode == MX_MODE)))
        return refuse(job->error,
                      "dequant_mode is %d and quant_mode is %d, but both must be 0, or on the 950 "
                      "also 2, for MX",
                      attrs.dequant_mode, attrs.quant_mode);
    if (attrs.transpose_weight && !is_950)
        return refuse(job->error, "transpose_weight is true, but on the 910B it must be false");
    if (attrs.swiglu_limit != 0 && (is_950 || !(attrs.swiglu_limit > 0)))
        return refuse(job->error, "swiglu_limit is %s, but %s it must be 0%s",
                      float_text(attrs.swiglu_limit).chars, where, is_950 ? "" : " or above");
    const bool narrows = kernel_of(job) == PER_ROW;
    return require_dtype("dequant_dtype", attrs.dequant_dtype,
                         narrows ? WIDE_FLOAT_DTYPES : DTYPE(ASCQ_FLOAT32),
                         narrows ? "" : "outside the 950's per-row kernel", job->error);
}

static ascq_status check_dtypes(const job *job, attrs_type attrs)
{
    static const char *const kernels[] = {"in version 1", "in version 2 on the 910B",
                                          "with quant_mode 0 on the 950", "with quant_mode 2"};
    const kernel_row kernel = kernel_of(job);
    const ascq_dtype x = job->in[X]->dtype;
    const dtype_set operands = kernel == MX
                                   ? FP8_DTYPES | DTYPE(ASCQ_FLOAT4_E2M1)
                                   : DTYPE(ASCQ_INT8) | (kernel == PER_ROW ? NARROW_FLOATS : 0);
    TRY(require_input_dtype(job, X, operands, kernels[kernel]));
    const dtype_set scales = kernel == MX ? DTYPE(ASCQ_FLOAT8_E8M0)
                             : kernel == V2
                                 ? DTYPE(ASCQ_FLOAT32)
                                 : WIDE_FLOAT_DTYPES & ~(x == ASCQ_INT8 ? 0 : DTYPE(ASCQ_FLOAT16));
    text when = {""};
    text_append(&when, "for %s x %s", ascq_dtype_name(x), kernels[kernel]);
    TRY(require_input_dtype(job, WEIGHT_SCALE, scales, when.chars));
    TRY(require_input_dtype(job, X_SCALE, kernel == MX ? scales : DTYPE(ASCQ_FLOAT32),
                            kernels[kernel]));
    const dtype_set targets = DTYPE(x) | (kernel == MX || dtype_in(x, FP8_DTYPES) ? FP8_DTYPES : 0);
    return require_dtype("quant_dtype", attrs.quant_dtype, targets, when.chars, job->error);
}

static ascq_status check_910b_limits(const job *job, const matmul_layout *layout)
{
    const size_t columns = layout->weight.lines;
    const size_t fewest = kernel_of(job) == V2 ? NARROWEST_V2_ROW : 32;
    if (layout->depth % 16 || layout->depth > LONGEST_STORED_ROW)
        TRY(hardware_limit(job, "K is %zu, but on the 910B it must be a multiple of 16, up to %d",
                           layout->depth, LONGEST_STORED_ROW));
    if (columns % 32 || columns < fewest || columns > WIDEST_910B_ROW)
        TRY(hardware_limit(job,
                           "N is %zu, but on the 910B it must be a multiple of 32, from %zu to %d",
                           columns, fewest, WIDEST_910B_ROW));
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    const attrs_type attrs = attrs_of(job);
    const ascq_tensor *x = job->in[X];
    TRY(check_attributes(job, attrs));
    TRY(check_experts(job, ALL_DTYPES, attrs.transpose_weight));
    TRY(check_dtypes(job, attrs));
    const matmul_layout layout = experts_layout(job, attrs.transpose_weight);
    const size_t experts = (size_t)job->in[WEIGHT]->shape[0];
    const size_t multiple = x->dtype == ASCQ_FLOAT4_E2M1 ? 4 : 2;
    if (layout.weight.lines % multiple)
        return refuse(job->error, "weight is %s, but its N, %zu, must be a multiple of %zu",
                      tensor_text(job->in[WEIGHT]).chars, layout.weight.lines, multiple);
    TRY(require_groups(job, runs_on(job, SOC_950) ? experts : 1, experts));
    TRY(require_expert_scales(job, &layout, X_SCALE, WEIGHT_SCALE));
    if (x->dtype == ASCQ_INT8)
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, accumulate);
    const size_t hidden = layout.weight.lines / 2;
    add_output(job, with_last_dim(x, attrs.quant_dtype, hidden));
    add_output(job, kernel_of(job) == MX ? mx_scales_shape(x, 1, hidden)
                                         : ascq_vector(ASCQ_FLOAT32, x->shape[0], NULL, 0));
    return runs_on(job, SOC_950) ? ASCQ_OK : check_910b_limits(job, &layout);
}

/* ---- For the diagnosis. */

static bool take_other_version(steps *s, int variant, text *words)
{
    (void)variant;
    const char *other = kernel_of(s->job) == V1 ? "2" : "1";
    text_append(words, "the arithmetic is that of version %s", other);
    return kernel_of(s->job) <= V2 && rebuild_with(s, "version", other);
}

static const char *inferred_step(const job *job, wrong_element wrong)
{
    const bool is_near = fabsf(wrong.device - wrong.golden) <= fabsf(wrong.golden) * 0x1p-20f;
    return kernel_of(job) == V1 && wrong.at.output == Y_SCALE && is_near
               ? "the 910B's scalar unit divides the amax by 127 exactly"
               : NULL;
}

static const bug bugs[] = {{"other_version", take_other_version, 1, NULL},
                           {"truncated_scale", truncate_scale, 1, NULL}};
static const op_quirks quirks = {TABLE(bugs), .inferred_step = inferred_step};

/* ---- The table. */

static tensor_role group_role(const job *job)
{
    return ATTRS_OF(attrs_type, job).group_list_type == ASCQ_GROUP_COUNTS ? ROLE_COUNTS : ROLE_ENDS;
}

static const attrs_type defaults = ASCQ_GROUPED_MATMUL_SWIGLU_QUANT_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"x", "[M, K]: int8; on the 950 also fp8, hifloat8 and float4", false},
    {"weight", "[E, K, N], like x; it may be FRACTAL_NZ", false},
    {"group_list", "int64 [E]: each group's end, or its number of rows", false},
    {"weight_scale", "[E, N]; or the weight's MX scales", false},
    {"x_scale", "float32 [M]; or the MX scales of x", false},
};
static const ascq_tensor_info outputs[] = {
    {"y", "[M, N/2], quantized; rows after the last group are not written", false},
    {"y_scale", "float32 [M]; or the MX scales of y", false},
};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, version, ASCQ_ATTR_INT, NULL,
         "of the vendor's operator: 1 or 2; -1 is 1 on the 910B and 2 on the 950"),
    ATTR(attrs_type, group_list_type, ASCQ_ATTR_INT, NULL,
         "0 for running totals; in version 2 also 1 for counts"),
    ATTR(attrs_type, dequant_mode, ASCQ_ATTR_INT, NULL,
         "0 for a scale a row; on the 950 also 2 for MX"),
    ATTR(attrs_type, quant_mode, ASCQ_ATTR_INT, NULL, "the same as dequant_mode"),
    ATTR(attrs_type, dequant_dtype, ASCQ_ATTR_DTYPE, NULL,
         "the 950's per-row kernel rounds the activation to it"),
    ATTR(attrs_type, quant_dtype, ASCQ_ATTR_DTYPE, NULL, "of y; by default that of x"),
    ATTR(attrs_type, transpose_weight, ASCQ_ATTR_BOOL, NULL,
         "on the 950: weight is stored as [E, N, K]"),
    ATTR(attrs_type, swiglu_limit, ASCQ_ATTR_FLOAT, NULL,
         "on the 910B: clamps both halves; 0 for no clamp"),
    ACCUMULATE_ATTR(attrs_type),
};

#define MX_OPERANDS                                                                                \
    "x=float8_e4m3fn|float8_e5m2|float4_e2m1 x_scale=float8_e8m0:RxK/64x2 version=2 "              \
    "dequant_mode=2 quant_mode=2 dequant_dtype=float32 swiglu_limit=0 "                            \
    "quant_dtype=float8_e4m3fn|float8_e5m2|float4_e2m1 H=36|64 "

static const op_signature signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_VALUES, ROLE_GROUP_LIST, ROLE_SCALES, ROLE_SCALES},
    .outputs = {ROLE_VALUES, ROLE_SCALES},
    .nz_inputs = BIT(WEIGHT),
    .samples = {
        ("x=int8:RxK weight=x:ExKx2H|ExKx2H:NZ|Ex2HxK group_list=int64:E "
         "weight_scale=float32|bfloat16|float16:Ex2H "
         "x_scale=float32:R R=5 E=2 K=32 H=64 version=1|2 group_list_type=0|1 swiglu_limit=0|1.5 "
         "quant_dtype=int8 "
         "dequant_dtype=float32|float16|bfloat16"),
        "weight=:ExKx2H R=1640 E=1 K=16 H=5120 version=1 group_list_type=0 dequant_dtype=float32 "
        "transpose_weight=false",
        "x=float8_e4m3fn|float8_e5m2|hifloat8 version=2 swiglu_limit=0 H=64|21 "
        "quant_dtype=float8_e4m3fn|float8_e5m2|hifloat8",
        MX_OPERANDS "weight=:ExKx2H weight_scale=float8_e8m0:ExK/64x2Hx2 transpose_weight=false",
        MX_OPERANDS "weight=:Ex2HxK weight_scale=float8_e8m0:Ex2HxK/64x2 transpose_weight=true",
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

const ascq_op grouped_matmul_swiglu_quant_op = {
    "grouped_matmul_swiglu_quant",
    "a mixture's first projection, with SwiGLU and dynamic quantization",
    false,
    ASCQ_ASCEND910B,
    TABLE(inputs),
    TABLE(outputs),
    TABLE(attributes),
    &internals};

ascq_call ascq_grouped_matmul_swiglu_quant_call(const ascq_tensor *x, const ascq_tensor *weight,
                                                const ascq_tensor *group_list,
                                                const ascq_tensor *weight_scale,
                                                const ascq_tensor *x_scale, const attrs_type *attrs)
{
    return (ascq_call){
        &grouped_matmul_swiglu_quant_op, 1, {x, weight, group_list, weight_scale, x_scale}, attrs};
}

ascq_status ascq_grouped_matmul_swiglu_quant(const ascq_tensor *x, const ascq_tensor *weight,
                                             const ascq_tensor *group_list,
                                             const ascq_tensor *weight_scale,
                                             const ascq_tensor *x_scale, const attrs_type *attrs,
                                             const ascq_tensor *y, const ascq_tensor *y_scale,
                                             const ascq_options *options, ascq_error *error)
{
    const ascq_call call =
        ascq_grouped_matmul_swiglu_quant_call(x, weight, group_list, weight_scale, x_scale, attrs);
    return ascq_run(&call, (const ascq_tensor *[]){y, y_scale}, options, error);
}
