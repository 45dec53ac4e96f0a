/* Packs scales and offsets into the 64-bit words of quant_matmul. See
 * docs/operators/trans_quant_param.md. */
#ifndef ASCQ_TRANS_QUANT_PARAM_H
#define ASCQ_TRANS_QUANT_PARAM_H

#include "ascq/call.h"

typedef struct ascq_trans_quant_param_attrs {
    uint32_t struct_size;
    int round_mode; /* The scale keeps 10 fraction bits: 0 truncates, 1 rounds to nearest even. */
} ascq_trans_quant_param_attrs;

#define ASCQ_TRANS_QUANT_PARAM_ATTRS_INIT                                                          \
    {                                                                                              \
        sizeof(ascq_trans_quant_param_attrs), 0                                                    \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. `offset` may be NULL. */
ASCQ_API ascq_call ascq_trans_quant_param_call(const ascq_tensor *scale, const ascq_tensor *offset,
                                               const ascq_trans_quant_param_attrs *attrs);

/* Runs that call. `y` is uint64. */
ASCQ_API ascq_status ascq_trans_quant_param(const ascq_tensor *scale, const ascq_tensor *offset,
                                            const ascq_trans_quant_param_attrs *attrs,
                                            const ascq_tensor *y, const ascq_options *options,
                                            ascq_error *error);

#endif
