/* Bugs in a list's arithmetic: a step dropped, swapped, fused, narrowed or replaced. */
#include "check/step_bugs.h"

#include "check/scale_ranges.h"
#include "steps/edit.h"

static bool reads(const steps *s, value at, tensor_role role)
{
    return at != ABSENT && s->list[at].kind == READ &&
           signature_of(s->job->op)->inputs[s->list[at].tensor] == role;
}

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

DROPS(drop_offset, ROLE_OFFSETS)
DROPS(drop_weight, ROLE_WEIGHTS)
DROPS(drop_bias, ROLE_BIASES)
DROPS(drop_scale, ROLE_SCALES)

/* The first step that scales a value, among those that lead to `at`; or ABSENT. */
static value first_scaling(const steps *s, value at)
{
    value found = ABSENT;
    for (; s->list[at].kind == MULTIPLY || s->list[at].kind == VECTOR_DIVIDE;
         at = s->list[at].operands[0]) {
        const step *factor = &s->list[s->list[at].operands[1]];
        if (!reads(s, s->list[at].operands[1], ROLE_SCALES) &&
            !reads(s, factor->operands[1], ROLE_SCALES))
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
        const bool is_scaling = (own->kind == (divides ? MULTIPLY : VECTOR_DIVIDE));
        if (!is_scaling || signature_of(s->job->op)->inputs[input] != ROLE_SCALES)
            continue;
        /* The factor may be the scale's square. */
        const step *factor = &s->list[own->operands[1]];
        const bool is_square = factor->kind == MULTIPLY &&
                               factor->operands[0] == factor->operands[1] &&
                               s->list[factor->operands[0]].tensor == input;
        if (applies(s, own, input) || is_square) {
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
        WITHOUT_INPUTS
    };
    const bool likes_bfloat16 = s->job->in[0]->dtype == ASCQ_BFLOAT16;
    const ascq_dtype dtype = variant % 2 == likes_bfloat16 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16;
    const int reach = variant / 2;
    const value v = activation(s);
    if (s->product != ABSENT || s->count <= 2 || (reach == ONLY_V && v == ABSENT))
        return false;
    step rounding = step_of(ROUND, ABSENT, ABSENT, ABSENT);
    rounding.to = (encoding){format_of(dtype), ASCQ_RINT, false};
    for (value at = v == ABSENT ? s->count - 1 : v; at >= (reach == ONLY_V ? v : 0); at--) {
        const step *own = &s->list[at];
        if (own->stage == BEFORE_UNIT &&
            (own->kind < ARITHMETIC_KINDS || (own->kind == READ && reach == WITH_INPUTS)))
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

static float at_least(float a, const step *own)
{
    return max_or_nan(a, own->constant);
}

static float times(float a, const step *own)
{
    return a * own->constant;
}

static float unless_nan(float a, const step *own)
{
    return isnan(a) ? own->constant : a;
}

/* Its operand is set where it is inserted. */
static step named(const named_step *trick, float parameter)
{
    return (step){NAMED, {ABSENT, ABSENT, ABSENT}, .constant = parameter, .named = trick};
}

static const named_step lower_bound = {.of = at_least};
static const named_step factor = {.of = times};
static const named_step guard = {.of = unless_nan};

static void insert_before_store(steps *s, int output, step added)
{
    value at = 0;
    while (s->list[at].kind != STORE || s->list[at].tensor != output)
        at++;
    added.operands[0] = s->list[at].operands[0];
    if (insert_step(s, at, added) == at)
        s->list[at + 1].operands[0] = at;
}

/* Variant 0 adds a side, and the others are the bits of those that are dropped. */
static bool change_clamp(steps *s, int variant, text *words)
{
    const uint32_t all = BIT(drop_bounds(s, BEFORE_UNIT, 0, words)) - 1;
    if (variant)
        return (uint32_t)variant < all && drop_bounds(s, BEFORE_UNIT, (uint32_t)variant, words);
    for (value at = 0; at < s->count; at++) {
        const step *own = &s->list[at];
        if (own->kind == MINIMUM && is_bound(s, own) && !is_bound(s, &s->list[own->operands[0]])) {
            follow_with(s, at, named(&lower_bound, -s->list[own->operands[1]].constant));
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

static bool lose_last_scale(steps *s, int variant, text *words)
{
    static const char *const fates[] = {"it is left zero", "the one before is stored",
                                        "the one before is used", "zero is used"};
    const bool is_each_row = variant % 2;
    if (scale_output(s) == ABSENT ||
        (is_each_row && (s->units.kind != ALONG_ROWS || s->scales_per_line == 1)))
        return false;
    step *own = &s->list[s->stores[scale_output(s)]];
    own->variant = STORES_ZERO + variant / 2;
    own->amount = !is_each_row;
    text_append(words, "the last scale%s is lost: %s", is_each_row ? " of each row" : "",
                fates[variant / 2]);
    return true;
}

static bool shift_scale_exponent(steps *s, int variant, text *words)
{
    const bool is_low = variant % 2;
    const bool data_follows = variant / 2;
    const int output = scale_output(s);
    bool has_given_scale = false;
    for (value at = 0; at < s->count; at++)
        has_given_scale |= reads(s, at, ROLE_SCALES) && s->list[at].reading.by_group;
    if ((output == ABSENT && !(has_given_scale && data_follows)) || s->count + 2 > MAX_STEPS)
        return false;
    if (output != ABSENT)
        insert_before_store(s, output, named(&factor, is_low ? 0.5f : 2.0f));
    if (data_follows)
        insert_before_store(s, 0, named(&factor, is_low ? 2.0f : 0.5f));
    text_append(words, "the scale's %s is one too %s, and the data %s",
                s->has_pairs ? "code" : "exponent", is_low ? "low" : "high",
                data_follows ? "follows it" : "does not follow it");
    return true;
}

static bool keep_signs(steps *s, int variant, text *words)
{
    (void)variant;
    const value at = s->statistics[0];
    if (at == ABSENT || s->list[at].kind != MAX_ABS)
        return false;
    s->list[at].kind = HIGHEST;
    follow_with(s, at, named(&lower_bound, 0.0f));
    text_append(words, "the amax is the largest value, not the largest magnitude");
    return true;
}

/* clang-format off */
const bug step_bugs[] = {
    {"missing_offset",            drop_offset,          ASCQ_MAX_INPUTS, NULL},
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
    {"half_precision_arithmetic", narrow_arithmetic,    6,               NULL},
    {"saturation_mode",           saturate_casts,       1,               NULL},
    {"no_saturation",             let_casts_overflow,   1,               NULL},
    {"inaccurate_exp",            loosen_exp,           1,               NULL},
    {"lost_last_scale",           lose_last_scale,      8,               NULL},
    {"scale_code_off_by_one",     shift_scale_exponent, 4,               NULL},
    {"signed_peak",               keep_signs,           1,               NULL},
    {"missing_min_peak",          drop_least_amax,      2,               NULL},
    {0}};
/* clang-format on */
