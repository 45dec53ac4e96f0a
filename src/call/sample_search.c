/* Finds the calls of a line that exist. It can have millions of combinations, and the plan refuses
 * most. So each call that shows something new becomes a base, around which the search goes on. */
#include "call/samples.h"

#include "call/job.h"

#include <stdlib.h>

enum {
    RANDOM_STEPS = 1 << 13,
    MAX_BASES = 1024
};

typedef struct {
    ascq_options options;
    sample_visitor *visit;
    void *context;
    int line;
    sample_space space;
    uint32_t seen_choices[AXIS_COUNT];
    int best_of_key[MAX_KEY_ROWS]; /* The highest `plainness` so far, or 0. */
    sample_point bases[MAX_BASES];
    int base_count;
} search;

static int ignored_arguments(const planned_call *call)
{
    const ascq_op *op = call->op;
    const ascq_attrs defaults = ascq_attrs_default(op);
    int count = 0;
    for (int i = 0; i < op->input_count; i++)
        count += op->inputs[i].optional && call->given_inputs & call->plan.ignored_inputs & BIT(i);
    for (int i = 0; i < op->attr_count; i++)
        count += call->plan.ignored_attrs & BIT(i) &&
                 attr_bits(op, &call->attrs, i) != attr_bits(op, &defaults, i);
    return count;
}

static bool mark_choices(search *search, const sample_point *point)
{
    bool is_new = false;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const uint32_t before = search->seen_choices[axis];
        for (int i = 0; i < search->space.axes[axis].count; i++)
            if (search->space.axes[axis].values[i] == point->values[axis])
                search->seen_choices[axis] |= BIT(i);
        is_new |= search->seen_choices[axis] != before;
    }
    return is_new;
}

static void try_point(search *search, const sample_point *point)
{
    planned_call call;
    call_at(&search->space, point, &call);
    if (plan_sample(&call, &search->options, NULL) != ASCQ_OK)
        return;
    const int ignored = ignored_arguments(&call);
    const int plainness = AXIS_COUNT - ignored;
    int *best = &search->best_of_key[call.plan.key_row];
    const bool is_new = (!ignored && mark_choices(search, point)) || plainness > *best;
    *best = plainness > *best ? plainness : *best;
    if (is_new && search->base_count < MAX_BASES)
        search->bases[search->base_count++] = *point;
    if (!ignored)
        search->visit(search->context, search->line, point, &call);
}

/* All that differ from `base` on at most `changes` axes, from `first_axis` on. */
static void try_around(search *search, const sample_point *base, int first_axis, int changes)
{
    for (int axis = first_axis; changes > 0 && axis < AXIS_COUNT; axis++) {
        for (int i = 0; i < search->space.axes[axis].count; i++) {
            if (search->space.axes[axis].values[i] == base->values[axis])
                continue;
            sample_point point = *base;
            point.values[axis] = search->space.axes[axis].values[i];
            try_point(search, &point);
            try_around(search, &point, axis + 1, changes - 1);
        }
    }
}

/* Some values exist only in pairs, such as a dtype and its rounding, so the first base gets more.
 */
static void search_line(search *search)
{
    const sample_point first = first_point(&search->space);
    try_point(search, &first);
    int explored = 0;
    for (uint64_t step = 0; step < RANDOM_STEPS; step++) {
        for (; explored < search->base_count; explored++)
            try_around(search, &search->bases[explored], 0, explored ? 1 : 2);
        sample_point point = explored ? search->bases[scrambled(~step) % explored] : first;
        redraw_point(&search->space, step, BIT(step % 3), &point);
        try_point(search, &point);
    }
}

ascq_status visit_samples(const ascq_op *op, ascq_soc soc, sample_visitor *visit, void *context,
                          ascq_error *error)
{
    if (op->internals->key_count > MAX_KEY_ROWS)
        return refuse(error, "%s has more than %d key rows", op->name, MAX_KEY_ROWS);
    search *state = malloc(sizeof *state);
    if (!state)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    ascq_status status = ASCQ_OK;
    for (int line = 0; status == ASCQ_OK && (line == 0 || line < sample_line_count(op)); line++) {
        *state = (search){ASCQ_OPTIONS_INIT, visit, context, .line = line};
        state->options.soc = soc;
        status = read_sample_line(op, line, &state->space, error);
        if (status == ASCQ_OK)
            search_line(state);
    }
    free(state);
    return status;
}
