/* What the data by roles knows of a call: where its inputs and its units lie, and no arithmetic.
 * It takes every operator for a part of this:
 *
 *     d = (x + an int32 bias) * column scale * row scale + a float bias     only before a gate
 *     v = gate(a) * (b + glu_bias), with a and b from d; or else x
 *     y = v * scale, by a unit's own scale; or without units, v / scale + offset
 *
 * It reads that from the list's form, such as the order of a step's operands, and from what the
 * plan ignores; tests/data/digests.txt tells if a change there has moved a seed. */
#ifndef ASCQ_DATA_OUTLINE_H
#define ASCQ_DATA_OUTLINE_H

#include "data/draw.h"
#include "data/groups.h"
#include "steps/list.h"

typedef enum {
    COLUMN_SCALE,
    ROW_SCALE,
    INTEGER_BIAS,
    FLOAT_BIAS,
    SCALE,
    OFFSET,
    TABLE_USES /* For an input that the kernel ignores. */
} table_use;

typedef struct {
    const ascq_tensor *tensor; /* NULL if the call has none for this use. */
    int input;
    reading reading;
} table;

typedef struct {
    const batch *batch;
    steps geometry; /* Its groups have no ends. */
    grouping groups;
    ascq_dtype x_dtype;
    ascq_dtype y_dtype;
    table tables[TABLE_USES];
    bool is_static; /* It has no units. */
    bool is_asymmetric;
    bool scales_by_powers; /* A unit's scale is a power of two. */
    bool scale_multiplies; /* Without units, y = v * scale. */
    bool is_gated;
    line_part gate_part;
    float limit; /* Of the clamp; or infinity. */
    float alpha; /* NaN if the clamp comes after the gate. */
    float glu_bias;
    float top; /* What an amax is brought to. */
} outline;

/* The main input, whose lines are the rows, is the first. */
enum {
    MAIN_INPUT = 0
};

/* A float attribute, if the call has one that counts. */
float attribute_or(const job *job, const char *name, float otherwise);

void find_outline(const batch *batch, outline *o);

/* Of the batch's own input. */
table_use use_of_batch(const outline *o);

/* At the batch's first element of x. */
static inline cursor main_cursor(const outline *o)
{
    return cursor_at(o->batch->first, (o->is_gated ? 2 : 1) * o->geometry.columns);
}

/* The one that this element of a row of x has a part in. */
static inline size_t column_of_y(const outline *o, size_t offset)
{
    return o->gate_part >= EVEN_ELEMENTS ? offset / 2 : offset % o->geometry.columns;
}

static inline bool is_inside(window part, size_t row, size_t column)
{
    return row - part.row < part.rows && column - part.column < part.columns;
}

/* Whether this element of a gated row of x is an a. */
static inline bool is_gate(const outline *o, size_t offset)
{
    if (o->gate_part >= EVEN_ELEMENTS)
        return offset % 2 == (o->gate_part == ODD_ELEMENTS);
    return (offset >= o->geometry.columns) == (o->gate_part == SECOND_HALF);
}

#endif
