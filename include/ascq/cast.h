/* Conversion of a whole tensor: each element is decoded exactly and rounded once. */
#ifndef ASCQ_CAST_H
#define ASCQ_CAST_H

#include "ascq/call.h"

typedef struct ascq_cast_attrs {
    uint32_t struct_size;
    ascq_dtype dst_type; /* Has no default. */
    ascq_rounding round_mode;
    int saturate; /* 1 or 0. The default, -1, saturates integers and nothing else. */
} ascq_cast_attrs;

#define ASCQ_CAST_ATTRS_INIT                                                                       \
    {                                                                                              \
        sizeof(ascq_cast_attrs), ASCQ_NO_DTYPE, ASCQ_DEFAULT_ROUNDING, -1                          \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. */
ASCQ_API ascq_call ascq_cast_call(const ascq_tensor *x, const ascq_cast_attrs *attrs);

/* Converts x into y. Here `dst_type` may stay unset, and `attrs` be NULL: y's dtype is taken. */
ASCQ_API ascq_status ascq_cast(const ascq_tensor *x, const ascq_cast_attrs *attrs,
                               const ascq_tensor *y, const ascq_options *options,
                               ascq_error *error);

#endif
