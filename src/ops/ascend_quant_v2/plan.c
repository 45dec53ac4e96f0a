#include "ops/ascend_quant_v2/op.h"
#include "steps/run.h"

typedef ascq_ascend_quant_v2_attrs attrs_type;

#define INT4_DTYPES (DTYPE(ASCQ_INT4) | DTYPE(ASCQ_INT32))

static int axis_of(const job *job)
{
    const int axis = ATTRS_OF(attrs_type, job).axis;
    return axis < 0 ? axis + job->in[QUANT_X]->ndim : axis;
}

static quant_granularity granularity_of(const job *job)
{
    const ascq_tensor *x = job->in[QUANT_X];
    if (element_count(job->in[QUANT_SCALE]) == 1)
        return PER_TENSOR;
    return axis_of(job) == x->ndim - 2 && last_dim(x) != 1 ? PER_HEAD : PER_CHANNEL;
}

static encoding encoding_of(attrs_type attrs)
{
    static const ascq_rounding cast_modes[] = {ASCQ_RINT, ASCQ_FLOOR, ASCQ_CEIL, ASCQ_TRUNC,
                                               ASCQ_HYBRID};
    const bool ties_away = attrs.dst_type == ASCQ_HIFLOAT8 && attrs.round_mode == ASCQ_QUANT_ROUND;
    return (encoding){format_of(attrs.dst_type == ASCQ_INT32 ? ASCQ_INT4 : attrs.dst_type),
                      ties_away ? ASCQ_ROUND : cast_modes[attrs.round_mode], true};
}

quant_call quant_call_of(const job *job)
{
    quant_call call = {.x = job->in[QUANT_X],
                       .scale = job->in[QUANT_SCALE],
                       .offset = job->in[QUANT_OFFSET],
                       .attrs = ATTRS_OF(attrs_type, job),
                       .granularity = granularity_of(job),
                       .channels = element_count(job->in[QUANT_SCALE]),
                       .to = encoding_of(ATTRS_OF(attrs_type, job))};
    call.run = call.granularity == PER_HEAD ? last_dim(call.x) : 1;
    if (call.attrs.sqrt_mode)
        call.scaling =
            runs_on(job, SOC_950) && call.granularity != PER_HEAD ? SCALE_SQUARED : SCALE_TWICE;
    return call;
}

static ascq_status check_dtypes(const job *job)
{
    const bool is_small_chip = runs_on(job, SOC_310P | SOC_KIRIN);
    const dtype_set sources = WIDE_FLOAT_DTYPES & ~(is_small_chip ? DTYPE(ASCQ_BFLOAT16) : 0);
    const dtype_set targets = DTYPE(ASCQ_INT8) | (is_small_chip ? 0 : INT4_DTYPES) |
                              (runs_on(job, SOC_950) ? FP8_DTYPES | DTYPE(ASCQ_HIFLOAT8) : 0);
    const ascq_dtype x = job->in[QUANT_X]->dtype;
    text when = {""};
    text_join(&when, (const char *[]){"on ", ascq_soc_name(job->options.soc), NULL});
    TRY(require_dtype("x", x, sources, when.chars, job->error));
    TRY(require_dtype("dst_type", ATTRS_OF(attrs_type, job).dst_type, targets, when.chars,
                      job->error));
    text_join(&when, (const char *[]){" with a ", ascq_dtype_name(x), " x", NULL});
    return require_dtype("scale", job->in[QUANT_SCALE]->dtype,
                         x == ASCQ_FLOAT32 && !runs_on(job, SOC_KIRIN) ? sources : DTYPE(x),
                         when.chars, job->error);
}

static ascq_status check_round_mode(const job *job)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const char *allowed = "round, floor, ceil or trunc";
    bool is_allowed = attrs.round_mode != ASCQ_QUANT_HYBRID;
    if (dtype_in(attrs.dst_type, FP8_DTYPES)) {
        allowed = "round";
        is_allowed = attrs.round_mode == ASCQ_QUANT_ROUND;
    } else if (attrs.dst_type == ASCQ_HIFLOAT8) {
        allowed = "round or hybrid";
        is_allowed = attrs.round_mode == ASCQ_QUANT_ROUND || attrs.round_mode == ASCQ_QUANT_HYBRID;
    }
    if (is_allowed)
        return ASCQ_OK;
    return refuse(job->error, "round_mode is %s, but for %s it must be %s",
                  quant_round_modes[attrs.round_mode], ascq_dtype_name(attrs.dst_type), allowed);
}

static ascq_status check_axis(const job *job)
{
    const ascq_tensor *x = job->in[QUANT_X];
    if (x->ndim == 0)
        return refuse(job->error, "x is a scalar, but it must have from 1 to 8 dimensions");
    const int last = x->ndim - 1;
    const int axis = axis_of(job);
    const bool only_last = last == 0 || runs_on(job, SOC_310P);
    if (axis == last || (axis == last - 1 && !only_last))
        return ASCQ_OK;
    if (only_last)
        return refuse(job->error, "axis is %d, but for x %s on %s it must be -1 or %d",
                      ATTRS_OF(attrs_type, job).axis, shape_text(x).chars,
                      ascq_soc_name(job->options.soc), last);
    return refuse(job->error, "axis is %d, but x is %s, so it must be -2, -1, %d or %d",
                  ATTRS_OF(attrs_type, job).axis, shape_text(x).chars, last - 1, last);
}

static ascq_status check_scale_and_offset(const job *job)
{
    const ascq_tensor *x = job->in[QUANT_X];
    const ascq_tensor *scale = job->in[QUANT_SCALE];
    const ascq_tensor *offset = job->in[QUANT_OFFSET];
    const int axis = axis_of(job);
    bool fits = scale->ndim == 1 || scale->ndim == x->ndim;
    for (int i = 0; i < scale->ndim; i++) {
        const bool is_along_axis = scale->ndim == 1 || i == axis;
        fits &= scale->shape[i] == 1 || (is_along_axis && scale->shape[i] == x->shape[axis]);
    }
    if (!fits)
        return refuse(job->error,
                      "scale is %s, but x is %s and axis is %d, so it must be [1] or [%zu], or "
                      "have the rank of x and be 1 in every other dimension",
                      shape_text(scale).chars, shape_text(x).chars, ATTRS_OF(attrs_type, job).axis,
                      (size_t)x->shape[axis]);
    if (offset && (offset->dtype != scale->dtype || !same_shape(offset, scale)))
        return refuse(job->error, "offset is %s, but it must be like scale, %s",
                      tensor_text(offset).chars, tensor_text(scale).chars);
    return ASCQ_OK;
}

static ascq_status check_nz(const job *job)
{
    const ascq_tensor *x = job->in[QUANT_X];
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    if (!runs_on(job, SOC_910B))
        return refuse(job->error, "x is in FRACTAL_NZ, but on %s it must be ND; only %s takes that",
                      ascq_soc_name(job->options.soc), soc_set_text(SOC_910B).chars);
    /* The vendor's host lets other sizes pass, but then the kernel leaves data out. */
    if (x->dtype != ASCQ_FLOAT32 || x->ndim != 3 || x->shape[1] % NZ_ROW_MULTIPLE ||
        x->shape[2] % QUANT_NZ_OUTPUT_STRIP)
        return refuse(job->error,
                      "x is %s, but there it must be float32 [E, K, N], with K a multiple of 16 "
                      "and N of 64",
                      tensor_text(x).chars);
    TRY(require_dtype("dst_type", attrs.dst_type, INT4_DTYPES, "in FRACTAL_NZ", job->error));
    if (attrs.round_mode != ASCQ_QUANT_ROUND)
        return refuse(job->error, "round_mode is %s, but in FRACTAL_NZ it must be round",
                      quant_round_modes[attrs.round_mode]);
    return ASCQ_OK;
}

static ascq_status plan(job *job)
{
    const ascq_tensor *x = job->in[QUANT_X];
    TRY(check_dtypes(job));
    TRY(check_round_mode(job));
    TRY(check_axis(job));
    TRY(check_scale_and_offset(job));
    if (x->layout == ASCQ_FRACTAL_NZ) {
        TRY(check_nz(job));
        job->plan.ignored_inputs = BIT(QUANT_SCALE) | BIT(QUANT_OFFSET);
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, sqrt_mode) | ATTR_BIT(attrs_type, axis);
    }
    return add_quantized_output(job, x, ATTRS_OF(attrs_type, job).dst_type);
}

static size_t nz_strip(const job *job, int input)
{
    (void)job;
    (void)input;
    return QUANT_NZ_INPUT_STRIP;
}

static bool is_nz(const job *job, int key)
{
    (void)key;
    return job->in[QUANT_X]->layout == ASCQ_FRACTAL_NZ;
}

static bool has_granularity(const job *job, int key)
{
    static const quant_granularity of_key[] = {PER_CHANNEL, PER_TENSOR, PER_HEAD};
    return !is_nz(job, key) && granularity_of(job) == of_key[key];
}

static bool in_float16(const job *job, int key)
{
    return has_granularity(job, key) && job->in[QUANT_X]->dtype == ASCQ_FLOAT16;
}

static bool in_float32(const job *job, int key)
{
    return has_granularity(job, key) && job->in[QUANT_X]->dtype == ASCQ_FLOAT32;
}

static bool in_bfloat16(const job *job, int key)
{
    return has_granularity(job, key) && job->in[QUANT_X]->dtype == ASCQ_BFLOAT16;
}

#define KEY_950(granularity, has_offset, rounding, sqrt_mode)                                      \
    ((granularity) + 4 * (has_offset) + 8 * (rounding) + 64 * (sqrt_mode))

static bool has_950_key(const job *job, int key)
{
    const attrs_type attrs = ATTRS_OF(attrs_type, job);
    const int rounding = attrs.round_mode == ASCQ_QUANT_HYBRID  ? 5
                         : dtype_in(attrs.dst_type, FP8_DTYPES) ? 4
                                                                : (int)attrs.round_mode;
    return key == KEY_950((int)granularity_of(job), job->in[QUANT_OFFSET] != NULL, rounding,
                          attrs.sqrt_mode != 0);
}

/* clang-format off */
#define ROW_950(key, kernel, words) {{SOC_950, key, "Quantize" kernel "Regbase", words}, has_950_key}
#define ROWS_950_BY_GRANULARITY(offset, rounding, sqrt_mode, suffix, words)                                   \
    ROW_950(KEY_950(PER_TENSOR, offset, rounding, sqrt_mode), "PerTensor" suffix, "per tensor, " words),    \
    ROW_950(KEY_950(PER_CHANNEL, offset, rounding, sqrt_mode), "PerChannel" suffix, "per channel, " words), \
    ROW_950(KEY_950(PER_HEAD, offset, rounding, sqrt_mode), "PerHead" suffix, "per head, " words)
#define ROWS_950_BY_OFFSET(rounding, sqrt_mode, words)                                \
    ROWS_950_BY_GRANULARITY(0, rounding, sqrt_mode, "NoOffset", "no offset, " words), \
    ROWS_950_BY_GRANULARITY(1, rounding, sqrt_mode, "", "offset, " words)
#define ROWS_950(sqrt_mode, words)                                               \
    ROWS_950_BY_OFFSET(0, sqrt_mode, "round to an integer or hifloat8" words),   \
    ROWS_950_BY_OFFSET(1, sqrt_mode, "floor" words),                             \
    ROWS_950_BY_OFFSET(2, sqrt_mode, "ceil" words),                              \
    ROWS_950_BY_OFFSET(3, sqrt_mode, "trunc" words),                             \
    ROWS_950_BY_OFFSET(4, sqrt_mode, "round to e4m3fn or e5m2" words),           \
    ROWS_950_BY_OFFSET(5, sqrt_mode, "hybrid" words)

#define NOT_950 (SOC_310P | SOC_910B | SOC_KIRIN)

static const key_row keys[] = {
    {{NOT_950,  0, "AscendQuantV2PerChannelFP16",  "per channel, float16"},  in_float16},
    {{NOT_950,  0, "AscendQuantV2PerChannelFP32",  "per channel, float32"},  in_float32},
    /* So spelt by the vendor. */
    {{SOC_910B, 0, "AscendQuantV2PerChannnelBF16", "per channel, bfloat16"}, in_bfloat16},
    {{NOT_950,  1, "AscendQuantV2PerTensorFP16",   "per tensor, float16"},   in_float16},
    {{NOT_950,  1, "AscendQuantV2PerTensorFP32",   "per tensor, float32"},   in_float32},
    {{SOC_910B, 1, "AscendQuantV2PerTensorBF16",   "per tensor, bfloat16"},  in_bfloat16},
    {{SOC_910B | SOC_KIRIN, 2, "AscendQuantV2PerHead", "per head"},      has_granularity},
    {{SOC_910B, 3, "AscendQuantV2NZFP32",          "x in FRACTAL_NZ"},       is_nz},
    ROWS_950(0, ""),
    ROWS_950(1, ", sqrt_mode"),
};
/* clang-format on */

const op_internals ascend_quant_v2_internals = {.signature = &ascend_quant_v2_signature,
                                                .plan = plan,
                                                .nz_strip = nz_strip,
                                                .keys = keys,
                                                .key_count = COUNT_OF(keys),
                                                .data = &ascend_quant_v2_data,
                                                .steps = quant_steps,
                                                .run = run_steps,
                                                .quirks = &quant_quirks};
