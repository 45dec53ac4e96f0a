#include "steps/edit.h"

value insert_step(steps *s, value at, step added)
{
    /* finish_steps refuses a list that has run over. */
    if (s->count++ >= MAX_STEPS)
        return MAX_STEPS - 1;
    memmove(&s->list[at + 1], &s->list[at], (size_t)(s->count - 1 - at) * sizeof added);
    s->list[at] = added;
    for (value later = at + 1; later < s->count; later++)
        for (int i = 0; i < MAX_OPERANDS; i++)
            s->list[later].operands[i] += s->list[later].operands[i] >= at;
    s->list[at].stage = stage_of(s, &added);
    return at;
}

/* Makes the steps after `to` take it in place of `from`. */
static void reroute(steps *s, value from, value to)
{
    for (value later = to + 1; later < s->count && later < MAX_STEPS; later++)
        for (int i = 0; i < MAX_OPERANDS; i++)
            if (s->list[later].operands[i] == from)
                s->list[later].operands[i] = to;
}

value follow_with(steps *s, value at, step added)
{
    added.operands[0] = at;
    const value follower = insert_step(s, at + 1, added);
    reroute(s, at, follower);
    return follower;
}

void drop_step(steps *s, value at, int operand)
{
    reroute(s, at, s->list[at].operands[operand]);
}

bool rebuild_with(steps *s, const char *attribute, const char *setting)
{
    const job *own = s->job;
    job changed = *own;
    if (ascq_attrs_set(own->op, &changed.attrs, attribute, setting, NULL) != ASCQ_OK ||
        !memcmp(&changed.attrs, &own->attrs, sizeof own->attrs))
        return false;
    rebuild_steps(&changed, s);
    s->job = own;
    return true;
}

bool reads(const steps *s, value at, tensor_role role)
{
    static const tensor_role of_fields[] = {ROLE_SCALES, ROLE_OFFSETS, ROLE_VALUES};
    if (at == ABSENT || s->list[at].kind != READ)
        return false;
    const tensor_role own = input_role(s->job, s->list[at].tensor);
    return role == (own == ROLE_PACKED_SCALES ? of_fields[s->list[at].reading.field] : own);
}

void insert_before_store(steps *s, int output, step added)
{
    value at = 0;
    while (s->list[at].kind != STORE || s->list[at].tensor != output)
        at++;
    added.operands[0] = s->list[at].operands[0];
    if (insert_step(s, at, added) == at)
        s->list[at + 1].operands[0] = at;
}

static float at_least(float a, const step *own)
{
    return max_or_nan(a, own->constant);
}

step rounding_step(ascq_dtype dtype, ascq_rounding rounding)
{
    step own = step_of(ROUND, ABSENT, ABSENT, ABSENT);
    own.to = (encoding){format_of(dtype), rounding, false};
    return own;
}

step lower_bound(float least)
{
    static const named_step bound = {.of = at_least};
    return named(&bound, least);
}

value before_zero(const steps *s, value at)
{
    const step *own = &s->list[at];
    const bool adds_zero = own->kind == ADD && s->list[own->operands[1]].kind == CONSTANT &&
                           s->list[own->operands[1]].constant == 0;
    return adds_zero ? own->operands[0] : at;
}
