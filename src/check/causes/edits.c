/* A variant is a step's place in the list, plus MAX_STEPS for each way to edit it. */
#include "check/causes/edits.h"

#include "check/causes/step_words.h"
#include "check/scale_ranges.h"
#include "check/step_bugs.h"
#include "steps/edit.h"

/* Whether two steps do the same, though perhaps to the two halves of a row. */
static bool are_alike(const steps *s, value a, value b)
{
    if (a == b || a == ABSENT || b == ABSENT)
        return a == b;
    const step *first = &s->list[a];
    const step *second = &s->list[b];
    return first->kind == second->kind && first->tensor == second->tensor &&
           first->constant == second->constant && first->named == second->named &&
           first->reading.field == second->reading.field &&
           are_alike(s, first->operands[0], second->operands[0]) &&
           are_alike(s, first->operands[1], second->operands[1]);
}

/* The later step that is alike; or ABSENT. */
static value twin_of(const steps *s, value at)
{
    for (value later = at + 1; later < s->count; later++)
        if (are_alike(s, at, later))
            return later;
    return ABSENT;
}

/* The step of a variant, if its way is even; else that step with its twin. */
typedef struct {
    value at;
    value twin;
    int way;
} edited;

static bool find_edited(const steps *s, int variant, edited *found)
{
    const bool has_twin = variant / MAX_STEPS % 2;
    *found = (edited){variant % MAX_STEPS, ABSENT, variant / MAX_STEPS / 2};
    if (found->at >= s->count || s->count + 8 > MAX_STEPS || before_zero(s, found->at) != found->at)
        return false;
    found->twin = has_twin ? twin_of(s, found->at) : ABSENT;
    return !has_twin || found->twin != ABSENT;
}

static void append_step(text *words, const steps *s, edited own, const char *fate)
{
    bool has_twin = false;
    for (value other = 0; other < s->count; other++)
        has_twin |= other != own.at && are_alike(s, own.at, other) && !s->list[own.at].name;
    text_append(words, "%s%s %s", step_words(s, own.at).chars,
                has_twin && own.twin == ABSENT ? ", in one half," : "", fate);
}

/* Whether a step does something to its first operand, which can stand in for it. */
static bool changes_value(const steps *s, value at)
{
    const step *own = &s->list[at];
    return own->kind < ARITHMETIC_KINDS && own->kind != CHOOSE && own->kind != EXP &&
           own->stage != PER_CALL && s->list[own->operands[0]].stage != PER_CALL &&
           s->list[own->operands[0]].kind != SPREAD;
}

static bool drop(steps *s, int variant, text *words)
{
    edited own;
    if (!find_edited(s, variant, &own) || !changes_value(s, own.at) ||
        (s->list[own.at].kind == MULTIPLY && is_inside_swish(s, own.at)))
        return false;
    append_step(words, s, own, "is left out");
    if (own.twin != ABSENT)
        drop_step(s, own.twin, 0);
    drop_step(s, own.at, 0);
    return true;
}

/* Whether a step applies an input or a constant to a value. */
static bool applies_operand(const steps *s, value at)
{
    if (!changes_value(s, at) || s->list[at].operands[1] == ABSENT || is_inside_swish(s, at))
        return false;
    const step_kind kind = s->list[before_zero(s, s->list[at].operands[1])].kind;
    return kind == READ || kind == CONSTANT;
}

static bool repeat(steps *s, int variant, text *words)
{
    edited own;
    if (variant % MAX_STEPS == 0 && has_matmul(s) && s->matmul.bias != ABSENT && variant == 0) {
        /* A bias in the sum has no step, so it gets one. */
        const int bias = s->matmul.bias;
        detach_bias(s, 0);
        for (value at = s->count - 1; at >= 0; at--)
            if (s->list[at].kind == ADD && s->list[s->list[at].operands[1]].kind == READ &&
                s->list[s->list[at].operands[1]].tensor == bias)
                follow_with(s, at, s->list[at]);
        text_append(words, "the addition of %s is done twice", s->job->op->inputs[bias].name);
        return true;
    }
    if (!find_edited(s, variant, &own) || !applies_operand(s, own.at))
        return false;
    append_step(words, s, own, "is done twice");
    if (own.twin != ABSENT)
        follow_with(s, own.twin, s->list[own.twin]);
    follow_with(s, own.at, s->list[own.at]);
    return true;
}

static bool depends_on(const steps *s, value at, value source)
{
    return at == source || (at > source && (depends_on(s, s->list[at].operands[0], source) ||
                                            depends_on(s, s->list[at].operands[1], source)));
}

static void move_after(steps *s, value moved, value target)
{
    const step own = s->list[moved];
    drop_step(s, moved, 0);
    if (target != ABSENT)
        follow_with(s, target, own);
}

/* The way is the step that it then follows. Two twins become one where their halves have met. */
static bool postpone(steps *s, int variant, text *words)
{
    edited own;
    if (!find_edited(s, variant, &own) || own.way <= own.at || own.way >= s->count ||
        !(applies_operand(s, own.at) || s->list[own.at].kind == ROUND) ||
        !changes_value(s, own.way) || is_inside_swish(s, own.way) ||
        before_zero(s, own.way) != own.way ||
        is_element_stage(s->list[own.at].stage) != is_element_stage(s->list[own.way].stage) ||
        !depends_on(s, own.way, own.at))
        return false;
    append_step(words, s, own, "comes after ");
    text_append(words, "%s, not before it", step_words(s, own.way).chars);
    const value twin_target = twin_of(s, own.way);
    if (own.twin != ABSENT)
        move_after(s, own.twin, twin_target > own.twin ? twin_target : ABSENT);
    move_after(s, own.at, own.way);
    return true;
}

/* The way is the step that it then precedes. Postponing that one covers a direct neighbour. */
static bool advance(steps *s, int variant, text *words)
{
    edited own;
    if (!find_edited(s, variant, &own) || own.twin != ABSENT || own.way >= own.at ||
        !applies_operand(s, own.at) || !changes_value(s, own.way))
        return false;
    step moved = s->list[own.at];
    value earlier = s->list[moved.operands[0]].operands[0];
    while (earlier > own.way)
        earlier = s->list[earlier].operands[0];
    if (earlier != own.way || s->list[own.way].stage != moved.stage)
        return false;
    append_step(words, s, own, "comes before ");
    text_append(words, "%s, not after it", step_words(s, own.way).chars);
    drop_step(s, own.at, 0);
    moved.operands[0] = s->list[own.way].operands[0];
    moved.operands[1] = insert_step(s, own.way, s->list[before_zero(s, moved.operands[1])]);
    s->list[own.way + 2].operands[0] = insert_step(s, own.way + 1, moved);
    return true;
}

enum {
    TO_OUTPUT = 4, /* The ways before are float16 and bfloat16, rounded and truncated. */
    NARROWINGS
};

static bool narrow(steps *s, int variant, text *words)
{
    edited own;
    if (!find_edited(s, variant, &own))
        return false;
    const step *target = &s->list[own.at];
    step rounding = rounding_step(own.way % 2 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16,
                                  own.way / 2 ? ASCQ_TRUNC : ASCQ_RINT);
    if (own.way == TO_OUTPUT)
        rounding.to = s->list[s->stores[0]].to;
    /* NOLINTNEXTLINE(*NullDereference): these dtypes have formats. */
    const ascq_dtype dtype = rounding.to.format->dtype;
    if (target->kind == STORE || target->kind == SPREAD || target->kind == INSIDE_WINDOW ||
        (target->kind == CONSTANT &&
         cast_value(rounding.to, target->constant) == target->constant) ||
        (target->kind == READ && s->job->in[target->tensor]->dtype == dtype) ||
        (own.way == TO_OUTPUT &&
         (rounding.to.format->bits > 8 || !is_element_stage(target->stage))))
        return false;
    if (target->kind < ARITHMETIC_KINDS)
        text_append(words, "the result of ");
    append_step(words, s, own, own.way / 2 == 1 ? "is truncated to " : "is rounded to ");
    text_append(words, "%s%s", ascq_dtype_name(dtype),
                own.way == TO_OUTPUT ? ", within its range, before the last steps" : "");
    if (own.twin != ABSENT)
        follow_with(s, own.twin, rounding);
    follow_with(s, own.at, rounding);
    return true;
}

/* Of a step that rounds to 16 bits. The last way takes the other such dtype. */
static bool round_otherwise(steps *s, int variant, text *words)
{
    static const ascq_rounding modes[] = {ASCQ_TRUNC, ASCQ_ROUND, ASCQ_RINT};
    edited own;
    if (!find_edited(s, variant, &own) || own.twin != ABSENT)
        return false;
    step *target = &s->list[own.at];
    if ((target->kind != ROUND && target->kind != PRODUCT) || target->to.format->bits != 16)
        return false;
    const ascq_dtype dtype = target->to.format->dtype;
    const ascq_dtype other = dtype == ASCQ_FLOAT16 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16;
    const bool keeps_dtype = modes[own.way] != ASCQ_RINT;
    text_append(words, "an intermediate result is rounded to %s ",
                ascq_dtype_name(keeps_dtype ? dtype : other));
    text_append(words, keeps_dtype ? "in the mode %s, not rint" : "in place of %s",
                keeps_dtype ? rounding_names[modes[own.way]] : ascq_dtype_name(dtype));
    target->to.format = format_of(ASCQ_FLOAT32);
    follow_with(s, own.at, rounding_step(keeps_dtype ? dtype : other, modes[own.way]));
    return true;
}

/* The ways hold the reciprocal in float32, float16 and bfloat16. */
static bool multiply_by_reciprocal(steps *s, int variant, text *words)
{
    static const ascq_dtype dtypes[] = {ASCQ_FLOAT32, ASCQ_FLOAT16, ASCQ_BFLOAT16};
    edited own;
    if (!find_edited(s, variant, &own) || own.twin != ABSENT)
        return false;
    const step division = s->list[own.at];
    if (division.kind != DIVIDE && division.kind != VECTOR_DIVIDE)
        return false;
    append_step(words, s, own, "goes by way of a reciprocal");
    if (own.way)
        text_append(words, " in %s", ascq_dtype_name(dtypes[own.way]));
    const value one = insert_step(s, own.at, constant_step(1.0f));
    const value inverse =
        insert_step(s, one + 1, step_of(division.kind, one, division.operands[1], ABSENT));
    s->list[inverse + 1].kind = MULTIPLY;
    s->list[inverse + 1].operands[1] = inverse;
    follow_with(s, inverse, rounding_step(dtypes[own.way], ASCQ_RINT));
    return true;
}

/* For a multiplication by the reciprocal of a whole number, or by a unit's multiplier. */
static bool divide_instead(steps *s, int variant, text *words)
{
    if (variant >= s->count || s->list[variant].kind != MULTIPLY)
        return false;
    const value second = s->list[variant].operands[1];
    const step *factor = &s->list[second];
    const float whole = rintf(1 / factor->constant);
    step divisor = constant_step(whole);
    if (factor->kind == SPREAD && scale_output(s) != ABSENT &&
        stored_value_of(s, scale_output(s)) < variant)
        divisor = step_of(SPREAD, stored_value_of(s, scale_output(s)), ABSENT, ABSENT);
    else if (factor->kind != CONSTANT || !(whole > 2) || 1 / whole != factor->constant)
        return false;
    text_append(words, "%s is divided by %s, not multiplied by its reciprocal",
                s->list[variant].stage == PER_UNIT ? "for the scale, the amax" : "a value",
                divisor.kind == SPREAD ? "the scale" : float_text(whole).chars);
    s->list[variant].kind = DIVIDE;
    s->list[variant + 1].operands[1] = insert_step(s, variant, divisor);
    return true;
}

/* Ways 0 and 1: a constant is inverted, or negated. */
static bool reverse_constant(steps *s, int variant, text *words)
{
    edited own;
    if (!find_edited(s, variant, &own) || own.twin != ABSENT || s->list[own.at].kind != CONSTANT)
        return false;
    float *number = &s->list[own.at].constant;
    const float reversed = own.way ? -*number : 1 / *number;
    bool serves_unit = false; /* Negated, it would only be a factor of -1. */
    for (const step *user = s->list; own.way && user < s->list + s->count; user++)
        serves_unit |=
            user->stage == PER_UNIT && (user->operands[0] == own.at || user->operands[1] == own.at);
    if (*number == 0 || reversed == *number || serves_unit)
        return false;
    if (own.way && own.at + 2 < s->count && s->list[own.at + 2].kind == EXP)
        text_append(words, "the exp in the sigmoid has the wrong sign");
    else
        text_append(words,
                    own.way ? "the constant %s has the wrong sign"
                            : "%s divides where it should multiply, or the reverse",
                    float_text(*number).chars);
    *number = reversed;
    return true;
}

/* The way is the input that is read in its place; the input itself stands for its other half. */
static bool read_other_input(steps *s, int variant, text *words)
{
    edited own;
    if (!find_edited(s, variant, &own) || s->list[own.at].kind != READ || own.twin != ABSENT)
        return false;
    step *read = &s->list[own.at];
    const ascq_tensor *other = s->job->in[own.way];
    const ascq_tensor_info *inputs = s->job->op->inputs;
    if (own.way == read->tensor && read->reading.part != WHOLE_LINE) {
        read->reading.part += read->reading.part % 2 ? 1 : -1;
        text_append(words, "both halves take the same half of %s", inputs[own.way].name);
        return true;
    }
    if (own.way == read->tensor || !other || read->reading.special || !format_of(other->dtype) ||
        element_count(other) != element_count(s->job->in[read->tensor]))
        return false;
    text_append(words, "%s is read in place of %s", inputs[own.way].name,
                inputs[read->tensor].name);
    read->tensor = own.way;
    return true;
}

static float with_other_sign_bit(float a, const step *own)
{
    return a < 0 ? a + own->constant : a >= own->constant / 2 ? a - own->constant : a;
}

static bool confuse_signedness(steps *s, int variant, text *words)
{
    static const named_step other_sign_bit = {.of = with_other_sign_bit};
    if (variant >= s->count || s->list[variant].kind != READ)
        return false;
    const format *source = format_of(s->job->in[s->list[variant].tensor]->dtype);
    if (!source || source->kind != FORMAT_INTEGER || source->bits > 8)
        return false;
    text_append(words, "%s is read as %s", s->job->op->inputs[s->list[variant].tensor].name,
                source->min ? "unsigned" : "signed");
    follow_with(s, variant, named(&other_sign_bit, (float)BIT(source->bits)));
    return true;
}

#define WAYS(count) (2 * MAX_STEPS * (count))

/* clang-format off */
const bug step_edits[] = {
    {"dropped_step",      drop,                   WAYS(1),               NULL},
    {"repeated_step",     repeat,                 WAYS(1),               NULL},
    {"swapped_steps",     postpone,               WAYS(MAX_STEPS),       NULL},
    {"swapped_steps",     advance,                WAYS(MAX_STEPS),       NULL},
    {"reversed_constant", reverse_constant,       WAYS(2),               NULL},
    {"wrong_input",       read_other_input,       WAYS(ASCQ_MAX_INPUTS), NULL},
    {"wrong_signedness",  confuse_signedness,     MAX_STEPS,             NULL},
    {"other_division",    divide_instead,         MAX_STEPS,             NULL},
    {"other_division",    multiply_by_reciprocal, WAYS(3),               NULL},
    {"other_rounding",    round_otherwise,        WAYS(3),               NULL},
    {"narrowed_step",     narrow,                 WAYS(NARROWINGS),      NULL},
    {0}};
/* clang-format on */
