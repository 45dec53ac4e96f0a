/* Bugs in how a list applies its scales, offsets, weights and biases. */
#include "check/step_bugs.h"

#include "steps/edit.h"

/* Whether the step applies an input to an element's value. */
static bool applies(const steps *s, const step *own, int input)
{
    if (own->kind >= ARITHMETIC_KINDS || own->operands[1] == ABSENT || own->operands[2] != ABSENT)
        return false;
    const step *first = &s->list[own->operands[0]];
    const step *second = &s->list[before_zero(s, own->operands[1])];
    return second->kind == READ && second->tensor == input && is_element_stage(first->stage) &&
           first != second;
}

/* The variant of these is an input. */
static bool drop_input(steps *s, int input, tensor_role role, text *words)
{
    const ascq_op *op = s->job->op;
    if (!s->job->in[input] || !(op->inputs[input].optional || has_matmul(s)) ||
        input_role(s->job, input) != role)
        return false;
    bool has_dropped = has_matmul(s) && s->matmul.bias == input;
    if (has_dropped)
        s->matmul.bias = ABSENT;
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
         at = before_zero(s, s->list[at].operands[0])) {
        const value by = before_zero(s, s->list[at].operands[1]);
        if (!reads(s, by, ROLE_SCALES) &&
            !reads(s, s->list[by].operands[s->list[by].kind != CHOOSE], ROLE_SCALES))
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
                                  ? first_scaling(s, before_zero(s, own.operands[0]))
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

/* Takes the bias out of a source's sum, and gives a step that reads it. False if there is none. */
static bool take_out_bias(steps *s, step *source, step *bias)
{
    if (source->kind == PRODUCT && has_matmul(s) && s->matmul.bias != ABSENT) {
        *bias = step_of(READ, ABSENT, ABSENT, ABSENT);
        bias->tensor = s->matmul.bias;
        bias->reading = (reading){row_count(s->job->in[bias->tensor]), s->columns,
                                  s->matmul.has_experts, true, .addend = ABSENT};
        s->matmul.bias = ABSENT;
        return true;
    }
    if (source->kind != READ || source->reading.addend == ABSENT)
        return false;
    *bias = *source;
    bias->tensor = source->reading.addend;
    bias->reading.addend = source->reading.addend = ABSENT;
    bias->reading.lines = s->groups;
    bias->reading.by_group = true;
    return true;
}

bool detach_bias(steps *s, int scales_passed)
{
    bool has_moved = false;
    for (value at = 0; at < s->count && s->count + 2 <= MAX_STEPS; at++) {
        step bias;
        if (!take_out_bias(s, &s->list[at], &bias))
            continue;
        insert_step(s, at, bias);
        value term = at + 1;
        for (value later = term, passed = 0; passed < scales_passed && later < s->count; later++) {
            const step *own = &s->list[later];
            if (own->operands[0] == term &&
                (has_matmul(s) ? own->kind == MULTIPLY || before_zero(s, later) == term
                               : reads(s, own->operands[1], ROLE_SCALES))) {
                passed += own->kind == MULTIPLY;
                term = later;
            }
        }
        follow_with(s, term, step_of(ADD, ABSENT, at, ABSENT));
        has_moved = true;
    }
    return has_moved;
}

static bool add_bias_last(steps *s, int passes_one, text *words)
{
    text_append(words, "the %s is added after the %s applied",
                has_free_product(s) ? "bias" : "int32 bias",
                passes_one ? "first scale is" : "scales are");
    return detach_bias(s, passes_one ? 1 : MAX_STEPS);
}

static bool add_bias_as_float(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the int32 bias is added in float32, not as an integer");
    return !has_free_product(s) && detach_bias(s, 0);
}

static bool fuse(steps *s, int variant, text *words)
{
    (void)variant;
    bool has_fused = false;
    for (step *own = s->list; own < s->list + s->count; own++) {
        if (own->kind != ADD || s->list[own->operands[1]].kind == CONSTANT)
            continue;
        const step *product = &s->list[before_zero(s, own->operands[0])];
        if (product->kind != MULTIPLY)
            continue;
        const value *factors = product->operands;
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
        if (!is_scaling || input_role(s->job, input) != ROLE_SCALES)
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

/* clang-format off */
const bug operand_bugs[] = {
    {"missing_offset",            drop_offset,          1,               NULL},
    {"offset_before_scale",       add_offset_first,     1,               NULL},
    {"fused_multiply_add",        fuse,                 1,               NULL},
    {"missing_weight",            drop_weight,          ASCQ_MAX_INPUTS, NULL},
    {"missing_bias",              drop_bias,            ASCQ_MAX_INPUTS, NULL},
    {"bias_before_scale",         add_bias_first,       1,               NULL},
    {"missing_scale",             drop_scale,           ASCQ_MAX_INPUTS, NULL},
    {"divided_by_scale",          divide_by_scale,      ASCQ_MAX_INPUTS, NULL},
    {"multiplied_by_scale",       multiply_by_scale,    ASCQ_MAX_INPUTS, NULL},
    {"negated_offset",            negate_offset,        1,               NULL},
    {"offset_after_rounding",     add_offset_last,      1,               NULL},
    {"bias_after_scale",          add_bias_last,        2,               NULL},
    {"bias_in_float32",           add_bias_as_float,    1,               NULL},
    {0}};
/* clang-format on */
