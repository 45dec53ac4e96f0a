#include "steps/steps.h"

#include "steps/units.h"

void set_matrix(steps *s, size_t rows, size_t columns)
{
    s->rows = s->live_rows = rows;
    s->columns = columns;
}

void stop_after_groups(steps *s)
{
    s->live_rows = group_end(s, s->groups - 1);
}

/* The step is written in its place: copying it about would take most of a small call's time. */
static value append(steps *s, step_kind kind, value a, value b, value c)
{
    /* finish_steps refuses a list that has run over. */
    const value at = s->count < MAX_STEPS ? s->count : MAX_STEPS - 1;
    static const step blank;
    step *next = memcpy(&s->list[at], &blank, sizeof blank);
    next->kind = kind;
    next->operands[0] = a;
    next->operands[1] = b;
    next->operands[2] = c;
    next->stage = stage_of(s, next);
    s->count++;
    return at;
}

static value append_source(steps *s, step_kind kind)
{
    return append(s, kind, ABSENT, ABSENT, ABSENT);
}

/* Where a unit's value meets an element's, it is spread first. */
static value compute(steps *s, step_kind kind, value a, value b, value c)
{
    value operands[MAX_OPERANDS] = {a, b, c};
    bool has_element = false;
    for (int i = 0; i < MAX_OPERANDS && operands[i] != ABSENT; i++)
        has_element |= is_element_stage(s->list[operands[i]].stage);
    for (int i = 0; has_element && i < MAX_OPERANDS && operands[i] != ABSENT; i++)
        if (s->list[operands[i]].stage == PER_UNIT)
            operands[i] = append(s, SPREAD, operands[i], ABSENT, ABSENT);
    return append(s, kind, operands[0], operands[1], operands[2]);
}

value constant(steps *s, float number)
{
    const value at = append_source(s, CONSTANT);
    s->list[at].constant = number;
    return at;
}

static value read_lines(steps *s, int input, size_t lines, bool by_group)
{
    const value at = append_source(s, READ);
    s->list[at].tensor = input;
    reading *how = &s->list[at].reading;
    how->lines = max_size(lines, 1);
    how->width = element_count(s->job->in[input]) / how->lines;
    how->by_group = by_group;
    how->addend = ABSENT;
    return called(s, s->job->op->inputs[input].name, at);
}

value input(steps *s, int input)
{
    return read_lines(s, input, s->rows, false);
}

value per_column(steps *s, int input)
{
    return read_lines(s, input, 1, false);
}

value per_row(steps *s, int input)
{
    return read_lines(s, input, element_count(s->job->in[input]), false);
}

value per_group(steps *s, int input)
{
    return read_lines(s, input, s->groups, true);
}

value per_expert(steps *s, int input)
{
    return read_lines(s, input, (size_t)s->job->in[input]->shape[0], true);
}

value per_batch(steps *s, int input)
{
    const value at = read_lines(s, input, row_count(s->job->in[input]), false);
    s->list[at].reading.by_batch = true;
    return at;
}

value field_of(steps *s, value source, packed_field field)
{
    s->list[source].reading.field = field;
    return source;
}

value part_of(steps *s, value source, line_part part)
{
    s->list[source].reading.part = part;
    return source;
}

value plus_integers(steps *s, value source, int input)
{
    s->list[source].reading.addend = input;
    return source;
}

value inside(steps *s, window part)
{
    const value at = append_source(s, INSIDE_WINDOW);
    s->list[at].inside = part;
    return at;
}

static encoding nearest_on_device(const steps *s, ascq_dtype dtype)
{
    return (encoding){format_of(dtype), ASCQ_RINT, saturates(s->job)};
}

value product(steps *s, const product_source *source, ascq_dtype dtype)
{
    const value at = append_source(s, PRODUCT);
    s->list[at].product = source;
    s->list[at].to = nearest_on_device(s, dtype);
    return at;
}

#define BINARY(function, kind)                                                                     \
    value function(steps *s, value a, value b)                                                     \
    {                                                                                              \
        return compute(s, kind, a, b, ABSENT);                                                     \
    }

BINARY(add, ADD)
BINARY(subtract, SUBTRACT)
BINARY(multiply, MULTIPLY)
BINARY(divide, DIVIDE)
BINARY(vector_divide, VECTOR_DIVIDE)
BINARY(maximum, MAXIMUM)
BINARY(minimum, MINIMUM)
BINARY(greater_of, GREATER_OF)
BINARY(finite_or, FINITE_OR)

value exponential(steps *s, value a)
{
    return compute(s, EXP, a, ABSENT, ABSENT);
}

value choose(steps *s, value condition, value yes, value no)
{
    return compute(s, CHOOSE, condition, yes, no);
}

value narrow_to(steps *s, value a, ascq_dtype dtype)
{
    const value at = compute(s, ROUND, a, ABSENT, ABSENT);
    s->list[at].to = nearest_on_device(s, dtype);
    return at;
}

value cast_to(steps *s, value a, ascq_dtype dtype, bool saturates)
{
    const value at = narrow_to(s, a, dtype);
    s->list[at].to.saturate |= saturates;
    return at;
}

value apply(steps *s, const named_step *trick, value a, float parameter)
{
    const value at = compute(s, NAMED, a, ABSENT, ABSENT);
    s->list[at].named = trick;
    s->list[at].constant = parameter;
    return at;
}

value swish(steps *s, value a, float alpha, value (*division)(steps *, value, value))
{
    const value power = exponential(s, multiply(s, a, constant(s, -alpha)));
    return division(s, a, add(s, power, constant(s, 1.0f)));
}

static value reduce(steps *s, step_kind kind, value a, unit_shape units)
{
    if (units.kind == ALONG_ROWS && units.block == 0)
        units.block = max_size(s->columns, 1);
    s->units = units;
    return append(s, kind, a, ABSENT, ABSENT);
}

value max_abs(steps *s, value a, unit_shape units)
{
    return reduce(s, MAX_ABS, a, units);
}

value highest(steps *s, value a, unit_shape units)
{
    return reduce(s, HIGHEST, a, units);
}

value lowest(steps *s, value a, unit_shape units)
{
    return reduce(s, LOWEST, a, units);
}

value in_chunks(steps *s, value reduction, size_t columns)
{
    s->list[reduction].chunk = columns;
    return reduction;
}

void store(steps *s, int output, value a, cast_mode mode)
{
    const ascq_dtype dtype =
        unpacked_output(s->job->op, output, &s->job->plan.outputs[output]).dtype;
    step *own = &s->list[append(s, STORE, a, ABSENT, ABSENT)];
    own->tensor = output;
    own->to = (encoding){format_of(dtype), mode.rounding,
                         mode.saturate || (saturates(s->job) && dtype_in(dtype, HALF_DTYPES))};
    resolve_rounding(own->to.format, &own->to.rounding, NULL);
}

value called(steps *s, const char *name, value a)
{
    s->list[a].name = name;
    return a;
}
