/* Seeded random choices: a Weyl sequence through SplitMix64's finalizer. */
#ifndef ASCQ_TESTS_RANDOM_H
#define ASCQ_TESTS_RANDOM_H

#include "ascq/tensor.h"
#include "core/util.h"

typedef struct {
    uint64_t state;
} rng;

static inline uint64_t roll(rng *rng)
{
    uint64_t z = rng->state += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return z ^ z >> 31;
}

/* Both ends are included. */
static inline int roll_between(rng *rng, int low, int high)
{
    return low + (int)(roll(rng) % (uint64_t)(high - low + 1));
}

static inline bool one_in(rng *rng, int count)
{
    return roll_between(rng, 1, count) == 1;
}

#define PICK(rng, ...)                                                                             \
    ((const int[]){__VA_ARGS__})[roll(rng) % (sizeof((const int[]){__VA_ARGS__}) / sizeof(int))]

/* Fills a tensor in one of several styles: bell-shaped around 2^exponent, on a grid of ties, tiny,
 * or any bits; with or without runs of zeros, infinities and NaNs. */
void fill_randomly(rng *rng, const ascq_tensor *tensor, int exponent);

#endif
