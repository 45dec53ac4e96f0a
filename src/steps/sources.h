/* Reading a list's inputs. */
#ifndef ASCQ_STEPS_SOURCES_H
#define ASCQ_STEPS_SOURCES_H

#include "steps/list.h"

/* Which line a READ takes for a row, and which element of that line for a column. */
size_t line_read(const steps *s, const reading *how, size_t row);

static inline size_t offset_read(const reading *how, size_t column)
{
    if (how->width == 1)
        return 0;
    if (how->part >= EVEN_ELEMENTS)
        return 2 * column + (how->part == ODD_ELEMENTS);
    return how->part == SECOND_HALF ? how->width / 2 + column : column;
}

/* Where the line of its addend starts. */
size_t addend_start(const steps *s, const reading *how, size_t row);

/* What a READ makes of one element of its input. */
float element_read(const steps *s, const step *read, size_t index);

/* The value of a READ or an INSIDE_WINDOW. */
float source_value(const steps *s, const step *source, size_t row, size_t column);

/* The same for `count` columns. `values` has room for twice as many. */
void read_run(ascq_isa isa, const steps *s, const step *source, size_t row, size_t column,
              size_t count, float *values);

/* And for elements from anywhere. */
void gather_source(const steps *s, const step *source, const size_t *rows, const size_t *columns,
                   size_t count, float *values);

/* Whether that value is the same along a row. */
static inline bool is_uniform(const step *source)
{
    return source->kind == READ && source->reading.width == 1 && !source->reading.special;
}

#endif
