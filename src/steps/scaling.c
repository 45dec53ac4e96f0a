#include "steps/scaling.h"

#include "formats/mx.h"
#include "steps/sources.h"

static int count_steps(const steps *s, stage when)
{
    int count = 0;
    for (value at = 0; at < s->count; at++)
        count += s->list[at].stage == when;
    return count;
}

/* In the dtype's default mode, into 8 bits or fewer. */
static bool is_usual_cast(encoding to)
{
    ascq_rounding usual = ASCQ_DEFAULT_ROUNDING;
    resolve_rounding(to.format, &usual, NULL);
    return to.saturate && to.rounding == usual && to.format->kind != FORMAT_EXPONENT &&
           to.format->bits <= 8;
}

static bool is_operand(const steps *s, value at)
{
    const step *own = &s->list[at];
    if (own->kind != SPREAD)
        return s->units.kind == NO_UNITS && (is_uniform(own) || own->keeps_line);
    return s->units.kind != ALONG_ROWS || s->units.block == MX_BLOCK ||
           s->units.block >= s->columns;
}

static bool is_stored_input(const steps *s, value at)
{
    const step *own = &s->list[at];
    return own->kind == READ && !own->reading.special && own->reading.lines == s->rows &&
           own->reading.width == s->columns && !own->reading.by_group &&
           dtype_in(s->job->in[own->tensor]->dtype, WIDE_FLOAT_DTYPES);
}

/* The reductions are none, or the amax of 16-bit codes. */
static bool reduces_raw(const steps *s, value v)
{
    if (s->statistics[0] == ABSENT)
        return true;
    const step *own = &s->list[s->statistics[0]];
    return s->statistics[1] == ABSENT && own->kind == MAX_ABS && own->operands[0] == v &&
           !own->chunk && dtype_in(s->job->in[s->list[v].tensor]->dtype, HALF_DTYPES);
}

scaling find_scaling(const steps *s, ascq_isa isa)
{
    static const scaling_forms *const tuned[ISA_COUNT] = {TUNED_ENTRIES(scaling_forms)};
    const scaling none = {0};
    if (s->stores[0] == ABSENT)
        return none;
    scaling found = {tuned[isa], &s->list[s->stores[0]], .addend = ABSENT};
    const step *last = &s->list[found.store->operands[0]];
    if (last->kind == ADD) {
        found.addend = last->operands[1];
        last = &s->list[last->operands[0]];
    }
    found.v = last->operands[0];
    found.factor = last->operands[1];
    found.divides = last->kind == DIVIDE || last->kind == VECTOR_DIVIDE;
    if (!found.forms || !(found.divides || last->kind == MULTIPLY) ||
        !is_usual_cast(found.store->to) || !is_operand(s, found.factor) ||
        (found.addend != ABSENT && !is_operand(s, found.addend)))
        return none;

    /* The store, and for each operand its source and the step that applies it. */
    const int own_steps = found.addend == ABSENT ? 3 : 5;
    const int before = count_steps(s, BEFORE_UNIT);
    const int after = count_steps(s, AFTER_UNIT);
    found.is_raw =
        before + after == own_steps + 1 && is_stored_input(s, found.v) && reduces_raw(s, found.v);
    return found.is_raw || (after == own_steps && s->list[found.v].stage == BEFORE_UNIT) ? found
                                                                                         : none;
}
