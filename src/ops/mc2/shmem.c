/* The three operators of shmem's examples. */
#include "ops/mc2/parts.h"

enum {
    PADDING_REQUEST_KEY = 3,
    ALIGNED_ROW = 256,
    TOO_LONG_ROW = 65536
};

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
    TRY(mc2_check_depth(&call));
    TRY(check_launcher(job, &call));
    if (call.collective == REDUCE_SCATTER && job->options.key == PADDING_REQUEST_KEY)
        resolve_padding_request(job);
    mc2_add_outputs(job, &call);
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

typedef ascq_mc2_attrs attrs_type;

static const attrs_type defaults = ASCQ_MC2_ATTRS_INIT;

static const ascq_tensor_info inputs[] = {
    {"a", "float16 or bfloat16 [M, K]; with trans_a, [K, M]", false},
    {"b", "the dtype of a, [K, N]; with trans_b, [N, K]", false},
};
static const ascq_tensor_info all_reduce_outputs[] = {{"c", "[M, N]", false}};
static const ascq_tensor_info reduce_scatter_outputs[] = {{"c", "[M/ranks, N]", false}};
static const ascq_tensor_info all_gather_outputs[] = {
    {"c", "[ranks*M, N]", false},
    {"gather_a", "[ranks*M, K], with gather_output", true},
};
static const ascq_attr_info attributes[] = {
    ATTR(attrs_type, trans_a, ASCQ_ATTR_BOOL, NULL, "a is stored transposed; not for the gather"),
    ATTR(attrs_type, trans_b, ASCQ_ATTR_BOOL, NULL, "b is stored transposed"),
    ATTR(attrs_type, padding, ASCQ_ATTR_BOOL, NULL,
         "asks for the padded launcher, which changes no value; not for the all-reduce"),
    ATTR(attrs_type, gather_output, ASCQ_ATTR_BOOL, NULL,
         "all_gather_matmul: adds the output gather_a"),
    ACCUMULATE_ATTR(attrs_type),
};

static const op_signature signature = {.default_attrs = &defaults,
                                       .inputs = {ROLE_VALUES, ROLE_VALUES},
                                       .outputs = {ROLE_VALUES, ROLE_VALUES},
                                       .samples = {
                                           "a=float16|bfloat16:RxK|KxR b=a:KxN|NxK R=8 K=40 N=24",
                                           "K=256|600 N=8",
                                           "K=8|256 N=256 ranks=2",
                                           "R=256 K=8 N=8 ranks=2",
                                       }};

#define INTERNALS(table)                                                                           \
    {                                                                                              \
        MC2_DRIVERS, .signature = &signature, .plan = plan, .keys = (table),                       \
                     .key_count = COUNT_OF(table), .data = &mc2_shmem_data                         \
    }

static const op_internals all_reduce = INTERNALS(all_reduce_keys);
static const op_internals all_gather = INTERNALS(all_gather_keys);
static const op_internals reduce_scatter = INTERNALS(reduce_scatter_keys);

const ascq_op matmul_all_reduce_op = {"matmul_all_reduce",
                                      "every rank gets the sum of all ranks' a * b",
                                      true,
                                      ASCQ_ASCEND910B,
                                      TABLE(inputs),
                                      TABLE(all_reduce_outputs),
                                      TABLE(attributes),
                                      &all_reduce};

const ascq_op all_gather_matmul_op = {"all_gather_matmul",
                                      "each rank multiplies all ranks' a, stacked, by its own b",
                                      true,
                                      ASCQ_ASCEND910B,
                                      TABLE(inputs),
                                      TABLE(all_gather_outputs),
                                      TABLE(attributes),
                                      &all_gather};

const ascq_op matmul_reduce_scatter_op = {
    "matmul_reduce_scatter",
    "each rank gets one band of rows of the sum of all ranks' a * b",
    true,
    ASCQ_ASCEND910B,
    TABLE(inputs),
    TABLE(reduce_scatter_outputs),
    TABLE(attributes),
    &reduce_scatter};

ascq_call ascq_matmul_all_reduce_call(int ranks, const ascq_tensor a[], const ascq_tensor b[],
                                      const attrs_type *attrs)
{
    return (ascq_call){&matmul_all_reduce_op, ranks, {a, b}, attrs};
}

ascq_status ascq_matmul_all_reduce(int ranks, const ascq_tensor a[], const ascq_tensor b[],
                                   const attrs_type *attrs, const ascq_tensor c[],
                                   const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_matmul_all_reduce_call(ranks, a, b, attrs);
    return ascq_run(&call, &c, options, error);
}

ascq_call ascq_matmul_reduce_scatter_call(int ranks, const ascq_tensor a[], const ascq_tensor b[],
                                          const attrs_type *attrs)
{
    return (ascq_call){&matmul_reduce_scatter_op, ranks, {a, b}, attrs};
}

ascq_status ascq_matmul_reduce_scatter(int ranks, const ascq_tensor a[], const ascq_tensor b[],
                                       const attrs_type *attrs, const ascq_tensor c[],
                                       const ascq_options *options, ascq_error *error)
{
    const ascq_call call = ascq_matmul_reduce_scatter_call(ranks, a, b, attrs);
    return ascq_run(&call, &c, options, error);
}

ascq_call ascq_all_gather_matmul_call(int ranks, const ascq_tensor a[], const ascq_tensor b[],
                                      const attrs_type *attrs)
{
    return (ascq_call){&all_gather_matmul_op, ranks, {a, b}, attrs};
}

ascq_status ascq_all_gather_matmul(int ranks, const ascq_tensor a[], const ascq_tensor b[],
                                   const attrs_type *attrs, const ascq_tensor c[],
                                   const ascq_tensor gather_a[], const ascq_options *options,
                                   ascq_error *error)
{
    const ascq_call call = ascq_all_gather_matmul_call(ranks, a, b, attrs);
    return ascq_run(&call, (const ascq_tensor *[]){c, gather_a}, options, error);
}
