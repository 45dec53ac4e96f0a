/* Valid group counts. Any boundary can be had without the others. */
#ifndef ASCQ_DATA_GROUPS_H
#define ASCQ_DATA_GROUPS_H

#include "data/batch.h"

typedef struct {
    uint64_t stream;
    size_t groups;
    size_t rows; /* That the groups cover. */
} grouping;

/* Uneven groups, of which the second of every five is empty if there are three or more. Edges and
 * exact data leave the last rows out, since a kernel must stop before them. */
grouping grouping_of(const batch *batch, size_t groups, size_t rows);

/* The rows before `group`, which may be one past the last. */
size_t group_start(const grouping *grouping, size_t group);

static inline size_t group_size(const grouping *grouping, size_t group)
{
    return group_start(grouping, group + 1) - group_start(grouping, group);
}

/* The last group, for a row that is left out. */
size_t group_of_row(const grouping *grouping, size_t row);

#endif
