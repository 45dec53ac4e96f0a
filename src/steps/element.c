#include "steps/element.h"

#include "formats/exp.h"
#include "steps/sources.h"

float step_point(const step *step, float a, float b, float c)
{
    switch (step->kind) {
#define STEP(kind, scalar, vector, interval)                                                       \
    case kind:                                                                                     \
        return scalar;
#include "steps/arithmetic.h"
#undef STEP
    case CONSTANT:
        return step->constant;
    default:
        return a;
    }
}

static range range_of_named(range a, const step *step)
{
    if (step->named->of_range)
        return step->named->of_range(a, step);
    const range of_nan = a.has_nan ? only(step->named->of(NAN, step)) : NO_VALUE;
    if (!has_numbers(a))
        return of_nan;
    return hull(of_nan,
                hull(only(step->named->of(a.low, step)), only(step->named->of(a.high, step))));
}

range step_range(const step *step, range a, range b, range c)
{
    switch (step->kind) {
#define STEP(kind, scalar, vector, interval)                                                       \
    case kind:                                                                                     \
        return interval;
#include "steps/arithmetic.h"
#undef STEP
    default:
        return a;
    }
}

static float product_point(evaluation *e, const step *own, size_t row, size_t column)
{
    float point = NAN;
    if (e->status == ASCQ_OK)
        e->status =
            own->product->read(e->s, own, e->product_memory, (window){row, 1, column, 1}, &point);
    return point;
}

/* An absent operand reads the first step's value, which is then not used. */
static value operand(const step *own, int which)
{
    return own->operands[which] == ABSENT ? 0 : own->operands[which];
}

static float point_of(evaluation *e, const step *own, size_t row, size_t column)
{
    if (own->kind == READ || own->kind == INSIDE_WINDOW)
        return source_value(e->s, own, row, column);
    if (own->kind == PRODUCT)
        return product_point(e, own, row, column);
    return step_point(own, e->points[operand(own, 0)], e->points[operand(own, 1)],
                      e->points[operand(own, 2)]);
}

void evaluate_points(evaluation *e, stage when, size_t row, size_t column)
{
    for (const int8_t *at = e->s->order[when]; *at != ABSENT; at++)
        e->points[*at] = point_of(e, &e->s->list[*at], row, column);
}

range product_range(evaluation *e, const step *own, size_t row, size_t column)
{
    range found = ANY_VALUE;
    if (e->sums == GOLDEN_SUMS)
        return only(product_point(e, own, row, column));
    if (e->status == ASCQ_OK)
        e->status =
            own->product->range_at(e->s, own, e->product_memory, row, column, e->sums, &found);
    return found;
}

static range chosen_quotient(evaluation *e, value at, range a, range b)
{
    int digit = 1;
    for (value before = 0; before < at; before++)
        if (e->s->list[before].kind == VECTOR_DIVIDE && is_element_stage(e->s->list[before].stage))
            digit *= FLUSH_WAYS;
    const range quotient = range_quotient_by(e->flush_ways / digit % FLUSH_WAYS, a, b);
    if ((has_subnormal(a) || has_subnormal(b) || has_subnormal(quotient)) &&
        e->all_flush_ways < digit * FLUSH_WAYS)
        e->all_flush_ways = digit * FLUSH_WAYS;
    return quotient;
}

static range free_range(evaluation *e, value at, size_t row, size_t column)
{
    const step *own = &e->s->list[at];
    const range *a = &e->ranges[operand(own, 0)];
    const range *b = &e->ranges[operand(own, 1)];
    if (own->kind == PRODUCT)
        return product_range(e, own, row, column);
    if (own->kind == VECTOR_DIVIDE && e->flush_ways != ANY_FLUSH)
        return chosen_quotient(e, at, *a, *b);
    const range found = step_range(own, *a, *b, e->ranges[operand(own, 2)]);
    return own->slack == 0 ? found
                           : range_product(found, (range){1 - own->slack, 1 + own->slack, false});
}

void evaluate_ranges(evaluation *e, stage when, size_t row, size_t column, value last)
{
    for (const int8_t *at = e->s->order[when]; *at != ABSENT && *at <= last; at++) {
        const step *own = &e->s->list[*at];
        if (own->is_free) {
            e->ranges[*at] = free_range(e, *at, row, column);
        } else {
            e->points[*at] = point_of(e, own, row, column);
            e->ranges[*at] = only(e->points[*at]);
        }
        if (*at == e->pinned && holds(e->ranges[*at], e->pin))
            e->ranges[*at] = only(e->pin);
    }
}

void start_evaluation(evaluation *e, const steps *s, void *product_memory)
{
    *e = (evaluation){.s = s,
                      .product_memory = product_memory,
                      .sums = LIKELY_SUMS,
                      .flush_ways = ANY_FLUSH,
                      .pinned = ABSENT};
    evaluate_points(e, PER_CALL, 0, 0);
    evaluate_ranges(e, PER_CALL, 0, 0, MAX_STEPS);
}

range element_range(evaluation *e, int output, size_t row, size_t column, float device)
{
    const value last = stored_value_of(e->s, output);
    range shown = NO_VALUE;
    e->all_flush_ways = 1;
    for (e->flush_ways = 0; e->flush_ways < e->all_flush_ways; e->flush_ways++) {
        evaluate_ranges(e, BEFORE_UNIT, row, column, last);
        if (e->s->list[last].stage == AFTER_UNIT)
            evaluate_ranges(e, AFTER_UNIT, row, column, last);
        const range found = stored_range_of(e, output);
        if (holds(found, device) || !has_numbers(shown))
            shown = found;
        if (holds(found, device))
            break;
    }
    e->flush_ways = ANY_FLUSH;
    return shown;
}
