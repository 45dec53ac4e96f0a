/* The reference: each step's scalar form, element by element. */
#include "steps/element.h"
#include "steps/tile_forms.h"

static void compute(const tile_operation *tile)
{
    for (size_t i = 0; i < tile->count; i++)
        tile->result[i] = step_point(tile->step, tile->a[i], tile->b[i], tile->c[i]);
}

static void raise_keys(step_kind reduction, const float *values, size_t count, size_t block,
                       uint32_t *keys)
{
    for (size_t i = 0; i < count; i++)
        keys[i / block] = (uint32_t)max_size(keys[i / block], key_of(reduction, values[i]));
}

static void spread(const float *values, size_t count, size_t block, float *result)
{
    for (size_t i = 0; i < count; i++)
        result[i] = values[i / block];
}

static void store_values(encoding to, const float *values, size_t count, void *data, size_t first,
                         size_t total_bytes)
{
    (void)total_bytes;
    for (size_t i = 0; i < count; i++)
        store_encoded(data, first + i, to, values[i]);
}

static void finish_stores(void)
{
}

static const tile_forms scalar_forms = {{
#define STEP(kind, scalar, vector, interval) compute,
#include "steps/arithmetic.h"
#undef STEP
                                        },
                                        raise_keys,
                                        spread,
                                        store_values,
                                        finish_stores};

const tile_forms *tile_forms_for(ascq_isa isa)
{
    static const tile_forms *const tuned[ISA_COUNT] = {TUNED_ENTRIES(tile_forms)};
    return tuned[isa] ? tuned[isa] : &scalar_forms;
}
