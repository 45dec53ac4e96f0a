/* SwiGLU fused with quantization, on the Ascend 950. See docs/operators/swiglu_group_quant.md. */
#ifndef ASCQ_SWIGLU_GROUP_QUANT_H
#define ASCQ_SWIGLU_GROUP_QUANT_H

#include "ascq/call.h"

/* The values of `quant_mode`. */
enum {
    ASCQ_SWIGLU_BLOCK_FP8 = 0, /* A float32 scale for 128 elements. */
    ASCQ_SWIGLU_MX = 1,        /* An e8m0 scale for 32 elements of fp8 or float4. */
    ASCQ_SWIGLU_STATIC_HIFLOAT8 = 2,
    ASCQ_SWIGLU_DYNAMIC_HIFLOAT8 = 3
};

typedef struct ascq_swiglu_group_quant_attrs {
    uint32_t struct_size;
    int quant_mode;
    ascq_dtype dst_type; /* Modes 0 and 1. */
    int block_size;      /* 0, or the mode's own. */
    int round_scale;     /* Nonzero makes scales powers of two. Mode 1 needs it. */
    float clamp_limit;   /* -1 for no clamp. */
    float dst_type_max;  /* Mode 3: the value that a group's amax maps to. */
    int output_origin;   /* Nonzero adds the output y_origin. */
} ascq_swiglu_group_quant_attrs;

#define ASCQ_SWIGLU_GROUP_QUANT_ATTRS_INIT                                                         \
    {                                                                                              \
        sizeof(ascq_swiglu_group_quant_attrs), ASCQ_SWIGLU_BLOCK_FP8, ASCQ_FLOAT8_E4M3FN, 0, 0,    \
            -1.0f, 15.0f, 0                                                                        \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. All but x may be NULL. */
ASCQ_API ascq_call ascq_swiglu_group_quant_call(const ascq_tensor *x, const ascq_tensor *weight,
                                                const ascq_tensor *group_index,
                                                const ascq_tensor *scale,
                                                const ascq_swiglu_group_quant_attrs *attrs);

/* Runs that call. `y_origin` is used only with `output_origin`, and may else be NULL. */
ASCQ_API ascq_status ascq_swiglu_group_quant(const ascq_tensor *x, const ascq_tensor *weight,
                                             const ascq_tensor *group_index,
                                             const ascq_tensor *scale,
                                             const ascq_swiglu_group_quant_attrs *attrs,
                                             const ascq_tensor *y, const ascq_tensor *y_scale,
                                             const ascq_tensor *y_origin,
                                             const ascq_options *options, ascq_error *error);

#endif
