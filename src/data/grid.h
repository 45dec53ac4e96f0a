/* Where a format's values lie, and values that sit on the edges between them. */
#ifndef ASCQ_DATA_GRID_H
#define ASCQ_DATA_GRID_H

#include "data/random.h"
#include "formats/format.h"

float lowest_value(ascq_dtype dtype);

/* The distance from the dtype's value at or below `magnitude` to the next, as if it had no largest
 * one. At 0 that is its smallest positive value. */
float step_at(ascq_dtype dtype, float magnitude);

/* The bits of a binary format's significand, the hidden one included. */
static inline int precision_of(ascq_dtype dtype)
{
    return format_of(dtype)->fraction_bits + 1;
}

/* `value`, rounded toward zero to a multiple of `step`, a power of two above 2^-63 of it. */
static inline float cut_to_step(float value, float step)
{
    return copysignf((float)(int64_t)(value / step) * step, value);
}

/* The power of two at or below a normal magnitude. */
static inline float binade_of(float magnitude)
{
    return bits_float(float_bits(magnitude) & F32_INFINITY);
}

/* A deviation at which normal data fills a narrow dtype, and seldom saturates it. */
float suited_deviation(ascq_dtype dtype);

/* The finite value of a 16- or 32-bit float `dtype` nearest to `value`, moved `steps` codes away
 * from zero. */
float nudged(ascq_dtype dtype, float value, int steps);

/* The same, not moved half of the time, and else by one code either way. */
float roll_nudge(dice *dice, ascq_dtype dtype, float value);

/* The magnitudes among which edges of a dtype are chosen. */
typedef struct {
    ascq_dtype dtype;
    float low;
    float high;
} edge_range;

/* From below the dtype's first tie to its largest value, or to `high` if that is less. */
edge_range edges_up_to(ascq_dtype dtype, float high);

/* A value that the dtype holds, with either sign. Both ends of the range come often. */
float roll_code_value(dice *dice, const edge_range *range);

/* Mostly the tie above such a value, which for the largest is the edge of saturation. Else the
 * value itself, which is the edge for directed rounding, or a point between. */
float roll_edge(dice *dice, const edge_range *range);

/* A zero, an infinity, NaN, or the smallest or largest magnitude of the dtype. */
float roll_special(dice *dice, ascq_dtype dtype);

/* The value of any code; of any finite one, unless `special`. */
float roll_any_code(dice *dice, ascq_dtype dtype, bool special);

/* Where item `index` of `count` stands in a cycle of patterns. Cycles start from the last item, so
 * that the tail of a tensor, and a small tensor, get the first patterns. */
static inline size_t place_in_cycle(size_t index, size_t count, size_t length)
{
    return (count - 1 - index) % length;
}

#endif
