#include "ascq/matmul.h"

#include "core/dtype.h"
#include "core/float_env.h"
#include "core/options.h"
#include "core/tensor.h"
#include "gemm/matmul.h"

static ascq_status check_matrix(const char *name, const ascq_tensor *tensor, dtype_set allowed,
                                const char *when, ascq_error *error)
{
    TRY(check_tensor(name, tensor, error));
    TRY(require_dtype(name, tensor->dtype, allowed, when, error));
    if (tensor->ndim != 2 || tensor->layout != ASCQ_ND)
        return refuse(error, "%s is %s, but it must be a row-major matrix", name,
                      tensor_text(tensor).chars);
    return check_buffer(name, tensor, storage_bytes(tensor), error);
}

static code_matrix operand(const ascq_tensor *tensor, bool transposed)
{
    const size_t stride = last_dim(tensor);
    return strided_matrix(tensor->data, tensor->dtype, transposed ? 1 : stride,
                          transposed ? stride : 1);
}

static bool overlap(const ascq_tensor *a, const ascq_tensor *b)
{
    return ranges_overlap(a->data, storage_bytes(a), b->data, storage_bytes(b));
}

static ascq_status plan_product(const ascq_tensor *a, const ascq_tensor *b, ascq_matmul_attrs attrs,
                                const ascq_tensor *c, matmul *product, ascq_error *error)
{
    if (attrs.accumulate != ASCQ_ACCUMULATE_EXACT && attrs.accumulate != ASCQ_ACCUMULATE_FLOAT32)
        return refuse(error, "accumulate is %d, but it must be an ascq_accumulate",
                      (int)attrs.accumulate);
    TRY(check_matrix("a", a, HALF_DTYPES, "", error));
    TRY(check_matrix("b", b, DTYPE(a->dtype), "like a", error));
    TRY(check_matrix("c", c, WIDE_FLOAT_DTYPES, "", error));
    *product = (matmul){.a = operand(a, attrs.trans_a),
                        .b = operand(b, attrs.trans_b),
                        .rows = (size_t)a->shape[attrs.trans_a ? 1 : 0],
                        .columns = (size_t)b->shape[attrs.trans_b ? 0 : 1],
                        .depth = (size_t)a->shape[attrs.trans_a ? 0 : 1],
                        .result = c->dtype,
                        .accumulate = attrs.accumulate};
    if ((size_t)b->shape[attrs.trans_b ? 1 : 0] != product->depth)
        return refuse(error, "b is %s, but it must be %s with the K of a, which is %zu",
                      shape_text(b).chars, attrs.trans_b ? "[N, K]" : "[K, N]", product->depth);
    if ((size_t)c->shape[0] != product->rows || last_dim(c) != product->columns)
        return refuse(error, "c is %s, but it must be [%zu, %zu]", shape_text(c).chars,
                      product->rows, product->columns);
    if (overlap(c, a) || overlap(c, b))
        return refuse(error, "c overlaps %s, but it needs its own memory",
                      overlap(c, a) ? "a" : "b");
    return ASCQ_OK;
}

static ascq_status check_and_run(const ascq_tensor *a, const ascq_tensor *b,
                                 const ascq_matmul_attrs *given_attrs, const ascq_tensor *c,
                                 const ascq_options *given_options, ascq_error *error)
{
    ascq_options options;
    runner runner;
    TRY(read_options(given_options, &options, &runner, error));
    ascq_matmul_attrs attrs = ASCQ_MATMUL_ATTRS_INIT;
    TRY(overlay_struct("attrs", given_attrs, &attrs, sizeof attrs, error));
    matmul product;
    TRY(plan_product(a, b, attrs, c, &product, error));
    return matmul_run(&runner, &product, c->data, product.columns);
}

ascq_status ascq_matmul(const ascq_tensor *a, const ascq_tensor *b, const ascq_matmul_attrs *attrs,
                        const ascq_tensor *c, const ascq_options *options, ascq_error *error)
{
    fenv_t callers;
    enter_float_env(&callers);
    const ascq_status status = check_and_run(a, b, attrs, c, options, error);
    leave_float_env(&callers);
    return in_context(error, "matmul", status);
}
