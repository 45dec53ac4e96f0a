#ifndef ASCQ_OPS_MC2_OP_H
#define ASCQ_OPS_MC2_OP_H

#include "ascq/mc2.h"
#include "call/plan.h"
#include "formats/element.h"
#include "gemm/exact_dot.h"

enum {
    MC2_A,
    MC2_B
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

extern const ascq_op matmul_all_reduce_op, all_gather_matmul_op, matmul_reduce_scatter_op;
extern const op_internals matmul_all_reduce_internals, all_gather_matmul_internals,
    matmul_reduce_scatter_internals;
extern const op_signature mc2_signature;
extern const struct op_data mc2_data;
extern const struct op_checks mc2_checks;

/* A planned call, in the terms of its arithmetic. The tensors are arrays, by rank. */
typedef struct {
    const job *job;
    mc2_collective collective;
    const ascq_tensor *a;
    const ascq_tensor *b;
    const ascq_tensor *c;
    const ascq_tensor *gather_a; /* NULL unless asked for. */
    ascq_mc2_attrs attrs;
    ascq_dtype dtype;
    bool saturates; /* Each partial, and each addition of one. */
    int ranks;
    size_t m; /* One rank's product is [m, k] * [k, n]. */
    size_t k;
    size_t n;
} mc2_call;

mc2_call mc2_call_of(const job *job);

/* A rank's operands, as [m, k] and [k, n] however they are stored. */
static inline code_matrix mc2_a(const mc2_call *call, int rank)
{
    const bool transposed = call->attrs.trans_a;
    return strided_matrix(call->a[rank].data, call->dtype, transposed ? 1 : call->k,
                          transposed ? call->m : 1);
}

static inline code_matrix mc2_b(const mc2_call *call, int rank)
{
    const bool transposed = call->attrs.trans_b;
    return strided_matrix(call->b[rank].data, call->dtype, transposed ? 1 : call->n,
                          transposed ? call->k : 1);
}

/* Fills gather_a of every wanted rank, if the call has it. */
void mc2_gather(const mc2_call *call);

job_function mc2_run_reduction, mc2_run_gather, mc2_distributed;

struct checker;

ascq_status mc2_judge_call(const struct checker *checker);

#endif
