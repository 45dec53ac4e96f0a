/* Exact data and edges of a matmul cut K into three stretches. Along the first, the products of an
 * output all have one sign, and its sum climbs. A short core gives the result. The last stretch
 * takes the first back, term by term. So a narrow sum or a lost term leaves a remainder. */
#ifndef ASCQ_DATA_STRETCHES_H
#define ASCQ_DATA_STRETCHES_H

#include "core/util.h"

enum {
    CLIMB_BUDGET = 1 << 23, /* In units. With the core, all magnitudes stay below 2^24. */
    LARGEST_FACTOR = 255    /* bfloat16 holds every integer up to here. */
};

/* A term and its opposite lie an odd distance apart, so no fault with an even period hits both. */
static inline size_t core_length(size_t k, bool for_edges)
{
    if (k >= 8)
        return 3 + (7 - k % 4) % 4;
    return min_size(k, k % 2 == 0 ? 2 : for_edges ? 3 : 1);
}

/* How many terms of the core are not zero, if their magnitudes may add up to `budget`. An even
 * number of terms that are 1 or -1 could add up to 0, and hide a missing rank. */
static inline size_t live_core_length(size_t core, size_t budget)
{
    return budget < 4 * core ? (min_size(core, budget) - 1) | 1 : core;
}

#endif
