/* Quantization with a scale that is taken from the data. x is [..., H], in R rows. */
#include "ascq/dynamic_quant.h"

#include "call/plan.h"
#include "check/quirks.h"
#include "data/by_roles.h"
#include "ops/operators.h"
#include "steps/run.h"
#include "steps/steps.h"

typedef ascq_dynamic_quant_attrs attrs_type;

enum {
    X,
    SMOOTH_SCALES,
    GROUP_INDEX
};

enum {
    Y,
    SCALE,
    OFFSET
};

enum {
    MAX_GROUPS = 1024,
    LONGEST_950_TOKEN = 77808,
    CHUNK = 10240,
    VECTOR = 64 /* In float32. */
};

static const char *const modes[] = {"pertoken", "pertensor", "perchannel", NULL};

static size_t channel_length(const ascq_tensor *x)
{
    return (size_t)x->shape[x->ndim - 2];
}

/* ---- The arithmetic. */

/* What the largest value becomes. */
static float top_of(attrs_type attrs)
{
    if (attrs.dst_type == ASCQ_HIFLOAT8 && attrs.dst_type_max >= 1e-6f)
        return attrs.dst_type_max;
    return largest_value(attrs.dst_type == ASCQ_INT32 ? ASCQ_INT4 : attrs.dst_type);
}

/* An integer type has one more value below zero than above. */
static float span_of(attrs_type attrs)
{
    return 2 * top_of(attrs) + (dtype_in(attrs.dst_type, INTEGER_DTYPES) ? 1.0f : 0.0f);
}

static bool goes_in_chunks(const job *job)
{
    return job->plan.key == 6 || job->plan.key == 8;
}

/* max_abs, highest or lowest, over the elements that share a scale. */
static value extreme(steps *s, value (*reduction)(steps *, value, unit_shape), value v)
{
    const size_t length = channel_length(s->job->in[X]);
    const unit_shape units[] = {[ASCQ_PER_TOKEN] = WHOLE_ROW,
                                [ASCQ_PER_TENSOR] = WHOLE_TENSOR,
                                [ASCQ_PER_CHANNEL] = COLUMN_BLOCKS(length, length)};
    const value found = reduction(s, v, units[ATTRS_OF(attrs_type, s->job).quant_mode]);
    return goes_in_chunks(s->job) ? in_chunks(s, found, CHUNK) : found;
}

/* A defect of keys 0 and 1: beyond 256 vectors, the second pass of the maximum starts one vector
 * early, and so the last whole vector is left out. It is still quantized. */
static value without_gap(steps *s, value v)
{
    const size_t vectors = s->columns / VECTOR;
    if (s->job->plan.key > 1 || vectors <= 256)
        return v;
    const window gap = {0, s->rows, (vectors - 1) * VECTOR, VECTOR};
    return choose(s, inside(s, gap), constant(s, 0.0f), v);
}

static value symmetric_910b(steps *s, value v, float top)
{
    const int key = s->job->plan.key;
    const bool takes_product = key == 2 || key == 3 || key == 10 || key == 100;
    const value amax = called(s, "amax", extreme(s, max_abs, without_gap(s, v)));
    const value multiplier =
        (goes_in_chunks(s->job) ? divide : vector_divide)(s, constant(s, top), amax);
    const value scale = takes_product ? multiply(s, amax, constant(s, 1.0f / top))
                                      : divide(s, constant(s, 1.0f), multiplier);
    store(s, SCALE, scale, NEAREST);
    return multiply(s, v, multiplier);
}

static value asymmetric_910b(steps *s, value v, float top, float span)
{
    const value high = called(s, "high", extreme(s, highest, v));
    const value low = called(s, "low", extreme(s, lowest, v));
    const value ratio = divide(s, subtract(s, high, low), constant(s, span));
    const value scale = greater_of(s, ratio, constant(s, 1e-12f)); /* So NaN gives 1e-12. */
    const value offset = subtract(s, constant(s, top), divide(s, high, scale));
    store(s, SCALE, scale, NEAREST);
    store(s, OFFSET, offset, NEAREST);
    const value inverse = divide(s, constant(s, 1.0f), scale);
    return add(s, multiply(s, v, inverse), offset);
}

static value symmetric_950(steps *s, value v, float top)
{
    const value amax = called(s, "amax", extreme(s, max_abs, v));
    const value scale = multiply(s, amax, constant(s, 1.0f / top));
    store(s, SCALE, scale, NEAREST);
    s->amax_becomes = top;
    return vector_divide(s, v, scale);
}

static value asymmetric_950(steps *s, value v, float top, float span)
{
    const value high = called(s, "high", extreme(s, highest, v));
    const value low = called(s, "low", extreme(s, lowest, v));
    const value difference = subtract(s, high, low);
    const value width = add(s, difference, constant(s, 0.0f)); /* A zero is +0. */
    const value scale = multiply(s, width, constant(s, 1.0f / span));
    const value offset = subtract(s, constant(s, top), divide(s, high, scale));
    store(s, SCALE, scale, NEAREST);
    store(s, OFFSET, offset, NEAREST);
    return add(s, vector_divide(s, v, scale), offset);
}

/* Nothing guards the divisions: a row of zeros gives zeros by way of NaN. */
static void build_steps(const job *job, steps *s)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    set_matrix(s, row_count(job->in[X]), last_dim(job->in[X]));
    if (element_count(job->in[X]) == 0)
        return;

    value v = input(s, X);
    if (job->in[SMOOTH_SCALES]) {
        const value smooth =
            (attrs.quant_mode == ASCQ_PER_CHANNEL ? per_row : per_group)(s, SMOOTH_SCALES);
        v = called(s, "v", multiply(s, v, smooth));
    }
    const bool is_950 = runs_on(job, SOC_950);
    const value q =
        attrs.is_symmetrical
            ? (is_950 ? symmetric_950 : symmetric_910b)(s, v, top_of(attrs))
            : (is_950 ? asymmetric_950 : asymmetric_910b)(s, v, top_of(attrs), span_of(attrs));
    store(s, Y, q, SATURATING);
}

/* ---- The kernels. The limits are what fits the 910B's vector buffer of 196352 bytes. */

static bool fits_910b(const job *job, int key)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const ascq_tensor *x = job->in[X];
    const ascq_tensor *groups = job->in[GROUP_INDEX];
    const size_t h = last_dim(x);
    const bool smooths = job->in[SMOOTH_SCALES];
    if (element_count(x) == 0 || (groups != NULL) != (key == 7 || key == 8))
        return false;
    switch (key) {
    case 7:
        return 17 * round_up(h, 16) + 32 * ceil_div(element_count(groups), 8) <= 195328;
    case 100:
        return attrs.is_symmetrical && attrs.dst_type == ASCQ_INT8 &&
               (h == 4096 || h == 5120 || h == 10240) && row_count(x) >= 4 && row_count(x) <= 384;
    case 10:
        return attrs.is_symmetrical && h % 8 == 0 && h >= 128 && h <= (smooths ? 12736 : 16320);
    case 2:
    case 3:
        return (x->dtype == ASCQ_FLOAT16) == (key == 3) && h <= (smooths ? 10272 : 15024);
    case 0:
    case 1:
        return (x->dtype == ASCQ_FLOAT16) == (key == 1) && h <= (smooths ? 11488 : 17744);
    default:
        return true;
    }
}

/* clang-format off */
static const key_row keys[] = {
    {{SOC_910B, 7,   "DynamicQuantMoe",           "group_index, and a row fits the buffer"},                            fits_910b},
    {{SOC_910B, 8,   "DynamicQuantMoeLargeShape", "group_index"},                                                       fits_910b},
    {{SOC_910B, 100, "DynamicQuantSingleRow",     "symmetric int8, H 4096, 5120 or 10240, 4 to 384 rows"},              fits_910b},
    {{SOC_910B, 10,  "DynamicQuantMultiRow",      "symmetric, H a multiple of 8 from 128 to 16320 (smoothed: 12736)"},  fits_910b},
    {{SOC_910B, 2,   "DynamicQuantDbOpt",         "bfloat16, H up to 15024 (smoothed: 10272)"},                         fits_910b},
    {{SOC_910B, 3,   "DynamicQuantDbOpt",         "float16, H up to 15024 (smoothed: 10272)"},                          fits_910b},
    {{SOC_910B, 0,   "DynamicQuant",              "bfloat16, H up to 17744 (smoothed: 11488)"},                         fits_910b},
    {{SOC_910B, 1,   "DynamicQuant",              "float16, H up to 17744 (smoothed: 11488)"},                          fits_910b},
    {{SOC_910B, 6,   "DynamicQuantLargeShapeOpt", "no group_index"},                                                    fits_910b},
    {{SOC_910B, ASCQ_ANY_KEY, "none",                "an empty x"},                                                     always},
    {{SOC_950,  ASCQ_ANY_KEY, "DynamicQuantRegbase", "any call: the kernels of this family have one arithmetic"},       always},
};
/* clang-format on */

/* ---- What is refused. */

static ascq_status check_attributes(const job *job, attrs_type attrs)
{
    const bool is_950 = runs_on(job, SOC_950);
    const dtype_set integers = DTYPE(ASCQ_INT8) | DTYPE(ASCQ_INT4) | DTYPE(ASCQ_INT32);
    TRY(require_dtype("dst_type", attrs.dst_type,
                      integers | (is_950 ? FP8_DTYPES | DTYPE(ASCQ_HIFLOAT8) : 0),
                      is_950 ? "" : "on the 910B", job->error));
    if (!is_950 && attrs.quant_mode != ASCQ_PER_TOKEN)
        return refuse(job->error, "quant_mode is %s, but on the 910B it must be pertoken",
                      modes[attrs.quant_mode]);
    if (!(attrs.dst_type_max >= 0 && attrs.dst_type_max <= (is_950 ? 32768.0f : 0.0f)))
        return refuse(job->error, "dst_type_max is %s, but %s",
                      float_text(attrs.dst_type_max).chars,
                      is_950 ? "it must be from 0 to 32768" : "on the 910B it must be 0");
    return ASCQ_OK;
}

static ascq_status check_groups(const job *job, attrs_type attrs)
{
    const ascq_tensor *groups = job->in[GROUP_INDEX];
    if (groups->dtype != ASCQ_INT32 || groups->ndim != 1 || last_dim(groups) < 1 ||
        last_dim(groups) > MAX_GROUPS)
        return refuse(job->error,
                      "group_index is %s, but it must be int32 [G], with G from 1 to %d",
                      tensor_text(groups).chars, MAX_GROUPS);
    if (!job->in[SMOOTH_SCALES])
        return refuse(job->error, "smooth_scales is missing, but group_index needs it");
    if (attrs.quant_mode == ASCQ_PER_CHANNEL)
        return refuse(job->error, "group_index is given, but quant_mode perchannel takes none");
    if (attrs.quant_mode == ASCQ_PER_TENSOR &&
        dtype_in(attrs.dst_type, DTYPE(ASCQ_INT4) | DTYPE(ASCQ_INT32)))
        return refuse(job->error,
                      "dst_type is %s, but pertensor with group_index it must have 8 bits: that "
                      "kernel puts 4-bit rows in the wrong places, and is not modelled",
                      ascq_dtype_name(attrs.dst_type));
    return ASCQ_OK;
}

static ascq_status check_smooth_scales(const job *job, attrs_type attrs)
{
    const ascq_tensor *x = job->in[X];
    const ascq_tensor *groups = job->in[GROUP_INDEX];
    const ascq_tensor *given = job->in[SMOOTH_SCALES];
    const int64_t width = x->shape[x->ndim - (attrs.quant_mode == ASCQ_PER_CHANNEL ? 2 : 1)];
    const ascq_tensor wanted = groups ? ascq_matrix(x->dtype, groups->shape[0], width, NULL, 0)
                                      : ascq_vector(x->dtype, width, NULL, 0);
    if (given->dtype != wanted.dtype || !same_shape(given, &wanted))
        return refuse(job->error, "smooth_scales is %s, but x is %s, so %s%s it must be %s",
                      tensor_text(given).chars, tensor_text(x).chars, modes[attrs.quant_mode],
                      groups ? " with group_index" : "", tensor_text(&wanted).chars);
    return ASCQ_OK;
}

static ascq_tensor scale_shape(const ascq_tensor *x, ascq_dynamic_quant_mode mode)
{
    if (mode == ASCQ_PER_TENSOR)
        return ascq_vector(ASCQ_FLOAT32, 1, NULL, 0);
    const ascq_tensor tokens = ascq_tensor_of(ASCQ_FLOAT32, x->ndim - 1, x->shape, NULL, 0);
    return mode == ASCQ_PER_TOKEN ? tokens : with_last_dim(&tokens, ASCQ_FLOAT32, last_dim(x));
}

static ascq_status plan(job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const ascq_tensor *x = job->in[X];
    TRY(require_dtype("x", x->dtype, HALF_DTYPES, "", job->error));
    if (x->ndim < 2)
        return refuse(job->error, "x is %s, but it must have two dimensions or more",
                      shape_text(x).chars);
    TRY(check_attributes(job, attrs));
    if (job->in[GROUP_INDEX])
        TRY(check_groups(job, attrs));
    if (job->in[SMOOTH_SCALES])
        TRY(check_smooth_scales(job, attrs));
    if (runs_on(job, SOC_950) && attrs.quant_mode == ASCQ_PER_TOKEN &&
        last_dim(x) > LONGEST_950_TOKEN)
        return refuse(job->error,
                      "x is %s, but pertoken on the 950 its last dimension must be at most %d: "
                      "DynamicQuantPertenLargeMulticore is not modelled",
                      shape_text(x).chars, LONGEST_950_TOKEN);

    TRY(add_quantized_output(job, x, attrs.dst_type));
    add_output(job, scale_shape(x, attrs.quant_mode));
    if (!attrs.is_symmetrical)
        add_output(job, scale_shape(x, attrs.quant_mode));
    if (attrs.dst_type != ASCQ_HIFLOAT8)
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, dst_type_max);
    return ASCQ_OK;
}

static ascq_status check_values(const job *job)
{
    return check_group_ends(job, GROUP_INDEX, row_count(job->in[X]), row_count(job->in[X]));
}

/* ---- For the diagnosis. */

static bool ignore_dst_type_max(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "dst_type_max is ignored: the amax becomes 32768");
    return rebuild_with(s, "dst_type_max", "0");
}

static bool close_gap(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the amax takes in the last whole vector, which the vendor's kernel skips");
    for (value at = 0; at < s->count; at++)
        if (s->list[at].kind == CHOOSE) {
            drop_step(s, at, 2);
            return true;
        }
    return false;
}

static const char *inferred_step(const job *job, wrong_element wrong)
{
    if (wrong.at.output == Y)
        return NULL;
    if (runs_on(job, SOC_950))
        return job->in[GROUP_INDEX] && !ATTRS_OF(attrs_type, job).is_symmetrical
                   ? "with group_index, every asymmetric row's extremes take in its last vector"
                   : NULL;
    if (isnan(wrong.amax))
        return "on the 910B a reduction over a NaN gives NaN, as on the 950";
    return fabsf(wrong.device - wrong.golden) <= fabsf(wrong.golden) * 0x1p-22f &&
                   (goes_in_chunks(job) || !ATTRS_OF(attrs_type, job).is_symmetrical)
               ? "the 910B's scalar unit divides exactly"
               : NULL;
}

static const bug bugs[] = {{"dst_type_max_ignored", ignore_dst_type_max, 1, NULL},
                           {"no_gap", close_gap, 1, NULL}};
static const op_quirks quirks = {TABLE(bugs), .inferred_step = inferred_step};

/* ---- The table. */

static const attrs_type defaults = ASCQ_DYNAMIC_QUANT_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"x", "float16 or bfloat16 [..., H]", false},
    {"smooth_scales", "the dtype of x: [H], [G, H] with groups, or [x.shape[-2]] perchannel", true},
    {"group_index", "int32 [G], the row at which each group ends", true},
};
static const ascq_tensor_info outputs[] = {
    {"y", "the shape of x, quantized", false},
    {"scale", "float32, one a token, channel or tensor", false},
    {"offset", "like scale, unless is_symmetrical", true},
};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, dst_type, ASCQ_ATTR_DTYPE, NULL,
         "int8, int4 or int32 (packed int4); on the 950 also fp8 and hifloat8"),
    ATTR(attrs_type, is_symmetrical, ASCQ_ATTR_BOOL, NULL, "false adds the output offset"),
    ATTR(attrs_type, quant_mode, ASCQ_ATTR_CHOICE, modes, "the 910B has only pertoken"),
    ATTR(attrs_type, dst_type_max, ASCQ_ATTR_FLOAT, NULL,
         "hifloat8: what the amax becomes; 0 is 32768"),
};

static const op_signature signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_SCALES, ROLE_ENDS},
    .outputs = {ROLE_PACKED_INT4, ROLE_SCALES, ROLE_OFFSETS},
    .samples = {
        ("x=float16|bfloat16:RxH|2xRxH smooth_scales=x:-|H|GxH|R group_index=int32:-|G "
         "R=5 H=72|136 G=3 dst_type_max=0|15"),
        "x=:RxH|2xRxH|0xH R=4 H=4096|128",
        "R=2 H=16456|20488 G=2",
    }};

static const op_internals internals = {.signature = &signature,
                                       .plan = plan,
                                       .check_values = check_values,
                                       .keys = keys,
                                       .key_count = COUNT_OF(keys),
                                       .steps = build_steps,
                                       .run = run_steps,
                                       .data = &data_by_roles,
                                       .quirks = &quirks};

const ascq_op dynamic_quant_op = {"dynamic_quant",
                                  "quantization with a scale from each token, channel or tensor",
                                  false,
                                  ASCQ_ASCEND910B,
                                  TABLE(inputs),
                                  TABLE(outputs),
                                  TABLE(attributes),
                                  &internals};

ascq_call ascq_dynamic_quant_call(const ascq_tensor *x, const ascq_tensor *smooth_scales,
                                  const ascq_tensor *group_index, const attrs_type *attrs)
{
    return (ascq_call){&dynamic_quant_op, 1, {x, smooth_scales, group_index}, attrs};
}

ascq_status ascq_dynamic_quant(const ascq_tensor *x, const ascq_tensor *smooth_scales,
                               const ascq_tensor *group_index, const attrs_type *attrs,
                               const ascq_tensor *y, const ascq_tensor *scale,
                               const ascq_tensor *offset, const ascq_options *options,
                               ascq_error *error)
{
    const ascq_call call = ascq_dynamic_quant_call(x, smooth_scales, group_index, attrs);
    return ascq_run(&call, (const ascq_tensor *[]){y, scale, offset}, options, error);
}
