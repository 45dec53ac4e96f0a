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

static value append(steps *s, step next)
{
    next.stage = stage_of(s, &next);
    /* finish_steps refuses a list that has run over. */
    const value place = s->count < MAX_STEPS ? s->count : MAX_STEPS - 1;
    s->list[place] = next;
    s->count++;
    return place;
}

/* Where a unit's value meets an element's, it is spread first. */
static value compute(steps *s, step next)
{
    bool has_element = false;
    for (int i = 0; i < MAX_OPERANDS && next.operands[i] != ABSENT; i++)
        has_element |= is_element_stage(s->list[next.operands[i]].stage);
    for (int i = 0; has_element && i < MAX_OPERANDS && next.operands[i] != ABSENT; i++)
        if (s->list[next.operands[i]].stage == PER_UNIT)
            next.operands[i] = append(s, step_of(SPREAD, next.operands[i], ABSENT, ABSENT));
    return append(s, next);
}

value constant(steps *s, float number)
{
    return append(s, constant_step(number));
}

static value read_lines(steps *s, int input, size_t lines, bool by_group)
{
    step next = step_of(READ, ABSENT, ABSENT, ABSENT);
    next.tensor = input;
    next.name = s->job->op->inputs[input].name;
    lines = max_size(lines, 1);
    next.reading = (reading){.lines = lines,
                             .width = element_count(s->job->in[input]) / lines,
                             .by_group = by_group,
                             .addend = ABSENT};
    return append(s, next);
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
    step next = step_of(INSIDE_WINDOW, ABSENT, ABSENT, ABSENT);
    next.inside = part;
    return append(s, next);
}

static encoding nearest_on_device(const steps *s, ascq_dtype dtype)
{
    return (encoding){format_of(dtype), ASCQ_RINT, saturates(s->job)};
}

value product(steps *s, const product_source *source, ascq_dtype dtype)
{
    step next = step_of(PRODUCT, ABSENT, ABSENT, ABSENT);
    next.product = source;
    next.to = nearest_on_device(s, dtype);
    return append(s, next);
}

#define BINARY(function, kind)                                                                     \
    value function(steps *s, value a, value b)                                                     \
    {                                                                                              \
        return compute(s, step_of(kind, a, b, ABSENT));                                            \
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
    return compute(s, step_of(EXP, a, ABSENT, ABSENT));
}

value choose(steps *s, value condition, value yes, value no)
{
    return compute(s, step_of(CHOOSE, condition, yes, no));
}

value narrow_to(steps *s, value a, ascq_dtype dtype)
{
    step next = step_of(ROUND, a, ABSENT, ABSENT);
    next.to = nearest_on_device(s, dtype);
    return compute(s, next);
}

value apply(steps *s, const named_step *trick, value a, float parameter)
{
    step next = step_of(NAMED, a, ABSENT, ABSENT);
    next.named = trick;
    next.constant = parameter;
    return compute(s, next);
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
    return append(s, step_of(kind, a, ABSENT, ABSENT));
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
    step next = step_of(STORE, a, ABSENT, ABSENT);
    next.tensor = output;
    next.to = (encoding){format_of(dtype), mode.rounding,
                         mode.saturate || (saturates(s->job) && dtype_in(dtype, HALF_DTYPES))};
    resolve_rounding(next.to.format, &next.to.rounding, NULL);
    append(s, next);
}

value called(steps *s, const char *name, value a)
{
    s->list[a].name = name;
    return a;
}
