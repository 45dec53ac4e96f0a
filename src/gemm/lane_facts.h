/* Gathers a line's facts, a vector at a time. */
#ifndef ASCQ_GEMM_LANE_FACTS_H
#define ASCQ_GEMM_LANE_FACTS_H

#include "gemm/simd_block.h"
#include "gemm/tile.h"

/* Clearing a float's last set bit takes that bit's value away; or, from a power of two, at least
 * half. So the difference, cut to a power of two, divides the float. Its bits are given minus 1,
 * which makes a zero the greatest. */
ALWAYS_INLINE vu32 lowest_bit(vf32 values)
{
    const vu32 bits = magnitude_bits(values);
    return (vu32)((vf32)bits - (vf32)(bits & (bits - 1))) - 1;
}

typedef struct {
    vf64 low_squares;
    vf64 high_squares;
    vu32 lowest;
} lane_facts;

ALWAYS_INLINE lane_facts add_facts(lane_facts facts, vf32 values)
{
    return (lane_facts){fma_f64(widen_low(values), widen_low(values), facts.low_squares),
                        fma_f64(widen_high(values), widen_high(values), facts.high_squares),
                        min_u32(facts.lowest, lowest_bit(values))};
}

/* For lanes that all belong to one line. */
ALWAYS_INLINE void add_to_line(line_facts facts, size_t line, lane_facts seen)
{
    const uint32_t lowest = ~largest_lane(~seen.lowest);
    facts.norms[line] += sum_of_lanes(seen.low_squares + seen.high_squares);
    facts.lowest[line] = lowest < facts.lowest[line] ? lowest : facts.lowest[line];
}

#endif
