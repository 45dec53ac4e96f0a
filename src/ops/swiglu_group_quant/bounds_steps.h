/* The reference's steps, redone on ranges, so that they cover what any device makes of them. */
#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_BOUNDS_STEPS_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_BOUNDS_STEPS_H

#include "check/scaled.h"
#include "ops/swiglu_group_quant/reference.h"

/* v, at an index of y. A large b can put the two far apart, with no legal value between. */
typedef struct {
    range kept;
    range flushed; /* If the gate's division gives zero for a subnormal; empty if it meets none. */
} swiglu_values;

swiglu_values swiglu_values_at(const swiglu_call *call, size_t index);

/* One range that holds both. */
range swiglu_value_range(const swiglu_call *call, size_t index);

/* The largest of `peaks` and what v counts for in the peak of its block or group. */
range swiglu_raise_peaks(const swiglu_call *call, range peaks, range v);

/* The peaks of `count` elements from `first` on. `golden` has their 8-bit codes, under a
 * multiplier that takes the golden's peak to the code `top`; or it is NULL. */
range swiglu_peaks(const swiglu_call *call, size_t first, size_t count, const uint8_t *golden,
                   uint8_t top);

/* Not for the static mode. */
scale_rule swiglu_scale_rule(const swiglu_call *call);

range swiglu_y_range(const swiglu_call *call, range v, range multiplier);

void swiglu_describe(const job *job, place at, text *inputs);
const char *swiglu_inferred_step(const job *job, place at, float golden, float value);

#endif
