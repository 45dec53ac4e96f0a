#include "ops/flat_quant/op.h"
#include "steps/run.h"

typedef ascq_flat_quant_attrs attrs_type;

enum {
    HARDWARE_MAX_TOKENS = 262144,
    HARDWARE_MAX_SIDE = 256,
    MAX_GROUPS = 1024,
    CUBE_SIDE = 16,
    L1_ELEMENTS = 262144
};

enum {
    GROUP_RUNNING_SUMS,
    GROUP_COUNTS,
    GROUP_PAIRS
};

static const ascq_tensor *unless_empty(const ascq_tensor *tensor)
{
    return tensor && element_count(tensor) ? tensor : NULL;
}

flat_call flat_call_of(const job *job)
{
    const ascq_tensor *x = job->in[FLAT_X];
    flat_call call = {.x = x,
                      .p1 = job->in[FLAT_P1],
                      .p2 = unless_empty(job->in[FLAT_P2]),
                      .group_list = unless_empty(job->in[FLAT_GROUP_LIST]),
                      .tokens = (size_t)x->shape[0],
                      .rows = (size_t)x->shape[1],
                      .columns = (size_t)x->shape[2],
                      .saturates = saturates(job),
                      .is_one_row = job->plan.key == 5};
    memcpy(&call.attrs, &job->attrs, sizeof call.attrs);
    if (job->is_check)
        call.attrs.accumulate = ASCQ_ACCUMULATE_EXACT;
    call.scales_per_token =
        call.attrs.dst_dtype == ASCQ_FLOAT4_E2M1 ? mx_scale_count(call.rows * call.columns) : 1;
    return call;
}

/* False if the count overflows. */
static bool count_listed_tokens(const flat_call *call, int64_t *count)
{
    const size_t size = element_count(call->group_list);
    const int type = call->attrs.group_list_type;
    const size_t first = type == GROUP_RUNNING_SUMS ? size - 1 : type == GROUP_PAIRS;
    *count = 0;
    for (size_t i = first; i < size; i += type == GROUP_PAIRS ? 2 : 1)
        if (__builtin_add_overflow(*count, load_int64(call->group_list, i), count))
            return false;
    return true;
}

size_t flat_active_tokens(const flat_call *call)
{
    int64_t count = 0;
    if (call->group_list && count_listed_tokens(call, &count) && count > 0)
        return min_size((size_t)count, call->tokens);
    return call->tokens;
}

static ascq_status check_group_sum(const job *job)
{
    const flat_call call = flat_call_of(job);
    int64_t count = 0;
    if (call.group_list && !count_listed_tokens(&call, &count))
        return refuse(job->error,
                      "the counts in group_list overflow, but their sum must fit int64");
    return ASCQ_OK;
}

static void warn_of_counts(const job *job, ascq_warning *warning)
{
    const flat_call call = flat_call_of(job);
    int64_t count = 0;
    if (call.group_list && call.attrs.group_list_type != GROUP_RUNNING_SUMS &&
        count_listed_tokens(&call, &count))
        warn_of_running_sums(warning, "group_list", count, call.tokens);
}

static bool is_float4(const job *job, int key)
{
    (void)key;
    return flat_call_of(job).attrs.dst_dtype == ASCQ_FLOAT4_E2M1;
}

static bool is_aligned_float4(const job *job, int key)
{
    const flat_call call = flat_call_of(job);
    return is_float4(job, key) && call.rows % CUBE_SIDE == 0 && call.columns % CUBE_SIDE == 0;
}

static bool is_float4_with_p2(const job *job, int key)
{
    return is_float4(job, key) && flat_call_of(job).p2;
}

static bool is_int4(const job *job, int key)
{
    return !is_float4(job, key);
}

/* The 910B's conditions, on M and N rounded up to the cube's side. */
static bool fits_910b(const job *job, int key)
{
    const flat_call call = flat_call_of(job);
    const size_t m = round_up(call.rows, CUBE_SIDE);
    const size_t n = round_up(call.columns, CUBE_SIDE);
    const bool is_split = m > 128 || n > 128;
    switch (key) {
    case 5:
        return call.rows == 1 && call.columns % 8 == 0;
    case 2:
        return m <= 64 && n <= 128 && call.tokens > 1;
    case 3:
        return is_split && m * m + n * n + 4 * m * n <= L1_ELEMENTS;
    default:
        return !is_split;
    }
}

static ascq_status check_x(const job *job)
{
    const ascq_tensor *x = job->in[FLAT_X];
    TRY(require_dtype("x", x->dtype, HALF_DTYPES, "", job->error));
    if (x->ndim != 3 || element_count(x) == 0 || x->shape[2] % 2)
        return refuse(job->error, "x is %s, but it must be [K, M, N], none of them 0 and N even",
                      shape_text(x).chars);
    if (x->shape[1] > FLAT_MAX_SIDE || x->shape[2] > FLAT_MAX_SIDE)
        return refuse(job->error,
                      "x is %s, but M and N must be at most %d, or %d without hardware limits",
                      shape_text(x).chars, HARDWARE_MAX_SIDE, FLAT_MAX_SIDE);
    return ASCQ_OK;
}

static ascq_status check_factor(const job *job, int input, size_t side)
{
    const ascq_tensor *x = job->in[FLAT_X];
    const ascq_tensor *factor = job->in[input];
    const char *name = job->op->inputs[input].name;
    TRY(require_dtype(name, factor->dtype, DTYPE(x->dtype), "like x", job->error));
    const ascq_tensor square = ascq_matrix(x->dtype, (int64_t)side, (int64_t)side, NULL, 0);
    const ascq_tensor skipped = ascq_matrix(x->dtype, 0, 0, NULL, 0);
    /* The host lets [0, 0] pass for every key, but the other kernels read the matrix anyway. */
    const bool is_skipped = input == FLAT_P2 && same_shape(factor, &skipped);
    if (same_shape(factor, &square) || (is_skipped && is_aligned_float4(job, 6)))
        return ASCQ_OK;
    return refuse(job->error, "%s is %s, but x is %s, so it must be %s%s", name,
                  shape_text(factor).chars, shape_text(x).chars, shape_text(&square).chars,
                  is_skipped ? "; only key 6 can skip it" : "");
}

static ascq_status check_attrs(const job *job, attrs_type attrs)
{
    text when = {""};
    text_join(&when, (const char *[]){"on ", ascq_soc_name(job->options.soc), NULL});
    TRY(require_dtype("dst_dtype", attrs.dst_dtype,
                      DTYPE(ASCQ_INT4) | DTYPE(ASCQ_INT32) |
                          (runs_on(job, SOC_950) ? DTYPE(ASCQ_FLOAT4_E2M1) : 0),
                      when.chars, job->error));
    if (!(attrs.clip_ratio > 0.0f && attrs.clip_ratio <= 1.0f))
        return refuse(job->error, "clip_ratio is %s, but it must be above 0 and at most 1",
                      float_text(attrs.clip_ratio).chars);
    const float top = attrs.dst_type_max;
    if (attrs.dst_dtype == ASCQ_FLOAT4_E2M1 && top != 0.0f && !(top >= 6.0f && top <= 12.0f))
        return refuse(job->error, "dst_type_max is %s, but it must be 0, or from 6 to 12",
                      float_text(top).chars);
    return ASCQ_OK;
}

static ascq_status check_group_list(const job *job, const ascq_tensor *list, int type)
{
    if (!runs_on(job, SOC_910B))
        return refuse(job->error, "group_list is given on %s, but only %s takes one",
                      ascq_soc_name(job->options.soc), soc_set_text(SOC_910B).chars);
    if (type < GROUP_RUNNING_SUMS || type > GROUP_PAIRS)
        return refuse(job->error, "group_list_type is %d, but it must be 0, 1 or 2", type);
    const bool has_shape =
        type == GROUP_PAIRS ? list->ndim == 2 && list->shape[1] == 2 : list->ndim == 1;
    if (list->dtype != ASCQ_INT64 || !has_shape || list->shape[0] > MAX_GROUPS)
        return refuse(
            job->error, "group_list is %s, but for type %d it must be int64 %s, with G at most %d",
            tensor_text(list).chars, type, type == GROUP_PAIRS ? "[G, 2]" : "[G]", MAX_GROUPS);
    return ASCQ_OK;
}

static ascq_status plan_outputs(job *job, const flat_call *call)
{
    const int64_t tokens = (int64_t)call->tokens;
    const size_t size = call->rows * call->columns;
    if (call->attrs.dst_dtype == ASCQ_FLOAT4_E2M1) {
        add_output(job, ascq_matrix(ASCQ_FLOAT4_E2M1, tokens, (int64_t)size, NULL, 0));
        add_output(job, mx_scales_shape(call->x, 1, size));
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, clip_ratio);
    } else {
        TRY(add_quantized_output(job, call->x, call->attrs.dst_dtype));
        add_output(job, ascq_vector(ASCQ_FLOAT32, tokens, NULL, 0));
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, dst_type_max);
    }
    if (!call->group_list) {
        job->plan.ignored_attrs |= ATTR_BIT(attrs_type, group_list_type);
        job->plan.ignored_inputs = BIT(FLAT_GROUP_LIST);
    }
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    TRY(check_x(job));
    const flat_call call = flat_call_of(job);
    TRY(check_attrs(job, call.attrs));
    TRY(check_factor(job, FLAT_P1, call.rows));
    TRY(check_factor(job, FLAT_P2, call.columns));
    if (call.group_list)
        TRY(check_group_list(job, call.group_list, call.attrs.group_list_type));
    TRY(plan_outputs(job, &call));
    if (call.tokens > HARDWARE_MAX_TOKENS || max_size(call.rows, call.columns) > HARDWARE_MAX_SIDE)
        TRY(hardware_limit(job, "x is %s, but K must be at most %d, and M and N at most %d",
                           shape_text(call.x).chars, HARDWARE_MAX_TOKENS, HARDWARE_MAX_SIDE));
    return ASCQ_OK;
}

/* clang-format off */
static const key_row keys[] = {
    {{SOC_950,  6, "FlatQuantCmctKernel", "float4, M and N multiples of 16"}, is_aligned_float4},
    {{SOC_950,  4, "FlatQuantHighV2",     "float4, with a kronecker_p2"},     is_float4_with_p2},
    {{SOC_950,  4, "FlatQuantHigh",       "int4"},                            is_int4},
    {{SOC_910B, 5, "FlatQuantVecOne",     "M = 1, N a multiple of 8"},        fits_910b},
    {{SOC_910B, 2, "FlatQuantVec",        "M <= 64, N <= 128, K > 1"},        fits_910b},
    {{SOC_910B, 1, "FlatQuantVec",        "M and N <= 128"},                  fits_910b},
    {{SOC_910B, 3, "FlatQuantVec",        "M or N > 128, and m*m + n*n + 4*m*n <= 262144 "
                                          "with each rounded up to 16"},      fits_910b},
    {{SOC_910B, 4, "FlatQuantHigh",       "any shape"},                       always},
};
/* clang-format on */

const op_internals flat_quant_internals = {.signature = &flat_quant_signature,
                                           .plan = plan,
                                           .check_values = check_group_sum,
                                           .warn_of_values = warn_of_counts,
                                           .keys = keys,
                                           .key_count = COUNT_OF(keys),
                                           .data = &flat_quant_data,
                                           .steps = flat_steps,
                                           .run = run_steps,
                                           .quirks = &flat_quirks};
