/* Reading a case from JSON. */
#include "cli/case.h"

#include "cli/files/tensor_spec.h"
#include "cli/json.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FORMAT,
    OP,
    SOC,
    OVERFLOW_MODE,
    RANKS,
    ATTRS,
    INPUTS,
    OUTPUTS,
    TILING_KEY,
    ABOUT,
    FORCED_KEY,
    NO_HARDWARE_LIMITS,
    NAME,
    REFUSED,
    CASE_FIELDS
};

/* The last two are remarks, which lists of plans have. */
static const char *const case_fields[CASE_FIELDS] = {
    "format", "op",      "soc",        "overflow_mode", "ranks",      "attrs",
    "inputs", "outputs", "tiling_key", "about",         "forced_key", "no_hardware_limits",
    "name",   "refused"};

enum {
    DTYPE_FIELD,
    SHAPE_FIELD,
    LAYOUT_FIELD,
    FILE_FIELD,
    TENSOR_FIELDS
};

static const char *const tensor_fields[TENSOR_FIELDS] = {"dtype", "shape", "layout", "file"};

/* Puts each member of `object` at the index of its name. One that is null counts as absent. */
static ascq_status sort_members(json_t *object, name_list names, const char *what, json_t **members,
                                ascq_error *error)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        int index = 0;
        TRY(find_name(names, what, json_object_iter_key(at), &index, error));
        if (members[index])
            return refuse(error, "the %s \"%s\" is given twice", what, json_object_iter_key(at));
        json_t *value = json_object_iter_value(at);
        members[index] = json_is_null(value) ? NULL : value;
    }
    return ASCQ_OK;
}

static ascq_status read_string(const json_t *value, const char *name, const char **string,
                               ascq_error *error)
{
    *string = json_string_value(value);
    return *string ? ASCQ_OK : refuse_json(error, name, value, "a string");
}

static ascq_status read_integer(const json_t *value, const char *name, int min, int max,
                                int *integer, ascq_error *error)
{
    if (!value)
        return ASCQ_OK;
    int64_t whole = 0;
    if (!read_json_integer(value, &whole) || whole < min || whole > max)
        return refuse(error, "%s is %s, but it must be an integer from %d to %d", name,
                      json_excerpt(value).chars, min, max);
    *integer = (int)whole;
    return ASCQ_OK;
}

static ascq_status read_tensor(json_t *object, case_tensor *to, ascq_error *error)
{
    json_t *members[TENSOR_FIELDS] = {NULL};
    if (!json_is_object(object))
        return refuse_json(error, "it", object, "an object with dtype, shape and file");
    TRY(sort_members(object, NAMES(tensor_fields, TENSOR_FIELDS), "field", members, error));
    to->given = true;
    to->tensor = unknown_tensor();
    const char *string = json_string_value(members[DTYPE_FIELD]);
    if (members[DTYPE_FIELD])
        TRY(ascq_dtype_parse(string ? string : json_excerpt(members[DTYPE_FIELD]).chars,
                             &to->tensor.dtype, error));
    if (members[SHAPE_FIELD])
        TRY(read_json_shape(members[SHAPE_FIELD], &to->tensor, error));
    if (members[LAYOUT_FIELD]) {
        TRY(read_string(members[LAYOUT_FIELD], "layout", &string, error));
        TRY(parse_layout(string, &to->tensor.layout, error));
    }
    if (!members[FILE_FIELD])
        return ASCQ_OK;
    TRY(read_string(members[FILE_FIELD], "file", &string, error));
    return make_path(&to->file, error, "%s", string);
}

static ascq_status read_tensors(json_t *object, const char *what, const ascq_tensor_info *infos,
                                int count, case_tensor *tensors, ascq_error *error)
{
    json_t *members[ASCQ_MAX_INPUTS] = {NULL};
    TRY(sort_members(object, NAMES_IN(infos, count), what, members, error));
    for (int i = 0; i < count; i++)
        if (members[i])
            TRY(in_context(error, infos[i].name, read_tensor(members[i], &tensors[i], error)));
    return ASCQ_OK;
}

/* set_case_attr from a JSON string, number or boolean. null leaves the default. */
static ascq_status set_case_attr_json(test_case *test, const char *name, const json_t *value,
                                      ascq_error *error)
{
    int index = 0;
    TRY(ascq_op_attr(test->op, name, &index, error));
    if (json_is_null(value))
        return ASCQ_OK;
    if (json_is_string(value))
        return set_case_attr(test, name, json_string_value(value), error);
    text typed = {""};
    if (json_is_real(value))
        text_append(&typed, "%.17g", json_real_value(value));
    return set_case_attr(test, name, *typed.chars ? typed.chars : json_excerpt(value).chars, error);
}

static ascq_status read_call(json_t *const *members, test_case *test, ascq_error *error)
{
    for (int field = ATTRS; field <= OUTPUTS; field++)
        if (members[field] && !json_is_object(members[field]))
            return refuse_json(error, case_fields[field], members[field], "an object");
    json_t *attrs = members[ATTRS];
    for (void *at = json_object_iter(attrs); at; at = json_object_iter_next(attrs, at))
        TRY(set_case_attr_json(test, json_object_iter_key(at), json_object_iter_value(at), error));
    const ascq_op *op = test->op;
    TRY(read_tensors(members[INPUTS], "input", op->inputs, op->input_count, test->inputs, error));
    return read_tensors(members[OUTPUTS], "output", op->outputs, op->output_count, test->outputs,
                        error);
}

static ascq_status read_settings(json_t *const *members, test_case *test, ascq_error *error)
{
    const char *string = NULL;
    if (members[SOC]) {
        TRY(read_string(members[SOC], "soc", &string, error));
        TRY(ascq_soc_parse(string, &test->options.soc, error));
    }
    if (members[OVERFLOW_MODE]) {
        TRY(read_string(members[OVERFLOW_MODE], "overflow_mode", &string, error));
        TRY(ascq_overflow_mode_parse(string, &test->options.overflow_mode, error));
    }
    if (members[ABOUT]) {
        TRY(read_string(members[ABOUT], "about", &string, error));
        snprintf(test->about, sizeof test->about, "%s", string);
    }
    const json_t *unlimited = members[NO_HARDWARE_LIMITS];
    if (unlimited && !json_is_boolean(unlimited))
        return refuse_json(error, case_fields[NO_HARDWARE_LIMITS], unlimited, "true or false");
    test->options.no_hardware_limits = json_is_true(unlimited);
    test->states_key = members[TILING_KEY] != NULL;
    TRY(read_integer(members[TILING_KEY], "tiling_key", 0, INT_MAX, &test->stated_key, error));
    TRY(read_integer(members[FORCED_KEY], "forced_key", 0, INT_MAX, &test->options.key, error));
    return read_integer(members[RANKS], "ranks", 1, ASCQ_MAX_RANKS, &test->ranks, error);
}

static ascq_status read_root(json_t *root, test_case *test, ascq_error *error)
{
    /* A later format may have other fields, so its version is the thing to report. */
    json_t *members[CASE_FIELDS] = {NULL};
    const ascq_status sorted =
        sort_members(root, NAMES(case_fields, CASE_FIELDS), "field", members, error);
    const json_t *format = members[FORMAT] ? members[FORMAT] : json_object_get(root, "format");
    int64_t version = 0;
    if (format && !json_is_null(format) &&
        !(read_json_integer(format, &version) && version == CASE_FORMAT))
        return refuse_json(error, "format", format, "1, the only one that this version reads");
    TRY(sorted);
    const char *op_name = NULL;
    TRY(read_string(members[OP], "op", &op_name, error));
    TRY(start_case(test, op_name, error));
    TRY(read_settings(members, test, error));
    return read_call(members, test, error);
}

ascq_status parse_case(const char *json, size_t bytes, test_case *test, ascq_error *error)
{
    json_t *root = NULL;
    TRY(parse_json_object(json, bytes, &root, error));
    const ascq_status status = read_root(root, test, error);
    json_decref(root);
    return status;
}

ascq_status read_case(const char *name, test_case *test, ascq_error *error)
{
    path source;
    const bool in_folder = is_folder(name);
    TRY(join_path(in_folder ? name : "", in_folder ? CASE_FILE_NAME : name, &source, error));
    char *json = NULL;
    size_t bytes = 0;
    TRY(read_small_file(source.chars, MAX_CASE_BYTES, &json, &bytes, error));
    const ascq_status status = parse_case(json, bytes, test, error);
    free(json);
    test->source = source;
    test->folder = folder_of(source.chars);
    return in_context(error, source.chars, status);
}
