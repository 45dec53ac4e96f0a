/* Edges and exact data by roles. The tables are chosen first, and x is solved for through them. */
#ifndef ASCQ_DATA_SOLVED_H
#define ASCQ_DATA_SOLVED_H

#include "data/outline.h"

/* From about 17.4 on, exp(-a) + 1 is 1, and the gate of a is a. */
#define OPEN_GATE 32.0f

enum {
    LONG_ROW = 16384 /* A kernel may miss an amax that lies farther along. */
};

/* Of a unit; or of a row, for its scale before the gate. */
typedef enum {
    ALIGNED_UNIT, /* Its multiplier is a power of two, or its amax on a boundary of an MX rule. */
    ROUGH_UNIT,   /* Its amax has a full significand. */
    TINY_UNIT,
    HUGE_UNIT,
    ZERO_UNIT,
    NOT_FINITE_UNIT,
    ONE_SIDED_UNIT /* All is positive, or constant; or all gates are nearly shut. */
} unit_pattern;

/* The pattern of item `index` of `count`. */
unit_pattern pattern_at(const outline *o, size_t index, size_t count);

/* A power of two that v can be in every row and column, before its scale. */
float reach_of(const outline *o);

/* An element of a table, as the solving takes it. Without such a table it changes nothing. */
double table_entry(const outline *o, table_use use, size_t index);

/* The same as it is stored. A row's scale then makes some rows tiny, huge or not finite. */
double stored_entry(const outline *o, table_use use, size_t index);

/* The batch's elements. */
void solve_main_input(const outline *o, double values[]);

#endif
