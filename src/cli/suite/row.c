#include "cli/suite/row.h"

#include "cli/print.h"
#include "core/tensor.h"
#include "core/util.h"
#include "formats/element.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

/* What TTK takes for an end of a range that is None. */
#define OPEN_RANGE_END 2.0

list_row new_row(size_t line)
{
    return (list_row){.line = line, .notes = json_array()};
}

void free_row(list_row *row)
{
    free(row->name);
    json_decref(row->notes);
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++) {
        json_decref(row->inputs[i].planted);
        json_decref(row->inputs[i].elements);
    }
    for (int i = 0; i < MAX_ATTRS; i++)
        json_decref(row->attr_ranges[i]);
}

void name_row(list_row *row, const char *format, ...)
{
    free(row->name);
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&row->name, format, arguments) < 0)
        row->name = NULL;
    va_end(arguments);
}

void note_row(list_row *row, const char *format, ...)
{
    char note[ASCQ_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    json_array_append_new(row->notes, json_text(note));
}

ascq_status set_row_op(list_row *row, const char *name)
{
    TRY(find_vendor_op(name, &row->op, &row->form, &row->refusal));
    row->attrs = ascq_attrs_default(row->op);
    return ASCQ_OK;
}

ascq_status read_row_dtype(list_row *row, const json_t *name, ascq_dtype *dtype)
{
    return read_dtype(literal_text(name).chars, dtype, &row->refusal);
}

/* Appends the numbers of `value`, however they nest. */
static bool gather_numbers(json_t *value, json_t *numbers)
{
    double number = 0;
    if (!json_is_array(value))
        return literal_number(value, &number) && json_array_append(numbers, value) == 0;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!gather_numbers(json_array_get(value, i), numbers))
            return false;
    return true;
}

ascq_status read_range(list_row *row, json_t *range, row_input *input)
{
    const size_t size = json_array_size(range);
    double ends[] = {-OPEN_RANGE_END, OPEN_RANGE_END};
    bool is_range = true;
    input->planted = json_array();
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        json_t *end = json_is_array(range) ? json_array_get(range, size > 1 ? i : 0) : range;
        is_range &= is_none(end) || literal_number(end, &ends[i]);
        /* No draw gives an end that is not finite. */
        if (!isfinite(ends[i]))
            json_array_append(input->planted, end);
    }
    for (size_t i = COUNT_OF(ends); i < size; i++)
        is_range &= gather_numbers(json_array_get(range, i), input->planted);
    if (!is_range || ends[0] > ends[1])
        return refuse(&row->refusal, "the range is %s, but it must be two numbers, the lower first",
                      literal_text(range).chars);

    const float low = (float)(isnan(ends[0]) ? ends[1] : ends[0]);
    const float high = (float)(isnan(ends[1]) ? ends[0] : ends[1]);
    input->distribution =
        (ascq_distribution){low < high ? ASCQ_LAW_UNIFORM : ASCQ_LAW_CONSTANT, low, high};
    return ASCQ_OK;
}

bool takes_value(ascq_dtype dtype, const json_t *value)
{
    if (ascq_dtype_bits(dtype) == 64)
        return json_is_integer(value);
    double number = 0;
    literal_number(value, &number);
    if (dtype == ASCQ_INT32)
        return number == floor(number) && number >= INT32_MIN && number <= INT32_MAX;
    return !dtype_in(dtype, INTEGER_DTYPES) ||
           number == cast_value((encoding){format_of(dtype), ASCQ_RINT, true}, (float)number);
}

static ascq_status set_elements(list_row *row, int index, json_t *value)
{
    row_input *input = &row->inputs[index];
    const char *name = row->op->inputs[index].name;
    if (!input->is_given)
        return refuse(&row->refusal, "the attributes give the values of %s, but it has no shape",
                      name);
    json_decref(input->elements);
    input->elements = json_array();
    if (!gather_numbers(value, input->elements) ||
        (int64_t)json_array_size(input->elements) != ascq_tensor_count(&input->tensor))
        return refuse(&row->refusal, "%s is %s, but it must have one number for each element of %s",
                      name, literal_text(value).chars, shape_text(&input->tensor).chars);
    for (size_t i = 0; i < json_array_size(input->elements); i++)
        if (!takes_value(input->tensor.dtype, json_array_get(input->elements, i)))
            return refuse(&row->refusal,
                          "%s has the value %s, but each must be an integer that %s holds", name,
                          literal_text(json_array_get(input->elements, i)).chars,
                          ascq_dtype_name(input->tensor.dtype));
    return ASCQ_OK;
}

static ascq_status set_ranks(list_row *row, const char *name, const json_t *value)
{
    int64_t ranks = 0;
    if (!parse_integer(literal_text(value).chars, &ranks) || ranks < 1 || ranks > ASCQ_MAX_RANKS)
        return refuse(&row->refusal, "%s is %s, but it must be from 1 to %d", name,
                      literal_text(value).chars, ASCQ_MAX_RANKS);
    row->ranks = (int)ranks;
    return ASCQ_OK;
}

/* fp16 is float16, and aicpu is ai_cpu. */
static const char *own_spelling(const ascq_attr_info *info, const char *typed)
{
    ascq_dtype dtype = ASCQ_NO_DTYPE;
    if (info->kind == ASCQ_ATTR_DTYPE && read_dtype(typed, &dtype, NULL) == ASCQ_OK)
        return ascq_dtype_name(dtype);
    for (size_t i = 0; info->choices && info->choices[i]; i++)
        if (same_word(typed, info->choices[i]))
            return info->choices[i];
    return typed;
}

ascq_status set_row_attr(list_row *row, const char *name, json_t *value)
{
    const ascq_op *op = row->op;
    const text typed = literal_text(value);
    if (is_none(value) || is_idle_attr(&row->form, name, typed.chars))
        return ASCQ_OK;
    const int input = find_tensor(op->inputs, op->input_count, name);
    if (input >= 0)
        return set_elements(row, input, value);
    if (op->collective &&
        (same_word(name, "world_size") || same_word(name, "ranks") || same_word(name, "rank_size")))
        return set_ranks(row, name, value);
    if (op->collective && same_word(name, "group"))
        return ASCQ_OK; /* The communicator's name. */

    int index = find_attr(op, name);
    if (index < 0)
        TRY(ascq_op_attr(op, name, &index, &row->refusal));
    if (row->given_attrs & BIT(index))
        return refuse(&row->refusal, "%s is given twice", op->attrs[index].name);
    row->given_attrs |= BIT(index);
    return ascq_attrs_set(op, &row->attrs, op->attrs[index].name,
                          own_spelling(&op->attrs[index], typed.chars), &row->refusal);
}
