/* The loops over one tile. fast_tiles.c has them for each instruction set, and scalar_tiles.c for
 * none. Floats lie in buffers of a whole tile, and a loop may go on to its end. */
#ifndef ASCQ_STEPS_TILE_FORMS_H
#define ASCQ_STEPS_TILE_FORMS_H

#include "steps/list.h"

enum {
    TILE = 256
};

typedef struct {
    const step *step;
    const float *a;
    const float *b;
    const float *c;
    float *result;
    size_t count;
} tile_operation;

/* A reduction takes the largest key of its elements. NaN has the highest, and 0 is below all. */
static inline uint32_t key_of(step_kind reduction, float a)
{
    if (reduction == MAX_ABS)
        return float_bits(a) & F32_MAGNITUDE;
    const uint32_t rising = (uint32_t)order_of(a) ^ F32_SIGN;
    return isnan(a) ? UINT32_MAX : reduction == HIGHEST ? rising : ~rising;
}

static inline float value_of_key(step_kind reduction, uint32_t key)
{
    if (reduction == MAX_ABS)
        return bits_float(key);
    const uint32_t rising = reduction == HIGHEST ? key : ~key;
    return bits_float(rising & F32_SIGN ? rising ^ F32_SIGN : ~rising);
}

typedef struct {
    void (*compute[ARITHMETIC_KINDS])(const tile_operation *operation);
    /* Raises keys[j] to those of block j. A block is 1, a multiple of 32, or at least `count`. */
    void (*raise_keys)(step_kind reduction, const float *values, size_t count, size_t block,
                       uint32_t *keys);
    /* Fills block j, of a size as above but 1, with values[j]. */
    void (*spread)(const float *values, size_t count, size_t block, float *result);
    /* As encode_run. `total_bytes` of output are being written. */
    void (*store)(encoding to, const float *values, size_t count, void *data, size_t first,
                  size_t total_bytes);
    void (*finish_stores)(void);
} tile_forms;

DECLARE_TUNED(const tile_forms, tile_forms);

const tile_forms *tile_forms_for(ascq_isa isa);

#endif
