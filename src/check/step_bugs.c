/* Bugs in the precision and the bounds of a list's steps. */
#include "check/step_bugs.h"

#include "steps/edit.h"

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
    if ((s->product != ABSENT && !has_matmul(s)) || s->count <= 2 ||
        (reach == ONLY_V && v == ABSENT) || (reach == V_AND_SCALED && s->statistics[0] == ABSENT))
        return false;
    const step rounding = rounding_step(dtype, ASCQ_RINT);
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
                "v is off by as little as an exp or a division of only 10 bits would make it");
    bool has_exp = false;
    for (step *own = s->list; own < s->list + s->count; own++)
        has_exp |= own->kind == EXP;
    for (step *own = s->list; has_exp && own < s->list + s->count; own++)
        if (own->kind == EXP || own->kind == MAX_ABS)
            own->slack = 0x1p-10f;
    return has_exp;
}

/* clang-format off */
const bug precision_bugs[] = {
    {"missing_clamp",             drop_clamp,           1,               NULL},
    {"wrong_clamp",               change_clamp,         7,               NULL},
    {"unrounded_intermediate",    skip_rounding,        MAX_STEPS + 1,   NULL},
    {"half_precision_arithmetic", narrow_arithmetic,    8,               NULL},
    {"saturation_mode",           saturate_casts,       1,               NULL},
    {"no_saturation",             let_casts_overflow,   1,               NULL},
    {"inaccurate_exp",            loosen_exp,           1,               NULL},
    {"missing_min_peak",          drop_least_amax,      2,               NULL},
    {0}};
/* clang-format on */
