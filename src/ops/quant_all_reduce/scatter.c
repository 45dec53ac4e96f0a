/* quant_reduce_scatter: each rank computes only its own band of quant_all_reduce's rows. */
#include "ascq/quant_reduce_scatter.h"
#include "ops/quant_all_reduce/op.h"

typedef ascq_quant_reduce_scatter_attrs attrs_type;

static ascq_status plan(job *job)
{
    const ascq_tensor *x = job->in[REDUCE_X];
    ascq_dtype dtype = ATTRS_OF(attrs_type, job).output_dtype;
    TRY(require_dtype("x", x->dtype, REDUCE_8_BIT_DTYPES, "", job->error));
    TRY(check_reduce_arguments(job, &dtype));
    if (row_count(x) % (size_t)job->ranks)
        return refuse(job->error, "x is %s, but its %zu rows must be a multiple of the %d ranks",
                      shape_text(x).chars, row_count(x), job->ranks);
    TRY(check_reduce_limits(job));
    add_output(
        job, ascq_matrix(dtype, (int64_t)row_count(x) / job->ranks, (int64_t)last_dim(x), NULL, 0));
    return ASCQ_OK;
}

static const key_row keys[] = {
    {{SOC_950, 0, "QuantReduceScatterMte", "any call"}, always},
};

static const attrs_type defaults = ASCQ_QUANT_REDUCE_SCATTER_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"x", "int8, fp8 or hifloat8, [B, H] or [B, S, H]; the ranks must divide its rows", false},
    {"scales", "float32 [..., H/128] or [1], or for fp8 also float8_e8m0 [..., H/64, 2]", false},
};
static const ascq_tensor_info outputs[] = {
    {"output", "this rank's band, [rows / ranks, H]", false}};
static const ascq_attr_info attributes[] = {REDUCE_ATTRS(attrs_type)};

static const op_signature signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_VALUES, ROLE_SCALES},
    .outputs = {ROLE_VALUES},
    .samples = {
        "x=int8|hifloat8|float8_e4m3fn|float8_e5m2:RxH scales=float32:RxH/128|1 R=8 H=1152",
        "scales=float8_e8m0:RxH/64x2",
        "x=:3xRxH scales=:3xRxH/128|1 R=2|1 H=200|1024 ranks=2|3",
    }};

static const op_internals internals = {.signature = &signature,
                                       .plan = plan,
                                       .keys = keys,
                                       .key_count = COUNT_OF(keys),
                                       .data = &quant_all_reduce_data,
                                       .run = reduce_run,
                                       .distributed = reduce_distributed,
                                       .checks = &reduce_checks,
                                       .explain = reduce_explain};

const ascq_op quant_reduce_scatter_op = {
    "quant_reduce_scatter",
    "dequantizes each rank's data, and gives each rank a band of the sum",
    true,
    ASCQ_ASCEND950,
    TABLE(inputs),
    TABLE(outputs),
    TABLE(attributes),
    &internals};

ascq_call ascq_quant_reduce_scatter_call(int ranks, const ascq_tensor x[],
                                         const ascq_tensor scales[], const attrs_type *attrs)
{
    return (ascq_call){&quant_reduce_scatter_op, ranks, {x, scales}, attrs};
}

ascq_status ascq_quant_reduce_scatter(int ranks, const ascq_tensor x[], const ascq_tensor scales[],
                                      const attrs_type *attrs, const ascq_tensor output[],
                                      const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_quant_reduce_scatter_call(ranks, x, scales, attrs);
    return ascq_run(&call, &output, options, error);
}
