/* Data and scale are judged together: the device's scale tells which peaks it can have found, and
 * those tell what it can have multiplied by. */
#ifndef ASCQ_CHECK_SCALED_H
#define ASCQ_CHECK_SCALED_H

#include "check/checker.h"
#include "formats/mx.h"

typedef struct {
    range scale; /* As stored. */
    range multiplier;
} scaling;

/* What a kernel makes of a block's peak. Over finite peaks the scale must not fall, and from the
 * smallest normal float32 on the multiplier must not rise. */
typedef struct {
    scaling (*of_peak)(const void *call, float peak);
    const void *call;
    ascq_dtype peak_dtype; /* float32, float16 or bfloat16. */
} scale_rule;

#define ANY_PEAK ((range){0.0f, INFINITY, true})

static inline scaling mx_scaling(mx_scale scale)
{
    return (scaling){only(decode(format_of(ASCQ_FLOAT8_E8M0), scale.code)), only(scale.multiplier)};
}

/* The scales and multipliers of all these peaks. */
scaling scaling_of_peaks(scale_rule rule, range peaks);

/* Returns the device's scale with the multipliers of the peaks that can give it. If
 * none can, it is wrong, and the result is that of scaling_of_peaks. */
scaling scaling_under(scale_rule rule, range peaks, float scale, bool *is_admissible);

#endif
