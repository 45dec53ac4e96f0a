/* The sum of all ranks' dequantized data, on the Ascend 950. See
 * docs/operators/quant_all_reduce.md. */
#ifndef ASCQ_QUANT_ALL_REDUCE_H
#define ASCQ_QUANT_ALL_REDUCE_H

#include "ascq/call.h"

typedef enum ascq_reduce_op {
    ASCQ_REDUCE_SUM = 0
} ascq_reduce_op;

typedef struct ascq_quant_all_reduce_attrs {
    uint32_t struct_size;
    ascq_reduce_op reduce_op;
    ascq_dtype output_dtype; /* Unset, it is that of `type`, else bfloat16. */
    int type; /* 0, or the number (1 to 3) that the kernel's demo gives a combination of dtypes. */
} ascq_quant_all_reduce_attrs;

#define ASCQ_QUANT_ALL_REDUCE_ATTRS_INIT                                                           \
    {                                                                                              \
        sizeof(ascq_quant_all_reduce_attrs), ASCQ_REDUCE_SUM, ASCQ_NO_DTYPE, 0                     \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. Each array has one tensor a rank. */
ASCQ_API ascq_call ascq_quant_all_reduce_call(int ranks, const ascq_tensor x[],
                                              const ascq_tensor scales[],
                                              const ascq_quant_all_reduce_attrs *attrs);

/* Runs that call. Each rank adds in its own order, so the outputs can differ in the last place. */
ASCQ_API ascq_status ascq_quant_all_reduce(int ranks, const ascq_tensor x[],
                                           const ascq_tensor scales[],
                                           const ascq_quant_all_reduce_attrs *attrs,
                                           const ascq_tensor output[], const ascq_options *options,
                                           ascq_error *error);

#endif
