/* A sample of an output's golden, which tells whether it is too plain to test much. */
#ifndef ASCQ_CHECK_GOLDEN_SAMPLE_H
#define ASCQ_CHECK_GOLDEN_SAMPLE_H

#include "formats/format.h"

enum {
    SAMPLE_SIZE = 4096
};

/* One element of each stretch of 2^shift, of all ranks' elements one after another. */
typedef struct {
    int shift;
    bool is_known[SAMPLE_SIZE];
    uint32_t codes[SAMPLE_SIZE];
} golden_sample;

void start_sample(golden_sample *sample, size_t total);

/* Scattered, so that no period of the tensor lines up with them. The last may be past the end. */
static inline size_t sampled_element(const golden_sample *sample, size_t slot)
{
    return slot << sample->shift | (scrambled(slot) & (((size_t)1 << sample->shift) - 1));
}

/* Does nothing for an element that is not in the sample. */
static inline void put_in_sample(golden_sample *sample, size_t element, uint32_t code)
{
    const size_t slot = element >> sample->shift;
    if (sampled_element(sample, slot) == element) {
        sample->is_known[slot] = true;
        sample->codes[slot] = code;
    }
}

/* -log2(chance), within a tenth, from the number's bits: libm's may differ between machines. */
static inline double bits_of_chance(double chance)
{
    return 1023 - (double)double_bits(chance) / 0x1p52;
}

/* Values that a kernel gives without computing much. */
typedef enum {
    PLAIN_ZERO,
    PLAIN_NON_FINITE,
    PLAIN_SATURATED,
    PLAIN_ANY
} plain_kind;

typedef struct {
    size_t count;
    double plain[PLAIN_ANY + 1]; /* Shares, from 0 to 1. */
    double commonest;
    float commonest_value;
} sample_survey;

sample_survey survey_sample(const golden_sample *sample, const format *format);

/* Such as "zero". */
const char *plain_words(plain_kind kind);

#endif
