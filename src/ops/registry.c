/* One row an operator. Its names, attributes, defaults and entry points are in its own files. */
#include "call/job.h"
#include "ops/operators.h"

static const ascq_op *const operators[] = {
    &cast_op,
    &ascend_quant_v2_op,
    &flat_quant_op,
    &swiglu_group_quant_op,
    &quant_all_reduce_op,
    &matmul_all_reduce_op,
    &all_gather_matmul_op,
    &matmul_reduce_scatter_op,
    &dynamic_quant_op,
    &dynamic_mx_quant_op,
    &quantize_op,
    &dequant_swiglu_quant_op,
    &trans_quant_param_op,
    &quant_reduce_scatter_op,
    &quant_matmul_op,
    &grouped_matmul_op,
    &grouped_matmul_swiglu_quant_op,
    &mm_all_reduce_op,
    &all_gather_mm_op,
    &mm_reduce_scatter_op,
};

const ascq_op *ascq_op_at(int index)
{
    return (size_t)index < COUNT_OF(operators) ? operators[index] : NULL;
}

ascq_status ascq_op_find(const char *name, const ascq_op **op, ascq_error *error)
{
    REQUIRE_POINTER(error, op);
    const char *names[COUNT_OF(operators)];
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        names[i] = operators[i]->name;
    int index = 0;
    TRY(find_name(NAMES(names, COUNT_OF(names)), "operator", name, &index, error));
    *op = operators[index];
    return ASCQ_OK;
}

const ascq_key_row *ascq_op_key(const ascq_op *op, int index)
{
    return op && (size_t)index < op->internals->key_count ? &op->internals->keys[index].listed
                                                          : NULL;
}

ascq_status ascq_op_input(const ascq_op *op, const char *name, int *index, ascq_error *error)
{
    REQUIRE_POINTER(error, op);
    const name_list names = NAMES_IN(op->inputs, op->input_count);
    return in_context(error, op->name, find_name(names, "input", name, index, error));
}

ascq_status ascq_op_output(const ascq_op *op, const char *name, int *index, ascq_error *error)
{
    REQUIRE_POINTER(error, op);
    const name_list names = NAMES_IN(op->outputs, op->output_count);
    return in_context(error, op->name, find_name(names, "output", name, index, error));
}

ascq_status ascq_op_attr(const ascq_op *op, const char *name, int *index, ascq_error *error)
{
    REQUIRE_POINTER(error, op);
    const name_list names = NAMES_IN(op->attrs, op->attr_count);
    return in_context(error, op->name, find_name(names, "attribute", name, index, error));
}
