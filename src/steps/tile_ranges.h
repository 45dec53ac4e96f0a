/* element_range for a tile of elements at once. There is no scalar form but that one. */
#ifndef ASCQ_STEPS_TILE_RANGES_H
#define ASCQ_STEPS_TILE_RANGES_H

#include "steps/element.h"
#include "steps/tiles.h"

typedef struct {
    float low[TILE];
    float high[TILE];
} tile_ends;

typedef struct {
    /* Not 0 for an element that is left to element_range, or that the caller does not want. */
    uint32_t is_left[TILE];
    tile_ends found;
    tile_ends steps[]; /* One for each. */
} tile_ranges;

static inline size_t tile_ranges_bytes(const steps *s)
{
    return sizeof(tile_ranges) + (size_t)s->count * sizeof(tile_ends);
}

/* Of a step or a store, for a part of a row, once `e` has its unit. It evaluates the tile. */
typedef void tile_range_finder(evaluation *e, tiles *t, value wanted, window part,
                               tile_ranges *ranges);

DECLARE_TUNED(tile_range_finder, find_tile_ranges);

/* NULL for the scalar path. */
static inline tile_range_finder *tile_range_finder_for(ascq_isa isa)
{
    static tile_range_finder *const finders[ISA_COUNT] = {TUNED_ENTRIES(find_tile_ranges)};
    return finders[isa];
}

#endif
