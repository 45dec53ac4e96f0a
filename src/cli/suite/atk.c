/* ATK's JSON: an array of cases, each with its tensors and attributes in `inputs`. */
#include "cli/suite/list.h"

#include "cli/json.h"
#include "core/util.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static const char *string_field(const json_t *object, const char *name)
{
    const char *string = json_string_value(json_object_get(object, name));
    return string ? string : "";
}

/* ATK leaves an argument out by the range "null". */
static bool is_left_out(const json_t *range)
{
    const json_t *value = json_array_size(range) == 1 ? json_array_get(range, 0) : range;
    return json_is_string(value) && strcasecmp(json_string_value(value), "null") == 0;
}

/* {"name": "nd", "mean": ..., "std": ...}, where each is a number or a range to draw one from. */
static ascq_status read_normal(list_row *row, const json_t *range, row_input *input)
{
    static const char *const names[] = {"mean", "std"};
    bool is_normal = same_word(string_field(range, "name"), "nd");
    for (size_t i = 0; i < COUNT_OF(names) && is_normal; i++) {
        const json_t *field = json_object_get(range, names[i]);
        const size_t size = json_array_size(field);
        double low = 0;
        double high = 0;
        is_normal = literal_number(size ? json_array_get(field, 0) : field, &low) &&
                    literal_number(size ? json_array_get(field, size - 1) : field, &high);
        *(i ? &input->distribution.b : &input->distribution.a) = (float)(low / 2 + high / 2);
        if (low != high)
            note_row(row, "a %s is the middle of its range, %s", names[i],
                     literal_text(field).chars);
    }
    input->distribution.law = ASCQ_LAW_NORMAL;
    if (is_normal)
        return ASCQ_OK;
    return refuse(&row->refusal,
                  "range_values is %s, but it must be a range, or \"nd\" with a mean and a std",
                  literal_text(range).chars);
}

static ascq_status read_tensor(list_row *row, const json_t *argument, ascq_tensor *tensor)
{
    TRY(read_json_shape(json_object_get(argument, "shape"), tensor, &row->refusal));
    return read_row_dtype(row, json_object_get(argument, "dtype"), &tensor->dtype);
}

static ascq_status read_input(list_row *row, const json_t *argument, row_input *input)
{
    if (input->is_given)
        return refuse(&row->refusal, "it is given twice");
    input->is_given = true;
    TRY(read_tensor(row, argument, &input->tensor));
    json_t *range = json_object_get(argument, "range_values");
    if (json_is_object(range))
        return read_normal(row, range, input);
    return is_none(range) ? ASCQ_OK : read_range(row, range, input);
}

static ascq_status read_tensor_argument(list_row *row, const char *name, const json_t *argument)
{
    const ascq_op *op = row->op;
    if (is_none(json_object_get(argument, "shape")))
        return ASCQ_OK;
    const int output = find_tensor(op->outputs, op->output_count, name);
    if (output >= 0) {
        row->declared_outputs |= BIT(output);
        return in_context(&row->refusal, name, read_tensor(row, argument, &row->outputs[output]));
    }
    int input = find_tensor(op->inputs, op->input_count, name);
    if (input < 0)
        TRY(ascq_op_input(op, name, &input, &row->refusal));
    if (!is_none(json_object_get(argument, "outlier_values")))
        note_row(row, "the outlier_values of %s are not used", op->inputs[input].name);
    return in_context(&row->refusal, name, read_input(row, argument, &row->inputs[input]));
}

static ascq_status read_argument(list_row *row, const json_t *argument)
{
    const char *name = string_field(argument, "name");
    const char *type = string_field(argument, "type");
    json_t *range = json_object_get(argument, "range_values");
    if (is_left_out(range))
        return ASCQ_OK;
    if (same_word(type, "tensor"))
        return read_tensor_argument(row, name, argument);
    if (!same_word(type, "attr") && !same_word(type, "scalar"))
        return refuse(&row->refusal,
                      "the type of \"%.64s\" is \"%.64s\", but it must be tensor, attr or scalar",
                      name, type);
    if (is_idle_attr(&row->form, name, "any"))
        return ASCQ_OK;
    const int index = find_attr(row->op, name);
    if (index < 0 || json_array_size(range) < 2)
        return set_row_attr(row, name,
                            json_array_size(range) == 1 ? json_array_get(range, 0) : range);
    if (row->attr_ranges[index])
        return refuse(&row->refusal, "%s is given twice", name);
    row->attr_ranges[index] = json_incref(range);
    return ASCQ_OK;
}

static ascq_status read_case(const json_t *source, list_row *row)
{
    const char *call = string_field(source, "aclnn_name");
    const char *name = *call ? call : string_field(source, "name");
    const json_t *id = json_object_get(source, "id");
    if (!is_none(id))
        name_row(row, "%s_%s", name,
                 json_is_string(id) ? json_string_value(id) : literal_text(id).chars);
    const json_t *arguments = json_object_get(source, "inputs");
    if (!*name || !json_is_array(arguments))
        return refuse(&row->refusal, "an ATK case must be an object with an aclnn_name and an "
                                     "array of inputs");
    text full_name = {""};
    text_append(&full_name, "%s%.64s", *call && strncasecmp(call, "aclnn", 5) != 0 ? "aclnn" : "",
                name);
    TRY(set_row_op(row, full_name.chars));
    if (row->form.atk_refusal)
        return refuse(&row->refusal, "a list of %s for ATK cannot be read: %s", row->form.name,
                      row->form.atk_refusal);
    for (size_t i = 0; i < json_array_size(arguments); i++)
        TRY(read_argument(row, json_array_get(arguments, i)));
    return ASCQ_OK;
}

typedef struct {
    const char *at;
    const char *end;
    size_t line;
} cursor;

static void advance(cursor *in, size_t bytes)
{
    for (; bytes; bytes--)
        in->line += *in->at++ == '\n';
}

static void skip_space(cursor *in)
{
    while (in->at < in->end && isspace((unsigned char)*in->at))
        advance(in, 1);
}

static bool take(cursor *in, char wanted)
{
    skip_space(in);
    const bool is_there = in->at < in->end && *in->at == wanted;
    advance(in, is_there);
    skip_space(in);
    return is_there;
}

/* Jansson gets one case at a time, so memory does not grow with the list. */
static ascq_status read_element(cursor *in, list_reader *reader, ascq_error *error)
{
    const size_t room = min_size((size_t)(in->end - in->at), MAX_ROW_BYTES);
    json_error_t parse;
    json_t *source = json_loadb(
        in->at, room, JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &parse);
    if (!source && parse.position >= MAX_ROW_BYTES)
        return refuse(error, "line %zu starts a case of more than %d bytes, which is the limit",
                      in->line, MAX_ROW_BYTES);
    if (!source && json_error_code(&parse) == json_error_invalid_utf8)
        return refuse(error, "line %zu is not UTF-8; save the list as that",
                      in->line + (size_t)parse.line - 1);
    if (!source)
        return refuse(error, "line %zu is not JSON: %s", in->line + (size_t)parse.line - 1,
                      parse.text);
    list_row row = new_row(in->line);
    read_case(source, &row);
    json_decref(source);
    advance(in, (size_t)parse.position);
    return deliver_row(reader, &row, error);
}

static ascq_status read_array(const char *bytes, size_t size, list_reader *reader,
                              ascq_error *error)
{
    cursor in = {bytes, bytes + size, 1};
    if (!take(&in, '['))
        return refuse(error, "it is a JSON object, but ATK's list is an array; for cases in this "
                             "program's own format, name their folder");
    for (bool is_first = true; !take(&in, ']'); is_first = false) {
        if (!is_first && !take(&in, ','))
            return refuse(error, "line %zu is not JSON: a comma or ']' must follow a case",
                          in.line);
        TRY(read_element(&in, reader, error));
    }
    if (in.at < in.end)
        return refuse(error, "line %zu is not JSON: text follows the array", in.line);
    return ASCQ_OK;
}

/* The length of the word at `at` if Python's json writes it for a number that JSON lacks, or 0. */
static size_t non_finite_length(const char *at, const char *end)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if ((size_t)(end - at) >= strlen(words[i]) && memcmp(at, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    return 0;
}

/* Jansson refuses those words, but a range takes them as strings. Returns the new size. */
static size_t quote_non_finite(const char *at, const char *end, char *copy)
{
    char *to = copy;
    for (bool is_in_string = false; at < end;) {
        const size_t word = is_in_string ? 0 : non_finite_length(at, end);
        const size_t length = word ? word : *at == '\\' && at + 1 < end ? 2 : 1;
        is_in_string ^= *at == '"';
        if (word)
            *to++ = '"';
        to = mempcpy(to, at, length);
        if (word)
            *to++ = '"';
        at += length;
    }
    return (size_t)(to - copy);
}

ascq_status read_atk_list(const char *bytes, size_t size, list_reader *reader, ascq_error *error)
{
    char *copy = malloc(2 * size);
    if (!copy)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    const ascq_status status =
        read_array(copy, quote_non_finite(bytes, bytes + size, copy), reader, error);
    free(copy);
    return status;
}
