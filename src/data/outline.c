#include "data/outline.h"

#include "data/grid.h"

float attribute_or(const job *job, const char *name, float otherwise)
{
    for (int i = 0; i < job->op->attr_count; i++)
        if (!strcmp(job->op->attrs[i].name, name) && !(job->plan.ignored_attrs & BIT(i)))
            memcpy(&otherwise, (const char *)&job->attrs + job->op->attrs[i].offset, sizeof(float));
    return otherwise;
}

static void find_gate_operands(const steps *s, bool feeds_gate[MAX_STEPS])
{
    for (value at = s->count - 1; at >= 0; at--) {
        const step *own = &s->list[at];
        feeds_gate[at] |= own->kind == EXP;
        for (int i = 0; i < MAX_OPERANDS && own->operands[i] != ABSENT; i++)
            feeds_gate[own->operands[i]] |= feeds_gate[at];
    }
}

static void set_table(outline *o, table_use use, int input, reading how)
{
    o->tables[use] = (table){o->batch->job->in[input], input, how};
}

static void note_source(outline *o, const step *read, bool feeds_gate)
{
    const reading how = read->reading;
    const tensor_role role = signature_of(o->batch->job->op)->inputs[read->tensor];
    if (how.addend != ABSENT)
        set_table(o, INTEGER_BIAS, how.addend,
                  (reading){.lines = o->geometry.groups, .width = how.width, .by_group = true});
    if (read->tensor == MAIN_INPUT && feeds_gate) {
        o->is_gated = true;
        o->gate_part = how.part;
    } else if (role == ROLE_SCALES && how.part != WHOLE_LINE) {
        set_table(o, COLUMN_SCALE, read->tensor, how);
    } else if (role == ROLE_SCALES && feeds_gate) {
        set_table(o, ROW_SCALE, read->tensor, how);
    } else if (role == ROLE_BIASES || role == ROLE_OFFSETS) {
        set_table(o, role == ROLE_BIASES ? FLOAT_BIAS : OFFSET, read->tensor, how);
    } else if (role == ROLE_SCALES) {
        set_table(o, SCALE, read->tensor, how);
    }
}

static void note_sources(outline *o)
{
    const steps *s = &o->geometry;
    bool feeds_gate[MAX_STEPS] = {false};
    find_gate_operands(s, feeds_gate);
    /* A row's scale may be read once for each half. */
    bool gate_reads[ASCQ_MAX_INPUTS] = {false};
    for (value at = 0; at < s->count; at++)
        if (s->list[at].kind == READ && s->list[at].tensor != MAIN_INPUT)
            gate_reads[s->list[at].tensor] |= feeds_gate[at];
    for (value at = 0; at < s->count; at++)
        if (s->list[at].kind == READ)
            note_source(o, &s->list[at], feeds_gate[at] || gate_reads[s->list[at].tensor]);
}

static void note_scaling(outline *o)
{
    const steps *s = &o->geometry;
    o->scales_by_powers = s->has_pairs;
    for (const step *own = s->list; own < s->list + s->count; own++) {
        o->scales_by_powers |= own->kind == NAMED && own->stage == PER_UNIT;
        if (own->kind != MULTIPLY || !o->is_static || !o->tables[SCALE].tensor)
            continue;
        const step *factor = &s->list[own->operands[1]];
        o->scale_multiplies |= factor->kind == READ && factor->tensor == o->tables[SCALE].input;
    }
}

static grouping groups_of(const batch *batch, const steps *s)
{
    grouping groups = {.groups = 1, .rows = s->rows};
    for (int i = 0; i < batch->job->op->input_count; i++) {
        const tensor_role role = signature_of(batch->job->op)->inputs[i];
        if (batch->job->in[i] && lists_groups(role))
            groups = grouping_of(batch, s->groups, s->rows);
        if (role == ROLE_ENDS)
            groups.rows = s->rows;
    }
    return groups;
}

void find_outline(const batch *batch, outline *o)
{
    const job *job = batch->job;
    *o = (outline){.batch = batch,
                   .x_dtype = job->in[MAIN_INPUT]->dtype,
                   .y_dtype = unpacked_output(job->op, 0, &job->plan.outputs[0]).dtype};
    rebuild_steps(job, &o->geometry);
    o->groups = groups_of(batch, &o->geometry);
    o->is_static = o->geometry.units.kind == NO_UNITS;
    o->is_asymmetric = o->geometry.statistics[1] != ABSENT;
    note_sources(o);
    note_scaling(o);
    const float limit = attribute_or(job, "clamp_limit", 0.0f);
    const float top = attribute_or(job, "dst_type_max", 0.0f);
    o->limit = limit > 0.0f ? limit : INFINITY;
    o->alpha = attribute_or(job, "glu_alpha", NAN);
    o->glu_bias = attribute_or(job, "glu_bias", 0.0f);
    o->top = top >= 1e-6f ? top : largest_value(o->y_dtype);
}

table_use use_of_batch(const outline *o)
{
    table_use use = 0;
    while (use < TABLE_USES && !(o->tables[use].tensor && o->tables[use].input == o->batch->input))
        use++;
    return use;
}
