#include "ops/quant_all_reduce/op.h"

enum {
    MIN_HIDDEN = 1024,
    MAX_HIDDEN = 8192
};

reduce_call reduce_call_on(const job *job, const ascq_tensor *x, const ascq_tensor *scales)
{
    return (reduce_call){.job = job,
                         .x = x,
                         .scales = scales,
                         .window = {0, row_count(x), 0, last_dim(x)},
                         .runner = job->runner,
                         .ranks = job->ranks,
                         .only_rank = ASCQ_ALL_RANKS,
                         .rows = row_count(x),
                         .hidden = last_dim(x),
                         .block = scales->dtype == ASCQ_FLOAT32 ? REDUCE_FLOAT_BLOCK : MX_BLOCK,
                         .scales_per_row = element_count(scales) / row_count(x)};
}

static bool scatters(const job *job)
{
    return job->op == &quant_reduce_scatter_op;
}

reduce_call reduce_call_of(const job *job)
{
    reduce_call call = reduce_call_on(job, job->in[REDUCE_X], job->in[REDUCE_SCALES]);
    call.output = job->out[0];
    call.only_rank = job->options.only_rank;
    if (scatters(job))
        call.window.rows = call.band = call.rows / (size_t)job->ranks;
    return call;
}

/* Holds the call to the dtypes that `type` names, and takes its output dtype. */
static ascq_status apply_type(const job *job, ascq_quant_all_reduce_attrs *attrs)
{
    static const struct combination {
        ascq_dtype x, scales, output;
    } types[] = {{ASCQ_INT8, ASCQ_FLOAT32, ASCQ_FLOAT16},
                 {ASCQ_FLOAT8_E5M2, ASCQ_FLOAT8_E8M0, ASCQ_BFLOAT16},
                 {ASCQ_FLOAT8_E5M2, ASCQ_FLOAT8_E8M0, ASCQ_FLOAT16}};
    if (attrs->type < 1 || attrs->type > (int)COUNT_OF(types))
        return refuse(job->error, "type is %d, but it must be 1, 2 or 3, or 0 for none",
                      attrs->type);
    const struct combination *named = &types[attrs->type - 1];
    text when = {""};
    text_append(&when, "with type %d", attrs->type);
    if (attrs->output_dtype == ASCQ_NO_DTYPE)
        attrs->output_dtype = named->output;
    TRY(require_dtype("x", job->in[REDUCE_X]->dtype, DTYPE(named->x), when.chars, job->error));
    TRY(require_dtype("scales", job->in[REDUCE_SCALES]->dtype, DTYPE(named->scales), when.chars,
                      job->error));
    return require_dtype("output_dtype", attrs->output_dtype, DTYPE(named->output), when.chars,
                         job->error);
}

ascq_status check_reduce_arguments(const job *job, ascq_dtype *output_dtype)
{
    const ascq_tensor *x = job->in[REDUCE_X];
    const ascq_tensor *scales = job->in[REDUCE_SCALES];
    const dtype_set mx_sources = FP8_DTYPES | FP4_DTYPES;
    if (*output_dtype == ASCQ_NO_DTYPE)
        *output_dtype = ASCQ_BFLOAT16;
    TRY(require_dtype("output_dtype", *output_dtype, WIDE_FLOAT_DTYPES, "", job->error));
    TRY(require_dtype("x", x->dtype, REDUCE_8_BIT_DTYPES | FP4_DTYPES, "", job->error));
    text when = {""};
    text_append(&when, "for %s data", ascq_dtype_name(x->dtype));
    TRY(require_dtype("scales", scales->dtype,
                      DTYPE(ASCQ_FLOAT32) |
                          (dtype_in(x->dtype, mx_sources) ? DTYPE(ASCQ_FLOAT8_E8M0) : 0),
                      when.chars, job->error));
    if (x->ndim < 2 || x->ndim > 3 || element_count(x) == 0)
        return refuse(job->error, "x is %s, but it must be [B, H] or [B, S, H], and not empty",
                      shape_text(x).chars);

    const ascq_tensor expected =
        scales->dtype == ASCQ_FLOAT32
            ? with_last_dim(x, ASCQ_FLOAT32, ceil_div(last_dim(x), REDUCE_FLOAT_BLOCK))
            : mx_scales_shape(x, x->ndim - 1, last_dim(x));
    const bool is_one = scales->dtype == ASCQ_FLOAT32 && scales->ndim == 1 && last_dim(scales) == 1;
    if (!same_shape(scales, &expected) && !(is_one && scatters(job)))
        return refuse(job->error, "scales is %s, but x is %s, so it must be %s%s",
                      tensor_text(scales).chars, shape_text(x).chars, shape_text(&expected).chars,
                      scatters(job) ? ", or float32 [1]" : "");
    return ASCQ_OK;
}

ascq_status check_reduce_limits(const job *job)
{
    const ascq_tensor *x = job->in[REDUCE_X];
    const size_t hidden = last_dim(x);
    if (job->ranks != 2 && job->ranks != 4 && job->ranks != 8)
        TRY(hardware_limit(job, "ranks is %d, but it must be 2, 4 or 8", job->ranks));
    if (dtype_in(x->dtype, FP4_DTYPES))
        TRY(hardware_limit(job, "x is %s, but it must be int8, fp8 or hifloat8",
                           ascq_dtype_name(x->dtype)));
    if (hidden % REDUCE_FLOAT_BLOCK || hidden < MIN_HIDDEN || hidden > MAX_HIDDEN)
        TRY(hardware_limit(job, "x is %s, but H must be a multiple of 128 from %d to %d",
                           shape_text(x).chars, MIN_HIDDEN, MAX_HIDDEN));
    if (row_count(x) % (size_t)job->ranks)
        TRY(hardware_limit(job, "x is %s, but its %zu rows must be a multiple of the %d ranks",
                           shape_text(x).chars, row_count(x), job->ranks));
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    ascq_quant_all_reduce_attrs attrs;
    memcpy(&attrs, &job->attrs, sizeof attrs);
    if (attrs.type)
        TRY(apply_type(job, &attrs));
    TRY(check_reduce_arguments(job, &attrs.output_dtype));
    TRY(check_reduce_limits(job));
    return add_quantized_output(job, job->in[REDUCE_X], attrs.output_dtype);
}

static const key_row keys[] = {
    {{SOC_950, 0, "QuantAllReduceMteOneShot", "any call"}, always},
};

const op_internals quant_all_reduce_internals = {.signature = &quant_all_reduce_signature,
                                                 .plan = plan,
                                                 .keys = keys,
                                                 .key_count = COUNT_OF(keys),
                                                 .data = &quant_all_reduce_data,
                                                 .run = reduce_run,
                                                 .distributed = reduce_distributed,
                                                 .checks = &reduce_checks,
                                                 .explain = reduce_explain};
