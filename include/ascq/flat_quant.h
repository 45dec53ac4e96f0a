/* FlatQuant: P1 * X * P2 for each token, then dynamic quantization to 4 bits. See
 * docs/operators/flat_quant.md. */
#ifndef ASCQ_FLAT_QUANT_H
#define ASCQ_FLAT_QUANT_H

#include "ascq/accumulate.h"
#include "ascq/call.h"

typedef struct ascq_flat_quant_attrs {
    uint32_t struct_size;
    float clip_ratio;     /* int4: in (0, 1]. */
    ascq_dtype dst_dtype; /* ASCQ_INT4, ASCQ_INT32 (int4 packed) or ASCQ_FLOAT4_E2M1. */
    float dst_type_max;   /* float4: 0, or from 6 to 12. */
    int group_list_type;  /* 0 running sums, 1 counts, 2 pairs of an index and a count. */
    ascq_accumulate accumulate;
} ascq_flat_quant_attrs;

#define ASCQ_FLAT_QUANT_ATTRS_INIT                                                                 \
    {                                                                                              \
        sizeof(ascq_flat_quant_attrs), 1.0f, ASCQ_INT4, 0.0f, 0, ASCQ_ACCUMULATE_EXACT             \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. `group_list` and `attrs` may be NULL. */
ASCQ_API ascq_call ascq_flat_quant_call(const ascq_tensor *x, const ascq_tensor *kronecker_p1,
                                        const ascq_tensor *kronecker_p2,
                                        const ascq_tensor *group_list,
                                        const ascq_flat_quant_attrs *attrs);

/* Runs that call into `out` and `quant_scale`. The default chip is the Ascend 950. */
ASCQ_API ascq_status ascq_flat_quant(const ascq_tensor *x, const ascq_tensor *kronecker_p1,
                                     const ascq_tensor *kronecker_p2, const ascq_tensor *group_list,
                                     const ascq_flat_quant_attrs *attrs, const ascq_tensor *out,
                                     const ascq_tensor *quant_scale, const ascq_options *options,
                                     ascq_error *error);

#endif
