/* Microscaling quantization, on the Ascend 950. See docs/operators/dynamic_mx_quant.md. */
#ifndef ASCQ_DYNAMIC_MX_QUANT_H
#define ASCQ_DYNAMIC_MX_QUANT_H

#include "ascq/call.h"

typedef struct ascq_dynamic_mx_quant_attrs {
    uint32_t struct_size;
    int axis;                 /* Along which the blocks lie. */
    ascq_dtype dst_type;      /* float4 or fp8. */
    ascq_rounding round_mode; /* ASCQ_RINT; for float4 also ASCQ_ROUND and ASCQ_FLOOR. */
    int blocksize;            /* A multiple of 32, up to 1024. */
    int scale_alg;            /* 0; for fp8 also 1; for float4_e2m1 also 2. */
    float dst_type_max;       /* scale_alg 2: the most that a block's amax maps to; 0 is 6. */
    float max_low_bound;      /* scale_alg 1: the least amax. */
} ascq_dynamic_mx_quant_attrs;

#define ASCQ_DYNAMIC_MX_QUANT_ATTRS_INIT                                                           \
    {                                                                                              \
        sizeof(ascq_dynamic_mx_quant_attrs), -1, ASCQ_FLOAT4_E2M1, ASCQ_RINT, 32, 0, 0.0f, 0.0f    \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. `attrs` may be NULL. */
ASCQ_API ascq_call ascq_dynamic_mx_quant_call(const ascq_tensor *x,
                                              const ascq_dynamic_mx_quant_attrs *attrs);

/* Runs that call. */
ASCQ_API ascq_status ascq_dynamic_mx_quant(const ascq_tensor *x,
                                           const ascq_dynamic_mx_quant_attrs *attrs,
                                           const ascq_tensor *y, const ascq_tensor *mxscale,
                                           const ascq_options *options, ascq_error *error);

#endif
