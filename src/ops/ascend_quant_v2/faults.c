#include "check/faults.h"

#include "ops/ascend_quant_v2/op.h"

/* The variants of WRONG_SCALE_AXIS. */
enum {
    ALONG_OTHER_AXIS,
    ALONG_OTHER_AXIS_CLAMPED,
    ALONG_ALL_ROWS,
    FIRST_FOR_ALL
};

/* Of LOST_LAST_SCALE: what is read in its place. */
enum {
    READS_ZERO,
    READS_ONE,
    READS_PREVIOUS,
    READS_FIRST,
    LOST_VARIANTS
};

/* Of NZ_AS_ND. */
enum {
    KEEPS_ORDER,
    READS_ND,
    WRITES_ND
};

static void list_scale_faults(const quant_call *call, diagnosis *diagnosis)
{
    static const char *const stand_ins[] = {"0", "1", "the one before", "the first"};
    for (int with_offset = 0; with_offset <= (call->offset != NULL); with_offset++)
        for (int variant = 0; variant < LOST_VARIANTS; variant++)
            consider(diagnosis, (fault){LOST_LAST_SCALE, variant, with_offset},
                     "the last scale is lost: %s is used in its place", stand_ins[variant]);
    for (int with_offset = call->offset != NULL; with_offset >= 0; with_offset--) {
        for (int variant = 0; variant < FIRST_FOR_ALL && call->x->ndim > 1; variant++)
            consider(diagnosis, (fault){WRONG_SCALE_AXIS, variant, with_offset},
                     "the scale runs along the wrong axis");
        consider(diagnosis, (fault){WRONG_SCALE_AXIS, FIRST_FOR_ALL, with_offset},
                 "the scale runs along no axis: its first element serves all");
        for (int shift = -1; shift <= 1; shift += 2)
            consider(diagnosis, (fault){SHIFTED_SCALE, shift, with_offset},
                     "each channel takes the scale of the %s one", shift < 0 ? "previous" : "next");
    }
}

static void list(const job *job, diagnosis *diagnosis)
{
    const quant_call call = quant_call_of(job);
    consider_cast_faults(diagnosis, call.to);
    if (call.x->layout != ASCQ_ND) {
        consider(diagnosis, (fault){NZ_AS_ND, KEEPS_ORDER, 0},
                 "FRACTAL_NZ is treated as ND: the elements keep their order in memory");
        consider(diagnosis, (fault){NZ_AS_ND, READS_ND, 0}, "x is read as ND, not as FRACTAL_NZ");
        consider(diagnosis, (fault){NZ_AS_ND, WRITES_ND, 0},
                 "y is written as ND, not as FRACTAL_NZ");
        return;
    }
    if (call.offset) {
        consider(diagnosis, (fault){MISSING_OFFSET, 0, 0}, "the offset is missing");
        consider(diagnosis, (fault){OFFSET_BEFORE_SCALE, 0, 0},
                 "the offset is added before the scale is applied");
        consider(diagnosis, (fault){FUSED_MULTIPLY_ADD, 0, 0},
                 "scale and offset are applied in a fused multiply-add, which rounds once");
    }
    if (call.attrs.sqrt_mode) {
        consider(diagnosis, (fault){MISSING_SQRT_MODE, 0, 0},
                 "sqrt_mode is ignored: the scale is applied once");
        consider(diagnosis, (fault){SQRT_ORDER, 0, 0},
                 "sqrt_mode multiplies in the other order: %s",
                 call.scaling == SCALE_TWICE ? "x * (s * s)" : "(x * s) * s");
    }
    if (call.channels > 1)
        list_scale_faults(&call, diagnosis);
    consider(diagnosis, (fault){DIVIDED_BY_SCALE, 0, 0}, "x is divided by the scale");
    const ascq_dtype halves[] = {ASCQ_FLOAT16, ASCQ_BFLOAT16};
    for (int i = 0; i < 4; i++)
        consider(diagnosis, (fault){HALF_PRECISION_ARITHMETIC, halves[i % 2], i / 2},
                 "the arithmetic is in %s, not float32", ascq_dtype_name(halves[i % 2]));
}

static size_t channel_on_wrong_axis(const quant_call *call, int variant, size_t index)
{
    const size_t columns = last_dim(call->x);
    if (variant == FIRST_FOR_ALL)
        return 0;
    if (variant == ALONG_ALL_ROWS)
        return (call->granularity == PER_HEAD ? index : index / columns) % call->channels;
    const size_t other = call->granularity == PER_HEAD
                             ? index % columns
                             : index / columns % (size_t)call->x->shape[call->x->ndim - 2];
    return variant == ALONG_OTHER_AXIS ? other % call->channels
                                       : min_size(other, call->channels - 1);
}

/* The element of scale or offset that a faulty kernel reads for x[index]. */
static float faulty_parameter(const quant_call *call, fault fault, const ascq_tensor *tensor,
                              size_t index)
{
    size_t channel = index / call->run % call->channels;
    const bool is_struck = tensor == call->scale || fault.amount;
    if (is_struck && fault.kind == WRONG_SCALE_AXIS)
        channel = channel_on_wrong_axis(call, fault.variant, index);
    if (is_struck && fault.kind == SHIFTED_SCALE)
        channel = (channel + call->channels + (size_t)fault.variant) % call->channels;
    if (is_struck && fault.kind == LOST_LAST_SCALE && channel == call->channels - 1) {
        if (fault.variant <= READS_ONE)
            return fault.variant == READS_ONE && tensor == call->scale ? 1.0f : 0.0f;
        channel = fault.variant == READS_PREVIOUS ? channel - 1 : 0;
    }
    return load_value(tensor, channel);
}

static float faulty_scaled(const quant_call *call, fault fault, size_t index)
{
    const ascq_dtype precision =
        fault.kind == HALF_PRECISION_ARITHMETIC ? (ascq_dtype)fault.variant : ASCQ_FLOAT32;
    const ascq_dtype loaded = fault.amount ? ASCQ_FLOAT32 : precision;
    const bool adds = call->offset && fault.kind != MISSING_OFFSET;
    const float offset = adds ? faulty_parameter(call, fault, call->offset, index) : 0.0f;
    float s = round_to(loaded, faulty_parameter(call, fault, call->scale, index));
    float x = round_to(loaded, load_value(call->x, index));
    if (fault.kind == OFFSET_BEFORE_SCALE)
        x = x + offset;
    if (call->attrs.sqrt_mode && fault.kind != MISSING_SQRT_MODE) {
        if ((call->scaling == SCALE_SQUARED) != (fault.kind == SQRT_ORDER))
            s = round_to(precision, s * s);
        else
            x = round_to(precision, fault.kind == DIVIDED_BY_SCALE ? x / s : x * s);
    }
    if (fault.kind == FUSED_MULTIPLY_ADD)
        return fmaf(x, s, offset);
    const float v = round_to(precision, fault.kind == DIVIDED_BY_SCALE ? x / s : x * s);
    return adds && fault.kind != OFFSET_BEFORE_SCALE
               ? round_to(precision, v + round_to(loaded, offset))
               : v;
}

static size_t faulty_nz_source(const quant_call *call, fault fault, size_t index)
{
    if (fault.kind != NZ_AS_ND)
        return quant_nz_source(call, index);
    if (fault.variant == KEEPS_ORDER)
        return index;
    ascq_tensor y = *call->x;
    y.dtype = ASCQ_INT4;
    if (fault.variant == READS_ND)
        return logical_index(&y, index);
    const size_t rows = (size_t)y.shape[1];
    const size_t columns = last_dim(&y);
    const size_t within = index % (rows * columns);
    const size_t column = within % columns;
    return index - within +
           (column / QUANT_NZ_INPUT_STRIP * rows + within / columns) * QUANT_NZ_INPUT_STRIP +
           column % QUANT_NZ_INPUT_STRIP;
}

static ascq_status predict(const job *job, fault fault, probe *probes, size_t count, void *memory)
{
    (void)memory;
    const quant_call call = quant_call_of(job);
    for (probe *probe = probes; probe < probes + count; probe++) {
        const size_t index = probe->at.index;
        const float v = call.x->layout == ASCQ_ND
                            ? faulty_scaled(&call, fault, index)
                            : load_value(call.x, faulty_nz_source(&call, fault, index));
        predict_exactly(probe, faulty_cast(fault, call.to, v));
    }
    return ASCQ_OK;
}

const struct op_faults ascend_quant_v2_faults = {list, predict, NULL, KEPT_ERRORS, 1 << 14};
