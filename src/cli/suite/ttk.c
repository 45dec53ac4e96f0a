/* TTK's CSV. The kernel form has columns for the inputs and for the outputs. The aclnn form has one
 * set for all tensors, with the outputs last. */
#include "cli/suite/list.h"

#include "cli/json.h"
#include "core/options.h"
#include "core/tensor.h"

/* Each has one entry a tensor, or one for all. */
enum {
    SHAPES,
    LOGICAL_SHAPES,
    DTYPES,
    FORMATS,
    RANGES,
    FIELD_COUNT
};

typedef const char *const column_names[FIELD_COUNT];

static column_names input_columns = {"input_shapes", "input_ori_shapes", "input_dtypes",
                                     "input_formats", "input_data_ranges"};
static column_names output_columns = {"output_shapes", "output_ori_shapes", "output_dtypes",
                                      "output_formats", NULL};
static column_names aclnn_columns = {"tensor_view_shapes", NULL, "tensor_dtypes", "tensor_formats",
                                     "input_data_ranges"};

typedef struct {
    table *table;
    list_row *row;
    json_t *literals; /* Owns all that the row's cells were parsed into. */
} ttk_row;

bool is_ttk_header(const table *table)
{
    return (has_column(table, "op_name") && has_column(table, input_columns[SHAPES])) ||
           (has_column(table, "api_name") && has_column(table, aclnn_columns[SHAPES]));
}

/* NULL for an empty cell. */
static ascq_status read_literal(const ttk_row *in, const char *column, json_t **value)
{
    const char *typed = column ? cell(in->table, column) : "";
    *value = NULL;
    if (!*typed)
        return ASCQ_OK;
    ascq_error *error = &in->row->refusal;
    TRY(in_context(error, column, parse_literal(typed, strlen(typed), value, error)));
    return json_array_append_new(in->literals, *value)
               ? fail(error, ASCQ_NO_MEMORY, "out of memory")
               : ASCQ_OK;
}

/* As read_literal, but a lone value becomes a tuple of one: ('ND') often stands for ('ND',). */
static ascq_status read_tuple(const ttk_row *in, const char *column, bool of_tuples, json_t **tuple)
{
    TRY(read_literal(in, column, tuple));
    double first = 0;
    const bool is_lone = json_is_array(*tuple)
                             ? of_tuples && literal_number(json_array_get(*tuple, 0), &first)
                             : !is_none(*tuple);
    if (is_lone) {
        *tuple = json_pack("[O]", *tuple);
        if (json_array_append_new(in->literals, *tuple))
            return fail(&in->row->refusal, ASCQ_NO_MEMORY, "out of memory");
    }
    return ASCQ_OK;
}

static ascq_status read_fields(const ttk_row *in, column_names columns, json_t *fields[])
{
    for (int i = 0; i < FIELD_COUNT; i++)
        TRY(read_tuple(in, columns[i], i != DTYPES && i != FORMATS, &fields[i]));
    const json_t *second = json_array_get(fields[RANGES], 1);
    if (json_is_null(json_array_get(fields[RANGES], 0)) && second && !json_is_array(second) &&
        !is_none(second))
        note_row(in->row,
                 "the ranges %s are read as one for each input; one range for all is (%s,)",
                 literal_text(fields[RANGES]).chars, literal_text(fields[RANGES]).chars);
    return ASCQ_OK;
}

/* The grouped matmuls take lists of tensors, which may stand as tuples within each field. */
static bool is_tensor_list(const json_t *value)
{
    const json_t *first = json_array_get(value, 0);
    return json_is_array(first) || json_is_string(first) || json_is_null(first);
}

static json_t *item_at(const json_t *field, size_t index)
{
    json_t *value = json_array_get(field, index);
    return is_tensor_list(value) && json_array_size(value) == 1 ? json_array_get(value, 0) : value;
}

static json_t *entry(const json_t *field, size_t index)
{
    return item_at(field, json_array_size(field) == 1 ? 0 : index);
}

static ascq_status read_layout(list_row *row, const json_t *format, ascq_layout *layout)
{
    static const char *const names[] = {"FRACTAL_NZ", "ND",    "NCL",  "NCHW",
                                        "NHWC",       "NCDHW", "NDHWC"};
    int index = 1;
    if (!is_none(format))
        TRY(find_name(NAMES(names, COUNT_OF(names)), "format", literal_text(format).chars, &index,
                      &row->refusal));
    *layout = index == 0 ? ASCQ_FRACTAL_NZ : ASCQ_ND;
    return ASCQ_OK;
}

/* In FRACTAL_NZ, the kernel form's shape is that of the storage, and its original shape ours. */
static ascq_status read_tensor(list_row *row, json_t *const fields[], size_t index,
                               ascq_tensor *tensor)
{
    if (json_is_array(json_array_get(item_at(fields[SHAPES], index), 0)))
        return refuse(&row->refusal, "it is a list of several tensors, which is not modelled");
    TRY(read_layout(row, entry(fields[FORMATS], index), &tensor->layout));
    const json_t *logical = item_at(fields[LOGICAL_SHAPES], index);
    const bool takes_logical = tensor->layout == ASCQ_FRACTAL_NZ && !is_none(logical);
    TRY(read_json_shape(takes_logical ? logical : item_at(fields[SHAPES], index), tensor,
                        &row->refusal));
    return read_row_dtype(row, entry(fields[DTYPES], index), &tensor->dtype);
}

/* A list that has no tensor is written as one that is empty. */
static bool is_left_out(const list_row *row, const json_t *shape)
{
    const json_t *first = json_array_get(shape, 0);
    return is_none(shape) || (row->form.is_matmul && json_array_size(shape) == 1 &&
                              json_is_integer(first) && json_integer_value(first) == 0);
}

static ascq_status read_inputs(list_row *row, json_t *const fields[], size_t count)
{
    const ascq_op *op = row->op;
    const size_t most = vendor_input_count(op, &row->form);
    for (size_t i = 0; i < count; i++) {
        if (is_left_out(row, item_at(fields[SHAPES], i)))
            continue;
        if (i >= most)
            return refuse(&row->refusal, "the row has %zu inputs, but %s has %zu", count,
                          row->form.inputs ? row->form.name : op->name, most);
        const text name = vendor_input_name(op, &row->form, i);
        const int index = find_tensor(op->inputs, op->input_count, name.chars);
        if (index < 0)
            return refuse(&row->refusal, "%s is given, but %s with that input is not modelled",
                          name.chars, row->form.name);
        row_input *input = &row->inputs[index];
        input->is_given = true;
        ascq_status status = read_tensor(row, fields, i, &input->tensor);
        if (status == ASCQ_OK && json_array_size(fields[RANGES]))
            status = read_range(row, entry(fields[RANGES], i), input);
        TRY(in_context(&row->refusal, name.chars, status));
    }
    return ASCQ_OK;
}

static ascq_status read_outputs(list_row *row, json_t *const fields[], size_t first)
{
    const ascq_op *op = row->op;
    const size_t end = max_size(json_array_size(fields[SHAPES]), json_array_size(fields[DTYPES]));
    for (size_t at = first, i = 0; at < end; at++, i++) {
        const json_t *shape = item_at(fields[SHAPES], at);
        const json_t *dtype = entry(fields[DTYPES], at);
        const bool is_idle = row->form.has_idle_output && i == (size_t)op->output_count;
        if (json_is_null(shape) || is_none(dtype) || is_idle)
            continue;
        if (i >= (size_t)op->output_count)
            return refuse(&row->refusal, "the row has %zu outputs, but %s has %d", end - first,
                          op->name, op->output_count);
        /* In the place of a shape, TTK also takes the name of a rule that infers it. */
        row->outputs[i].ndim = -1;
        TRY(in_context(&row->refusal, op->outputs[i].name,
                       json_is_array(shape) ? read_tensor(row, fields, at, &row->outputs[i])
                                            : read_row_dtype(row, dtype, &row->outputs[i].dtype)));
        row->declared_outputs |= BIT(i);
    }
    return ASCQ_OK;
}

static ascq_status read_kernel_tensors(const ttk_row *in)
{
    json_t *fields[FIELD_COUNT];
    TRY(read_fields(in, input_columns, fields));
    TRY(read_inputs(in->row, fields, json_array_size(fields[SHAPES])));
    TRY(read_fields(in, output_columns, fields));
    return read_outputs(in->row, fields, 0);
}

static ascq_status read_aclnn_tensors(const ttk_row *in)
{
    json_t *fields[FIELD_COUNT];
    json_t *indexes = NULL;
    TRY(read_fields(in, aclnn_columns, fields));
    TRY(read_tuple(in, "output_tensor_indexes", false, &indexes));
    const int64_t count = (int64_t)json_array_size(fields[SHAPES]);
    const int outputs = in->row->form.outputs ? in->row->form.outputs : in->row->op->output_count;
    int64_t inputs = json_array_size(indexes) ? count : count - outputs;
    if (in->row->form.inputs && !json_array_size(indexes))
        inputs = (int64_t)min_size((size_t)count, vendor_input_count(in->row->op, &in->row->form));
    for (size_t i = 0; i < json_array_size(indexes); i++) {
        const json_t *value = json_array_get(indexes, i);
        const int64_t index = json_integer_value(value);
        if (!json_is_integer(value) || index < -count || index >= count)
            return refuse(&in->row->refusal,
                          "output_tensor_indexes is %s, but the row has %lld tensors",
                          literal_text(indexes).chars, (long long)count);
        inputs = (int64_t)min_size((size_t)inputs, (size_t)((index + count) % count));
    }
    inputs = inputs < 0 ? 0 : inputs;
    TRY(read_inputs(in->row, fields, (size_t)inputs));
    return read_outputs(in->row, fields, (size_t)inputs);
}

/* TTK merges attributes1 to attributes9 over the first column. */
static ascq_status read_attributes(const ttk_row *in)
{
    json_t *merged = NULL;
    for (int i = 0; i <= 9; i++) {
        text column = {""};
        text_append(&column, "attributes%.0d", i);
        json_t *attrs = NULL;
        TRY(read_literal(in, column.chars, &attrs));
        if (is_none(attrs))
            continue;
        if (!json_is_object(attrs))
            return refuse(&in->row->refusal, "%s is %s, but it must be a dict such as {'axis': -1}",
                          column.chars, literal_text(attrs).chars);
        if (merged)
            json_object_update(merged, attrs);
        else
            merged = attrs;
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(merged, name, value) TRY(set_row_attr(in->row, name, value));
    return ASCQ_OK;
}

/* A series or one of its models, such as Ascend910B3; 0 for a chip that has no model here. */
static uint32_t soc_bit(const char *name)
{
    ascq_soc soc = ASCQ_DEFAULT_SOC;
    return ascq_soc_parse(name, &soc, NULL) == ASCQ_OK ? BIT(soc) : 0;
}

static ascq_status read_chips(const ttk_row *in)
{
    list_row *row = in->row;
    json_t *series = NULL;
    TRY(read_tuple(in, "soc_series", false, &series));
    bool names_one = false;
    for (size_t i = 0; i < json_array_size(series); i++) {
        const text name = literal_text(json_array_get(series, i));
        const bool is_barred = name.chars[0] == '-';
        names_one |= !is_barred;
        *(is_barred ? &row->barred_socs : &row->named_socs) |= soc_bit(name.chars + is_barred);
    }
    if (names_one && !row->named_socs)
        return refuse(&row->refusal, "soc_series is %s, but it must name %s",
                      literal_text(series).chars,
                      soc_set_text(SOC_310P | SOC_910B | SOC_950 | SOC_KIRIN).chars);
    return ASCQ_OK;
}

static ascq_status read_cells(const ttk_row *in)
{
    const bool is_aclnn = has_column(in->table, aclnn_columns[SHAPES]);
    bool is_enabled = true;
    TRY(read_switch(in->table, "is_enabled", in->row, &is_enabled));
    in->row->is_disabled = !is_enabled;
    TRY(set_row_op(in->row, cell(in->table, is_aclnn ? "api_name" : "op_name")));
    TRY((is_aclnn ? read_aclnn_tensors : read_kernel_tensors)(in));
    TRY(read_attributes(in));
    return read_chips(in);
}

ascq_status read_ttk_row(table *table, list_row *row)
{
    name_row(row, "%s", cell(table, "testcase_name"));
    const ttk_row in = {table, row, json_array()};
    const ascq_status status = read_cells(&in);
    json_decref(in.literals);
    return status;
}
