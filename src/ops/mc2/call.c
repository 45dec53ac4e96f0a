#include "ops/mc2/op.h"

#include "steps/list.h"

mc2_call mc2_call_of(const job *job)
{
    const ascq_op *op = job->op;
    mc2_call call = {.job = job,
                     .collective =
                         op == &matmul_all_reduce_op || op == &mm_all_reduce_op   ? ALL_REDUCE
                         : op == &all_gather_matmul_op || op == &all_gather_mm_op ? ALL_GATHER
                                                                                  : REDUCE_SCATTER,
                     .a = job->in[MC2_A],
                     .b = job->in[MC2_B],
                     .c = job->out[MC2_C],
                     .gather_a = job->out[MC2_GATHER_A],
                     .at = {ABSENT, ABSENT, ABSENT, ABSENT, ABSENT},
                     .dtype = job->in[MC2_A]->dtype,
                     .saturates = saturates(job),
                     .ranks = job->ranks};
    const bool is_shmem = op->internals->plan != mc2_aclnn_plan;
    call.attrs = is_shmem
                     ? ATTRS_OF(ascq_mc2_attrs, job)
                     : (ascq_mc2_attrs){.trans_b = ATTRS_OF(ascq_mm_reduce_attrs, job).is_trans_b};
    call.m = call.attrs.trans_a ? last_dim(call.a) : row_count(call.a);
    call.k = call.attrs.trans_a ? row_count(call.a) : last_dim(call.a);
    call.n = call.attrs.trans_b ? row_count(call.b) : last_dim(call.b);
    if (is_shmem)
        call.sum = call.collective == ALL_GATHER ? NO_SUM : RING_SUM;
    else
        read_aclnn_call(&call);
    return call;
}

ascq_status mc2_check_depth(const mc2_call *call)
{
    const ascq_tensor_info *inputs = call->job->op->inputs;
    if ((size_t)call->b->shape[call->attrs.trans_b ? 1 : 0] == call->k)
        return ASCQ_OK;
    return refuse(call->job->error, "%s is %s, but %s is %s as %s, so it must be %s with K = %zu",
                  inputs[MC2_B].name, shape_text(call->b).chars, inputs[MC2_A].name,
                  shape_text(call->a).chars, call->attrs.trans_a ? "[K, M]" : "[M, K]",
                  call->attrs.trans_b ? "[N, K]" : "[K, N]", call->k);
}

void mc2_add_outputs(job *job, const mc2_call *call)
{
    const size_t rows =
        call->collective == ALL_GATHER ? call->m * (size_t)call->ranks : mc2_band_rows(call);
    add_output(job, call->a->ndim > 2
                        ? with_last_dim(call->a, call->dtype, call->n)
                        : ascq_matrix(call->dtype, (int64_t)rows, (int64_t)call->n, NULL, 0));
    if (call->attrs.gather_output)
        add_output(job, ascq_matrix(call->a->dtype, (int64_t)rows, (int64_t)call->k, NULL, 0));
}
