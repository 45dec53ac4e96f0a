/* Each rank's band of rows of the sum of all ranks' dequantized data, on the Ascend 950. See
 * docs/operators/quant_reduce_scatter.md. */
#ifndef ASCQ_QUANT_REDUCE_SCATTER_H
#define ASCQ_QUANT_REDUCE_SCATTER_H

#include "ascq/quant_all_reduce.h"

typedef struct ascq_quant_reduce_scatter_attrs {
    uint32_t struct_size;
    ascq_reduce_op reduce_op;
    ascq_dtype output_dtype; /* Unset, it is bfloat16. */
} ascq_quant_reduce_scatter_attrs;

#define ASCQ_QUANT_REDUCE_SCATTER_ATTRS_INIT                                                       \
    {                                                                                              \
        sizeof(ascq_quant_reduce_scatter_attrs), ASCQ_REDUCE_SUM, ASCQ_NO_DTYPE                    \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. Each array has one tensor a rank. */
ASCQ_API ascq_call ascq_quant_reduce_scatter_call(int ranks, const ascq_tensor x[],
                                                  const ascq_tensor scales[],
                                                  const ascq_quant_reduce_scatter_attrs *attrs);

/* Runs that call. Each output has two dimensions, whatever x has. */
ASCQ_API ascq_status ascq_quant_reduce_scatter(int ranks, const ascq_tensor x[],
                                               const ascq_tensor scales[],
                                               const ascq_quant_reduce_scatter_attrs *attrs,
                                               const ascq_tensor output[],
                                               const ascq_options *options, ascq_error *error);

#endif
