#include "ops/mc2/op.h"

enum {
    PADDING_REQUEST_KEY = 3,
    ALIGNED_ROW = 256,
    TOO_LONG_ROW = 65536
};

mc2_call mc2_call_of(const job *job)
{
    const ascq_mc2_attrs attrs = ATTRS_OF(ascq_mc2_attrs, job);
    const ascq_tensor *a = job->in[MC2_A];
    const ascq_tensor *b = job->in[MC2_B];
    return (mc2_call){.job = job,
                      .collective = job->op == &matmul_all_reduce_op   ? ALL_REDUCE
                                    : job->op == &all_gather_matmul_op ? ALL_GATHER
                                                                       : REDUCE_SCATTER,
                      .a = a,
                      .b = b,
                      .c = job->out[MC2_C],
                      .gather_a = job->out[MC2_GATHER_A],
                      .attrs = attrs,
                      .dtype = a->dtype,
                      .saturates = saturates(job),
                      .ranks = job->ranks,
                      .m = (size_t)a->shape[attrs.trans_a ? 1 : 0],
                      .k = (size_t)a->shape[attrs.trans_a ? 0 : 1],
                      .n = (size_t)b->shape[attrs.trans_b ? 0 : 1]};
}

static ascq_status check_operands(const job *job)
{
    const ascq_tensor *a = job->in[MC2_A];
    const ascq_tensor *b = job->in[MC2_B];
    TRY(require_dtype("a", a->dtype, HALF_DTYPES, "", job->error));
    TRY(require_dtype("b", b->dtype, DTYPE(a->dtype), "like a", job->error));
    for (int i = MC2_A; i <= MC2_B; i++)
        if (job->in[i]->ndim != 2 || element_count(job->in[i]) == 0)
            return refuse(job->error, "%s is %s, but it must be a matrix, and not empty",
                          job->op->inputs[i].name, shape_text(job->in[i]).chars);

    const mc2_call call = mc2_call_of(job);
    if ((size_t)b->shape[call.attrs.trans_b ? 1 : 0] != call.k)
        return refuse(job->error, "b is %s, but a is %s as %s, so it must be %s with K = %zu",
                      shape_text(b).chars, shape_text(a).chars,
                      call.attrs.trans_a ? "[K, M]" : "[M, K]",
                      call.attrs.trans_b ? "[N, K]" : "[K, N]", call.k);
    return ASCQ_OK;
}

static ascq_status check_launcher(const job *job, const mc2_call *call)
{
    const ascq_mc2_attrs attrs = call->attrs;
    if (attrs.padding && call->collective == ALL_REDUCE)
        return refuse(job->error, "padding is true, but there is no padded launcher: it must be "
                                  "false");
    if (attrs.gather_output && (call->collective != ALL_GATHER || attrs.padding))
        return refuse(job->error, "gather_output is true, but only all_gather_matmul without "
                                  "padding has that launcher");
    if (attrs.trans_a && call->collective == ALL_GATHER)
        return refuse(job->error, "trans_a is true, but it must be false: the launchers would "
                                  "silently do nothing");
    if (call->collective == REDUCE_SCATTER && call->m % (size_t)call->ranks)
        return refuse(job->error,
                      "M is %zu, but it must be a multiple of the %d ranks: the launcher would "
                      "drop rows",
                      call->m, call->ranks);
    return ASCQ_OK;
}

/* Key 3 is no kernel: it asks for padding, and resolves to 6, 7, 8 or 2. */
static void resolve_padding_request(job *job)
{
    ascq_mc2_attrs attrs = ATTRS_OF(ascq_mc2_attrs, job);
    attrs.padding = true;
    memcpy(&job->attrs, &attrs, sizeof attrs);
    job->options.key = ASCQ_ANY_KEY;
}

static ascq_status plan(job *job)
{
    TRY(check_operands(job));
    const mc2_call call = mc2_call_of(job);
    TRY(check_launcher(job, &call));
    if (call.collective == REDUCE_SCATTER && job->options.key == PADDING_REQUEST_KEY)
        resolve_padding_request(job);

    const int64_t m = (int64_t)call.m;
    const int64_t rows = call.collective == ALL_GATHER       ? m * call.ranks
                         : call.collective == REDUCE_SCATTER ? m / call.ranks
                                                             : m;
    add_output(job, ascq_matrix(call.dtype, rows, (int64_t)call.n, NULL, 0));
    if (call.attrs.gather_output)
        add_output(job, ascq_matrix(call.dtype, rows, (int64_t)call.k, NULL, 0));
    return ASCQ_OK;
}

static bool is_padded(const job *job, int input)
{
    const size_t row = last_dim(job->in[input]);
    return ATTRS_OF(ascq_mc2_attrs, job).padding && (row >= TOO_LONG_ROW || row % ALIGNED_ROW);
}

static bool fits(const job *job, int key)
{
    switch (key) {
    case 4:
        return ATTRS_OF(ascq_mc2_attrs, job).gather_output;
    case 5:
        return is_padded(job, MC2_B);
    case 6:
        return is_padded(job, MC2_A) && is_padded(job, MC2_B);
    case 7:
        return is_padded(job, MC2_A) && !is_padded(job, MC2_B);
    case 8:
        return !is_padded(job, MC2_A) && is_padded(job, MC2_B);
    default:
        return !ATTRS_OF(ascq_mc2_attrs, job).gather_output;
    }
}

/* clang-format off */
static const key_row all_reduce_keys[] = {
    {{SOC_910B, 0, "MatmulAllReduce",                 "any call"},                     always},
};

static const key_row all_gather_keys[] = {
    {{SOC_910B, 4, "AllGatherMatmulWithGatherResult", "gather_output"},                fits},
    {{SOC_910B, 5, "AllGatherMatmulPadding",          "padding, and b needs it"},      fits},
    {{SOC_910B, 1, "AllGatherMatmul",                 "no gather_output"},             fits},
};

static const key_row reduce_scatter_keys[] = {
    {{SOC_910B, 6, "MatmulReduceScatterPaddingAB",    "padding, and both need it"},    fits},
    {{SOC_910B, 7, "MatmulReduceScatterPaddingA",     "padding, and only a needs it"}, fits},
    {{SOC_910B, 8, "MatmulReduceScatterPaddingB",     "padding, and only b needs it"}, fits},
    {{SOC_910B, 2, "MatmulReduceScatter",             "any call"},                     always},
};
/* clang-format on */

#define INTERNALS(table, function)                                                                 \
    {                                                                                              \
        .signature = &mc2_signature, .plan = plan, .keys = (table), .key_count = COUNT_OF(table),  \
        .run = (function), .distributed = mc2_distributed, .data = &mc2_data,                      \
        .checks = &mc2_checks                                                                      \
    }

const op_internals matmul_all_reduce_internals = INTERNALS(all_reduce_keys, mc2_run_reduction);
const op_internals all_gather_matmul_internals = INTERNALS(all_gather_keys, mc2_run_gather);
const op_internals matmul_reduce_scatter_internals =
    INTERNALS(reduce_scatter_keys, mc2_run_reduction);
