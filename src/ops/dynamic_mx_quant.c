/* Microscaling quantization: each block along one axis shares a power of two. */
#include "ascq/dynamic_mx_quant.h"

#include "call/plan.h"
#include "check/quirks.h"
#include "data/by_roles.h"
#include "formats/mx.h"
#include "ops/operators.h"
#include "steps/mx.h"
#include "steps/run.h"

typedef ascq_dynamic_mx_quant_attrs attrs_type;

enum {
    X
};

enum {
    Y,
    MXSCALE
};

/* How a block's scale is found. The first three are the values of scale_alg. */
enum {
    FLOOR_RULE,
    FP8_CEILING_RULE,
    CARRY_RULE,
    CEILING_RULE
};

enum {
    MAX_BLOCKSIZE = 1024
};

/* A call whose axis is checked. */
typedef struct {
    attrs_type attrs;
    ascq_dtype x_dtype;
    int axis; /* From the front. */
    bool is_last;
    size_t length; /* L, along the axis. */
    size_t after;  /* P, the product of the dimensions after it. */
    int rule;
} mx_call;

static mx_call call_of(const job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const ascq_tensor *x = job->in[X];
    const int axis = attrs.axis < 0 ? attrs.axis + x->ndim : attrs.axis;
    const float top = attrs.dst_type_max;
    const bool can_carry = top == 0 || top == 6 || top == 7;
    return (mx_call){.attrs = attrs,
                     .x_dtype = x->dtype,
                     .axis = axis,
                     .is_last = axis == x->ndim - 1,
                     .length = (size_t)x->shape[axis],
                     .after = elements_after(x, axis),
                     .rule = attrs.scale_alg == CARRY_RULE && !can_carry ? CEILING_RULE
                                                                         : attrs.scale_alg};
}

/* ---- The arithmetic. */

/* The least power of two from 2^-127 on that is not below the ratio. Unlike mx_ceiling_scale, it
 * rounds a subnormal up too. */
static float power_from(float ratio, const step *own)
{
    (void)own;
    const int field = (int)exponent_field(ratio);
    const bool is_above = (float_bits(ratio) & F32_FRACTION) > (field > 0 ? 0 : 0x400000U);
    return isfinite(ratio) ? power_of_two(field + is_above - F32_BIAS) : NAN;
}

static value scale_of(const mx_call *call, steps *s, value amax)
{
    static const named_step fp8_ceiling = {.of = power_from,
                                           .formula = "2^max(ceil(log2($)), -127)"};
    const attrs_type attrs = call->attrs;
    const float top = largest_value(attrs.dst_type);
    switch (call->rule) {
    case FLOOR_RULE:
        return mx_floor_scale(s, amax, (int)exponent_field(top) - F32_BIAS);
    case FP8_CEILING_RULE: {
        const value bounded = maximum(s, amax, constant(s, attrs.max_low_bound));
        const value ratio = multiply(s, bounded, constant(s, 1.0f / top));
        const value scale = apply(s, &fp8_ceiling, ratio, 0);
        return choose(s, amax, scale, constant(s, 0x1p-127f)); /* Zeros ignore the bound. */
    }
    case CARRY_RULE: {
        const bool truncates = call->x_dtype == ASCQ_FLOAT32 && call->is_last;
        s->skips_nan_units = !call->is_last; /* There, a NaN's payload decides. */
        return mx_carry_scale(s, truncates ? amax : narrow_to(s, amax, ASCQ_BFLOAT16),
                              attrs.dst_type_max);
    }
    default:
        return mx_ceiling_scale(s, multiply(s, amax, constant(s, 1.0f / attrs.dst_type_max)));
    }
}

static void build_steps(const job *job, steps *s)
{
    const mx_call call = call_of(job);
    const size_t block = (size_t)call.attrs.blocksize;
    const size_t columns = call.is_last ? call.length : call.after;
    set_matrix(s, element_count(job->in[X]) / columns, columns);

    const value x = input(s, X);
    const unit_shape blocks = call.is_last ? ROW_BLOCKS(block) : COLUMN_BLOCKS(call.length, block);
    const value scale = scale_of(&call, s, called(s, "amax", max_abs(s, x, blocks)));
    store(s, MXSCALE, scale, NEAREST);
    /* Two rules zero a block whose code is 0, even where its values would fit. */
    const value multiplier = call.rule == FLOOR_RULE || call.rule == CARRY_RULE
                                 ? mx_multiplier(s, scale, exponent_of(s, scale))
                                 : divide(s, constant(s, 1.0f), scale);
    value w = multiply(s, x, multiplier);
    /* A product in bfloat16 differs only by underflowing sooner, which only floor can show. */
    if (call.x_dtype == ASCQ_BFLOAT16 && call.attrs.round_mode == ASCQ_FLOOR)
        w = narrow_to(s, w, ASCQ_BFLOAT16);
    store(s, Y, called(s, "w", w), (cast_mode){call.attrs.round_mode, true});
}

/* ---- The kernels. */

static int key_of(const mx_call *call)
{
    const attrs_type attrs = call->attrs;
    const size_t block = min_size((size_t)attrs.blocksize, call->length);
    const bool is_wide = call->after > (call->x_dtype == ASCQ_FLOAT32 ? 64 : 128);
    const int m = attrs.round_mode == ASCQ_RINT ? 1 : attrs.round_mode == ASCQ_ROUND ? 2 : 3;
    if (call->is_last && (attrs.blocksize == MX_BLOCK || block == MX_BLOCK))
        return 33 + 32 * attrs.scale_alg;
    if (call->is_last)
        return ceil_div(call->length, block) % 2 ? 4096 : 8192;
    if (is_wide ? block <= 162 : block == MX_BLOCK)
        return 36 + is_wide + 32 * call->rule + 256 * m;
    return call->after <= (call->x_dtype == ASCQ_FLOAT16 ? 32 : 64) && block <= 320 ? 4099 : 4098;
}

static bool has_key(const job *job, int key)
{
    const mx_call call = call_of(job);
    return key == key_of(&call);
}

static bool has_fp8_key(const job *job, int key)
{
    return dtype_in(ATTRS_OF(attrs_type, job).dst_type, FP8_DTYPES) && has_key(job, key);
}

/* clang-format off */
#define BY_DTYPE(key, kernel, condition) \
    {{SOC_950, key, "DynamicMxQuant" kernel "FP8", condition ", fp8"},    has_fp8_key}, \
    {{SOC_950, key, "DynamicMxQuant" kernel,       condition ", float4"}, has_key}
#define BY_WIDTH(rule, m, condition) \
    {{SOC_950, 36 + 32 * (rule) + 256 * (m), "DynamicMxQuantNotTailAxisOptimizeSmallTail", "another axis, narrow, blocks of 32, " condition},    has_key}, \
    {{SOC_950, 37 + 32 * (rule) + 256 * (m), "DynamicMxQuantNotTailAxisOptimizeLargeTail", "another axis, wide, blocks up to 162, " condition}, has_key}
#define BY_ROUNDING(rule, condition) \
    BY_WIDTH(rule, 1, condition ", rint"), BY_WIDTH(rule, 2, condition ", round"), BY_WIDTH(rule, 3, condition ", floor")

static const key_row keys[] = {
    BY_DTYPE(33,   "TailAxis",                  "the last axis, blocks of 32, scale_alg 0"),
    {{SOC_950, 65, "DynamicMxQuantTailAxisFP8", "the last axis, blocks of 32, scale_alg 1"}, has_key},
    {{SOC_950, 97, "DynamicMxQuantTailAxis",    "the last axis, blocks of 32, scale_alg 2"}, has_key},
    BY_DTYPE(4096, "NotTailAxis",               "the last axis, an odd number of blocks"),
    BY_DTYPE(8192, "NotTailAxis",               "the last axis, an even number of blocks"),
    BY_ROUNDING(FLOOR_RULE,                     "scale_alg 0"),
    BY_WIDTH(FP8_CEILING_RULE, 1,               "scale_alg 1"),
    BY_ROUNDING(CARRY_RULE,                     "scale_alg 2, dst_type_max 0, 6 or 7"),
    BY_ROUNDING(CEILING_RULE,                   "scale_alg 2, another dst_type_max"),
    BY_DTYPE(4099, "NotTailAxisOptimize",       "another axis, up to 64 elements after it (float16: 32), blocks up to 320"),
    BY_DTYPE(4098, "NotTailAxis",               "another axis"),
};
/* clang-format on */

/* ---- What is refused. */

static ascq_status check_attributes(const job *job, attrs_type attrs)
{
    TRY(require_dtype("dst_type", attrs.dst_type, FP4_DTYPES | FP8_DTYPES, "", job->error));
    const char *target = ascq_dtype_name(attrs.dst_type);
    const bool is_fp8 = dtype_in(attrs.dst_type, FP8_DTYPES);
    TRY(require_rounding(job, attrs.round_mode, attrs.dst_type,
                         BIT(ASCQ_RINT) | (is_fp8 ? 0 : BIT(ASCQ_ROUND) | BIT(ASCQ_FLOOR))));
    if (attrs.blocksize < MX_BLOCK || attrs.blocksize > MAX_BLOCKSIZE || attrs.blocksize % MX_BLOCK)
        return refuse(job->error, "blocksize is %d, but it must be a multiple of 32, from 32 to %d",
                      attrs.blocksize, MAX_BLOCKSIZE);
    const bool can_carry = attrs.dst_type == ASCQ_FLOAT4_E2M1 && attrs.blocksize == MX_BLOCK;
    if (attrs.scale_alg != 0 && attrs.scale_alg != (is_fp8 ? 1 : can_carry ? 2 : 0))
        return refuse(job->error, "scale_alg is %d, but for %s with blocksize %d it must be 0%s",
                      attrs.scale_alg, target, attrs.blocksize,
                      is_fp8      ? " or 1"
                      : can_carry ? " or 2"
                                  : "");
    if (attrs.dst_type_max != 0 && !(attrs.dst_type_max >= 6 && attrs.dst_type_max <= 12))
        return refuse(job->error, "dst_type_max is %s, but it must be 0, or from 6 to 12",
                      float_text(attrs.dst_type_max).chars);
    const float bound = attrs.max_low_bound;
    if (bound != 0 && !(attrs.scale_alg == 1 && bound > 0 && isfinite(bound)))
        return refuse(job->error, "max_low_bound is %s, but with scale_alg %d it must be %s",
                      float_text(bound).chars, attrs.scale_alg,
                      attrs.scale_alg == 1 ? "finite, and 0 or more" : "0");
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const ascq_tensor *x = job->in[X];
    TRY(require_dtype("x", x->dtype, WIDE_FLOAT_DTYPES, "", job->error));
    if (x->ndim == 0 || x->ndim == ASCQ_MAX_DIMS || element_count(x) == 0)
        return refuse(job->error, "x is %s, but it must have 1 to %d dimensions, and not be empty",
                      shape_text(x).chars, ASCQ_MAX_DIMS - 1);
    TRY(require_axis(job, "axis", attrs.axis, x));
    TRY(check_attributes(job, attrs));
    const mx_call call = call_of(job);
    if (x->dtype == ASCQ_FLOAT32 && (attrs.blocksize != MX_BLOCK || call.length < MX_BLOCK))
        return refuse(job->error,
                      "x is %s and blocksize is %d, but float32 needs blocksize 32, and 32 "
                      "elements or more along the axis",
                      tensor_text(x).chars, attrs.blocksize);
    if (attrs.scale_alg == 2 && (key_of(&call) == 4098 || key_of(&call) == 4099))
        return refuse(job->error,
                      "x is %s, but with scale_alg 2 axis %d must have 32 elements or more: key %d "
                      "finds its scales otherwise, and is not modelled",
                      shape_text(x).chars, attrs.axis, key_of(&call));

    TRY(add_quantized_output(job, x, attrs.dst_type));
    ascq_tensor scales = ascq_tensor_of(ASCQ_FLOAT8_E8M0, x->ndim, x->shape, NULL, 0);
    scales.shape[call.axis] = (int64_t)ceil_div(call.length, 2 * (size_t)attrs.blocksize);
    scales.shape[scales.ndim++] = 2;
    add_output(job, scales);
    if (attrs.scale_alg != 2)
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, dst_type_max);
    return ASCQ_OK;
}

/* ---- For the diagnosis. */

static bool swap_scale_alg(steps *s, int variant, text *words)
{
    (void)variant;
    const attrs_type attrs = ATTRS_OF(attrs_type, s->job);
    const char *other = attrs.scale_alg ? "0" : dtype_in(attrs.dst_type, FP8_DTYPES) ? "1" : "2";
    text_append(words, "scale_alg is taken as %s", other);
    return attrs.dst_type != ASCQ_FLOAT4_E1M2 && rebuild_with(s, "scale_alg", other);
}

static bool ignore_dst_type_max(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "dst_type_max is ignored, and taken as 6");
    return rebuild_with(s, "dst_type_max", "0");
}

static bool ignore_max_low_bound(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "max_low_bound is ignored");
    return rebuild_with(s, "max_low_bound", "0");
}

static const char *inferred_step(const job *job, wrong_element wrong)
{
    const mx_call call = call_of(job);
    if (call.x_dtype == ASCQ_FLOAT16 && !isfinite(wrong.amax))
        return "the cast from float16 to bfloat16 keeps infinity and NaN";
    /* A subnormal element shows only in such a block, or as -0 under floor. */
    const bool has_subnormal = wrong.amax < 0x1p-100f || wrong.amax >= 0x1p127f ||
                               (call.attrs.round_mode == ASCQ_FLOOR && wrong.device == 0);
    return wrong.at.output == Y && call.x_dtype == ASCQ_BFLOAT16 && wrong.amax > 0 &&
                   isfinite(wrong.amax) && has_subnormal
               ? "the multiplication in bfloat16 keeps subnormals"
               : NULL;
}

static const bug bugs[] = {{"other_scale_alg", swap_scale_alg, 1, NULL},
                           {"dst_type_max_ignored", ignore_dst_type_max, 1, NULL},
                           {"max_low_bound_ignored", ignore_max_low_bound, 1, NULL}};
static const op_quirks quirks = {TABLE(bugs), .inferred_step = inferred_step};

/* ---- The table. */

static const attrs_type defaults = ASCQ_DYNAMIC_MX_QUANT_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {{"x", "float16, bfloat16 or float32", false}};
static const ascq_tensor_info outputs[] = {
    {"y", "the shape of x, quantized", false},
    {"mxscale", "e8m0, one a block, with the blocks in pairs", false},
};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, axis, ASCQ_ATTR_INT, NULL, "the dimension along which the blocks lie"),
    ATTR(attrs_type, dst_type, ASCQ_ATTR_DTYPE, NULL, "float4 or fp8"),
    ATTR(attrs_type, round_mode, ASCQ_ATTR_CHOICE, rounding_names,
         "rint; for float4 also round and floor"),
    ATTR(attrs_type, blocksize, ASCQ_ATTR_INT, NULL, "a multiple of 32, up to 1024"),
    ATTR(attrs_type, scale_alg, ASCQ_ATTR_INT, NULL,
         "0 rounds scales down; 1 (fp8) and 2 (float4_e2m1) round them up"),
    ATTR(attrs_type, dst_type_max, ASCQ_ATTR_FLOAT, NULL,
         "scale_alg 2: the most that an amax becomes, from 6 to 12; 0 is 6"),
    ATTR(attrs_type, max_low_bound, ASCQ_ATTR_FLOAT, NULL, "scale_alg 1: the least amax"),
};

static const op_signature signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES},
    .outputs = {ROLE_VALUES, ROLE_SCALES},
    .samples = {
        ("x=bfloat16|float16|float32:RxH|2xRxH R=3 H=96|168 axis=-1 blocksize=32|64 "
         "scale_alg=0|1|2 dst_type_max=0|7|9 max_low_bound=0|0.5"),
        "x=:HxP|RxHxP R=2 H=72|20 P=6|66|130 axis=-2",
        "x=:RxHxP R=1 H=40 P=6|130 axis=1 blocksize=32 scale_alg=2 dst_type=float4_e2m1",
    }};

static const op_internals internals = {.signature = &signature,
                                       .plan = plan,
                                       .keys = keys,
                                       .key_count = COUNT_OF(keys),
                                       .steps = build_steps,
                                       .run = run_steps,
                                       .data = &data_by_roles,
                                       .quirks = &quirks};

const ascq_op dynamic_mx_quant_op = {"dynamic_mx_quant",
                                     "quantization with a power of two for each block of an axis",
                                     false,
                                     ASCQ_ASCEND950,
                                     TABLE(inputs),
                                     TABLE(outputs),
                                     TABLE(attributes),
                                     &internals};

ascq_call ascq_dynamic_mx_quant_call(const ascq_tensor *x, const attrs_type *attrs)
{
    return (ascq_call){&dynamic_mx_quant_op, 1, {x}, attrs};
}

ascq_status ascq_dynamic_mx_quant(const ascq_tensor *x, const attrs_type *attrs,
                                  const ascq_tensor *y, const ascq_tensor *mxscale,
                                  const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_dynamic_mx_quant_call(x, attrs);
    return ascq_run(&call, (const ascq_tensor *[]){y, mxscale}, options, error);
}
