#include "check/causes/step_words.h"

#include "steps/edit.h"

static bool is_exp(const steps *s, value at)
{
    return at != ABSENT && at < s->count && s->list[at].kind == EXP;
}

bool is_inside_swish(const steps *s, value at)
{
    bool feeds_exp = false;
    for (value later = at; later < s->count; later++)
        feeds_exp |= is_exp(s, later) && s->list[later].operands[0] == at;
    return feeds_exp || is_exp(s, at) || is_exp(s, s->list[at].operands[0]);
}

static text operand_words(const steps *s, value at)
{
    const step *own = &s->list[before_zero(s, at)];
    text words = {""};
    if (own->kind == CONSTANT)
        return float_text(own->constant);
    if (own->kind == SPREAD)
        own = &s->list[own->operands[0]];
    while (!own->name && own->stage != PER_UNIT && own->operands[0] != ABSENT)
        own = &s->list[own->operands[0]];
    text_append(&words, "%s",
                own->name               ? own->name
                : is_reduction(own)     ? "the amax"
                : own->kind == CONSTANT ? "a quotient"
                                        : "the unit's scale");
    return words;
}

text step_words(const steps *s, value at)
{
    static const char *const phrases[ARITHMETIC_KINDS] = {[ADD] = "the addition of",
                                                          [SUBTRACT] = "the subtraction of",
                                                          [MULTIPLY] = "the multiplication by",
                                                          [DIVIDE] = "the division by",
                                                          [VECTOR_DIVIDE] = "the division by",
                                                          [MAXIMUM] = "the lower limit of",
                                                          [GREATER_OF] = "the lower limit of",
                                                          [MINIMUM] = "the upper limit of"};
    const step *own = &s->list[at];
    text words = {""};
    if (own->kind < ARITHMETIC_KINDS && own->operands[1] != ABSENT &&
        is_inside_swish(s, own->operands[1]))
        text_append(&words, "the swish");
    else if (own->kind < ARITHMETIC_KINDS && is_inside_swish(s, at))
        text_append(&words, "%sthe sigmoid's exp",
                    own->kind == EXP   ? ""
                    : own->kind == ADD ? "adding 1 to "
                                       : "the step before ");
    else if (own->kind < ARITHMETIC_KINDS && phrases[own->kind])
        text_append(&words, "%s %s%s", phrases[own->kind], operand_words(s, own->operands[1]).chars,
                    own->stage == PER_UNIT ? " in the scale's arithmetic" : "");
    else if (own->kind == ROUND)
        text_append(&words, "the rounding to %s", ascq_dtype_name(own->to.format->dtype));
    else if (own->kind == PRODUCT)
        text_append(&words, "the matmul's sum");
    else if (own->kind == FINITE_OR)
        text_append(&words, "the guard against infinity and NaN");
    else if (own->kind < ARITHMETIC_KINDS)
        text_append(&words, "the %s of %s", own->stage == PER_UNIT ? "rounding" : "adjustment",
                    operand_words(s, own->operands[0]).chars);
    else
        words = operand_words(s, at);
    return words;
}
