#include "check/quirks.h"
#include "ops/swiglu_group_quant/op.h"
#include "steps/mx.h"
#include "steps/units.h"

DECLARE_TUNED(hand_kernel, swiglu_blocks_by_hand);
DECLARE_TUNED(hand_kernel, swiglu_hifloat8_by_hand);

static value activation(const swiglu_call *call, steps *s)
{
    value a = called(s, "a", part_of(s, input(s, SWIGLU_X), FIRST_HALF));
    value b = called(s, "b", part_of(s, input(s, SWIGLU_X), SECOND_HALF));
    if (call->clamps) {
        const value limit = constant(s, call->attrs.clamp_limit);
        a = minimum(s, a, limit);
        b = minimum(s, maximum(s, b, constant(s, -call->attrs.clamp_limit)), limit);
    }
    value v = multiply(s, swish(s, a, 1.0f, vector_divide), b);
    if (call->weight)
        v = multiply(s, v, per_row(s, SWIGLU_WEIGHT));
    return called(s, "v", call->adds_zero ? add(s, v, constant(s, 0.0f)) : v);
}

/* The kernel's integer arithmetic on n, the exponent field rounded up, wraps: infinity gives the
 * code 0xFF and multiplies by -inf, and NaN gives the code 0 and multiplies by -2^127. */
static float scale_of_n(float a, const step *own)
{
    (void)own;
    return decode(format_of(ASCQ_FLOAT8_E8M0), exponent_rounded_up(a) % 256);
}

static float multiplier_of_n(float a, const step *own)
{
    (void)own;
    return bits_float((2 * F32_BIAS - exponent_rounded_up(a)) << F32_FRACTION_BITS);
}

/* Keys 1000 to 2100. */
static void to_fp8(const swiglu_call *call, steps *s, value v)
{
    static const named_step power_above = {.of = scale_of_n, .formula = "2^ceil(log2($))"};
    static const named_step inverse_power_above = {.of = multiplier_of_n,
                                                   .formula = "2^-ceil(log2($))"};
    /* In blocks of 128, infinity and NaN stay out of the amax. The kernel casts them unscaled,
     * which comes to the same. */
    const value counted = call->block == MX_BLOCK ? v : finite_or(s, v, constant(s, 0.0f));
    const value largest = max_abs(s, counted, ROW_BLOCKS(call->block));
    const value amax = maximum(s, largest, constant(s, SWIGLU_FP8_LEAST_AMAX));
    const value scale = multiply(s, amax, constant(s, swiglu_fp8_inverse_top(call->y_dtype)));
    if (call->attrs.round_scale) {
        store(s, SWIGLU_Y_SCALE, apply(s, &power_above, scale, 0), NEAREST);
        store(s, SWIGLU_Y, multiply(s, v, apply(s, &inverse_power_above, scale, 0)), NEAREST);
        return;
    }
    s->amax_becomes = swiglu_fp8_top(call->y_dtype);
    store(s, SWIGLU_Y_SCALE, scale, NEAREST);
    store(s, SWIGLU_Y, multiply(s, v, vector_divide(s, constant(s, s->amax_becomes), amax)),
          NEAREST);
}

/* Truncation to bfloat16 drops three bits of a float16. The kernel first marks a value just above a
 * tie of float4, so that it does not become the tie. */
static float marked_and_truncated(float w, const step *own)
{
    const format *f16 = format_of(ASCQ_FLOAT16);
    const uint32_t bits = encode(f16, w, ASCQ_RINT, false);
    const uint32_t low = bits & (uint32_t)own->constant;
    return cast_value((encoding){format_of(ASCQ_BFLOAT16), ASCQ_TRUNC, false},
                      decode(f16, low >= 1 && low <= 7 ? bits | 8 : bits));
}

/* That keeps order, except among float16's subnormals, where each value is tried. */
static range marked_range(range w, const step *own)
{
    if (!has_numbers(w))
        return w;
    range all =
        hull(only(marked_and_truncated(w.low, own)), only(marked_and_truncated(w.high, own)));
    all.has_nan = w.has_nan;
    if (w.low < 0x1p-14f && w.high > -0x1p-14f) {
        const int last = (int)(lower_of(w.high, 0x1p-14f) * 0x1p24f);
        for (int units = (int)(higher_of(w.low, -0x1p-14f) * 0x1p24f) + 1; units < last; units++)
            all = hull(all, only(marked_and_truncated((float)units * 0x1p-24f, own)));
    }
    return all;
}

/* Key 3000. The kernel rounds v to the dtype of x first, and multiplies in bfloat16. */
static void to_mxfp4(const swiglu_call *call, steps *s, value v)
{
    static const named_step truncation = {
        marked_and_truncated, marked_range, .only_rounds = true,
        .formula = "$, truncated to bfloat16, but kept above a tie of float4"};
    value w = narrow_to(s, v, call->x->dtype);
    const value amax = max_abs(s, w, ROW_BLOCKS(MX_BLOCK));
    const value scale = mx_floor_scale(s, amax, (int)float4_emax(call->y_dtype));
    const value multiplier = mx_multiplier(s, scale, exponent_of(s, amax));
    if (call->x->dtype == ASCQ_FLOAT16)
        w = apply(s, &truncation, w, (float)swiglu_tie_mask(call->y_dtype));
    store(s, SWIGLU_Y_SCALE, scale, NEAREST);
    store(s, SWIGLU_Y, narrow_to(s, multiply(s, w, multiplier), ASCQ_BFLOAT16), SATURATING);
}

/* Key 4000. With groups the kernel takes the larger by a scalar comparison, which drops a NaN. */
static value dynamic_multiplier(const swiglu_call *call, steps *s, value v)
{
    const value top = constant(s, call->attrs.dst_type_max);
    const value least = constant(s, SWIGLU_HIFLOAT8_LEAST_AMAX);
    const value amax =
        (call->group_index ? greater_of : maximum)(s, max_abs(s, v, EACH_GROUP), least);
    const value scale = vector_divide(s, amax, top);
    store(s, SWIGLU_Y_SCALE, scale, NEAREST);
    s->amax_becomes = call->attrs.dst_type_max;
    return call->group_index ? vector_divide(s, top, amax)
                             : vector_divide(s, constant(s, 1.0f), scale);
}

/* Keys 4000 and 4100. Rows after the last group get zero in y, and still their y_origin. */
static void to_hifloat8(const swiglu_call *call, steps *s, value v)
{
    const bool is_static = call->attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8;
    value y =
        multiply(s, v, is_static ? per_group(s, SWIGLU_SCALE) : dynamic_multiplier(call, s, v));
    if (call->group_index) {
        const value is_grouped = inside(s, (window){0, group_end(s, s->groups - 1), 0, s->columns});
        y = choose(s, is_grouped, y, constant(s, 0.0f));
    }
    store(s, SWIGLU_Y, y, NEAREST);
}

void swiglu_steps(const job *job, steps *s)
{
    static hand_kernel *const blocks_by_hand[ISA_COUNT] = {TUNED_ENTRIES(swiglu_blocks_by_hand)};
    static hand_kernel *const hifloat8_by_hand[ISA_COUNT] = {
        TUNED_ENTRIES(swiglu_hifloat8_by_hand)};
    const swiglu_call call = swiglu_call_of(job);
    s->by_hand = (call.block ? blocks_by_hand : hifloat8_by_hand)[job->runner.isa];
    set_matrix(s, call.rows, call.hidden);
    if (call.block)
        stop_after_groups(s);

    const value v = activation(&call, s);
    if (call.attrs.output_origin)
        store(s, SWIGLU_Y_ORIGIN, v, NEAREST);
    (call.adds_zero ? to_fp8 : call.block ? to_mxfp4 : to_hifloat8)(&call, s, v);
}

static bool flip_round_scale(steps *s, int is_true, text *words)
{
    const char *setting = is_true ? "true" : "false";
    text_append(words, "round_scale is taken as %s", setting);
    return swiglu_call_of(s->job).block == SWIGLU_FP8_BLOCK &&
           rebuild_with(s, "round_scale", setting);
}

static const char *inferred_step(const job *job, wrong_element wrong)
{
    const swiglu_call call = swiglu_call_of(job);
    const bool drops_nan =
        call.attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8 && call.group_index;
    if (call.block == MX_BLOCK && call.adds_zero && !isfinite(wrong.amax))
        return "in an MXFP8 block with an infinity or a NaN, the scale's integer arithmetic wraps";
    if (wrong.at.output != SWIGLU_Y_ORIGIN && drops_nan && isnan(wrong.device) &&
        !isnan(wrong.golden))
        return "with group_index, an amax that is NaN becomes 1e-8";
    return NULL;
}

static const bug bugs[] = {{"round_scale_ignored", flip_round_scale, 2, NULL}};

const op_quirks swiglu_quirks = {bugs, COUNT_OF(bugs), .inferred_step = inferred_step};
