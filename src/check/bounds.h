/* What a family's bounds.c gives ascq_check. */
#ifndef ASCQ_CHECK_BOUNDS_H
#define ASCQ_CHECK_BOUNDS_H

#include "check/checker.h"

struct op_bounds {
    /* Notes every element of the given outputs that is not the golden's. With a transport it
     * returns the same status on all ranks. */
    ascq_status (*judge)(const checker *checker);
    /* Appends the inputs that an element comes from. */
    void (*describe)(const job *job, place at, text *inputs);
    /* The inferred step by which `value` is wrong at a place, or NULL. May be NULL. */
    const char *(*inferred_step)(const job *job, place at, float golden, float value);
};

/* Whether `value` is what saturation would make of the golden. */
static inline bool looks_saturated(ascq_dtype dtype, float golden, float value)
{
    const format *target = format_of(dtype);
    return !isfinite(golden) && fabsf(value) == decode(target, target->largest);
}

#define INFERRED_NO_SATURATION                                                                     \
    "casts to floats do not saturate (the device is in INF_NAN mode; a 910B that is not needs "    \
    "overflow_mode saturation)"
#define INFERRED_SATURATION                                                                        \
    "in saturation mode, every float16 and bfloat16 result saturates, and no float32 one"
#define INFERRED_HYBRID "hybrid rounding moves a value that HiFloat8 holds exactly up one code"

/* The `inferred_step` of an operator that has no other. */
static inline const char *inferred_saturation(const job *job, place at, float golden, float value)
{
    const ascq_dtype dtype = job->plan.outputs[at.output].dtype;
    const float top = decode(format_of(dtype), format_of(dtype)->largest);
    if (saturates(job))
        return !isfinite(value) || fabsf(value) == top || fabsf(golden) == top ? INFERRED_SATURATION
                                                                               : NULL;
    return looks_saturated(dtype, golden, value) ? INFERRED_NO_SATURATION : NULL;
}

/* Whether `value` is wrong only because hybrid rounding does not leave an exact one alone. */
static inline bool rests_on_hybrid(encoding to, float uncast, float value)
{
    return to.rounding == ASCQ_HYBRID && uncast == value;
}

#endif
