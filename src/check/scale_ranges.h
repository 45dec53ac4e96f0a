/* Data and scale are judged together: the device's scale tells which amaxes it can have found, and
 * those tell what it can have multiplied by. A scale must be one that some amax gives. */
#ifndef ASCQ_CHECK_SCALE_RANGES_H
#define ASCQ_CHECK_SCALE_RANGES_H

#include "steps/tile_ranges.h"

#define ANY_AMAX ((range){0.0f, INFINITY, true})

static inline bool has_free_amax(const steps *s)
{
    return s->statistics[0] != ABSENT && s->list[s->statistics[0]].is_free;
}

/* These give the amaxes that a device may find in a unit. This one takes every element. */
range amaxes_of_all(evaluation *e, window unit);

/* The same, faster, for a list without a bug. */
range amaxes_by_tiles(evaluation *e, tiles *t, tile_ranges *ranges, window unit);

/* Only those that can come near the golden's amax. */
range amaxes_of_nearest(evaluation *e, tiles *t, window unit);

/* The 8-bit codes that those have in the first output; false if they are not known. */
bool find_top_codes(const steps *s, uint8_t codes[2]);

/* Only those that have such a code in `golden`, the unit's codes without gaps. It may miss some
 * amaxes, and gives NO_VALUE where the codes do not tell. */
range amaxes_by_codes(evaluation *e, window unit, const uint8_t *golden, const uint8_t codes[2]);

/* Whether one of the amaxes gives this scale. It leaves the unit's ranges undefined. */
bool can_give_scale(evaluation *e, range amaxes, float scale);

/* Evaluates the unit's steps for all the amaxes that can give `*scale`. If none can, or `scale` is
 * NULL, it does so for them all, and returns false. */
bool evaluate_unit_under(evaluation *e, range amaxes, const float *scale);

#endif
