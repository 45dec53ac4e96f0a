/* A part of a call's output, which is seen as a matrix. */
#ifndef ASCQ_CALL_WINDOW_H
#define ASCQ_CALL_WINDOW_H

#include "core/parallel.h"

typedef struct {
    size_t row;
    size_t rows;
    size_t column;
    size_t columns;
} window;

static inline size_t window_size(window part)
{
    return part.rows * part.columns;
}

/* Where an element lies in a buffer that holds the window without gaps. */
static inline size_t index_in(window part, size_t row, size_t column)
{
    return (row - part.row) * part.columns + (column - part.column);
}

/* Steps `at`, which starts zeroed, through `whole`: by as many whole rows as have `budget`
 * elements, or where a row is longer, by parts of it that are multiples of `block`. */
bool next_window(window *at, window whole, size_t budget, size_t block);

/* The runner for one of those parts. */
runner runner_for_window(const runner *runner, window part, window whole);

#endif
