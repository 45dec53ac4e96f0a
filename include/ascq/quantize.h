/* Static quantization that divides, on the Ascend 950. See docs/operators/quantize.md. */
#ifndef ASCQ_QUANTIZE_H
#define ASCQ_QUANTIZE_H

#include "ascq/call.h"

typedef struct ascq_quantize_attrs {
    uint32_t struct_size;
    ascq_dtype dtype; /* Of y. It has no default, and int32 is a true int32. */
    int axis;         /* The dimension of x that `scales` runs along. */
} ascq_quantize_attrs;

#define ASCQ_QUANTIZE_ATTRS_INIT                                                                   \
    {                                                                                              \
        sizeof(ascq_quantize_attrs), ASCQ_NO_DTYPE, 1                                              \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. `zero_points` may be NULL. */
ASCQ_API ascq_call ascq_quantize_call(const ascq_tensor *x, const ascq_tensor *scales,
                                      const ascq_tensor *zero_points,
                                      const ascq_quantize_attrs *attrs);

/* Runs that call. */
ASCQ_API ascq_status ascq_quantize(const ascq_tensor *x, const ascq_tensor *scales,
                                   const ascq_tensor *zero_points, const ascq_quantize_attrs *attrs,
                                   const ascq_tensor *y, const ascq_options *options,
                                   ascq_error *error);

#endif
