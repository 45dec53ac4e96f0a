/* Static quantization, y = cast(x * scale + offset). See docs/operators/ascend_quant_v2.md. */
#ifndef ASCQ_ASCEND_QUANT_V2_H
#define ASCQ_ASCEND_QUANT_V2_H

#include "ascq/call.h"

/* The operator's own words, which differ from Cast's. */
typedef enum ascq_quant_rounding {
    ASCQ_QUANT_ROUND = 0, /* Ties to even; for HiFloat8, ties away. */
    ASCQ_QUANT_FLOOR = 1,
    ASCQ_QUANT_CEIL = 2,
    ASCQ_QUANT_TRUNC = 3,
    ASCQ_QUANT_HYBRID = 4
} ascq_quant_rounding;

typedef struct ascq_ascend_quant_v2_attrs {
    uint32_t struct_size;
    int sqrt_mode; /* Nonzero applies the scale twice. */
    ascq_quant_rounding round_mode;
    ascq_dtype dst_type; /* ASCQ_INT32 means int4, packed eight to an element. */
    int axis;            /* The dimension that scale runs along: one of the last two. */
} ascq_ascend_quant_v2_attrs;

#define ASCQ_ASCEND_QUANT_V2_ATTRS_INIT                                                            \
    {                                                                                              \
        sizeof(ascq_ascend_quant_v2_attrs), 0, ASCQ_QUANT_ROUND, ASCQ_INT8, -1                     \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. `offset` and `attrs` may be NULL. */
ASCQ_API ascq_call ascq_ascend_quant_v2_call(const ascq_tensor *x, const ascq_tensor *scale,
                                             const ascq_tensor *offset,
                                             const ascq_ascend_quant_v2_attrs *attrs);

/* Runs that call into y. The default chip is the Ascend 910B. */
ASCQ_API ascq_status ascq_ascend_quant_v2(const ascq_tensor *x, const ascq_tensor *scale,
                                          const ascq_tensor *offset,
                                          const ascq_ascend_quant_v2_attrs *attrs,
                                          const ascq_tensor *y, const ascq_options *options,
                                          ascq_error *error);

#endif
