/* A matmul fused with a collective, on the Ascend 910B. See docs/operators/mc2-shmem.md. Each array
 * has one tensor a rank: a is [M, K] and b is [K, N], both float16 or both bfloat16. `attrs` may be
 * NULL. */
#ifndef ASCQ_MC2_H
#define ASCQ_MC2_H

#include "ascq/accumulate.h"
#include "ascq/call.h"

typedef struct ascq_mc2_attrs {
    uint32_t struct_size;
    int trans_a;       /* Nonzero: a is stored, and given, as [K, M]. */
    int trans_b;       /* Nonzero: b is stored, and given, as [N, K]. */
    int padding;       /* Nonzero asks for the padded launcher, which changes no value. */
    int gather_output; /* all_gather_matmul: nonzero adds the output gather_a. */
    ascq_accumulate accumulate;
} ascq_mc2_attrs;

#define ASCQ_MC2_ATTRS_INIT                                                                        \
    {                                                                                              \
        sizeof(ascq_mc2_attrs), 0, 0, 0, 0, ASCQ_ACCUMULATE_EXACT                                  \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. */
ASCQ_API ascq_call ascq_matmul_all_reduce_call(int ranks, const ascq_tensor a[],
                                               const ascq_tensor b[], const ascq_mc2_attrs *attrs);

/* Every rank gets c [M, N], the sum of all ranks' products. */
ASCQ_API ascq_status ascq_matmul_all_reduce(int ranks, const ascq_tensor a[], const ascq_tensor b[],
                                            const ascq_mc2_attrs *attrs, const ascq_tensor c[],
                                            const ascq_options *options, ascq_error *error);

/* The call, for ascq_plan_call, ascq_run and ascq_check. */
ASCQ_API ascq_call ascq_matmul_reduce_scatter_call(int ranks, const ascq_tensor a[],
                                                   const ascq_tensor b[],
                                                   const ascq_mc2_attrs *attrs);

/* Rank r gets c [M / ranks, N], the r-th band of rows of that sum. */
ASCQ_API ascq_status ascq_matmul_reduce_scatter(int ranks, const ascq_tensor a[],
                                                const ascq_tensor b[], const ascq_mc2_attrs *attrs,
                                                const ascq_tensor c[], const ascq_options *options,
                                                ascq_error *error);

/* The call, for ascq_plan_call, ascq_run and ascq_check. */
ASCQ_API ascq_call ascq_all_gather_matmul_call(int ranks, const ascq_tensor a[],
                                               const ascq_tensor b[], const ascq_mc2_attrs *attrs);

/* Rank r gets c [ranks * M, N], all ranks' a stacked and multiplied by its own b. `gather_a`, that
 * stack, is used only with `gather_output`, and may else be NULL. */
ASCQ_API ascq_status ascq_all_gather_matmul(int ranks, const ascq_tensor a[], const ascq_tensor b[],
                                            const ascq_mc2_attrs *attrs, const ascq_tensor c[],
                                            const ascq_tensor gather_a[],
                                            const ascq_options *options, ascq_error *error);

#endif
