/* Single elements of any rank's part, with or without a bug, for the diagnosis. */
#ifndef ASCQ_OPS_MC2_FAULTY_PARTS_H
#define ASCQ_OPS_MC2_FAULTY_PARTS_H

#include "check/dot_bugs.h"
#include "check/rank_bugs.h"
#include "ops/mc2/parts.h"

enum {
    KEPT_DOTS = 1 << 16
};

/* A whole dot product that was worked out before. */
typedef struct {
    const void *a;
    const void *b;
    size_t layout;
    size_t element;
    dot_sums sums;
} kept_dot;

/* An element of a rank's sound part. A bug of one rank leaves those of all the others. */
typedef struct {
    int rank; /* Plus 1; 0 if it is unused. */
    size_t element;
    contribution part;
} kept_part;

/* The lists read whichever rank the view was last pointed at. */
typedef struct {
    mc2_call call;
    rank_view view;
    steps sound;
    steps faulty;
    kept_dot kept[KEPT_DOTS];
    kept_part kept_parts[KEPT_DOTS];
} part_trial;

/* Of the checker's memory, whose start it takes. Both lists start sound. */
part_trial *part_trial_of(const checker *checker);

/* Makes the faulty list that of a call without this input. */
void leave_out_input(part_trial *self, int input);

/* An element before its last cast, and how far a usual device's roundings move it. */
contribution part_element(part_trial *self, const steps *list, size_t row, size_t column);

/* The same of the sound list, for a rank's own tensors. It moves the view. */
contribution sound_part(part_trial *self, int rank, size_t row, size_t column);

static inline encoding last_cast(const steps *list)
{
    return list->list[list->stores[MC2_C]].to;
}

#endif
