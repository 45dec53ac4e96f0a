#include "ops/trans_quant_param/op.h"

#include "ops/operators.h"

typedef ascq_trans_quant_param_attrs attrs_type;

/* ---- The arithmetic. */

static uint32_t broadcast_bits(const ascq_tensor *tensor, size_t index)
{
    return tensor ? load_code(tensor->data, 32, element_count(tensor) > 1 ? index : 0) : 0;
}

quant_param quant_param_at(const job *job, size_t index)
{
    return (quant_param){broadcast_bits(job->in[PARAM_SCALE], index),
                         bits_float(broadcast_bits(job->in[PARAM_OFFSET], index)),
                         ATTRS_OF(attrs_type, job).round_mode == 1};
}

/* Adds to the bits, so that the truncation rounds to nearest even. It may carry into infinity. */
static uint32_t rounded_scale(uint32_t bits)
{
    const float scale = bits_float(bits);
    if (exponent_field(scale) == 0)
        return bits & ~F32_MAGNITUDE;
    if (!isfinite(scale))
        return bits;
    return bits + BIT(PACKED_DROPPED_BITS - 1) - 1 + (bits >> PACKED_DROPPED_BITS & 1);
}

static int whole_offset(float offset)
{
    if (isnan(offset))
        return 0;
    return (int)fminf(fmaxf(rintf(offset), PACKED_LEAST_OFFSET), PACKED_GREATEST_OFFSET);
}

uint64_t packed_param(quant_param param)
{
    return pack_scale(param.rounds ? rounded_scale(param.scale_bits) : param.scale_bits,
                      whole_offset(param.offset));
}

static ascq_status pack_span(void *context, span words)
{
    const job *job = context;
    for (size_t i = words.begin; i < words.end; i++)
        store_uint64(job->out[0]->data, i, packed_param(quant_param_at(job, i)));
    return ASCQ_OK;
}

static ascq_status run(const job *job)
{
    return parallel_for(&job->runner, element_count(job->out[0]), REFERENCE_GRAIN, 0, pack_span,
                        (void *)job);
}

/* ---- The plan. */

static ascq_status check_input(const job *job, int input, bool may_have_rows)
{
    const char *name = job->op->inputs[input].name;
    const ascq_tensor *tensor = job->in[input];
    TRY(require_dtype(name, tensor->dtype, DTYPE(ASCQ_FLOAT32), "", job->error));
    if (tensor->ndim < 1 || tensor->ndim > 2 || element_count(tensor) == 0 ||
        (row_count(tensor) > 1 && !may_have_rows))
        return refuse(job->error, "%s is %s, but it must be [n] or [1, n]%s, and not empty", name,
                      shape_text(tensor).chars,
                      input == PARAM_SCALE ? ", or on ascend950 [g, n]" : "");
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    const ascq_tensor *scale = job->in[PARAM_SCALE];
    const ascq_tensor *offset = job->in[PARAM_OFFSET];
    const int round_mode = ATTRS_OF(attrs_type, job).round_mode;
    if (round_mode != 0 && round_mode != 1)
        return refuse(job->error,
                      "round_mode is %d, but it must be 0 (truncate) or 1 (to nearest even)",
                      round_mode);
    TRY(check_input(job, PARAM_SCALE, runs_on(job, SOC_950)));
    if (offset)
        TRY(check_input(job, PARAM_OFFSET, false));
    const size_t offsets = offset ? last_dim(offset) : 1;
    /* The host lets some of these pass, and the kernel then reads past the shorter input. */
    if (offsets > 1 && element_count(scale) > 1 &&
        (row_count(scale) > 1 || last_dim(scale) != offsets))
        return refuse(job->error, "offset is %s, but scale is %s, so it must have one element%s",
                      shape_text(offset).chars, shape_text(scale).chars,
                      row_count(scale) > 1 ? "" : ", or as many as scale");
    const ascq_tensor *wider = offset && offset->ndim > scale->ndim ? offset : scale;
    add_output(job, with_last_dim(wider, ASCQ_UINT64, max_size(last_dim(scale), offsets)));
    return ASCQ_OK;
}

static const key_row keys[] = {
    {{SOC_910B | SOC_950, 0, "TransQuantParamV2", "any call"}, always},
};

/* ---- The table. */

static const attrs_type defaults = ASCQ_TRANS_QUANT_PARAM_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"scale", "float32 [n] or [1, n]; on the 950 also [g, n]", false},
    {"offset", "float32 [m] or [1, m], where m is n, or one of them is 1", true},
};
static const ascq_tensor_info outputs[] = {{"y", "uint64, in the two shapes broadcast", false}};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, round_mode, ASCQ_ATTR_INT, NULL,
         "0 truncates the scale to 10 fraction bits, and 1 rounds it"),
};

static const op_signature signature = {
    .default_attrs = &defaults,
    .inputs = {ROLE_SCALES, ROLE_OFFSETS},
    .outputs = {ROLE_PACKED_SCALES},
    .samples = {"scale=float32:R|1xR|GxR offset=float32:-|R|1|1xR R=72 G=3 round_mode=0|1",
                "scale=:1 offset=:R"}};

static const op_internals internals = {.signature = &signature,
                                       .plan = plan,
                                       .keys = keys,
                                       .key_count = COUNT_OF(keys),
                                       .run = run,
                                       .data = &trans_quant_param_data,
                                       .checks = &trans_quant_param_checks,
                                       .explain = trans_quant_param_explain};

const ascq_op trans_quant_param_op = {"trans_quant_param",
                                      "packs scales and offsets into the words of quant_matmul",
                                      false,
                                      ASCQ_ASCEND910B,
                                      TABLE(inputs),
                                      TABLE(outputs),
                                      TABLE(attributes),
                                      &internals};

ascq_call ascq_trans_quant_param_call(const ascq_tensor *scale, const ascq_tensor *offset,
                                      const attrs_type *attrs)
{
    return (ascq_call){&trans_quant_param_op, 1, {scale, offset}, attrs};
}

ascq_status ascq_trans_quant_param(const ascq_tensor *scale, const ascq_tensor *offset,
                                   const attrs_type *attrs, const ascq_tensor *y,
                                   const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_trans_quant_param_call(scale, offset, attrs);
    return ascq_run(&call, &y, options, error);
}
