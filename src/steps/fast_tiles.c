/* Each step's vector form, over a tile. */
#include "formats/bulk.h"
#include "formats/mx.h"
#include "simd/simd.h"
#include "steps/tile_forms.h"

#define EACH_VECTOR(expression)                                                                    \
    const tile_operation own = *tile;                                                              \
    for (size_t first = 0; first < own.count; first += QUAD)                                       \
        FOR_QUAD (i) {                                                                             \
            const size_t at = first + i * LANES;                                                   \
            const vf32 a = load_f32(own.a + at);                                                   \
            const vf32 b = load_f32(own.b + at);                                                   \
            const vf32 c __attribute__((unused)) = load_f32(own.c + at);                           \
            store_f32(own.result + at, expression);                                                \
        }

#define WHOLE_TILE(function) function(tile)

static void exp_tile(const tile_operation *tile)
{
    TUNED(bulk).exp(tile->a, round_up(tile->count, QUAD), tile->result);
}

static void round_tile(const tile_operation *tile)
{
    uint32_t codes[TILE];
    const size_t count = round_up(tile->count, BULK_STEP);
    TUNED(bulk).encode(tile->step->to, tile->a, count, codes, false);
    TUNED(bulk).decode(tile->step->to.format->dtype, codes, count, tile->result, false);
}

static void named_tile(const tile_operation *tile)
{
    const named_step *named = tile->step->named;
    if (named->of_many)
        named->of_many(tile->a, tile->count, tile->step, tile->result);
    else
        for (size_t i = 0; i < tile->count; i++)
            tile->result[i] = named->of(tile->a[i], tile->step);
}

#define STEP(kind, scalar, vector, interval)                                                       \
    static void compute_##kind(const tile_operation *tile)                                         \
    {                                                                                              \
        vector;                                                                                    \
    }
#include "steps/arithmetic.h"
#undef STEP

ALWAYS_INLINE vu32 keys_of(step_kind reduction, const float *values)
{
    const vf32 a = load_f32(values);
    if (reduction == MAX_ABS)
        return magnitude_bits(a);
    const vu32 rising = (vu32)a ^ ((vu32)((vi32)a >> 31) | F32_SIGN);
    return (reduction == HIGHEST ? rising : ~rising) | (vu32)is_nan_f32(a);
}

ALWAYS_INLINE uint32_t largest_key(step_kind reduction, const float *values, size_t count,
                                   uint32_t key)
{
    vu32 largest = splat_u32(key);
    size_t i = 0;
    for (; i + MX_BLOCK <= count; i += MX_BLOCK) {
        vu32 own = keys_of(reduction, values + i);
#pragma GCC unroll 8
        for (size_t j = LANES; j < MX_BLOCK; j += LANES)
            own = max_u32(own, keys_of(reduction, values + i + j));
        largest = max_u32(largest, own);
    }
    for (key = largest_lane(largest); i < count; i++)
        key = (uint32_t)max_size(key, key_of(reduction, values[i]));
    return key;
}

ALWAYS_INLINE void raise_keys_by(step_kind reduction, const float *values, size_t count,
                                 size_t block, uint32_t *keys)
{
    size_t i = 0;
    if (block == 1)
        for (; i < count; i += LANES)
            store_u32(keys + i, max_u32(load_u32(keys + i), keys_of(reduction, values + i)));
    if (block == MX_BLOCK)
        for (; i + MX_BLOCK <= count; i += MX_BLOCK, keys++)
            *keys = largest_key(reduction, values + i, MX_BLOCK, *keys);
    for (; i < count; i += block, keys++)
        *keys = largest_key(reduction, values + i, min_size(block, count - i), *keys);
}

static void raise_keys(step_kind reduction, const float *values, size_t count, size_t block,
                       uint32_t *keys)
{
    if (reduction == MAX_ABS)
        raise_keys_by(MAX_ABS, values, count, block, keys);
    else if (reduction == HIGHEST)
        raise_keys_by(HIGHEST, values, count, block, keys);
    else
        raise_keys_by(LOWEST, values, count, block, keys);
}

static void spread(const float *values, size_t count, size_t block, float *result)
{
    for (size_t i = 0; i < count; values++) {
        const vf32 own = splat_f32(*values);
        for (const size_t end = min_size(i + block, count); i < end; i += MX_BLOCK)
#pragma GCC unroll 8
            for (size_t j = 0; j < MX_BLOCK; j += LANES)
                store_f32(result + i + j, own);
    }
}

static void store_values(encoding to, const float *values, size_t count, void *data, size_t first,
                         size_t total_bytes)
{
    const size_t bits = (size_t)to.format->bits;
    if (first * bits % 8) {
        encode_run(ASCQ_SCALAR, to, values, count, data, first);
        return;
    }
    char *into = (char *)data + first * bits / 8;
    const size_t body = count / BULK_STEP * BULK_STEP;
    TUNED(bulk).encode(to, values, body, into, should_stream(into, total_bytes));
    if (body == count)
        return;
    uint32_t codes[BULK_STEP];
    TUNED(bulk).encode(to, values + body, BULK_STEP, codes, false);
    memcpy(into + body * bits / 8, codes, (count - body) * bits / 8);
    if (count * bits % 8)
        store_encoded(data, first + count - 1, to, values[count - 1]);
}

static void finish_stores(void)
{
    finish_streaming();
}

const tile_forms TUNED(tile_forms) = {{
#define STEP(kind, scalar, vector, interval) compute_##kind,
#include "steps/arithmetic.h"
#undef STEP
                                      },
                                      raise_keys,
                                      spread,
                                      store_values,
                                      finish_stores};
