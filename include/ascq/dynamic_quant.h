/* Quantization with a scale that is taken from the data. See docs/operators/dynamic_quant.md. */
#ifndef ASCQ_DYNAMIC_QUANT_H
#define ASCQ_DYNAMIC_QUANT_H

#include "ascq/call.h"

/* Which elements share a scale. The 910B has only the first. */
typedef enum ascq_dynamic_quant_mode {
    ASCQ_PER_TOKEN = 0,
    ASCQ_PER_TENSOR = 1,
    ASCQ_PER_CHANNEL = 2
} ascq_dynamic_quant_mode;

typedef struct ascq_dynamic_quant_attrs {
    uint32_t struct_size;
    ascq_dtype dst_type; /* int32 is int4, packed eight to an element. */
    int is_symmetrical;  /* Zero adds the output `offset`. */
    ascq_dynamic_quant_mode quant_mode;
    float dst_type_max; /* HiFloat8: the value that the amax maps to; 0 is 32768. */
} ascq_dynamic_quant_attrs;

#define ASCQ_DYNAMIC_QUANT_ATTRS_INIT                                                              \
    {                                                                                              \
        sizeof(ascq_dynamic_quant_attrs), ASCQ_INT8, 1, ASCQ_PER_TOKEN, 0.0f                       \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. All but x may be NULL. */
ASCQ_API ascq_call ascq_dynamic_quant_call(const ascq_tensor *x, const ascq_tensor *smooth_scales,
                                           const ascq_tensor *group_index,
                                           const ascq_dynamic_quant_attrs *attrs);

/* Runs that call. `offset` is used only without `is_symmetrical`, and may else be NULL. */
ASCQ_API ascq_status ascq_dynamic_quant(const ascq_tensor *x, const ascq_tensor *smooth_scales,
                                        const ascq_tensor *group_index,
                                        const ascq_dynamic_quant_attrs *attrs, const ascq_tensor *y,
                                        const ascq_tensor *scale, const ascq_tensor *offset,
                                        const ascq_options *options, ascq_error *error);

#endif
