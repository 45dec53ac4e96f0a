/* Counter-based random numbers: each is a hash of its place, so the order in which they are made
 * does not matter. Stored seeds depend on every constant here. */
#ifndef ASCQ_DATA_RANDOM_H
#define ASCQ_DATA_RANDOM_H

#include "data/batch.h"

/* Output number `index` of the SplitMix64 generator that starts at `stream`. A word may itself
 * serve as a stream. */
static inline uint64_t random_word(uint64_t stream, uint64_t index)
{
    uint64_t word = stream + (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    word = (word ^ word >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    word = (word ^ word >> 27) * UINT64_C(0x94D049BB133111EB);
    return word ^ word >> 31;
}

/* The stream of one input of the batch's rank. */
static inline uint64_t input_stream(const batch *batch, int input)
{
    return random_word(random_word(batch->seed, (uint64_t)input), (uint64_t)batch->rank);
}

static inline uint64_t own_stream(const batch *batch)
{
    return input_stream(batch, batch->input);
}

/* The stream for choices on which all inputs and ranks must agree. */
static inline uint64_t common_stream(const batch *batch)
{
    return random_word(batch->seed, ASCQ_MAX_INPUTS);
}

/* One word, spent on several choices. Together they should need well under 64 bits. */
typedef struct {
    uint64_t rest;
} dice;

static inline dice dice_at(uint64_t stream, uint64_t index)
{
    return (dice){random_word(stream, index)};
}

/* From 0 to sides - 1. C leaves the order of operands open, so roll once in a statement. */
static inline size_t roll(dice *dice, size_t sides)
{
    const unsigned __int128 product = (unsigned __int128)dice->rest * sides;
    dice->rest = (uint64_t)product;
    return (size_t)(product >> 64);
}

static inline float roll_sign(dice *dice)
{
    return bits_float(float_bits(1.0f) | (uint32_t)roll(dice, 2) << 31);
}

/* From 1 to `most` in magnitude, with either sign. */
static inline float roll_nonzero(dice *dice, size_t most)
{
    const float sign = roll_sign(dice);
    return sign * (float)(int)(1 + roll(dice, most));
}

static inline float roll_between(dice *dice, float low, float high)
{
    return low + (high - low) * ((float)(int)roll(dice, 1 << 24) * 0x1p-24f);
}

#endif
