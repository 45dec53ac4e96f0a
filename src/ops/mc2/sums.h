/* The ways to add the ranks' parts. */
#ifndef ASCQ_OPS_MC2_SUMS_H
#define ASCQ_OPS_MC2_SUMS_H

#include "ops/mc2/parts.h"
#include "range/sums.h"

enum {
    SUM_RUN = 1024
};

/* The rank whose part the model takes at this turn, for the rows that `owner` gets. */
static inline int mc2_rank_in_turn(const mc2_call *call, int owner, int turn)
{
    if (call->sum == OWNER_SUM)
        return turn == 0 ? owner : turn - (turn <= owner);
    return call->sum == RING_SUM ? (owner + turn) % call->ranks : turn;
}

static inline bool starts_from_zero(mc2_sum_kind sum)
{
    return sum == ZEROED_SUM || sum == WIDE_SUM;
}

/* The int8 sum's cast of a quotient or a product, by way of float16. NaN gives 0. */
static inline int int8_of(float value)
{
    const float half = round_to_half(ASCQ_FLOAT16, value);
    const float kept = half > 127.0f ? 127.0f : half < -128.0f ? -128.0f : half;
    return isnan(kept) ? 0 : (int)((kept + 0x1.8p23f) - 0x1.8p23f);
}

/* Up to SUM_RUN elements of a row, from `column` on. They lie at `offset` in each rank's codes. */
typedef struct {
    const void *const *parts;
    size_t offset;
    size_t count;
    size_t column;
    int owner;
} part_run;

void mc2_sum_run(const mc2_call *call, part_run run, void *sums);

/* Adds `count` elements of a window of the parts, from its element `first` on, with which each of
 * `parts` starts. The sums go to their places in c, on each rank that is at hand and wanted. */
void mc2_store_sums(const mc2_call *call, const void *const parts[], window at, size_t first,
                    size_t count);

/* sums[i] = T(sums[i] + terms[i]), without saturation. */
typedef void half_adder(ascq_dtype dtype, void *sums, const void *terms, size_t count);

DECLARE_TUNED(half_adder, add_halves);

#endif
