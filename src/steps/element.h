/* A list's steps for one element or one unit: on floats, and on ranges. */
#ifndef ASCQ_STEPS_ELEMENT_H
#define ASCQ_STEPS_ELEMENT_H

#include "steps/list.h"

/* The scalar and the interval form of an arithmetic step. */
float step_point(const step *step, float a, float b, float c);
range step_range(const step *step, range a, range b, range c);

enum {
    ANY_FLUSH = -1
};

/* The caller fills in the reductions, between the stages. */
typedef struct {
    const steps *s;
    void *product_memory;
    ascq_status status;
    sum_test sums;
    /* A flush_way for each of an element's free divisions, as digits; or ANY_FLUSH for a range
     * that spans them all. */
    int flush_ways;
    int all_flush_ways; /* One past the last such number, once a subnormal was met; else 1. */
    /* A value that is known to be this, if its range allows: the device's scale. Or ABSENT. */
    value pinned;
    float pin;
    float points[MAX_STEPS];
    range ranges[MAX_STEPS];
} evaluation;

/* Works out the values of the whole call. */
void start_evaluation(evaluation *e, const steps *s, void *product_memory);

/* The golden's values. A unit has no row and column. */
void evaluate_points(evaluation *e, stage when, size_t row, size_t column);

/* What a device may get, for the steps up to `last`. Those that are not free get their points. */
void evaluate_ranges(evaluation *e, stage when, size_t row, size_t column, value last);

/* Of a PRODUCT, under `e->sums`. */
range product_range(evaluation *e, const step *own, size_t row, size_t column);

/* What an output's store casts. */
static inline value stored_value_of(const steps *s, int output)
{
    return s->list[s->stores[output]].operands[0];
}

static inline range stored_range_of(const evaluation *e, int output)
{
    return range_cast(e->ranges[stored_value_of(e->s, output)],
                      e->s->list[e->s->stores[output]].to);
}

/* The range of an output's element, once its unit is evaluated. Of those that the ways of flushing
 * give, it is one that holds `device`, if any does. */
range element_range(evaluation *e, int output, size_t row, size_t column, float device);

#endif
