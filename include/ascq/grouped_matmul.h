/* Consecutive groups of rows, each multiplied by its own weight: the experts of a mixture. See
 * docs/operators/grouped_matmul.md and docs/operators/grouped_matmul_swiglu_quant.md. Rows after
 * the last group become zero, where a device leaves them unwritten. */
#ifndef ASCQ_GROUPED_MATMUL_H
#define ASCQ_GROUPED_MATMUL_H

#include "ascq/accumulate.h"
#include "ascq/call.h"

/* The values of `group_list_type`. */
enum {
    ASCQ_GROUP_ENDS = 0, /* Running totals of rows. */
    ASCQ_GROUP_COUNTS = 1
};

typedef struct ascq_grouped_matmul_attrs {
    uint32_t struct_size;
    int split_item; /* Set it to 2 or 3, which are alike. The vendor's default is refused. */
    int group_type; /* Set it to 0, likewise. */
    int group_list_type;
    int transpose_weight;    /* Nonzero: weight is stored, and given, as [E, N, K]. */
    int transpose_x;         /* Only 0. */
    int act_type;            /* Only 0. */
    ascq_dtype output_dtype; /* ASCQ_NO_DTYPE for that of x. */
    ascq_accumulate accumulate;
} ascq_grouped_matmul_attrs;

#define ASCQ_GROUPED_MATMUL_ATTRS_INIT                                                             \
    {                                                                                              \
        sizeof(ascq_grouped_matmul_attrs), 0, -1, ASCQ_GROUP_ENDS, 0, 0, 0, ASCQ_NO_DTYPE,         \
            ASCQ_ACCUMULATE_EXACT                                                                  \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. An input that is left out is NULL. */
ASCQ_API ascq_call ascq_grouped_matmul_call(const ascq_tensor *x, const ascq_tensor *weight,
                                            const ascq_tensor *group_list, const ascq_tensor *scale,
                                            const ascq_tensor *per_token_scale,
                                            const ascq_tensor *bias,
                                            const ascq_grouped_matmul_attrs *attrs);

/* Runs that call. */
ASCQ_API ascq_status ascq_grouped_matmul(const ascq_tensor *x, const ascq_tensor *weight,
                                         const ascq_tensor *group_list, const ascq_tensor *scale,
                                         const ascq_tensor *per_token_scale,
                                         const ascq_tensor *bias,
                                         const ascq_grouped_matmul_attrs *attrs,
                                         const ascq_tensor *y, const ascq_options *options,
                                         ascq_error *error);

typedef struct ascq_grouped_matmul_swiglu_quant_attrs {
    uint32_t struct_size;
    int version; /* Of the vendor's operator, 1 or 2; -1 for 1 on the 910B and 2 on the 950. */
    int group_list_type;
    int dequant_mode; /* Both 0 for a scale a row, or both 2 for MX. */
    int quant_mode;
    ascq_dtype dequant_dtype;
    ascq_dtype quant_dtype; /* ASCQ_NO_DTYPE for that of x. */
    int transpose_weight;
    float swiglu_limit; /* 0 for no clamp. */
    ascq_accumulate accumulate;
} ascq_grouped_matmul_swiglu_quant_attrs;

#define ASCQ_GROUPED_MATMUL_SWIGLU_QUANT_ATTRS_INIT                                                \
    {                                                                                              \
        sizeof(ascq_grouped_matmul_swiglu_quant_attrs), -1, ASCQ_GROUP_ENDS, 0, 0, ASCQ_FLOAT32,   \
            ASCQ_NO_DTYPE, 0, 0.0f, ASCQ_ACCUMULATE_EXACT                                          \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. */
ASCQ_API ascq_call ascq_grouped_matmul_swiglu_quant_call(
    const ascq_tensor *x, const ascq_tensor *weight, const ascq_tensor *group_list,
    const ascq_tensor *weight_scale, const ascq_tensor *x_scale,
    const ascq_grouped_matmul_swiglu_quant_attrs *attrs);

/* Runs that call: the matmul, SwiGLU of its halves, and dynamic quantization. */
ASCQ_API ascq_status ascq_grouped_matmul_swiglu_quant(
    const ascq_tensor *x, const ascq_tensor *weight, const ascq_tensor *group_list,
    const ascq_tensor *weight_scale, const ascq_tensor *x_scale,
    const ascq_grouped_matmul_swiglu_quant_attrs *attrs, const ascq_tensor *y,
    const ascq_tensor *y_scale, const ascq_options *options, ascq_error *error);

#endif
