#include "steps/steps.h"

#include "check/quirks.h"
#include "ops/dequant_swiglu_quant/op.h"

DECLARE_TUNED(hand_activation, dequant_swiglu_by_hand);

/* A longer row may be cut, and a piece with a NaN left out of the amax. */
enum {
    WHOLE_PLAIN_ROW = 4000
};

static value dequantized(const dequant_call *call, steps *s, line_part part)
{
    value d = part_of(s, input(s, X), part);
    if (!call->is_int32)
        return d;
    if (call->bias == ASCQ_INT32)
        d = plus_integers(s, d, BIAS);
    d = multiply(s, d, part_of(s, per_group(s, WEIGHT_SCALE), part));
    if (s->job->in[ACTIVATION_SCALE])
        d = multiply(s, d, per_row(s, ACTIVATION_SCALE));
    if (dtype_in(call->bias, WIDE_FLOAT_DTYPES))
        d = add(s, d, part_of(s, per_group(s, BIAS), part));
    return d;
}

static value activation(const dequant_call *call, steps *s)
{
    const attrs_type attrs = call->attrs;
    const bool alternates = call->mode == ASCQ_GLU_INTERLEAVED;
    const line_part gate = attrs.activate_left ? FIRST_HALF : SECOND_HALF;
    const line_part other = attrs.activate_left ? SECOND_HALF : FIRST_HALF;
    value a = called(s, "a", dequantized(call, s, alternates ? EVEN_ELEMENTS : gate));
    value b = called(s, "b", dequantized(call, s, alternates ? ODD_ELEMENTS : other));

    const bool is_exact = call->family == ON_950 && call->is_dynamic &&
                          !(alternates && call->hidden <= WHOLE_950_ROW);
    value (*division)(steps *, value, value) = is_exact ? divide : vector_divide;
    if (call->mode == ASCQ_GLU_PLAIN)
        return multiply(s, swish(s, a, 1.0f, division), b);

    if (attrs.clamp_limit > 0) {
        const value limit = constant(s, attrs.clamp_limit);
        b = minimum(s, b, limit);
        b = maximum(s, b, constant(s, -attrs.clamp_limit));
        if (call->mode == ASCQ_GLU_CLAMPED_AFTER)
            return multiply(s, minimum(s, swish(s, a, 1.0f, division), limit), b);
        a = minimum(s, a, limit);
    }
    const value gated = swish(s, a, attrs.glu_alpha, division);
    return multiply(s, gated, add(s, b, constant(s, attrs.glu_bias)));
}

static value dynamic_quotient(const dequant_call *call, steps *s, value v)
{
    const float top = largest_value(call->attrs.dst_type);
    if (s->job->in[QUANT_SCALE])
        v = multiply(s, v, per_group(s, QUANT_SCALE));
    const value amax = called(s, "amax", max_abs(s, v, WHOLE_ROW));
    const value scale =
        call->family == GROUPED
            ? multiply(s, amax, constant(s, 1.0f / top))
            : (call->family == PLAIN ? divide : vector_divide)(s, amax, constant(s, top));
    store(s, SCALE, scale, NEAREST);
    s->amax_becomes = top;
    s->skips_nan_units = call->family == PLAIN && call->hidden > WHOLE_PLAIN_ROW;
    return call->family == PLAIN ? multiply(s, v, divide(s, constant(s, 1.0f), scale))
                                 : vector_divide(s, v, scale);
}

/* The 910B inverts a group's single scale, in the scalar unit. */
static bool inverts_quant_scale(const job *job, const dequant_call *call)
{
    return call->family != ON_950 && job->in[QUANT_SCALE] &&
           element_count(job->in[QUANT_SCALE]) == call->groups;
}

static value static_quotient(const dequant_call *call, steps *s, value v)
{
    if (!s->job->in[QUANT_SCALE])
        return v;
    const value scale = per_group(s, QUANT_SCALE);
    if (inverts_quant_scale(s->job, call)) {
        const value one = constant(s, 1.0f);
        const value inverse = divide(s, one, scale);
        v = multiply(s, v, call->family == GROUPED ? choose(s, scale, inverse, one) : inverse);
    } else {
        v = vector_divide(s, v, scale);
    }
    return s->job->in[QUANT_OFFSET] ? add(s, v, per_group(s, QUANT_OFFSET)) : v;
}

void dequant_swiglu_steps(const job *job, steps *s)
{
    static hand_activation *const by_hand[ISA_COUNT] = {TUNED_ENTRIES(dequant_swiglu_by_hand)};
    const dequant_call call = dequant_call_of(job);
    if (call.mode == ASCQ_GLU_PLAIN && call.bias == ASCQ_NO_DTYPE && !job->in[QUANT_SCALE])
        s->v_by_hand = by_hand[job->runner.isa];
    set_matrix(s, call.rows, call.hidden);
    stop_after_groups(s);

    const value v = called(s, "v", activation(&call, s));
    value q = (call.is_dynamic ? dynamic_quotient : static_quotient)(&call, s, v);
    if (dtype_in(call.attrs.dst_type, FP4_DTYPES))
        q = narrow_to(s, q, ASCQ_BFLOAT16);
    store(s, Y, q, (cast_mode){call.attrs.round_mode, true});
}

/* ---- For the diagnosis. */

static bool flip_activate_left(steps *s, int is_true, text *words)
{
    const char *setting = is_true ? "true" : "false";
    text_append(words, "activate_left is taken as %s", setting);
    return rebuild_with(s, "activate_left", setting);
}

static bool take_other_mode(steps *s, int mode, text *words)
{
    static const char *const settings[] = {"0", "1", "2", "3"};
    text_append(words, "swiglu_mode is taken as %d", mode);
    /* That is a missing clamp, and no more. */
    if (mode == ASCQ_GLU_PLAIN && dequant_call_of(s->job).mode == ASCQ_GLU_CLAMPED_AFTER)
        return false;
    return rebuild_with(s, "swiglu_mode", settings[mode]);
}

static bool ignore_glu_attribute(steps *s, int is_bias, text *words)
{
    text_append(words, "%s is ignored", is_bias ? "glu_bias" : "glu_alpha");
    return is_bias ? rebuild_with(s, "glu_bias", "0") : rebuild_with(s, "glu_alpha", "1");
}

static const char *inferred_step(const job *job, wrong_element wrong)
{
    const dequant_call call = dequant_call_of(job);
    const bool is_near = fabsf(wrong.device - wrong.golden) <= fabsf(wrong.golden) * 0x1p-20f;
    return call.family == PLAIN && wrong.at.output == SCALE && is_near
               ? "the 910B's scalar unit divides the amax by 127 exactly"
               : NULL;
}

static const bug bugs[] = {{"swapped_halves", flip_activate_left, 2, NULL},
                           {"glu_attribute_ignored", ignore_glu_attribute, 2, NULL},
                           {"other_swiglu_mode", take_other_mode, 4, NULL}};

const op_quirks dequant_swiglu_quirks = {TABLE(bugs), .inferred_step = inferred_step};
