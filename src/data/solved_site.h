/* One element of y, and the elements of x that give it a value. The arithmetic here is a copy, and
 * near enough: a corrected model must not change the data. */
#ifndef ASCQ_DATA_SOLVED_SITE_H
#define ASCQ_DATA_SOLVED_SITE_H

#include "data/solved.h"
#include "formats/format.h"

/* What comes between an element of x and the gate. */
typedef struct {
    double addend;
    float scale;
    float bias;
} dequantization;

typedef struct {
    const outline *o;
    dequantization a;
    dequantization b;
    float row_scale;
    float scale;
    float offset;
} site;

/* Elements of x. Without a gate there is only b. */
typedef struct {
    double a;
    double b;
} operands;

site site_at(const outline *o, size_t row, size_t column);

float gate_value(const outline *o, float a);

/* v, with its scale and its offset. */
float value_at(const site *at, operands x);

/* The finite operands nearest to these values before the gate. */
operands operands_of(const site *at, float a, float b);

/* With this a, the operands whose value is nearest to `wanted`. */
operands solve(const site *at, float a, double wanted);

/* The largest a that the clamp leaves, up to OPEN_GATE. */
static inline float open_gate(const outline *o)
{
    return min_or_nan(o->limit, OPEN_GATE);
}

/* Moves b by `count` steps, each of them larger than a device's freedom. */
operands moved(const site *at, operands x, int count);

#endif
