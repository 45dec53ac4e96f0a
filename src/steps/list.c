#include "steps/list.h"

#include "core/memory.h"

#include <stdlib.h>

static void trace_operands(steps *s, step *own)
{
    own->stage = stage_of(s, own);
    own->is_free = own->kind == VECTOR_DIVIDE || own->kind == EXP ||
                   (own->kind == PRODUCT && !sums_integers(s)) ||
                   (own->kind == NAMED && own->named->is_free);
    own->is_kept = false;
    own->keeps_line = own->kind == READ && !own->reading.special && own->reading.width > 1 &&
                      own->reading.lines < s->rows && s->columns <= LONGEST_KEPT_LINE;
    for (int i = 0; i < MAX_OPERANDS && own->operands[i] != ABSENT; i++) {
        step *operand = &s->list[own->operands[i]];
        own->is_free |= operand->is_free;
        if (own->stage == AFTER_UNIT && operand->stage == BEFORE_UNIT) {
            operand->is_kept = true;
            operand->keeps_line = false;
        }
    }
}

static void lay_out_scales(steps *s)
{
    s->has_pairs = false;
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        s->has_pairs |=
            is_scale_output(s, output) && s->job->plan.outputs[output].dtype == ASCQ_FLOAT8_E8M0;
    const size_t length = s->units.kind == DOWN_COLUMNS ? s->units.slab : s->columns;
    const size_t blocks = s->units.block ? ceil_div(length, s->units.block) : 1;
    s->scales_per_line = s->has_pairs ? round_up(blocks, 2) : blocks;
}

bool finish_steps(steps *s)
{
    if (s->count > MAX_STEPS)
        return false;
    memset(s->order, ABSENT, sizeof s->order);
    for (int i = 0; i < ASCQ_MAX_OUTPUTS; i++)
        s->stores[i] = ABSENT;
    s->product = s->statistics[0] = s->statistics[1] = ABSENT;
    int ordered[STAGES] = {0};
    int reductions = 0;
    for (value at = 0; at < s->count; at++) {
        step *own = &s->list[at];
        trace_operands(s, own);
        if (is_reduction(own) && (reductions == MAX_STATISTICS || (reductions && own->is_free)))
            return false;
        if (own->kind == STORE)
            s->stores[own->tensor] = at;
        else if (is_reduction(own))
            s->statistics[reductions++] = at;
        else
            s->order[own->stage][ordered[own->stage]++] = (int8_t)at;
        if (own->kind == PRODUCT)
            s->product = at;
    }
    lay_out_scales(s);
    return true;
}

/* The index of the input that lists the groups, or ABSENT. */
static int group_input(const job *job)
{
    for (int i = 0; i < job->op->input_count; i++) {
        const tensor_role role = input_role(job, i);
        if (job->in[i] && (role == ROLE_COUNTS || role == ROLE_ENDS))
            return i;
    }
    return ABSENT;
}

bool rebuild_steps(const job *job, steps *s)
{
    size_t *group_ends = s->group_ends;
    const int list = group_input(job);
    memset(s, 0, offsetof(steps, list));
    s->job = job;
    s->groups = list == ABSENT ? 1 : element_count(job->in[list]);
    s->group_ends = group_ends;
    job->op->internals->steps(job, s);
    return finish_steps(s);
}

/* The plan's check of values has seen to it that they neither fall nor overflow. */
static void read_group_ends(const ascq_tensor *list, tensor_role role, size_t *ends)
{
    size_t end = 0;
    for (size_t group = 0; group < element_count(list); group++) {
        const size_t entry = list->dtype == ASCQ_INT64 ? (size_t)load_int64(list, group)
                                                       : load_code(list->data, 32, group);
        ends[group] = end = role == ROLE_COUNTS ? end + entry : entry;
    }
}

/* The ranges know only how an amax may move. A bug's list needs none. */
static bool has_free_extreme(const steps *s)
{
    const value first = s->statistics[0];
    return first != ABSENT && s->list[first].is_free && s->list[first].kind != MAX_ABS;
}

ascq_status open_steps(const job *job, steps *s)
{
    const int list = group_input(job);
    s->group_ends = NULL;
    if (list != ABSENT) {
        s->group_ends = allocate(element_count(job->in[list]) * sizeof(size_t), job->error);
        if (!s->group_ends)
            return ASCQ_NO_MEMORY;
        read_group_ends(job->in[list], input_role(job, list), s->group_ends);
    }
    if (!rebuild_steps(job, s) || has_free_extreme(s))
        return refuse(job->error, "the library cannot evaluate the steps of this call");
    return ASCQ_OK;
}

void close_steps(steps *s)
{
    free(s->group_ends);
}
