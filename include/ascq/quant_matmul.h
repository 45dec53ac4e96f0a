/* y = dequantize(x1 * x2), for a linear layer. See docs/operators/quant_matmul.md. */
#ifndef ASCQ_QUANT_MATMUL_H
#define ASCQ_QUANT_MATMUL_H

#include "ascq/accumulate.h"
#include "ascq/call.h"

/* The 910B's tiling chooses between two kernels for int8 with a pertoken_scale. */
typedef enum ascq_scale_order {
    ASCQ_AUTO_ORDER = 0, /* The likelier one. A check accepts either. */
    ASCQ_CHAINED = 1,    /* (sum * scale) * pertoken_scale */
    ASCQ_FOLDED = 2      /* sum * (scale * pertoken_scale) */
} ascq_scale_order;

typedef struct ascq_quant_matmul_attrs {
    uint32_t struct_size;
    int transpose_x1; /* Nonzero: x1 is stored, and given, as [..., K, M]. */
    int transpose_x2; /* Nonzero: x2 is stored, and given, as [..., N, K]. */
    ascq_dtype dtype; /* Of y. It is required. */
    ascq_scale_order scale_order;
    ascq_accumulate accumulate;
    int64_t group_size; /* ASCQ_GROUP_SIZE for MX and block scales; else 0. */
} ascq_quant_matmul_attrs;

#define ASCQ_QUANT_MATMUL_ATTRS_INIT                                                               \
    {                                                                                              \
        sizeof(ascq_quant_matmul_attrs), 0, 0, ASCQ_NO_DTYPE, ASCQ_AUTO_ORDER,                     \
            ASCQ_ACCUMULATE_EXACT, 0                                                               \
    }

/* How many rows, columns and terms share a scale. */
#define ASCQ_GROUP_SIZE(m, n, k) ((int64_t)(m) << 32 | (int64_t)(n) << 16 | (int64_t)(k))

/* The call, for ascq_plan_call, ascq_run and ascq_check. An input that is left out is NULL. */
ASCQ_API ascq_call ascq_quant_matmul_call(const ascq_tensor *x1, const ascq_tensor *x2,
                                          const ascq_tensor *scale, const ascq_tensor *offset,
                                          const ascq_tensor *bias,
                                          const ascq_tensor *pertoken_scale,
                                          const ascq_quant_matmul_attrs *attrs);

/* Runs that call. */
ASCQ_API ascq_status ascq_quant_matmul(const ascq_tensor *x1, const ascq_tensor *x2,
                                       const ascq_tensor *scale, const ascq_tensor *offset,
                                       const ascq_tensor *bias, const ascq_tensor *pertoken_scale,
                                       const ascq_quant_matmul_attrs *attrs, const ascq_tensor *y,
                                       const ascq_options *options, ascq_error *error);

#endif
