#include "data/by_roles.h"
#include "formats/format.h"
#include "ops/dequant_swiglu_quant/op.h"
#include "steps/run.h"

dequant_call dequant_call_of(const job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const ascq_tensor *counts = job->in[GROUP_INDEX];
    const kernel_family family = runs_on(job, SOC_950) ? ON_950 : counts ? GROUPED : PLAIN;
    const bool is_int32 = job->in[X]->dtype == ASCQ_INT32;
    return (dequant_call){.attrs = attrs,
                          .family = family,
                          .mode = family == PLAIN ? ASCQ_GLU_PLAIN : attrs.swiglu_mode,
                          .is_dynamic = attrs.quant_mode == ASCQ_DYNAMIC_QUANT,
                          .is_int32 = is_int32,
                          .bias = is_int32 && job->in[BIAS] ? job->in[BIAS]->dtype : ASCQ_NO_DTYPE,
                          .rows = row_count(job->in[X]),
                          .hidden = last_dim(job->in[X]) / 2,
                          .groups = counts ? element_count(counts) : 1};
}

/* ---- What is refused. */

static const char *const family_words[] = {"on the 910B with group_index",
                                           "on the 910B without group_index", "on the 950"};

static ascq_status check_attributes(const job *job, const dequant_call *call)
{
    const attrs_type attrs = call->attrs;
    const bool is_950 = call->family == ON_950;
    const char *where = is_950 ? "on the 950" : "on the 910B";
    const dtype_set floats = FP8_DTYPES | FP4_DTYPES | DTYPE(ASCQ_HIFLOAT8);
    TRY(require_dtype("dst_type", attrs.dst_type, DTYPE(ASCQ_INT8) | (is_950 ? floats : 0), where,
                      job->error));
    uint32_t roundings = BIT(attrs.dst_type == ASCQ_HIFLOAT8 ? ASCQ_ROUND : ASCQ_RINT);
    if (dtype_in(attrs.dst_type, FP4_DTYPES)) {
        roundings |= BIT(ASCQ_ROUND) | BIT(ASCQ_FLOOR) | BIT(ASCQ_CEIL) | BIT(ASCQ_TRUNC);
        if (call->hidden % 2)
            return refuse(job->error,
                          "x is %s, but for %s H, half its last dimension, must be even",
                          shape_text(job->in[X]).chars, ascq_dtype_name(attrs.dst_type));
    }
    TRY(require_rounding(job, attrs.round_mode, attrs.dst_type, roundings));
    const int last_mode = is_950 ? ASCQ_GLU_INTERLEAVED : ASCQ_GLU_CLAMPED_AFTER;
    if (attrs.swiglu_mode < 0 || attrs.swiglu_mode > last_mode)
        return refuse(job->error, "swiglu_mode is %d, but %s it must be from 0 to %d",
                      attrs.swiglu_mode, where, last_mode);
    if (!(isfinite(attrs.clamp_limit) && attrs.clamp_limit > 0) &&
        !(attrs.clamp_limit == 0 && attrs.swiglu_mode == ASCQ_GLU_CLAMPED))
        return refuse(
            job->error,
            "clamp_limit is %s, but it must be finite and above 0, or in swiglu_mode 2 also 0",
            float_text(attrs.clamp_limit).chars);
    return ASCQ_OK;
}

/* An input with a line for each group. */
static ascq_status check_table(const job *job, const dequant_call *call, int input, size_t width,
                               const char *or_else)
{
    const ascq_tensor *table = job->in[input];
    const bool is_static_scale = input == QUANT_SCALE && !call->is_dynamic;
    const bool may_be_flat =
        call->groups == 1 && !(job->in[GROUP_INDEX] && (call->family == ON_950 || is_static_scale));
    const bool has_lines = table->ndim == 2 ? (size_t)table->shape[0] == call->groups
                                            : table->ndim == 1 && may_be_flat;
    if (has_lines && last_dim(table) == width)
        return ASCQ_OK;
    return refuse(job->error, "%s is %s, but x is %s, so %s it must be [%zu, %zu]%s%s",
                  job->op->inputs[input].name, shape_text(table).chars,
                  shape_text(job->in[X]).chars, family_words[call->family], call->groups, width,
                  may_be_flat ? ", with or without the 1" : "", or_else);
}

static ascq_status check_dequantization(job *job, const dequant_call *call)
{
    if (!call->is_int32) {
        for (int i = WEIGHT_SCALE; call->family == ON_950 && i <= BIAS; i++)
            if (job->in[i])
                return refuse(job->error, "%s is given, but on the 950 only an int32 x takes it",
                              job->op->inputs[i].name);
        if (call->family != ON_950)
            job->plan.ignored_inputs = BIT(WEIGHT_SCALE) | BIT(ACTIVATION_SCALE) | BIT(BIAS);
        return ASCQ_OK;
    }
    if (!job->in[WEIGHT_SCALE])
        return refuse(job->error, "weight_scale is missing, but an int32 x needs it");
    TRY(require_dtype("weight_scale", job->in[WEIGHT_SCALE]->dtype, DTYPE(ASCQ_FLOAT32), "",
                      job->error));
    TRY(check_table(job, call, WEIGHT_SCALE, 2 * call->hidden, ""));
    const ascq_tensor *factors = job->in[ACTIVATION_SCALE];
    if (factors && (factors->dtype != ASCQ_FLOAT32 || element_count(factors) != call->rows))
        return refuse(job->error,
                      "activation_scale is %s, but x has %zu rows, so it must be float32 with as "
                      "many elements",
                      tensor_text(factors).chars, call->rows);
    if (!job->in[BIAS])
        return ASCQ_OK;
    TRY(require_dtype("bias", call->bias, WIDE_FLOAT_DTYPES | DTYPE(ASCQ_INT32), "", job->error));
    return check_table(job, call, BIAS, 2 * call->hidden, "");
}

static ascq_status check_quant_scale(const job *job, const dequant_call *call)
{
    const ascq_tensor *scale = job->in[QUANT_SCALE];
    const char *where = family_words[call->family];
    if (!scale)
        return call->is_dynamic || call->family == PLAIN
                   ? ASCQ_OK
                   : refuse(job->error, "quant_scale is missing, but %s static mode needs it",
                            where);
    TRY(require_dtype("quant_scale", scale->dtype,
                      call->family == GROUPED ? WIDE_FLOAT_DTYPES : DTYPE(ASCQ_FLOAT32), where,
                      job->error));
    const bool may_be_single = !call->is_dynamic || call->family == PLAIN;
    const bool is_column = scale->ndim == 2 && last_dim(scale) == 1 && call->family != GROUPED;
    if (may_be_single && (scale->ndim == 1 || is_column) && (size_t)scale->shape[0] == call->groups)
        return ASCQ_OK;
    return check_table(job, call, QUANT_SCALE, call->hidden,
                       may_be_single ? ", or a vector of one value a group" : "");
}

static ascq_status check_quant_offset(const job *job, const dequant_call *call)
{
    const ascq_tensor *scale = job->in[QUANT_SCALE];
    const ascq_tensor *offset = job->in[QUANT_OFFSET];
    if (call->is_dynamic || !scale)
        return offset
                   ? refuse(job->error,
                            "quant_offset is given, but only static mode with quant_scale takes it")
                   : ASCQ_OK;
    if (offset ? offset->dtype != scale->dtype || !same_shape(offset, scale)
               : call->family != ON_950)
        return refuse(job->error, "quant_offset is %s, but %s it must be %s, like quant_scale",
                      offset ? tensor_text(offset).chars : "missing", family_words[call->family],
                      tensor_text(scale).chars);
    return ASCQ_OK;
}

static ascq_status check_hardware_limits(const job *job, const dequant_call *call)
{
    const text x = tensor_text(job->in[X]);
    const size_t h = call->hidden;
    const bool alternates = call->mode == ASCQ_GLU_INTERLEAVED;
    /* The kernel writes and reads such rows at different strides. */
    if (call->family == ON_950 && call->is_dynamic && alternates && !call->is_int32 &&
        h <= WHOLE_950_ROW && h % 16 >= 1 && h % 16 <= 8)
        return hardware_limit(job,
                              "x is %s, but on the 950 in dynamic swiglu_mode 1, H, half its last "
                              "dimension, must not be 1 to 8 above a multiple of 16",
                              x.chars);
    if (call->family != GROUPED)
        return ASCQ_OK;
    const size_t bytes_per_column = 37U + (call->bias != ASCQ_NO_DTYPE ? 8U : 0U) +
                                    (alternates ? 5U : 0U) + (call->is_dynamic ? 0U : 4U);
    const size_t most = 195228 / bytes_per_column;
    /* Dynamic mode's limits pass the vendor's host, and then give wrong maxima. */
    const size_t multiple = call->is_dynamic ? 64 : 32;
    if (h % multiple || h > most)
        return hardware_limit(
            job, "x is %s, but %s H, half its last dimension, must be a multiple of %zu up to %zu",
            x.chars, family_words[GROUPED], multiple, most);
    if (call->is_dynamic && call->rows * h < 256)
        return hardware_limit(job, "x is %s, but %s dynamic mode needs 512 elements or more",
                              x.chars, family_words[GROUPED]);
    return ASCQ_OK;
}

static uint32_t ignored_attributes(const dequant_call *call)
{
    const uint32_t glu = ATTR_BIT(attrs_type, glu_alpha) | ATTR_BIT(attrs_type, glu_bias);
    const uint32_t by_mode[] = {[ASCQ_GLU_PLAIN] = glu | ATTR_BIT(attrs_type, clamp_limit),
                                [ASCQ_GLU_INTERLEAVED] = ATTR_BIT(attrs_type, activate_left),
                                [ASCQ_GLU_CLAMPED_AFTER] = glu};
    return by_mode[call->mode] | (call->family == PLAIN ? ATTR_BIT(attrs_type, swiglu_mode) : 0);
}

static ascq_status plan(job *job)
{
    const ascq_tensor *x = job->in[X];
    const ascq_tensor *counts = job->in[GROUP_INDEX];
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    if (x->ndim >= 2 && attrs.activate_dim != -1 && attrs.activate_dim != x->ndim - 1)
        return refuse(
            job->error,
            "activate_dim is %d, but it must be -1 or %d: only the last dimension is modelled",
            attrs.activate_dim, x->ndim - 1);
    if (x->ndim < 2 || element_count(x) == 0 || last_dim(x) % 2)
        return refuse(job->error,
                      "x is %s, but it must be [..., 2H], in two dimensions or more, and not empty",
                      shape_text(x).chars);
    const dequant_call call = dequant_call_of(job);
    const char *where = family_words[call.family];
    TRY(require_dtype("x", x->dtype,
                      DTYPE(ASCQ_INT32) |
                          (call.family == GROUPED ? DTYPE(ASCQ_BFLOAT16) : HALF_DTYPES),
                      where, job->error));
    if (counts && (counts->ndim != 1 || call.groups == 0))
        return refuse(job->error,
                      "group_index is %s, but it must be [G], with G at least 1: pairs of a group "
                      "and a count are not modelled",
                      shape_text(counts).chars);
    if (counts)
        TRY(require_dtype("group_index", counts->dtype,
                          DTYPE(ASCQ_INT64) | (call.family == ON_950 ? DTYPE(ASCQ_INT32) : 0),
                          call.family == ON_950 ? "" : "on the 910B", job->error));
    TRY(check_attributes(job, &call));
    TRY(check_dequantization(job, &call));
    TRY(check_quant_scale(job, &call));
    TRY(check_quant_offset(job, &call));
    TRY(check_hardware_limits(job, &call));

    add_output(job, with_last_dim(x, call.attrs.dst_type, call.hidden));
    add_output(job, ascq_tensor_of(ASCQ_FLOAT32, x->ndim - 1, x->shape, NULL, 0));
    job->plan.ignored_attrs = ignored_attributes(&call);
    return ASCQ_OK;
}

static ascq_status check_values(const job *job)
{
    return check_group_counts(job, GROUP_INDEX, (int64_t)row_count(job->in[X]));
}

/* ---- The kernels. */

/* The place of a dtype in a list of four, from 1; else 0. */
static int place_of(ascq_dtype dtype, const ascq_dtype order[4])
{
    int place = 4;
    while (place > 0 && order[place - 1] != dtype)
        place--;
    return place;
}

static int grouped_key(const job *job, const dequant_call *call)
{
    static const ascq_dtype biases[] = {ASCQ_FLOAT16, ASCQ_FLOAT32, ASCQ_INT32, ASCQ_BFLOAT16};
    const ascq_dtype scale = job->in[QUANT_SCALE] ? job->in[QUANT_SCALE]->dtype : ASCQ_FLOAT32;
    const int digits =
        1000 * (place_of(call->bias, biases) % 4) + 100 * (scale == ASCQ_FLOAT16    ? 1
                                                           : scale == ASCQ_BFLOAT16 ? 2
                                                                                    : 0);
    const bool has_small_groups = call->groups >= 32 && call->rows / call->groups <= 16;
    return digits == 0 && call->is_int32 && has_small_groups ? 110000000 : 100000000 + digits;
}

static int plain_key(const job *job, const dequant_call *call)
{
    /* By the dtype of a 16-bit x, or of the bias; the first of a pair is for a single scale. */
    static const int pairs[2][6][2] = {{{10000, 10002},
                                        {10001, 10003},
                                        {10004, 10005},
                                        {10008, 10009},
                                        {10006, 10007},
                                        {10010, 10011}},
                                       {{30009, 30010},
                                        {30011, 30012},
                                        {30001, 30005},
                                        {30002, 30006},
                                        {30003, 30007},
                                        {30004, 30008}}};
    static const ascq_dtype biases[] = {ASCQ_INT32, ASCQ_FLOAT32, ASCQ_FLOAT16, ASCQ_BFLOAT16};
    const bool has_bias = call->bias != ASCQ_NO_DTYPE;
    const int column = call->is_int32 ? 1 + place_of(has_bias ? call->bias : ASCQ_FLOAT32, biases)
                                      : job->in[X]->dtype == ASCQ_BFLOAT16;
    const bool is_single = job->in[QUANT_SCALE] && element_count(job->in[QUANT_SCALE]) == 1;
    const int key = pairs[call->is_dynamic][column][!is_single];
    const bool is_short = call->hidden <= 1536 && call->hidden % 8 == 0;
    return key == 30006 && job->in[ACTIVATION_SCALE] && !has_bias && is_short ? 30013 : key;
}

static int key_on_950(const job *job, const dequant_call *call)
{
    static const ascq_dtype biases[] = {ASCQ_INT32, ASCQ_FLOAT32, ASCQ_FLOAT16, ASCQ_BFLOAT16};
    const int bias = place_of(call->bias, biases);
    const int scales = 10 * (job->in[ACTIVATION_SCALE] != NULL) + (job->in[QUANT_SCALE] != NULL);
    const int groups = job->in[GROUP_INDEX] != NULL;
    if (call->hidden <= WHOLE_950_ROW)
        return 10000 * !call->is_dynamic + 1000 * bias + 10 * scales + groups;
    return 1000000 + 100000 * call->is_dynamic + 10000 * (call->is_dynamic ? bias : bias != 0) +
           100 * scales + 10 * (job->in[QUANT_OFFSET] != NULL) + groups;
}

static bool has_key(const job *job, int key)
{
    const dequant_call call = dequant_call_of(job);
    return key == (call.family == GROUPED ? grouped_key
                   : call.family == PLAIN ? plain_key
                                          : key_on_950)(job, &call);
}

/* clang-format off */
#define ROW(socs, key, kernel, words) {{socs, key, "DequantSwigluQuant" kernel, words}, has_key}
#define GROUPED_ROWS(key, words) \
    ROW(SOC_910B, key,         "Base", "group_index, " words ", float32 or no quant_scale"), \
    ROW(SOC_910B, (key) + 100, "Base", "group_index, " words ", float16 quant_scale"), \
    ROW(SOC_910B, (key) + 200, "Base", "group_index, " words ", bfloat16 quant_scale")
#define PLAIN_ROWS(single, other, kernel, words) \
    ROW(SOC_910B, single, kernel, words ", quant_scale of one element"), \
    ROW(SOC_910B, other,  kernel, words ", another quant_scale or none")

/* The 950's keys have a digit for each optional input. Each of these doubles the rows of the next,
 * where `unit` is the place of quant_scale's digit. */
#define BY_GROUPS(key, kernel, words) \
    ROW(SOC_950, key, kernel, words), ROW(SOC_950, (key) + 1, kernel, words ", group_index")
#define BY_ACTIVATION(key, unit, kernel, words) \
    BY_GROUPS(key, kernel, words), BY_GROUPS((key) + 10 * (unit), kernel, words ", activation_scale")
#define BY_BIAS(key, unit, kernel, words) \
    BY_ACTIVATION(key,                  unit, kernel, words), \
    BY_ACTIVATION((key) + 100 * (unit), unit, kernel, words ", int32 bias"), \
    BY_ACTIVATION((key) + 200 * (unit), unit, kernel, words ", float32 bias"), \
    BY_ACTIVATION((key) + 300 * (unit), unit, kernel, words ", float16 bias"), \
    BY_ACTIVATION((key) + 400 * (unit), unit, kernel, words ", bfloat16 bias")

static const key_row keys[] = {
    ROW(SOC_910B, 110000000, "Group", "as 100000000, with int32 x in 32 groups or more, of at most 16 rows on average"),
    GROUPED_ROWS(100000000, "bfloat16 or no bias"),
    GROUPED_ROWS(100001000, "float16 bias"),
    GROUPED_ROWS(100002000, "float32 bias"),
    GROUPED_ROWS(100003000, "int32 bias"),

    PLAIN_ROWS(10000, 10002, "StaticBF16",       "static, float16 x"),
    PLAIN_ROWS(10001, 10003, "StaticBF16",       "static, bfloat16 x"),
    PLAIN_ROWS(10004, 10005, "StaticBiasInt32",  "static, int32 bias"),
    PLAIN_ROWS(10008, 10009, "StaticBiasFloat",  "static, float32 or no bias"),
    PLAIN_ROWS(10006, 10007, "StaticBiasFloat",  "static, float16 bias"),
    PLAIN_ROWS(10010, 10011, "StaticBiasFloat",  "static, bfloat16 bias"),
    ROW(SOC_910B, 30013, "DynamicPerformance",   "as 30006, with activation_scale, no bias, and H a multiple of 8 up to 1536"),
    PLAIN_ROWS(30009, 30010, "DynamicBF16",      "dynamic, float16 x"),
    PLAIN_ROWS(30011, 30012, "DynamicBF16",      "dynamic, bfloat16 x"),
    PLAIN_ROWS(30001, 30005, "DynamicBiasInt32", "dynamic, int32 bias"),
    PLAIN_ROWS(30002, 30006, "DynamicBiasFloat", "dynamic, float32 or no bias"),
    PLAIN_ROWS(30003, 30007, "DynamicBiasFloat", "dynamic, float16 bias"),
    PLAIN_ROWS(30004, 30008, "DynamicBiasFloat", "dynamic, bfloat16 bias"),

    BY_BIAS(0,             10,  "Base",           "H up to 5120, dynamic"),
    BY_BIAS(10,            10,  "Base",           "H up to 5120, dynamic, quant_scale"),
    BY_BIAS(10010,         10,  "BaseStatic",     "H up to 5120, static"),
    BY_BIAS(1100000,       100, "DynamicNotFull", "H above 5120, dynamic"),
    BY_BIAS(1100100,       100, "DynamicNotFull", "H above 5120, dynamic, quant_scale"),
    BY_ACTIVATION(1000100, 100, "StaticNotFull",  "H above 5120, static"),
    BY_ACTIVATION(1000110, 100, "StaticNotFull",  "H above 5120, static, quant_offset"),
    BY_ACTIVATION(1010100, 100, "StaticNotFull",  "H above 5120, static, bias"),
    BY_ACTIVATION(1010110, 100, "StaticNotFull",  "H above 5120, static, bias, quant_offset"),
};
/* clang-format on */

const op_internals dequant_swiglu_internals = {.signature = &dequant_swiglu_signature,
                                               .plan = plan,
                                               .check_values = check_values,
                                               .keys = keys,
                                               .key_count = COUNT_OF(keys),
                                               .steps = dequant_swiglu_steps,
                                               .run = run_steps,
                                               .data = &data_by_roles,
                                               .quirks = &dequant_swiglu_quirks};
