/* What the plans of the matmuls refuse alike. */
#ifndef ASCQ_OPS_MATMUL_OPERANDS_H
#define ASCQ_OPS_MATMUL_OPERANDS_H

#include "call/plan.h"
#include "steps/matmul.h"

#define NARROW_FLOATS (FP8_DTYPES | DTYPE(ASCQ_HIFLOAT8))

enum {
    LONGEST_STORED_ROW = 65535 /* On the 910B. */
};

/* Refuses an input, if it is given, whose dtype is not in the set. */
ascq_status require_input_dtype(const job *job, int input, dtype_set allowed, const char *when);

/* The same for an input that must, or must not, be given. */
ascq_status require_presence(const job *job, int input, bool is_needed, const char *when);

/* Refuses an input, if it is given, that has neither shape. `other` may be NULL. */
ascq_status require_shape(const job *job, int input, const ascq_tensor *shape,
                          const ascq_tensor *other);

#define SHAPE(...)                                                                                 \
    (&(ascq_tensor){.ndim = COUNT_OF(((int64_t[]){__VA_ARGS__})), .shape = {__VA_ARGS__}})

/* Refuses a weight whose K is not that of x. */
ascq_status require_same_depth(const job *job, const matmul_layout *layout);

/* Refuses 4-bit operands with an odd last dimension, and float4 with K of 2 or less. */
ascq_status check_nibbles(const job *job, const matmul_layout *layout);

/* The shape of a factor's MX scales, or of its block scales. */
ascq_tensor scales_shape(const job *job, const matmul_factor *factor, size_t depth, bool is_mx);

/* For a mixture of experts, whose first three inputs are these. */
enum {
    X,
    WEIGHT,
    GROUP_LIST
};

matmul_layout experts_layout(const job *job, bool transposes_weight);

/* Checks x, the weight and the dtype of the group list. x may have any dtype of `allowed`. */
ascq_status check_experts(const job *job, dtype_set allowed, bool transposes_weight);

/* Refuses a group list that does not have from `fewest` to `most` entries. */
ascq_status require_groups(const job *job, size_t fewest, size_t most);

/* Checks the shapes of their scales: [M] and [E, N], or those of MX. */
ascq_status require_expert_scales(const job *job, const matmul_layout *layout, int of_x,
                                  int of_weight);

/* For check_values. */
job_function check_group_list;

#endif
