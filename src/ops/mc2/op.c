#include "ops/mc2/op.h"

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

const op_signature mc2_signature = {.default_attrs = &defaults,
                                    .inputs = {ROLE_VALUES, ROLE_VALUES},
                                    .outputs = {ROLE_VALUES, ROLE_VALUES},
                                    .samples = {
                                        "a=float16|bfloat16:RxK|KxR b=a:KxN|NxK R=8 K=40 N=24",
                                        "K=256|600 N=8",
                                        "K=8|256 N=256 ranks=2",
                                        "R=256 K=8 N=8 ranks=2",
                                    }};

const ascq_op matmul_all_reduce_op = {"matmul_all_reduce",
                                      "every rank gets the sum of all ranks' a * b",
                                      true,
                                      ASCQ_ASCEND910B,
                                      TABLE(inputs),
                                      TABLE(all_reduce_outputs),
                                      TABLE(attributes),
                                      &matmul_all_reduce_internals};

const ascq_op all_gather_matmul_op = {"all_gather_matmul",
                                      "each rank multiplies all ranks' a, stacked, by its own b",
                                      true,
                                      ASCQ_ASCEND910B,
                                      TABLE(inputs),
                                      TABLE(all_gather_outputs),
                                      TABLE(attributes),
                                      &all_gather_matmul_internals};

const ascq_op matmul_reduce_scatter_op = {
    "matmul_reduce_scatter",
    "each rank gets one band of rows of the sum of all ranks' a * b",
    true,
    ASCQ_ASCEND910B,
    TABLE(inputs),
    TABLE(reduce_scatter_outputs),
    TABLE(attributes),
    &matmul_reduce_scatter_internals};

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
