/* The CSV of MC2 shapes: M, K, N, and whether each operand is transposed. */
#include "cli/suite/list.h"

#include "core/util.h"

#include <stdlib.h>

bool is_shapes_header(const table *table)
{
    return has_column(table, "M") && has_column(table, "K") && has_column(table, "N");
}

ascq_status check_shapes_defaults(const list_defaults *defaults, ascq_error *error)
{
    if (!defaults->op || defaults->dtype == ASCQ_NO_DTYPE || !defaults->ranks)
        return refuse(error,
                      "%s is missing: a list of MC2 shapes needs options such as --op "
                      "matmul_all_reduce --dtype bfloat16 --ranks 2",
                      !defaults->op      ? "--op"
                      : !defaults->ranks ? "--ranks"
                                         : "--dtype");
    if (find_attr(defaults->op, "trans_a") < 0)
        return refuse(error,
                      "--op is %s, but for MC2 shapes it must be matmul_all_reduce, "
                      "all_gather_matmul or matmul_reduce_scatter",
                      defaults->op->name);
    return ASCQ_OK;
}

/* A sheet may add ".0" or ",00". Three digits there could be thousands, so those are refused. */
static ascq_status read_size(table *table, const char *column, list_row *row, int64_t *size)
{
    const char *typed = cell(table, column);
    char *end = NULL;
    *size = strtoll(typed, &end, 10);
    const size_t zeros = *end == '.' || *end == ',' ? strspn(end + 1, "0") : 0;
    if (end != typed && *size >= 0 && *size <= ASCQ_MAX_ELEMENTS &&
        !end[zeros == 1 || zeros == 2 ? zeros + 1 : 0])
        return ASCQ_OK;
    return refuse(&row->refusal, "%s is \"%.64s\", but it must be a size in digits, such as 4096",
                  column, typed);
}

static ascq_status read_operand(table *table, const char *column, const char *attr, list_row *row,
                                row_input *operand)
{
    bool is_transposed = false;
    const char *present = has_column(table, attr) ? attr : column;
    TRY(read_switch(table, present, row, &is_transposed));
    if (!*cell(table, present))
        note_row(row, "%s is not given, so it is 0", column);
    operand->is_given = true;
    if (!is_transposed)
        return ASCQ_OK;
    const ascq_tensor plain = operand->tensor;
    operand->tensor = ascq_matrix(plain.dtype, plain.shape[1], plain.shape[0], NULL, 0);
    return set_row_attr(row, attr, json_true());
}

ascq_status read_shapes_row(table *table, const list_defaults *defaults, list_row *row)
{
    int64_t m = 0;
    int64_t k = 0;
    int64_t n = 0;
    row->takes_defaults = true;
    TRY(set_row_op(row, defaults->op->name));
    TRY(read_size(table, "M", row, &m));
    TRY(read_size(table, "K", row, &k));
    TRY(read_size(table, "N", row, &n));
    row->inputs[0].tensor = ascq_matrix(defaults->dtype, m, k, NULL, 0);
    row->inputs[1].tensor = ascq_matrix(defaults->dtype, k, n, NULL, 0);
    TRY(read_operand(table, "Transpose A", "trans_a", row, &row->inputs[0]));
    const bool trans_a = row->given_attrs != 0;
    TRY(read_operand(table, "Transpose B", "trans_b", row, &row->inputs[1]));
    const bool trans_b = row->given_attrs & BIT(find_attr(row->op, "trans_b"));
    name_row(row, "m%lld_k%lld_n%lld%s%s", (long long)m, (long long)k, (long long)n,
             trans_a ? "_ta" : "", trans_b ? "_tb" : "");

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(defaults->attrs, name, value)
    {
        if (same_word(name, "trans_a") || same_word(name, "trans_b"))
            return refuse(&row->refusal, "%s is on the command line, but the list gives it", name);
        TRY(set_row_attr(row, name, value));
    }
    return ASCQ_OK;
}
