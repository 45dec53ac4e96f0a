/* A short cut for the usual difference of a legal device: a unit with the golden's codes, and a
 * scale a few ulps off. Many such are tried at once, on two devices at the ends of the freedom. */
#ifndef ASCQ_CHECK_NEAR_SCALES_H
#define ASCQ_CHECK_NEAR_SCALES_H

#include "check/unit_judge.h"

typedef struct {
    size_t count;
    unit units[TILE];
    size_t ends[TILE]; /* Of each one's elements with the top code, in the next two. */
    size_t rows[TILE];
    size_t columns[TILE];
} near_scales;

/* Puts a unit off whose scale differs, and whose data does not. False if it does not suit. */
bool defer_scale(near_scales *deferred, unit_judge *self, unit part);

/* Judges the units that were put off. */
void judge_deferred(near_scales *deferred, unit_judge *self);

#endif
