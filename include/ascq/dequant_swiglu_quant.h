/* Scales a matmul's result, applies SwiGLU and quantizes. See
 * docs/operators/dequant_swiglu_quant.md. */
#ifndef ASCQ_DEQUANT_SWIGLU_QUANT_H
#define ASCQ_DEQUANT_SWIGLU_QUANT_H

#include "ascq/call.h"

typedef enum ascq_dequant_swiglu_quant_mode {
    ASCQ_STATIC_QUANT = 0, /* Divides by quant_scale. */
    ASCQ_DYNAMIC_QUANT = 1 /* Takes a scale from each row. */
} ascq_dequant_swiglu_quant_mode;

/* The values of `swiglu_mode`. */
enum {
    ASCQ_GLU_PLAIN = 0,
    ASCQ_GLU_INTERLEAVED = 1, /* Even and odd elements, with clamp_limit, glu_alpha and glu_bias. */
    ASCQ_GLU_CLAMPED = 2,     /* The same on the halves of a row. */
    ASCQ_GLU_CLAMPED_AFTER = 3 /* Plain, with the swish and the other half clamped. */
};

typedef struct ascq_dequant_swiglu_quant_attrs {
    uint32_t struct_size;
    int activate_left; /* Nonzero puts the first half of a row through the swish. */
    ascq_dequant_swiglu_quant_mode quant_mode;
    ascq_dtype dst_type;
    ascq_rounding round_mode; /* HiFloat8 needs ASCQ_ROUND. */
    int activate_dim;         /* Only the last. */
    int swiglu_mode;
    float clamp_limit; /* In swiglu_mode 2, 0 is no clamp. */
    float glu_alpha;
    float glu_bias;
} ascq_dequant_swiglu_quant_attrs;

#define ASCQ_DEQUANT_SWIGLU_QUANT_ATTRS_INIT                                                       \
    {                                                                                              \
        sizeof(ascq_dequant_swiglu_quant_attrs), 0, ASCQ_STATIC_QUANT, ASCQ_INT8, ASCQ_RINT, -1,   \
            ASCQ_GLU_PLAIN, 7.0f, 1.702f, 1.0f                                                     \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. An input that is left out is NULL. */
ASCQ_API ascq_call ascq_dequant_swiglu_quant_call(
    const ascq_tensor *x, const ascq_tensor *weight_scale, const ascq_tensor *activation_scale,
    const ascq_tensor *bias, const ascq_tensor *quant_scale, const ascq_tensor *quant_offset,
    const ascq_tensor *group_index, const ascq_dequant_swiglu_quant_attrs *attrs);

/* Runs that call. Static mode fills `scale` with zeros. */
ASCQ_API ascq_status ascq_dequant_swiglu_quant(
    const ascq_tensor *x, const ascq_tensor *weight_scale, const ascq_tensor *activation_scale,
    const ascq_tensor *bias, const ascq_tensor *quant_scale, const ascq_tensor *quant_offset,
    const ascq_tensor *group_index, const ascq_dequant_swiglu_quant_attrs *attrs,
    const ascq_tensor *y, const ascq_tensor *scale, const ascq_options *options, ascq_error *error);

#endif
