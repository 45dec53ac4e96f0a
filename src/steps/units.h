/* Where a list's groups, units and scales lie. */
#ifndef ASCQ_STEPS_UNITS_H
#define ASCQ_STEPS_UNITS_H

#include "steps/list.h"

/* The elements under one scale, and the index of that scale. */
typedef struct {
    window elements;
    size_t scale;
} unit;

static inline size_t group_end(const steps *s, size_t group)
{
    return s->group_ends ? min_size(s->group_ends[group], s->rows) : s->rows;
}

/* `groups` for a row after the last group. */
size_t row_group(const steps *s, size_t row);

static inline window live_window(const steps *s)
{
    return (window){0, s->live_rows, 0, s->columns};
}

/* Without units, a row counts as one. Rows after the last group are one too, without a scale. */
unit unit_at(const steps *s, size_t row, size_t column);

/* It has no elements if the scale is a pair's spare one, or its group is empty. */
unit unit_of_scale(const steps *s, size_t scale);

static inline bool has_scale(const steps *s, unit part)
{
    return s->units.kind != BY_GROUP || part.scale < s->groups;
}

/* The units that lie side by side make a strip. Strips are numbered from the top. */
size_t strip_of_row(const steps *s, size_t row);
window strip_rows(const steps *s, size_t strip);

/* Steps `at`, which starts zeroed, through the live rows by whole units: as many as have `budget`
 * elements, or else one. */
bool next_units(const steps *s, window *at, size_t budget);

/* The elements of an output that the list writes, but for spare scales and those of empty groups.
 * They come first. */
size_t written_count(const steps *s, int output);

/* The spare scales of the live rows, which are zero. */
size_t spare_count(const steps *s);
size_t spare_scale(const steps *s, size_t number);

#endif
