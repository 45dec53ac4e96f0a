#include "explain/listing.h"

#include "steps/formulas.h"

#include <stdio.h>

typedef struct {
    explainer *explainer;
    const listing *values;
    const steps *s;
    bool is_needed[MAX_STEPS];
    told_step told[MAX_STEPS];
    int nameless;
} teller;

/* The operand that a CHOOSE gives on every device; else ABSENT. */
static value settled_choice(const teller *self, const step *own)
{
    if (own->kind != CHOOSE)
        return ABSENT;
    const value condition = own->operands[0];
    const range point = only(self->values->golden->points[condition]);
    const range all = self->values->ranges ? hull(point, self->values->ranges[condition]) : point;
    return has_zero(all) && has_nonzero(all) ? ABSENT : own->operands[has_zero(all) ? 2 : 1];
}

static void find_needed(teller *self, value last)
{
    self->is_needed[last] = true;
    for (value at = last; at >= 0; at--) {
        const step *own = &self->s->list[at];
        const value chosen = self->is_needed[at] ? settled_choice(self, own) : ABSENT;
        for (int i = 0; self->is_needed[at] && i < MAX_OPERANDS && own->operands[i] != ABSENT; i++)
            self->is_needed[own->operands[i]] |=
                i == 0 || chosen == ABSENT || own->operands[i] == chosen;
    }
}

static const char *own_name(const steps *s, value at)
{
    const step *own = &s->list[at];
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        if (is_scale_output(s, output) && stored_value_of(s, output) == at)
            return s->job->op->outputs[output].name;
    return own->name              ? own->name
           : own->kind == MAX_ABS ? "amax"
           : own->kind == PRODUCT ? "product"
                                  : NULL;
}

/* A name that comes again gets a prime. */
static text name_for(teller *self, value at)
{
    text name = {""};
    const char *own = own_name(self->s, at);
    if (!own) {
        text_append(&name, "t%d", ++self->nameless);
        return name;
    }
    text_append(&name, "%s", own);
    for (value before = 0; before < at; before++)
        if (strcmp(self->told[before].name, name.chars) == 0)
            text_append(&name, "'");
    return name;
}

static text formula_of(const teller *self, const step *own, const told_step *operands[])
{
    const char *names[MAX_OPERANDS] = {"", "", ""};
    for (int i = 0; i < MAX_OPERANDS && own->operands[i] != ABSENT; i++) {
        operands[i] = &self->told[own->operands[i]];
        names[i] = operands[i]->name;
    }
    const value chosen = settled_choice(self, own);
    text words = {""};
    if (chosen != ABSENT) {
        operands[1] = &self->told[chosen];
        operands[2] = NULL;
        text_append(&words, "%s, since %s is %s0", operands[1]->name, names[0],
                    chosen == own->operands[1] ? "not " : "");
    } else if (is_reduction(own)) {
        const char *bar = own->kind == MAX_ABS ? "|" : "";
        text_append(&words, "%s %s%s%s over %s", own->kind == LOWEST ? "min" : "max", bar, names[0],
                    bar, self->values->units[own - self->s->list != self->s->statistics[0]].chars);
    } else if (own->operands[0] != ABSENT) {
        words = step_formula(own, names);
    } else {
        words = source_formula(self->s, own, self->values->row, self->values->column);
    }
    return words;
}

static told_step tell(teller *self, value at, const char *name, float point)
{
    const told_step *operands[MAX_OPERANDS + 1] = {NULL};
    const text words = formula_of(self, &self->s->list[at], operands);
    return tell_step(self->explainer, name, point, operands, "%s", words.chars);
}

/* A constant stands in its users' formulas, and a unit's value is the same where it is spread. */
static void tell_value(teller *self, value at)
{
    const step *own = &self->s->list[at];
    told_step *told = &self->told[at];
    if (own->kind == CONSTANT) {
        *told = (told_step){.place = ABSENT};
        snprintf(told->name, sizeof told->name, "%.31s", constant_text(own->constant).chars);
    } else if (own->kind == SPREAD) {
        *told = self->told[own->operands[0]];
    } else {
        *told = tell(self, at, name_for(self, at).chars, self->values->golden->points[at]);
        if (own->is_free && self->values->ranges)
            tell_range(self->explainer, told, self->values->ranges[at]);
    }
}

told_step tell_list(explainer *explainer, const listing *values, int output, const char *name)
{
    const steps *s = values->golden->s;
    teller self = {.explainer = explainer, .values = values, .s = s};
    const value last = stored_value_of(s, output);
    find_needed(&self, last);
    for (value at = 0; at <= last; at++)
        if (self.is_needed[at])
            tell_value(&self, at);
    /* A scale is a value that its dtype holds. */
    if (is_scale_output(s, output))
        return self.told[last];
    const encoding to = s->list[s->stores[output]].to;
    return tell(&self, s->stores[output], name, cast_value(to, values->golden->points[last]));
}
