/* The loops of sums.c over whole panels. They are plain C, which fast_sums.c compiles once more
 * for each instruction set. */
#ifndef ASCQ_RANGE_SUMS_LOOPS_H
#define ASCQ_RANGE_SUMS_LOOPS_H

#include "range/sums.h"

/* The bits of the largest magnitude, and those of the smallest that is not zero, minus 1. */
typedef struct {
    uint32_t largest;
    uint32_t smallest;
} extremes;

typedef enum {
    TERM_VALUES,
    TERM_MAGNITUDES,
    TERM_SQUARES
} term_kind;

typedef struct {
    /* Lowers units[i * step] to the unit of values[i]; `step` is 0 or 1. Units are held as their
     * bits, with 0 for an infinity or a NaN, which become zero. */
    void (*survey)(float *values, size_t count, uint32_t *units, size_t step, extremes *seen);
    void (*convert)(term_kind kind, panel_precision precision, const float *values, size_t count,
                    void *to);
    void (*add)(panel_precision precision, const void *values, size_t count, double *totals);
    void (*follow)(const double *sums, size_t count, float *highest, float *lowest);
} sum_loops;

DECLARE_TUNED(const sum_loops, sum_loops);

ALWAYS_INLINE uint32_t least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

ALWAYS_INLINE void survey_by(float *restrict values, size_t count, uint32_t *restrict units,
                             size_t step, extremes *seen)
{
    uint32_t largest = seen->largest;
    uint32_t smallest = seen->smallest;
    uint32_t common = UINT32_MAX;
#pragma omp simd reduction(max : largest) reduction(min : smallest, common)
    for (size_t i = 0; i < count; i++) {
        const uint32_t finite = -(uint32_t)((float_bits(values[i]) & F32_INFINITY) != F32_INFINITY);
        const uint32_t bits = float_bits(values[i]) & F32_MAGNITUDE & finite;
        const uint32_t rest = bits & (bits - 1) & -(uint32_t)((bits & F32_FRACTION) != 0);
        const uint32_t unit =
            (float_bits(bits_float(bits) - bits_float(rest)) | (-(uint32_t)!bits & F32_INFINITY)) &
            finite;
        values[i] = bits_float(float_bits(values[i]) & finite);
        largest = largest > bits ? largest : bits;
        smallest = least(smallest, bits - 1);
        if (step)
            units[i] = least(units[i], unit);
        else
            common = least(common, unit);
    }
    *units = least(*units, common);
    *seen = (extremes){largest, smallest};
}

static void survey_terms(float *values, size_t count, uint32_t *units, size_t step, extremes *seen)
{
    if (step)
        survey_by(values, count, units, 1, seen);
    else
        survey_by(values, count, units, 0, seen);
}

/* NOLINTBEGIN(bugprone-branch-clone): it does not see into OpenMP loops. */
static void convert_terms(term_kind kind, panel_precision precision, const float *restrict values,
                          size_t count, void *restrict to)
{
    float *floats = to;
    double *doubles = to;
    if (precision == PANEL_FLOAT && kind == TERM_SQUARES)
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            floats[i] = values[i] * values[i];
    else if (precision == PANEL_FLOAT)
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            floats[i] = fabsf(values[i]);
    else if (kind == TERM_VALUES)
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            doubles[i] = values[i];
    else
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            doubles[i] = kind == TERM_SQUARES ? (double)values[i] * values[i] : fabsf(values[i]);
}

static void add_terms(panel_precision precision, const void *restrict values, size_t count,
                      double *restrict totals)
{
    if (precision == PANEL_FLOAT)
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            totals[i] += ((const float *)values)[i];
    else
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            totals[i] += ((const double *)values)[i];
}
/* NOLINTEND(bugprone-branch-clone) */

static void follow_sums(const double *restrict sums, size_t count, float *restrict highest,
                        float *restrict lowest)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const float sum = (float)sums[i];
        highest[i] = sum > highest[i] ? sum : highest[i];
        lowest[i] = sum < lowest[i] ? sum : lowest[i];
    }
}

#endif
