/* The loops that make most values. They are compiled for each instruction set, and written so that
 * the compiler vectorises them. Each step is an IEEE operation, so all give the same bits. */
#ifndef ASCQ_DATA_DRAW_LOOPS_H
#define ASCQ_DATA_DRAW_LOOPS_H

#include "data/batch.h"
#include "formats/format.h"

/* Each makes BATCH_SIZE values: centre + spread * a standard variate. */
typedef struct {
    void (*uniform)(uint64_t key, float centre, float spread, float *values);
    void (*normal)(uint64_t key, float centre, float spread, float *values);
} draw_loops;

DECLARE_TUNED(const draw_loops, draws);

/* In 32 bits, which every vector unit can multiply. The two halves of the key enter at different
 * rounds, so that no batch is a shifted copy of another. */
ALWAYS_INLINE uint32_t keyed_word(uint64_t key, uint32_t index)
{
    uint32_t word = (uint32_t)key + index * 0x9E3779B9U;
    word = (word ^ word >> 16) * 0x85EBCA6BU + (uint32_t)(key >> 32);
    word = (word ^ word >> 13) * 0xC2B2AE35U;
    word = (word ^ word >> 16) * 0x9E3779B1U;
    return word ^ word >> 15;
}

/* An odd multiple of 2^-24 between -1 and 1, from the top 24 bits. */
ALWAYS_INLINE float centred_fraction(uint32_t word)
{
    return (float)((int32_t)word >> 7 | 1) * 0x1p-24f;
}

/* -ln u, for the u in (0, 1] that the word stands for. With u = m * 2^e and m near 1, ln m is
 * 2 atanh((m - 1) / (m + 1)). */
ALWAYS_INLINE float exponential_variate(uint32_t word)
{
    const uint32_t root_of_half = 0x3F3504F3;
    const uint32_t bits = float_bits((float)(int32_t)(word >> 1 | 1)) - root_of_half;
    const float halvings = (float)(31 - (int32_t)(bits >> F32_FRACTION_BITS));
    const float m = bits_float((bits & F32_FRACTION) + root_of_half);
    const float s = (m - 1.0f) / (m + 1.0f);
    const float s2 = s * s;
    return halvings * 0x1.62E43p-1f -
           s * (2.0f + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
}

ALWAYS_INLINE float with_sign_bit(float value, uint32_t word)
{
    return bits_float(float_bits(value) ^ (word & F32_SIGN));
}

static inline void uniform_loop(uint64_t key, float centre, float spread, float *values)
{
    for (uint32_t i = 0; i < BATCH_SIZE; i++)
        values[i] = centre + spread * centred_fraction(keyed_word(key, i));
}

/* Box and Muller's method. The angle is within 45 degrees of the diagonal, where short Taylor
 * series do, and two more bits pick the quadrant. */
static inline void normal_loop(uint64_t key, float centre, float spread, float *values)
{
    float *second_half = values + BATCH_SIZE / 2;
    for (uint32_t i = 0; i < BATCH_SIZE / 2; i++) {
        const float radius = spread * sqrtf(exponential_variate(keyed_word(key, i)));
        const uint32_t word = keyed_word(key, i + BATCH_SIZE / 2);
        const float x = centred_fraction(word) * 0x1.921FB6p-1f;
        const float x2 = x * x;
        const float sine = x * (1.0f - x2 * (1.0f / 6 - x2 * (1.0f / 120 - x2 * (1.0f / 5040))));
        const float cosine =
            1.0f - x2 * (0.5f - x2 * (1.0f / 24 - x2 * (1.0f / 720 - x2 * (1.0f / 40320))));
        values[i] = centre + with_sign_bit(radius * (cosine - sine), word << 31);
        second_half[i] = centre + with_sign_bit(radius * (cosine + sine), word << 30);
    }
}

#endif
