/* The matmuls with a collective that torch_npu calls. See docs/operators/mc2-aclnn.md. Each array
 * has one tensor a rank. Only x1, x2 and the outputs are required; `attrs` may be NULL. */
#ifndef ASCQ_MC2_ACLNN_H
#define ASCQ_MC2_ACLNN_H

#include "ascq/accumulate.h"
#include "ascq/call.h"
#include "ascq/quant_all_reduce.h"

/* Which unit moves the data between ranks. It decides how they are added. */
typedef enum ascq_comm_mode {
    ASCQ_COMM_AI_CPU = 0,
    ASCQ_COMM_AIV = 1, /* On the 910, for the gather and the scatter. */
    ASCQ_COMM_CCU = 2  /* On the 950. */
} ascq_comm_mode;

/* Of mm_all_reduce and mm_reduce_scatter. */
typedef struct ascq_mm_reduce_attrs {
    uint32_t struct_size;
    int is_trans_a; /* Must be 0. */
    int is_trans_b; /* Nonzero: x2 is stored, and given, as [N, K]. */
    int comm_turn;  /* Must be 0. */
    ascq_comm_mode comm_mode;
    ascq_dtype y_dtype; /* Unset, it follows from the inputs. */
    ascq_accumulate accumulate;
    ascq_reduce_op reduce_op;
} ascq_mm_reduce_attrs;

#define ASCQ_MM_REDUCE_ATTRS_INIT                                                                  \
    {                                                                                              \
        sizeof(ascq_mm_reduce_attrs), 0, 0, 0, ASCQ_COMM_AI_CPU, ASCQ_NO_DTYPE,                    \
            ASCQ_ACCUMULATE_EXACT, ASCQ_REDUCE_SUM                                                 \
    }

typedef struct ascq_all_gather_mm_attrs {
    uint32_t struct_size;
    int is_trans_a; /* These six are as above. */
    int is_trans_b;
    int comm_turn;
    ascq_comm_mode comm_mode;
    ascq_dtype y_dtype;
    ascq_accumulate accumulate;
    int gather_index;  /* Must be 0. */
    int is_gather_out; /* Zero leaves the output gather_out out. */
} ascq_all_gather_mm_attrs;

#define ASCQ_ALL_GATHER_MM_ATTRS_INIT                                                              \
    {                                                                                              \
        sizeof(ascq_all_gather_mm_attrs), 0, 0, 0, ASCQ_COMM_AI_CPU, ASCQ_NO_DTYPE,                \
            ASCQ_ACCUMULATE_EXACT, 0, 1                                                            \
    }

/* The call, for ascq_plan_call, ascq_run and ascq_check. */
ASCQ_API ascq_call ascq_mm_all_reduce_call(
    int ranks, const ascq_tensor x1[], const ascq_tensor x2[], const ascq_tensor bias[],
    const ascq_tensor x3[], const ascq_tensor dequant_scale[], const ascq_tensor pertoken_scale[],
    const ascq_tensor comm_quant_scale_1[], const ascq_tensor comm_quant_scale_2[],
    const ascq_mm_reduce_attrs *attrs);

/* Every rank gets y [..., N], the sum over ranks of x1 * x2, scaled, plus bias and x3. */
ASCQ_API ascq_status ascq_mm_all_reduce(int ranks, const ascq_tensor x1[], const ascq_tensor x2[],
                                        const ascq_tensor bias[], const ascq_tensor x3[],
                                        const ascq_tensor dequant_scale[],
                                        const ascq_tensor pertoken_scale[],
                                        const ascq_tensor comm_quant_scale_1[],
                                        const ascq_tensor comm_quant_scale_2[],
                                        const ascq_mm_reduce_attrs *attrs, const ascq_tensor y[],
                                        const ascq_options *options, ascq_error *error);

/* The call, for ascq_plan_call, ascq_run and ascq_check. */
ASCQ_API ascq_call ascq_mm_reduce_scatter_call(int ranks, const ascq_tensor x1[],
                                               const ascq_tensor x2[], const ascq_tensor bias[],
                                               const ascq_tensor x1_scale[],
                                               const ascq_tensor x2_scale[],
                                               const ascq_mm_reduce_attrs *attrs);

/* Rank r gets y [M / ranks, N], the r-th band of rows of such a sum. */
ASCQ_API ascq_status ascq_mm_reduce_scatter(
    int ranks, const ascq_tensor x1[], const ascq_tensor x2[], const ascq_tensor bias[],
    const ascq_tensor x1_scale[], const ascq_tensor x2_scale[], const ascq_mm_reduce_attrs *attrs,
    const ascq_tensor y[], const ascq_options *options, ascq_error *error);

/* The call, for ascq_plan_call, ascq_run and ascq_check. */
ASCQ_API ascq_call ascq_all_gather_mm_call(int ranks, const ascq_tensor x1[],
                                           const ascq_tensor x2[], const ascq_tensor bias[],
                                           const ascq_tensor x1_scale[],
                                           const ascq_tensor x2_scale[],
                                           const ascq_all_gather_mm_attrs *attrs);

/* Rank r gets y [ranks * M, N], all ranks' x1 stacked and multiplied by its own x2. `gather_out`,
 * that stack, may be NULL without `is_gather_out`. */
ASCQ_API ascq_status ascq_all_gather_mm(int ranks, const ascq_tensor x1[], const ascq_tensor x2[],
                                        const ascq_tensor bias[], const ascq_tensor x1_scale[],
                                        const ascq_tensor x2_scale[],
                                        const ascq_all_gather_mm_attrs *attrs,
                                        const ascq_tensor y[], const ascq_tensor gather_out[],
                                        const ascq_options *options, ascq_error *error);

#endif
