/* One thread's evaluation of a list, a tile at a time. A tile is a part of one row. */
#ifndef ASCQ_STEPS_TILES_H
#define ASCQ_STEPS_TILES_H

#include "steps/scaling.h"
#include "steps/tile_forms.h"

typedef struct {
    const steps *s;
    ascq_isa isa;
    const tile_forms *forms;
    scaling scaling;
    const window_run *run; /* NULL if nothing is stored. */
    ascq_status status;
    void *product_memory;
    float *own[MAX_STEPS];    /* Each step's buffer, */
    float *values[MAX_STEPS]; /* and where its values are now. */
    /* A buffer that holds one value throughout is not filled with it again. */
    bool is_filled[MAX_STEPS];
    size_t kept_lines[MAX_STEPS]; /* The line that a READ keeps, plus 1. */
    uint32_t keys[MAX_STATISTICS][TILE];
} tiles;

size_t tiles_bytes(const steps *s);

/* `memory` has that many bytes, and is aligned. */
tiles *open_tiles(const steps *s, ascq_isa isa, void *memory);

/* Makes the tiles store into the run's outputs. */
void start_run(tiles *t, const window_run *run);

/* The most columns of a row, or of a strip down the columns, that run_region takes. */
size_t region_width(const steps *s);

/* Computes and stores whole units that lie side by side; or with the run's statistics, a part of a
 * row, but not the scale. */
void run_region(tiles *t, window region);

/* Stores the scale of the unit that the run's statistics are of. */
void store_known_scale(tiles *t);

/* The reductions over a unit, or over a part of one if they have no chunks. */
void reduce_unit(tiles *t, window elements, float statistics[MAX_STATISTICS]);

/* Evaluates the steps before the unit's, for at most TILE elements, into `values`. */
void evaluate_tile(tiles *t, size_t row, size_t column, size_t count);

/* The same for elements from anywhere, on a device whose exp lies `exp_ulps` from the golden's in
 * magnitude, and whose divisions lie `division_ulps`. Without `rows`, they are those of last time.
 */
void evaluate_gathered(tiles *t, const size_t *rows, const size_t *columns, size_t count,
                       int exp_ulps, int division_ulps);

/* Evaluates the steps of `count` units, whose reductions the caller has put in `values`. */
void evaluate_units(tiles *t, size_t count);

#endif
