/* Bugs in a list's arithmetic: a step dropped, swapped, fused, narrowed or replaced. */
#include "check/step_bugs.h"

#include "steps/edit.h"

/* Whether the step applies an input to an element's value. */
static bool applies(const steps *s, const step *own, int input)
{
    if (own->kind >= ARITHMETIC_KINDS || own->operands[1] == ABSENT || own->operands[2] != ABSENT)
        return false;
    const step *first = &s->list[own->operands[0]];
    const step *second = &s->list[own->operands[1]];
    return second->kind == READ && second->tensor == input && is_element_stage(first->stage) &&
           first != second;
}

/* The variant of these is an input. */
static bool drop_input(steps *s, int input, tensor_role role, text *words)
{
    const ascq_op *op = s->job->op;
    if (!s->job->in[input] || !op->inputs[input].optional ||
        signature_of(op)->inputs[input] != role)
        return false;
    bool has_dropped = false;
    for (value at = 0; at < s->count; at++) {
        step *own = &s->list[at];
        if (own->kind == READ && own->reading.addend == input)
            own->reading.addend = ABSENT;
        else if (applies(s, own, input))
            drop_step(s, at, 0);
        else
            continue;
        has_dropped = true;
    }
    text_append(words, "the %s is missing", op->inputs[input].name);
    return has_dropped;
}

#define DROPS(function, role)                                                                      \
    static bool function(steps *s, int input, text *words)                                         \
    {                                                                                              \
        return drop_input(s, input, role, words);                                                  \
    }

DROPS(drop_weight, ROLE_WEIGHTS)
DROPS(drop_bias, ROLE_BIASES)
DROPS(drop_scale, ROLE_SCALES)

/* The name of the offset, given or computed, that a step adds; or NULL. */
static const char *added_offset(const steps *s, const step *own)
{
    if (own->kind != ADD)
        return NULL;
    const step *term = &s->list[own->operands[1]];
    for (int output = 0; term->kind == SPREAD && output < ASCQ_MAX_OUTPUTS; output++)
        if (is_scale_output(s, output) && signature_of(s->job->op)->outputs[output] == ROLE_OFFSETS)
            return s->job->op->outputs[output].name;
    return reads(s, own->operands[1], ROLE_OFFSETS) ? term->name : NULL;
}

/* Ends the words with `fate`, and returns the step that adds the offset; or ABSENT. */
static value offset_sum(const steps *s, const char *fate, text *words)
{
    for (value at = 0; at < s->count; at++)
        if (added_offset(s, &s->list[at])) {
            text_append(words, "the %s is %s", added_offset(s, &s->list[at]), fate);
            return at;
        }
    return ABSENT;
}

static bool drop_offset(steps *s, int variant, text *words)
{
    (void)variant;
    const value at = offset_sum(s, "missing", words);
    if (at != ABSENT)
        drop_step(s, at, 0);
    return at != ABSENT;
}

static bool negate_offset(steps *s, int variant, text *words)
{
    (void)variant;
    const value at = offset_sum(s, "subtracted, not added", words);
    if (at != ABSENT)
        s->list[at].kind = SUBTRACT;
    return at != ABSENT;
}

static float nearest_integer(float a, const step *own)
{
    (void)own;
    return rintf(a);
}

static bool add_offset_last(steps *s, int variant, text *words)
{
    (void)variant;
    static const named_step rounding = {.of = nearest_integer};
    const value at = offset_sum(s, "added after the value is rounded to an integer", words);
    if (at != ABSENT)
        follow_with(s, s->list[at].operands[0], named(&rounding, 0.0f));
    return at != ABSENT;
}

/* The first step that scales a value, among those that lead to `at`; or ABSENT. */
static value first_scaling(const steps *s, value at)
{
    value found = ABSENT;
    for (; s->list[at].kind == MULTIPLY || s->list[at].kind == VECTOR_DIVIDE;
         at = s->list[at].operands[0]) {
        const step *factor = &s->list[s->list[at].operands[1]];
        if (!reads(s, s->list[at].operands[1], ROLE_SCALES) &&
            !reads(s, factor->operands[factor->kind != CHOOSE], ROLE_SCALES))
            break;
        found = at;
    }
    return found;
}

static bool add_before_scaling(steps *s, tensor_role role)
{
    bool has_moved = false;
    for (value at = 0; at < s->count && s->count + 2 <= MAX_STEPS; at++) {
        const step own = s->list[at];
        const value scaling = own.kind == ADD && reads(s, own.operands[1], role)
                                  ? first_scaling(s, own.operands[0])
                                  : ABSENT;
        if (scaling == ABSENT)
            continue;
        drop_step(s, at, 0);
        const value scaled = s->list[scaling].operands[0];
        insert_step(s, scaling, s->list[own.operands[1]]);
        insert_step(s, scaling + 1, step_of(ADD, scaled, scaling, ABSENT));
        s->list[scaling + 2].operands[0] = scaling + 1;
        at += 2;
        has_moved = true;
    }
    return has_moved;
}

static bool add_offset_first(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the offset is added before the scale is applied");
    return add_before_scaling(s, ROLE_OFFSETS);
}

static bool add_bias_first(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the bias is added before the scales are applied");
    return add_before_scaling(s, ROLE_BIASES);
}

/* Makes an integer bias a term of its own, in float32. */
static bool detach_bias(steps *s, bool follows_scales)
{
    bool has_moved = false;
    for (value at = 0; at < s->count && s->count + 2 <= MAX_STEPS; at++) {
        step bias = s->list[at];
        if (bias.kind != READ || bias.reading.addend == ABSENT)
            continue;
        bias.tensor = bias.reading.addend;
        bias.reading.addend = s->list[at].reading.addend = ABSENT;
        bias.reading.lines = s->groups;
        bias.reading.by_group = true;
        insert_step(s, at, bias);
        value term = at + 1;
        for (value later = term; follows_scales && later < s->count; later++)
            if (s->list[later].operands[0] == term &&
                reads(s, s->list[later].operands[1], ROLE_SCALES))
                term = later;
        follow_with(s, term, step_of(ADD, ABSENT, at, ABSENT));
        has_moved = true;
    }
    return has_moved;
}

static bool add_bias_last(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the int32 bias is added after the scales are applied");
    return detach_bias(s, true);
}

static bool add_bias_as_float(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the int32 bias is added in float32, not as an integer");
    return detach_bias(s, false);
}

static bool fuse(steps *s, int variant, text *words)
{
    (void)variant;
    bool has_fused = false;
    for (step *own = s->list; own < s->list + s->count; own++) {
        if (own->kind != ADD || s->list[own->operands[0]].kind != MULTIPLY ||
            s->list[own->operands[1]].kind == CONSTANT)
            continue;
        const value *factors = s->list[own->operands[0]].operands;
        *own = step_of(FUSED_ADD, factors[0], factors[1], own->operands[1]);
        has_fused = true;
    }
    text_append(words, "a product and a sum are taken in a fused multiply-add, which rounds once");
    return has_fused;
}

static bool replace_scaling(steps *s, int input, bool divides, text *words)
{
    bool has_replaced = false;
    for (step *own = s->list; own < s->list + s->count; own++) {
        const bool inverts =
            !divides && own->kind == DIVIDE && s->list[own->operands[0]].kind == CONSTANT &&
            reads(s, own->operands[1], ROLE_SCALES) && s->list[own->operands[1]].tensor == input;
        const bool is_scaling = inverts || own->kind == (divides ? MULTIPLY : VECTOR_DIVIDE);
        if (!is_scaling || signature_of(s->job->op)->inputs[input] != ROLE_SCALES)
            continue;
        /* The factor may be the scale's square. */
        const step *factor = &s->list[own->operands[1]];
        const bool is_square = factor->kind == MULTIPLY &&
                               factor->operands[0] == factor->operands[1] &&
                               s->list[factor->operands[0]].tensor == input;
        if (applies(s, own, input) || is_square || inverts) {
            own->kind = divides ? DIVIDE : MULTIPLY;
            has_replaced = true;
        }
    }
    if (has_replaced)
        text_append(words, "x is %s by the %s", divides ? "divided" : "multiplied",
                    s->job->op->inputs[input].name);
    return has_replaced;
}

static bool divide_by_scale(steps *s, int input, text *words)
{
    return replace_scaling(s, input, true, words);
}

static bool multiply_by_scale(steps *s, int input, text *words)
{
    return replace_scaling(s, input, false, words);
}

/* The step whose result the operator calls v, its activation; or ABSENT. */
static value activation(const steps *s)
{
    for (value at = 0; at < s->count; at++)
        if (s->list[at].name && !strcmp(s->list[at].name, "v") && s->list[at].kind != READ)
            return at;
    return ABSENT;
}

static bool narrow_arithmetic(steps *s, int variant, text *words)
{
    enum {
        ONLY_V,
        WITH_INPUTS,
        WITHOUT_INPUTS,
        V_AND_SCALED
    };
    const bool likes_bfloat16 = s->job->in[0]->dtype == ASCQ_BFLOAT16;
    const ascq_dtype dtype = variant % 2 == likes_bfloat16 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16;
    const int reach = variant / 2;
    const value v = activation(s);
    if (s->product != ABSENT || s->count <= 2 || (reach == ONLY_V && v == ABSENT) ||
        (reach == V_AND_SCALED && s->statistics[0] == ABSENT))
        return false;
    step rounding = step_of(ROUND, ABSENT, ABSENT, ABSENT);
    rounding.to = (encoding){format_of(dtype), ASCQ_RINT, false};
    for (value at = s->count - 1; at >= 0; at--) {
        const step *own = &s->list[at];
        const bool leads_to_v =
            own->stage == BEFORE_UNIT && (v == ABSENT || at <= v) &&
            (own->kind < ARITHMETIC_KINDS || (own->kind == READ && reach == WITH_INPUTS));
        const bool scales =
            own->stage == AFTER_UNIT && (own->kind == MULTIPLY || own->kind == VECTOR_DIVIDE);
        if (reach == V_AND_SCALED ? at == v || scales : leads_to_v && (reach != ONLY_V || at == v))
            follow_with(s, at, rounding);
    }
    text_append(words, "%s in %s, not float32", reach == ONLY_V ? "v is held" : "the arithmetic is",
                ascq_dtype_name(dtype));
    return true;
}

static bool only_rounds(const step *own)
{
    return own->kind == ROUND || (own->kind == NAMED && own->named->only_rounds);
}

/* The variant is the step that is skipped, or the last for all of them. */
static bool skip_rounding(steps *s, int variant, text *words)
{
    const bool skips_all = variant == MAX_STEPS;
    bool has_skipped = false;
    for (value at = s->count - 1; at >= 0; at--)
        if (only_rounds(&s->list[at]) &&
            (skips_all || (at == variant && s->list[at].kind == ROUND))) {
            drop_step(s, at, 0);
            has_skipped = true;
        }
    if (has_skipped && !skips_all) {
        const char *name = s->list[s->list[variant].operands[0]].name;
        text_append(words, "%s is not rounded to %s", name ? name : "the scaled value",
                    ascq_dtype_name(s->list[variant].to.format->dtype));
    } else {
        text_append(words, "no value is rounded to 16 bits before it is quantized");
    }
    return has_skipped;
}

static bool switch_mode(steps *s, bool saturate, text *words)
{
    bool has_switched = false;
    for (step *own = s->list; own < s->list + s->count; own++)
        has_switched |= own->to.format && dtype_in(own->to.format->dtype, HALF_DTYPES) &&
                        own->to.saturate != saturate && (own->kind != STORE || own->tensor > 0);
    for (step *own = s->list; has_switched && own < s->list + s->count; own++)
        if (own->to.format && own->to.format->kind != FORMAT_INTEGER)
            own->to.saturate = saturate;
    text_append(words, "casts to floats %s, as on a device in %s mode",
                saturate ? "saturate" : "do not saturate", saturate ? "saturation" : "INF_NAN");
    return has_switched;
}

static bool saturate_casts(steps *s, int variant, text *words)
{
    (void)variant;
    return switch_mode(s, true, words);
}

static bool let_casts_overflow(steps *s, int variant, text *words)
{
    (void)variant;
    return saturates(s->job) && switch_mode(s, false, words);
}

static bool is_bound(const steps *s, const step *own)
{
    return (own->kind == MAXIMUM || own->kind == MINIMUM || own->kind == GREATER_OF) &&
           s->list[own->operands[1]].kind == CONSTANT;
}

/* Drops the bounds of one stage whose bits are in `chosen`, and returns how many it has. */
static int drop_bounds(steps *s, stage when, uint32_t chosen, text *words)
{
    int count = 0;
    for (value at = 0; at < s->count; at++) {
        if (!is_bound(s, &s->list[at]) || s->list[at].stage != when || !(chosen & BIT(count++)))
            continue;
        const step *bounded = &s->list[at];
        while (!bounded->name && bounded->operands[0] != ABSENT)
            bounded = &s->list[bounded->operands[0]];
        text_append(words, "%s%s is not clamped from %s", *words->chars ? ", and " : "",
                    bounded->name ? bounded->name : "a value",
                    s->list[at].kind == MINIMUM ? "above" : "below");
        drop_step(s, at, 0);
    }
    return count;
}

static bool drop_clamp(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the clamp is missing");
    return drop_bounds(s, BEFORE_UNIT, UINT32_MAX, &(text){""});
}

static float unless_nan(float a, const step *own)
{
    return isnan(a) ? own->constant : a;
}

static const named_step guard = {.of = unless_nan};

static bool has_other_side(const steps *s, value bound)
{
    for (const step *own = s->list; own < s->list + s->count; own++)
        if (own->operands[0] == bound && is_bound(s, own))
            return true;
    return is_bound(s, &s->list[s->list[bound].operands[0]]);
}

/* Variant 0 adds a side, and the others are the bits of those that are dropped. */
static bool change_clamp(steps *s, int variant, text *words)
{
    const uint32_t all = BIT(drop_bounds(s, BEFORE_UNIT, 0, words)) - 1;
    if (variant)
        return (uint32_t)variant < all && drop_bounds(s, BEFORE_UNIT, (uint32_t)variant, words);
    for (value at = 0; at < s->count; at++) {
        const step *own = &s->list[at];
        if (own->kind == MINIMUM && is_bound(s, own) && !has_other_side(s, at)) {
            follow_with(s, at, lower_bound(-s->list[own->operands[1]].constant));
            text_append(words, "the gate is also clamped from below");
            return true;
        }
    }
    return false;
}

/* A unit of zeros then gives NaN, unless the kernel guards against that. */
static bool drop_least_amax(steps *s, int is_guarded, text *words)
{
    text_append(words, "the amax or the scale lacks its lower limit");
    const bool has_dropped = drop_bounds(s, PER_UNIT, UINT32_MAX, &(text){""});
    if (has_dropped && is_guarded)
        insert_before_store(s, 0, named(&guard, 0.0f));
    return has_dropped;
}

static bool loosen_exp(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words,
                "exp or a division is inaccurate: off by more than 1 ulp, but right to about "
                "10 bits");
    bool has_exp = false;
    for (step *own = s->list; own < s->list + s->count; own++)
        has_exp |= own->kind == EXP;
    for (step *own = s->list; has_exp && own < s->list + s->count; own++)
        if (own->kind == EXP || own->kind == MAX_ABS)
            own->slack = 0x1p-10f;
    return has_exp;
}

/* clang-format off */
const bug step_bugs[] = {
    {"missing_offset",            drop_offset,          1,               NULL},
    {"offset_before_scale",       add_offset_first,     1,               NULL},
    {"fused_multiply_add",        fuse,                 1,               NULL},
    {"missing_weight",            drop_weight,          ASCQ_MAX_INPUTS, NULL},
    {"missing_bias",              drop_bias,            ASCQ_MAX_INPUTS, NULL},
    {"bias_before_scale",         add_bias_first,       1,               NULL},
    {"missing_scale",             drop_scale,           ASCQ_MAX_INPUTS, NULL},
    {"missing_clamp",             drop_clamp,           1,               NULL},
    {"wrong_clamp",               change_clamp,         7,               NULL},
    {"unrounded_intermediate",    skip_rounding,        MAX_STEPS + 1,   NULL},
    {"divided_by_scale",          divide_by_scale,      ASCQ_MAX_INPUTS, NULL},
    {"multiplied_by_scale",       multiply_by_scale,    ASCQ_MAX_INPUTS, NULL},
    {"half_precision_arithmetic", narrow_arithmetic,    8,               NULL},
    {"saturation_mode",           saturate_casts,       1,               NULL},
    {"no_saturation",             let_casts_overflow,   1,               NULL},
    {"inaccurate_exp",            loosen_exp,           1,               NULL},
    {"missing_min_peak",          drop_least_amax,      2,               NULL},
    {"negated_offset",            negate_offset,        1,               NULL},
    {"offset_after_rounding",     add_offset_last,      1,               NULL},
    {"bias_after_scale",          add_bias_last,        1,               NULL},
    {"bias_in_float32",           add_bias_as_float,    1,               NULL},
    {0}};
/* clang-format on */
