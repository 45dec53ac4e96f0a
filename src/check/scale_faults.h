/* The bugs of a scale that a kernel works out itself. */
#ifndef ASCQ_CHECK_SCALE_FAULTS_H
#define ASCQ_CHECK_SCALE_FAULTS_H

#include "check/faults.h"
#include "formats/mx.h"

typedef struct {
    float scale; /* As stored. A stored e8m0 code of 0 is any value up to 2^-127. */
    float multiplier;
} scale_pair;

static inline scale_pair pair_of_mx(mx_scale scale)
{
    return (scale_pair){decode(format_of(ASCQ_FLOAT8_E8M0), scale.code), scale.multiplier};
}

void consider_scale_faults(diagnosis *diagnosis, bool is_power_of_two);

/* Scale `index` of `total`, in rows of `per_row`, with a fault; `before` is the previous one. */
scale_pair faulty_scale_pair(fault fault, scale_pair own, scale_pair before, size_t index,
                             size_t per_row, size_t total);

#endif
