#include "ops/swiglu_group_quant/op.h"
#include "steps/run.h"

typedef ascq_swiglu_group_quant_attrs attrs_type;

enum {
    HIFLOAT8_MAX_HIDDEN = 8192,
    HIFLOAT8_ROW_BITS = 256
};

/* Refusals name them, since vllm-ascend's kernel of the same name numbers its modes otherwise. */
static const char *const modes[] = {"fp8 in blocks of 128", "MX", "static HiFloat8",
                                    "dynamic HiFloat8"};

static bool is_hifloat8(attrs_type attrs)
{
    return attrs.quant_mode >= ASCQ_SWIGLU_STATIC_HIFLOAT8;
}

swiglu_call swiglu_call_of(const job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const ascq_tensor *group_index = job->in[SWIGLU_GROUP_INDEX];
    swiglu_call call = {.x = job->in[SWIGLU_X],
                        .weight = job->in[SWIGLU_WEIGHT],
                        .group_index = group_index,
                        .scale = job->in[SWIGLU_SCALE],
                        .attrs = attrs,
                        .y_dtype = is_hifloat8(attrs) ? ASCQ_HIFLOAT8 : attrs.dst_type,
                        .rows = row_count(job->in[SWIGLU_X]),
                        .hidden = last_dim(job->in[SWIGLU_X]) / 2,
                        .groups = group_index ? element_count(group_index) : 1,
                        .clamps = attrs.clamp_limit > 0.0f};
    call.adds_zero = dtype_in(call.y_dtype, FP8_DTYPES);
    if (attrs.quant_mode == ASCQ_SWIGLU_BLOCK_FP8) {
        call.block = SWIGLU_FP8_BLOCK;
        call.scales_per_row = ceil_div(call.hidden, SWIGLU_FP8_BLOCK);
    } else if (attrs.quant_mode == ASCQ_SWIGLU_MX) {
        call.block = MX_BLOCK;
        call.scales_per_row = mx_scale_count(call.hidden);
    }
    return call;
}

static ascq_status check_x(const job *job, const char *when)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const ascq_tensor *x = job->in[SWIGLU_X];
    TRY(require_dtype("x", x->dtype, is_hifloat8(attrs) ? WIDE_FLOAT_DTYPES : HALF_DTYPES, when,
                      job->error));
    const int min_dims = is_hifloat8(attrs) ? 1 : 2;
    const int max_dims = ASCQ_MAX_DIMS - (attrs.quant_mode == ASCQ_SWIGLU_MX);
    if (x->ndim < min_dims || x->ndim > max_dims)
        return refuse(job->error, "x is %s, but %s it must have from %d to %d dimensions",
                      shape_text(x).chars, when, min_dims, max_dims);
    if (element_count(x) == 0 || last_dim(x) % 2)
        return refuse(job->error, "x is %s, but it must be [..., 2H], and not empty",
                      shape_text(x).chars);
    return ASCQ_OK;
}

static ascq_status check_optional_inputs(const job *job, const swiglu_call *call, const char *when)
{
    const ascq_tensor *weight = call->weight;
    if (weight &&
        (weight->dtype != ASCQ_FLOAT32 || weight->ndim == 0 || element_count(weight) != call->rows))
        return refuse(job->error,
                      "weight is %s, but x has %zu rows, so it must be float32 with as many "
                      "elements, in one dimension or more",
                      tensor_text(weight).chars, call->rows);
    const ascq_tensor *counts = call->group_index;
    if (counts && (counts->dtype != ASCQ_INT64 || counts->ndim != 1 || call->groups == 0))
        return refuse(job->error, "group_index is %s, but it must be int64 [G], with G at least 1",
                      tensor_text(counts).chars);
    const ascq_tensor *scale = call->scale;
    if (call->attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8 &&
        (!scale || scale->dtype != ASCQ_FLOAT32 || scale->ndim != 1 ||
         last_dim(scale) != call->groups))
        return refuse(
            job->error,
            "scale is %s, but %s it must be float32 [%zu], one a group; MX is quant_mode 1",
            scale ? tensor_text(scale).chars : "missing", when, call->groups);
    return ASCQ_OK;
}

static ascq_status plan_blocks(job *job, const swiglu_call *call, const char *when)
{
    const attrs_type attrs = call->attrs;
    const bool is_mx = attrs.quant_mode == ASCQ_SWIGLU_MX;
    const bool is_float4 = dtype_in(attrs.dst_type, FP4_DTYPES);
    TRY(require_dtype("dst_type", attrs.dst_type, FP8_DTYPES | (is_mx ? FP4_DTYPES : 0), when,
                      job->error));
    if (attrs.block_size != 0 && (size_t)attrs.block_size != call->block)
        return refuse(job->error, "block_size is %d, but %s it must be 0 or %zu", attrs.block_size,
                      when, call->block);
    if (is_mx && !attrs.round_scale)
        return refuse(job->error, "round_scale is false, but %s it must be true", when);
    if (is_float4 && attrs.output_origin)
        return refuse(job->error, "output_origin is true, but for %s it must be false",
                      ascq_dtype_name(attrs.dst_type));
    if (is_float4 && call->hidden % 2)
        return refuse(job->error, "x is %s, but for %s H, half its last dimension, must be even",
                      shape_text(call->x).chars, ascq_dtype_name(attrs.dst_type));
    if (call->hidden % SWIGLU_FP8_BLOCK)
        TRY(hardware_limit(job, "x is %s, but %s its last dimension must be a multiple of 256",
                           shape_text(call->x).chars, when));

    add_output(job, is_mx ? mx_scales_shape(call->x, call->x->ndim - 1, call->hidden)
                          : with_last_dim(call->x, ASCQ_FLOAT32, call->scales_per_row));
    return ASCQ_OK;
}

static ascq_status plan_hifloat8(job *job, const swiglu_call *call, const char *when)
{
    if (!(call->attrs.dst_type_max > 0.0f))
        return refuse(job->error, "dst_type_max is %s, but %s it must be above 0",
                      float_text(call->attrs.dst_type_max).chars, when);
    /* These pass the vendor's host. On the device they are misread, or overrun a buffer. */
    const size_t multiple = HIFLOAT8_ROW_BITS / (size_t)ascq_dtype_bits(call->x->dtype);
    if (call->hidden % multiple || call->hidden > HIFLOAT8_MAX_HIDDEN)
        TRY(hardware_limit(
            job, "x is %s, but %s H, half its last dimension, must be a multiple of %zu up to %d",
            tensor_text(call->x).chars, when, multiple, HIFLOAT8_MAX_HIDDEN));

    const bool is_dynamic = call->attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8;
    add_output(job, ascq_vector(ASCQ_FLOAT32, is_dynamic ? (int64_t)call->groups : 0, NULL, 0));
    job->plan.ignored_attrs |= ATTR_BIT(attrs_type, dst_type) | ATTR_BIT(attrs_type, block_size) |
                               ATTR_BIT(attrs_type, round_scale);
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    if (attrs.quant_mode < 0 || attrs.quant_mode > ASCQ_SWIGLU_DYNAMIC_HIFLOAT8)
        return refuse(job->error,
                      "quant_mode is %d, but it must be 0 (%s), 1 (%s), 2 (%s) or 3 (%s)",
                      attrs.quant_mode, modes[0], modes[1], modes[2], modes[3]);
    text when = {""};
    const char digit[] = {(char)('0' + attrs.quant_mode), 0};
    text_join(&when,
              (const char *[]){"in quant_mode ", digit, " (", modes[attrs.quant_mode], ")", NULL});
    TRY(check_x(job, when.chars));
    const swiglu_call call = swiglu_call_of(job);
    TRY(check_optional_inputs(job, &call, when.chars));
    if (!call.clamps && attrs.clamp_limit != -1.0f &&
        !(is_hifloat8(attrs) && attrs.clamp_limit == 0.0f))
        return refuse(job->error, "clamp_limit is %s, but %s it must be above 0, or %s for none",
                      float_text(attrs.clamp_limit).chars, when.chars,
                      is_hifloat8(attrs) ? "-1 or 0" : "-1");

    add_output(job, with_last_dim(call.x, call.y_dtype, call.hidden));
    TRY((is_hifloat8(attrs) ? plan_hifloat8 : plan_blocks)(job, &call, when.chars));
    if (attrs.output_origin)
        add_output(job, with_last_dim(call.x, call.x->dtype, call.hidden));
    if (attrs.quant_mode != ASCQ_SWIGLU_STATIC_HIFLOAT8)
        job->plan.ignored_inputs = BIT(SWIGLU_SCALE);
    if (attrs.quant_mode != ASCQ_SWIGLU_DYNAMIC_HIFLOAT8)
        job->plan.ignored_attrs |= ATTR_BIT(attrs_type, dst_type_max);
    return ASCQ_OK;
}

static ascq_status check_values(const job *job)
{
    const swiglu_call call = swiglu_call_of(job);
    /* Modes 0 and 1 stop at the last row, but the kernel's sum must not wrap. */
    const int64_t most = is_hifloat8(call.attrs) ? (int64_t)call.rows : INT64_MAX;
    return check_group_counts(job, SWIGLU_GROUP_INDEX, most);
}

static void warn_of_counts(const job *job, ascq_warning *warning)
{
    const swiglu_call call = swiglu_call_of(job);
    int64_t total = 0;
    for (size_t group = 0; call.group_index && group < call.groups; group++)
        total += load_int64(call.group_index, group);
    warn_of_running_sums(warning, "group_index", total, call.rows);
}

static bool has_key(const job *job, int key)
{
    static const int key_of_mode[] = {1000, 2000, 4100, 4000};
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    if (is_hifloat8(attrs))
        return key == key_of_mode[attrs.quant_mode];
    if (dtype_in(attrs.dst_type, FP4_DTYPES))
        return key == 3000;
    return key == key_of_mode[attrs.quant_mode] + (attrs.output_origin ? 100 : 0);
}

/* clang-format off */
static const key_row keys[] = {
    {{SOC_950, 1000, "SwigluGroupQuantPerf",               "quant_mode 0, no y_origin"},      has_key},
    {{SOC_950, 1100, "SwigluGroupQuantPerf",               "quant_mode 0, y_origin"},         has_key},
    {{SOC_950, 2000, "SwigluMxQuantPerf",                  "quant_mode 1, fp8, no y_origin"}, has_key},
    {{SOC_950, 2100, "SwigluMxQuantPerf",                  "quant_mode 1, fp8, y_origin"},    has_key},
    {{SOC_950, 3000, "SwigluMxFp4QuantPerf",               "quant_mode 1, float4"},           has_key},
    {{SOC_950, 4000, "SwigluGroupQuantDynamicHifp8Kernel", "quant_mode 3"},                   has_key},
    {{SOC_950, 4100, "SwigluGroupQuantStaticHifp8Kernel",  "quant_mode 2"},                   has_key},
};
/* clang-format on */

const op_internals swiglu_group_quant_internals = {.signature = &swiglu_group_quant_signature,
                                                   .plan = plan,
                                                   .check_values = check_values,
                                                   .warn_of_values = warn_of_counts,
                                                   .keys = keys,
                                                   .key_count = COUNT_OF(keys),
                                                   .data = &swiglu_group_quant_data,
                                                   .steps = swiglu_steps,
                                                   .run = run_steps,
                                                   .quirks = &swiglu_quirks};
