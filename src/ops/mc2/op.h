/* A matmul fused with a collective: shmem's three examples, and the three aclnn operators. Each
 * rank computes a part, which is a list of steps, and a reduction then adds the parts. */
#ifndef ASCQ_OPS_MC2_OP_H
#define ASCQ_OPS_MC2_OP_H

#include "ascq/mc2.h"
#include "ascq/mc2_aclnn.h"
#include "call/plan.h"
#include "formats/element.h"
#include "gemm/exact_dot.h"
#include "ops/operators.h"

/* The inputs. shmem's operators have the first two. */
enum {
    MC2_A,
    MC2_B,
    MC2_BIAS,
    MC2_X3,
    MC2_X1_SCALE = MC2_X3, /* In the gather and the scatter, which end with the next. */
    MC2_SCALE,
    MC2_PERTOKEN_SCALE,
    MC2_COMM_SCALE_1,
    MC2_COMM_SCALE_2
};

enum {
    MC2_C,
    MC2_GATHER_A
};

typedef enum {
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER
} mc2_collective;

/* docs/operators/mc2-aclnn.md has the arithmetic of each part and sum. */
typedef enum {
    CUBE,
    LATE,
    STANDALONE,
    TWICE,
    VECTOR
} mc2_part_kind;

typedef enum {
    NO_SUM,
    RING_SUM, /* shmem's: in T, round the ring from the owner. */
    HCCL_SUM,
    OWNER_SUM,
    ZEROED_SUM,
    WIDE_SUM,
    INT8_SUM
} mc2_sum_kind;

extern const struct op_data mc2_shmem_data, mc2_aclnn_data;
extern const struct op_checks mc2_checks;
extern const char *const mc2_comm_modes[];

/* The place of each further input among the operator's; ABSENT if the call has none. */
typedef struct {
    int bias;
    int x3;
    int scale; /* Of b. */
    int token_scale;
    int comm_scales; /* c1, which c2 follows. */
} mc2_inputs;

/* A call, in the terms of its arithmetic. The tensors are arrays, by rank. */
typedef struct {
    const job *job;
    mc2_collective collective;
    mc2_part_kind part;
    mc2_sum_kind sum;
    const ascq_tensor *a;
    const ascq_tensor *b;
    const ascq_tensor *c;
    const ascq_tensor *gather_a; /* NULL unless asked for. */
    mc2_inputs at;
    ascq_mc2_attrs attrs; /* An aclnn call's are translated. */
    ascq_comm_mode comm_mode;
    ascq_dtype dtype; /* T: that of the parts and of c. */
    bool saturates;   /* Each part, and each addition of one. */
    int ranks;
    size_t m; /* One rank's product is [m, k] * [k, n]. */
    size_t k;
    size_t n;
} mc2_call;

/* For a job whose a and b have been checked. */
mc2_call mc2_call_of(const job *job);

/* Completes that for an aclnn operator. */
void read_aclnn_call(mc2_call *call);

/* Refuses a b whose K is not that of a, and declares the outputs. */
ascq_status mc2_check_depth(const mc2_call *call);
void mc2_add_outputs(job *job, const mc2_call *call);

/* A rank's operands, as [m, k] and [k, n] however they are stored. */
static inline code_matrix mc2_operand(const ascq_tensor *tensor, bool is_transposed)
{
    const size_t strip =
        tensor->layout == ASCQ_ND ? 0 : NZ_STRIP_BITS / (size_t)ascq_dtype_bits(tensor->dtype);
    const code_matrix stored = stored_matrix(tensor, 0, strip);
    return is_transposed ? matrix_transposed(stored) : stored;
}

static inline code_matrix mc2_a(const mc2_call *call, int rank)
{
    return mc2_operand(&call->a[rank], call->attrs.trans_a);
}

static inline code_matrix mc2_b(const mc2_call *call, int rank)
{
    return mc2_operand(&call->b[rank], call->attrs.trans_b);
}

/* The rows of the sum that one rank gets. In an all-reduce they are all, and rank 0 owns them. */
static inline size_t mc2_band_rows(const mc2_call *call)
{
    return call->collective == REDUCE_SCATTER ? call->m / (size_t)call->ranks : call->m;
}

/* With a transport: refuses on all ranks if one has other comm_quant scales than rank 0. */
ascq_status mc2_agree_on_scales(const mc2_call *call);

/* Of the aclnn operators. */
ascq_status mc2_aclnn_plan(job *job);

job_function mc2_aclnn_check_values, mc2_run, mc2_distributed;

struct checker;

ascq_status mc2_judge_call(const struct checker *checker);
ascq_status mc2_explain(struct explainer *explainer);

#endif
