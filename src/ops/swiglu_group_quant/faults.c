#include "check/faults.h"

#include "formats/exp.h"
#include "ops/swiglu_group_quant/reference.h"

#include "check/scale_faults.h"

/* exp, a division, and those of the scale: each of the few moves a float32 by 2^-22 at most. */
#define FREEDOM 0x1p-20f
/* What an exp with 10 bits or more does to v and to its peak together. */
#define CRUDE_EXP 0x1p-9f

/* The variants of WRONG_CLAMP. */
enum {
    CLAMPS_A_BELOW,
    CLAMPS_ONLY_A,
    CLAMPS_ONLY_B,
    CLAMPS_B_ONLY_ABOVE,
    CLAMP_VARIANTS
};

static encoding encoding_of(const swiglu_call *call)
{
    return (encoding){format_of(call->y_dtype),
                      call->y_dtype == ASCQ_HIFLOAT8 ? ASCQ_ROUND : ASCQ_RINT,
                      dtype_in(call->y_dtype, FP4_DTYPES)};
}

static void list_activation_faults(const swiglu_call *call, diagnosis *diagnosis)
{
    static const char *const clamps[] = {"a is also clamped from below", "only a is clamped",
                                         "only b is clamped", "b is clamped only from above"};
    consider(diagnosis, (fault){SWAPPED_HALVES, 0, 0},
             "the halves of x are swapped: the first goes through the sigmoid");
    consider(diagnosis, (fault){INTERLEAVED_HALVES, 0, 0},
             "a and b are read as alternate elements of x, not as halves of a row");
    if (call->weight)
        consider(diagnosis, (fault){MISSING_WEIGHT, 0, 0}, "the weight is missing");
    if (call->clamps)
        consider(diagnosis, (fault){MISSING_CLAMP, 0, 0}, "the clamp is missing");
    for (int variant = 0; call->clamps && variant < CLAMP_VARIANTS; variant++)
        consider(diagnosis, (fault){WRONG_CLAMP, variant, 0}, "%s", clamps[variant]);
    if (dtype_in(call->y_dtype, FP4_DTYPES))
        consider(diagnosis, (fault){UNROUNDED_INTERMEDIATE, 0, 0},
                 "v is not rounded to the dtype of x before it is quantized");
    for (int steps = 0; steps < 2 && call->x->dtype != ASCQ_FLOAT32; steps++)
        consider(diagnosis, (fault){HALF_PRECISION_ARITHMETIC, steps, 0},
                 "%s rounded to %s, not kept in float32", steps ? "each step is" : "v is",
                 ascq_dtype_name(call->x->dtype));
}

static void list(const job *job, diagnosis *diagnosis)
{
    const swiglu_call call = swiglu_call_of(job);
    consider_cast_faults(diagnosis, encoding_of(&call));
    list_activation_faults(&call, diagnosis);
    if (dtype_in(call.y_dtype, FP4_DTYPES))
        consider(diagnosis, (fault){SATURATION_MODE, 1, 0},
                 "the cast of v to the dtype of x saturates, as on a device in saturation mode");
    consider(diagnosis, (fault){INACCURATE_EXP, 0, 0},
             "exp or a division is inaccurate: off by more than 1 ulp, but right to about 10 bits");
    if (call.group_index) {
        consider(diagnosis, (fault){GROUP_RUNNING_SUMS_FAULT, 0, 0},
                 "group_index is read as running sums, but it holds counts");
        consider(diagnosis, (fault){GROUPS_IGNORED, 0, 0}, "group_index is ignored");
    }
    consider_scale_faults(diagnosis,
                          call.block == MX_BLOCK || (call.block && call.attrs.round_scale));
    if (call.attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8)
        return;
    consider(diagnosis, (fault){MISSING_MIN_PEAK, 0, 0}, "the peak lacks its lower limit");
    if (call.attrs.quant_mode == ASCQ_SWIGLU_BLOCK_FP8)
        consider(diagnosis, (fault){ROUND_SCALE_IGNORED, 0, 0}, "round_scale is taken as %s",
                 call.attrs.round_scale ? "false" : "true");
}

static float faulty_value(const swiglu_call *call, fault fault, size_t index)
{
    const size_t row = index / call->hidden;
    size_t at[] = {index + row * call->hidden, index + (row + 1) * call->hidden};
    if (fault.kind == INTERLEAVED_HALVES)
        at[1] = (at[0] = 2 * index) + 1;
    float a = load_value(call->x, at[fault.kind == SWAPPED_HALVES]);
    float b = load_value(call->x, at[fault.kind != SWAPPED_HALVES]);
    if (call->clamps && fault.kind != MISSING_CLAMP) {
        const float limit = call->attrs.clamp_limit;
        const int clamp = fault.kind == WRONG_CLAMP ? fault.variant : CLAMP_VARIANTS;
        a = clamp == CLAMPS_ONLY_B ? a : min_or_nan(a, limit);
        a = clamp == CLAMPS_A_BELOW ? max_or_nan(a, -limit) : a;
        b = clamp == CLAMPS_ONLY_A ? b : min_or_nan(b, limit);
        b = clamp == CLAMPS_ONLY_A || clamp == CLAMPS_B_ONLY_ABOVE ? b : max_or_nan(b, -limit);
    }
    const bool is_narrow = fault.kind == HALF_PRECISION_ARITHMETIC;
    const ascq_dtype step = is_narrow && fault.variant ? call->x->dtype : ASCQ_FLOAT32;
    const float divisor = round_to(step, round_to(step, exp_rounded(-a)) + 1.0f);
    float v = round_to(step, round_to(step, a / divisor) * b);
    if (call->weight && fault.kind != MISSING_WEIGHT)
        v = v * load_value(call->weight, row);
    v = is_narrow ? round_to(call->x->dtype, v) : v;
    if (fault.kind == SATURATION_MODE && dtype_in(call->y_dtype, FP4_DTYPES))
        v = faulty_cast(fault, (encoding){format_of(call->x->dtype), ASCQ_RINT, false}, v);
    return call->adds_zero ? v + 0.0f : v;
}

/* The elements of y that share a scale, and that scale's index. */
typedef struct {
    size_t first;
    size_t count;
    size_t scale;
} unit;

static size_t group_end(const swiglu_call *call, fault fault, size_t group, size_t start)
{
    const size_t rows = swiglu_group_rows(call, group);
    const size_t end = fault.kind == GROUPS_IGNORED             ? call->rows
                       : fault.kind == GROUP_RUNNING_SUMS_FAULT ? max_size(rows, start)
                                                                : start + rows;
    return min_size(end, call->rows);
}

/* Empty for rows that the groups do not reach. */
static unit unit_at(const swiglu_call *call, fault fault, place at)
{
    const bool is_scale = at.output == SWIGLU_Y_SCALE;
    const size_t row = at.index / (is_scale && call->block ? call->scales_per_row : call->hidden);
    size_t start = 0;
    size_t group = 0;
    for (size_t end = 0; group < call->groups; group++, start = end) {
        end = group_end(call, fault, group, start);
        if (!call->block && (is_scale ? group == at.index : row < end))
            return (unit){start * call->hidden, (end - start) * call->hidden, group};
    }
    if (call->block && fault.kind == GROUP_RUNNING_SUMS_FAULT && fault.variant == 0)
        start = swiglu_group_rows(call, call->groups - 1);
    if (!call->block || row >= start)
        return (unit){0, 0, 0};
    const size_t block =
        is_scale ? at.index % call->scales_per_row : at.index % call->hidden / call->block;
    const size_t column = min_size(block * call->block, call->hidden);
    return (unit){row * call->hidden + column, min_size(call->block, call->hidden - column),
                  row * call->scales_per_row + block};
}

static float faulty_peak(const swiglu_call *call, fault fault, unit part)
{
    const bool rounds = dtype_in(call->y_dtype, FP4_DTYPES) && fault.kind != UNROUNDED_INTERMEDIATE;
    float peak = 0.0f;
    for (size_t i = part.first; i < part.first + part.count; i++) {
        const float v =
            round_to(rounds ? call->x->dtype : ASCQ_FLOAT32, faulty_value(call, fault, i));
        if (isfinite(v) || call->attrs.quant_mode != ASCQ_SWIGLU_BLOCK_FP8)
            peak = max_or_nan(peak, fault.kind == SIGNED_PEAK ? v : fabsf(v));
    }
    return fabsf(peak);
}

static scale_pair scale_of_peak(swiglu_call call, fault fault, float peak)
{
    call.attrs.round_scale ^= fault.kind == ROUND_SCALE_IGNORED;
    if (dtype_in(call.y_dtype, FP4_DTYPES))
        return pair_of_mx(mxfp4_scale(exponent_field(peak), float4_emax(call.y_dtype)));
    /* The scale of a peak below the limit is that of a large one, times a power of two. */
    const bool is_lifted = fault.kind == MISSING_MIN_PEAK && peak < 1.0f;
    const float lift = !is_lifted ? 1.0f : peak < 0x1p-60f ? 0x1p120f : 0x1p60f;
    scale_pair pair;
    if (call.block == MX_BLOCK) {
        pair = pair_of_mx(swiglu_mxfp8_scale(&call, peak * lift));
    } else {
        const swiglu_scale scale =
            (call.block ? swiglu_block_scale : swiglu_dynamic_scale)(&call, peak * lift);
        pair = (scale_pair){scale.scale, scale.multiplier};
    }
    if (is_lifted && peak == 0)
        return (scale_pair){0.0f, call.attrs.round_scale ? 0.0f : INFINITY};
    return (scale_pair){pair.scale / lift, pair.multiplier * lift};
}

/* The scale that was worked out last. */
typedef struct {
    fault fault;
    unit part;
    float peak;
} last_peak;

static bool changes_peak(fault fault)
{
    return fault.kind == SIGNED_PEAK || fault.kind == SATURATION_MODE ||
           fault.kind == UNROUNDED_INTERMEDIATE || fault.kind == HALF_PRECISION_ARITHMETIC ||
           (fault.kind >= SWAPPED_HALVES && fault.kind <= WRONG_CLAMP);
}

enum {
    KEPT_PEAKS = 1024
};

static scale_pair faulty_scale(const swiglu_call *call, fault fault, unit part, last_peak *kept)
{
    if (call->attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8)
        return (scale_pair){0.0f, load_value(call->scale, part.scale)};
    const struct fault cause = changes_peak(fault) ? fault : (struct fault){NO_FAULT, 0, 0};
    last_peak *last = &kept[part.scale % KEPT_PEAKS * 2 + (cause.kind != NO_FAULT)];
    if (memcmp(&last->part, &part, sizeof part) != 0 || last->fault.kind != cause.kind ||
        last->fault.variant != cause.variant)
        *last = (last_peak){cause, part, faulty_peak(call, cause, part)};
    return scale_of_peak(*call, fault, last->peak);
}

static scale_pair scale_at(const swiglu_call *call, fault fault, unit part, last_peak *kept)
{
    const scale_pair own = faulty_scale(call, fault, part, kept);
    const size_t per_row = call->block ? call->scales_per_row : call->groups;
    const size_t total = call->block ? swiglu_grouped_rows(call) * per_row : per_row;
    scale_pair before = own;
    if (fault.kind == LOST_LAST_SCALE && part.scale > 0)
        before = faulty_scale(
            call, fault, unit_at(call, fault, (place){SWIGLU_Y_SCALE, 0, part.scale - 1}), kept);
    return faulty_scale_pair(fault, own, before, part.scale, per_row, total);
}

static float faulty_y(const swiglu_call *call, fault fault, float v, float multiplier)
{
    if (dtype_in(call->y_dtype, FP4_DTYPES) && fault.kind != UNROUNDED_INTERMEDIATE)
        v = round_to(ASCQ_BFLOAT16, swiglu_mxfp4_operand(call, v) * multiplier);
    else if (call->block != SWIGLU_FP8_BLOCK || isfinite(v * multiplier))
        v = v * multiplier;
    return faulty_cast(fault, encoding_of(call), v);
}

static void predict_one(const swiglu_call *call, fault fault, probe *probe, last_peak *kept)
{
    const place at = probe->at;
    const float freedom = fault.kind == INACCURATE_EXP ? CRUDE_EXP : FREEDOM;
    const unit part = unit_at(call, fault, at);
    if (part.count == 0 && (call->block || at.output != SWIGLU_Y_ORIGIN)) {
        /* Unwritten, unless it is y after the groups of a HiFloat8 mode. */
        predict_exactly(probe, 0.0f);
        probe->is_unwritten = call->block || at.output == SWIGLU_Y_SCALE;
        return;
    }
    if (at.output == SWIGLU_Y_ORIGIN) {
        predict_nearly(probe, faulty_value(call, fault, at.index), freedom);
        const encoding to = {format_of(call->x->dtype), ASCQ_RINT, fault.kind == SATURATION_MODE};
        probe->likeliest = faulty_cast((struct fault){NO_FAULT, 0, 0}, to, probe->likeliest);
        probe->allowed = range_cast(probe->allowed, to);
        return;
    }
    const scale_pair scale = scale_at(call, fault, part, kept);
    if (at.output == SWIGLU_Y_SCALE) {
        predict_nearly(probe,
                       call->block == MX_BLOCK ? higher_of(scale.scale, 0x1p-127f) : scale.scale,
                       freedom);
        return;
    }
    const float v = faulty_value(call, fault, at.index);
    probe->likeliest = faulty_y(call, fault, v, scale.multiplier);
    probe->allowed = hull(only(probe->likeliest),
                          hull(only(faulty_y(call, fault, v * (1 - freedom), scale.multiplier)),
                               only(faulty_y(call, fault, v * (1 + freedom), scale.multiplier))));
}

static ascq_status predict(const job *job, fault fault, probe *probes, size_t count, void *memory)
{
    const swiglu_call call = swiglu_call_of(job);
    for (probe *probe = probes; probe < probes + count; probe++)
        predict_one(&call, fault, probe, memory);
    return ASCQ_OK;
}

static size_t memory_bytes(const job *job)
{
    (void)job;
    return 2 * KEPT_PEAKS * sizeof(last_peak);
}

const struct op_faults swiglu_group_quant_faults = {list, predict, memory_bytes, KEPT_ERRORS, 2048};
