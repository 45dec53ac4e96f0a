/* Static quantization that divides: y = cast(x / scales + zero_points). */
#include "ascq/quantize.h"

#include "call/plan.h"
#include "data/by_roles.h"
#include "ops/operators.h"
#include "steps/run.h"
#include "steps/steps.h"

typedef ascq_quantize_attrs attrs_type;

enum {
    X,
    SCALES,
    ZERO_POINTS
};

enum {
    Y
};

/* Counted from the front. */
static int axis_of(const job *job)
{
    const int axis = ATTRS_OF(attrs_type, job).axis;
    return axis < 0 ? axis + job->in[X]->ndim : axis;
}

/* ---- The arithmetic. */

static void build_steps(const job *job, steps *s)
{
    const size_t count = element_count(job->in[X]);
    const size_t channels = element_count(job->in[SCALES]);
    if (count == 0) {
        set_matrix(s, 0, 0);
        return;
    }
    /* A row is a run of elements under one scale or, where that is one element, of all scales. */
    const size_t run = channels == 1 ? count : elements_after(job->in[X], axis_of(job));
    const size_t columns = run > 1 ? run : channels;
    value (*per_channel)(steps *, int) = run > 1 ? per_row : per_column;
    set_matrix(s, count / columns, columns);

    const value x = input(s, X);
    value v = vector_divide(s, x, per_channel(s, SCALES));
    if (job->in[ZERO_POINTS]) /* Else nothing is added, so -0 stays. */
        v = add(s, v, per_channel(s, ZERO_POINTS));
    store(s, Y, called(s, "v", v), SATURATING);
}

/* ---- The kernels. */

static int mode_of(const job *job)
{
    if (element_count(job->in[SCALES]) == 1)
        return 0;
    if (axis_of(job) != job->in[X]->ndim - 1)
        return 2;
    return last_dim(job->in[X]) >= 32 ? 1 : 3;
}

static bool has_key(const job *job, int key)
{
    static const int numbers[] = {[ASCQ_INT8] = 1,
                                  [ASCQ_UINT8] = 2,
                                  [ASCQ_INT32] = 3,
                                  [ASCQ_BFLOAT16] = 4,
                                  [ASCQ_FLOAT32] = 9};
    const int z = job->in[ZERO_POINTS] ? numbers[job->in[ZERO_POINTS]->dtype] : 0;
    return element_count(job->in[X]) > 0 && key == mode_of(job) + 4 * z;
}

/* clang-format off */
#define MODES(z, suffix, zero_points) \
    {{SOC_950, 4 * (z),     "QuantizePerTensor" suffix,       zero_points ", one scale"},                          has_key}, \
    {{SOC_950, 4 * (z) + 2, "QuantizePerHead" suffix,         zero_points ", axis not the last"},                  has_key}, \
    {{SOC_950, 4 * (z) + 1, "QuantizePerChannel" suffix,      zero_points ", the last axis, of 32 or more"},       has_key}, \
    {{SOC_950, 4 * (z) + 3, "QuantizePerChannelNddma" suffix, zero_points ", the last axis, shorter than 32"},     has_key}

static const key_row keys[] = {
    MODES(0, "NoOffsetRegbase", "no zero_points"),
    MODES(1, "Regbase",         "int8 zero_points"),
    MODES(2, "Regbase",         "uint8 zero_points"),
    MODES(3, "Regbase",         "int32 zero_points"),
    MODES(4, "Regbase",         "bfloat16 zero_points"),
    MODES(9, "Regbase",         "float32 zero_points"),
    {{SOC_950, ASCQ_ANY_KEY, "none", "an empty x"}, always},
};
/* clang-format on */

/* ---- What is refused. */

static ascq_status check_dtypes(const job *job)
{
    const dtype_set integers = DTYPE(ASCQ_INT8) | DTYPE(ASCQ_UINT8) | DTYPE(ASCQ_INT32);
    const dtype_set targets = integers | FP8_DTYPES | DTYPE(ASCQ_HIFLOAT8);
    const ascq_dtype target = ATTRS_OF(attrs_type, job).dtype;
    if (target == ASCQ_NO_DTYPE)
        return refuse(job->error, "dtype is missing, but it must be %s",
                      dtype_set_text(targets).chars);
    TRY(require_dtype("dtype", target, targets, "", job->error));
    TRY(require_dtype("x", job->in[X]->dtype, WIDE_FLOAT_DTYPES, "", job->error));
    const bool takes_bfloat16 = job->in[X]->dtype == ASCQ_BFLOAT16;
    TRY(require_dtype("scales", job->in[SCALES]->dtype,
                      WIDE_FLOAT_DTYPES & ~(takes_bfloat16 ? 0 : DTYPE(ASCQ_BFLOAT16)),
                      takes_bfloat16 ? "" : "unless x is bfloat16", job->error));
    if (!job->in[ZERO_POINTS])
        return ASCQ_OK;
    const bool is_bfloat16 = job->in[SCALES]->dtype == ASCQ_BFLOAT16;
    return require_dtype("zero_points", job->in[ZERO_POINTS]->dtype,
                         is_bfloat16 ? DTYPE(ASCQ_BFLOAT16) : integers | DTYPE(ASCQ_FLOAT32),
                         is_bfloat16 ? "with bfloat16 scales" : "unless scales is bfloat16",
                         job->error);
}

static ascq_status check_scales(const job *job)
{
    const ascq_tensor *x = job->in[X];
    const ascq_tensor *scales = job->in[SCALES];
    TRY(require_axis(job, "axis", ATTRS_OF(attrs_type, job).axis, x));
    const int axis = axis_of(job);
    bool fits = scales->ndim == 1 || scales->ndim == x->ndim;
    for (int i = 0; fits && i < scales->ndim; i++)
        fits = scales->shape[i] == 1 ||
               ((scales->ndim == 1 || i == axis) && scales->shape[i] == x->shape[axis]);
    if (!fits)
        return refuse(job->error,
                      "scales is %s, but x is %s, so it must have 1 or %zu elements: in one "
                      "dimension, or in dimension %d (the axis) of %d",
                      shape_text(scales).chars, shape_text(x).chars, (size_t)x->shape[axis], axis,
                      x->ndim);
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    const ascq_tensor *x = job->in[X];
    const ascq_tensor *scales = job->in[SCALES];
    const ascq_tensor *zero_points = job->in[ZERO_POINTS];
    TRY(check_dtypes(job));
    if (x->ndim == 0)
        return refuse(job->error, "x is [], but it must have one dimension or more");
    if (scales->ndim == 1 && last_dim(scales) == 1)
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, axis);
    else
        TRY(check_scales(job));
    if (zero_points && !same_shape(zero_points, scales))
        return refuse(job->error, "zero_points is %s, but it must have the shape of scales, %s",
                      shape_text(zero_points).chars, shape_text(scales).chars);
    add_output(job, with_last_dim(x, ATTRS_OF(attrs_type, job).dtype, last_dim(x)));
    return ASCQ_OK;
}

/* ---- The table. */

static const attrs_type defaults = ASCQ_QUANTIZE_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"x", "float32, float16 or bfloat16", false},
    {"scales", "one element, or one for each index along axis", false},
    {"zero_points", "the shape of scales", true},
};
static const ascq_tensor_info outputs[] = {{"y", "the shape of x", false}};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, dtype, ASCQ_ATTR_DTYPE, NULL,
         "required: int8, uint8, int32 (not packed), fp8 or hifloat8"),
    ATTR(attrs_type, axis, ASCQ_ATTR_INT, NULL, "the dimension of scales"),
};

static const op_signature signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_SCALES, ROLE_OFFSETS},
    .outputs = {ROLE_VALUES},
    .samples = {
        ("x=float16|bfloat16|float32:RxH|RxHxN scales=float32|bfloat16:H|1 "
         "zero_points=int8|uint8|int32|float32|bfloat16:-|scales R=3 H=72|12 N=10 axis=1"),
        "x=:RxNxH|Rx1xH|0xNxH scales=:1x1xH|Rx1x1 axis=-1|0",
    }};

static const op_internals internals = {.signature = &signature,
                                       .plan = plan,
                                       .keys = keys,
                                       .key_count = COUNT_OF(keys),
                                       .steps = build_steps,
                                       .run = run_steps,
                                       .data = &data_by_roles};

const ascq_op quantize_op = {"quantize",
                             "static quantization: y = cast(x / scales + zero_points)",
                             false,
                             ASCQ_ASCEND950,
                             TABLE(inputs),
                             TABLE(outputs),
                             TABLE(attributes),
                             &internals};

ascq_call ascq_quantize_call(const ascq_tensor *x, const ascq_tensor *scales,
                             const ascq_tensor *zero_points, const attrs_type *attrs)
{
    return (ascq_call){&quantize_op, 1, {x, scales, zero_points}, attrs};
}

ascq_status ascq_quantize(const ascq_tensor *x, const ascq_tensor *scales,
                          const ascq_tensor *zero_points, const attrs_type *attrs,
                          const ascq_tensor *y, const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_quantize_call(x, scales, zero_points, attrs);
    return ascq_run(&call, &y, options, error);
}
