#include "cli/suite/stamp.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool stat_in(const char *folder, const char *name, struct stat *status)
{
    path file;
    return join_path(folder, name, &file, NULL) == ASCQ_OK && stat(file.chars, status) == 0;
}

/* The sizes and times of a case's own input files. */
static json_t *input_versions(const test_case *test, int input)
{
    json_t *versions = json_array();
    for (int rank = 0; rank < test->ranks && *test->inputs[input].file.chars; rank++) {
        path name;
        struct stat status;
        if (input_path(test, input, rank, &name, NULL) == ASCQ_OK &&
            stat(file_part(name.chars, NULL).chars, &status) == 0)
            json_array_append_new(versions, json_pack("[oII]", json_text(base_name(name.chars)),
                                                      (json_int_t)status.st_size,
                                                      (json_int_t)nanoseconds(status.st_mtim)));
    }
    return versions;
}

static json_t *input_definition(const row_input *input, const test_case *test, int index)
{
    const ascq_distribution given = input->distribution;
    return json_pack("[sissO?O?o]", tensor_text(&test->inputs[index].tensor).chars, (int)given.law,
                     float_text(given.a).chars, float_text(given.b).chars, input->planted,
                     input->elements, input_versions(test, index));
}

json_t *row_definition(const list_row *row, const test_case *test)
{
    const ascq_op *op = test->op;
    json_t *parts = json_pack("{sssisisi}", "op", op->name, "soc", (int)test->plan.soc, "ranks",
                              test->ranks, "forced_key", test->options.key);
    if (unusual_overflow_mode(test))
        json_object_set_new(parts, "overflow_mode", json_string(unusual_overflow_mode(test)));
    for (int i = 0; i < op->input_count; i++)
        if (test->inputs[i].given)
            json_object_set_new(parts, op->inputs[i].name,
                                input_definition(&row->inputs[i], test, i));
    for (int i = 0; i < op->attr_count; i++) {
        char value[ASCQ_ATTR_TEXT_SIZE] = "";
        ascq_attrs_get(op, &test->attrs, op->attrs[i].name, value, NULL);
        json_object_set_new(parts, op->attrs[i].name,
                            row->attr_ranges[i] ? json_incref(row->attr_ranges[i])
                                                : json_string(value));
    }
    return parts;
}

json_t *read_stamp(const char *folder)
{
    path file;
    if (join_path(folder, STAMP_NAME, &file, NULL) != ASCQ_OK)
        return NULL;
    return json_load_file(file.chars, 0, NULL);
}

bool files_are_untouched(const char *folder, const json_t *stamp)
{
    struct stat stamped;
    if (!stat_in(folder, STAMP_NAME, &stamped))
        return false;
    json_t *files = json_object_get(stamp, "files");
    const char *name = NULL;
    json_t *size = NULL;
    json_object_foreach(files, name, size)
    {
        struct stat status;
        if (!stat_in(folder, name, &status) || status.st_size != json_integer_value(size) ||
            nanoseconds(status.st_mtim) > nanoseconds(stamped.st_mtim))
            return false;
    }
    return json_object_size(files) > 0;
}

/* The warnings that come of the data, which a run that skips the folder does not see. */
static const struct {
    warning_kind kind;
    const char *field;
} kept_warnings[] = {{WARNING_SUSPECT, "suspect"}, {WARNING_DEGENERATE, "degenerate"}};

void recall_warnings(const json_t *stamp, test_case *test)
{
    for (size_t k = 0; k < COUNT_OF(kept_warnings); k++) {
        const json_t *warnings = json_object_get(stamp, kept_warnings[k].field);
        for (size_t i = 0; i < json_array_size(warnings); i++)
            add_warning(&test->warnings, kept_warnings[k].kind, "%s",
                        literal_text(json_array_get(warnings, i)).chars);
    }
}

static void keep_warnings(json_t *stamp, const warning_list *list)
{
    for (size_t k = 0; k < COUNT_OF(kept_warnings); k++) {
        json_t *warnings = json_array();
        for (int i = 0; i < list->count; i++)
            if (list->items[i].kind == kept_warnings[k].kind)
                json_array_append_new(warnings, json_text(list->items[i].message.chars));
        json_object_set_new(stamp, kept_warnings[k].field, warnings);
    }
}

static void list_files(const char *folder, const char *pattern, int ranks, json_t *files)
{
    for (int rank = 0; rank < ranks && *pattern; rank++) {
        path name;
        struct stat status;
        if (expand_rank(pattern, rank, &name, NULL) == ASCQ_OK &&
            stat_in(folder, name.chars, &status))
            json_object_set_new(files, name.chars, json_integer(status.st_size));
    }
}

ascq_status write_stamp(const char *folder, json_t *recipe, const test_case *test,
                        ascq_error *error)
{
    path file;
    TRY(join_path(folder, STAMP_NAME, &file, error));
    json_t *files = json_object();
    list_files(folder, CASE_FILE_NAME, 1, files);
    for (int i = 0; i < test->op->input_count; i++)
        list_files(folder, test->inputs[i].file.chars, test->ranks, files);
    for (int i = 0; i < test->plan.output_count; i++)
        list_files(folder, test->outputs[i].file.chars, test->ranks, files);

    json_t *stamp = json_pack("{sOso}", "recipe", recipe, "files", files);
    keep_warnings(stamp, &test->warnings);
    char *dump = json_dumps(stamp, JSON_COMPACT);
    json_decref(stamp);
    const ascq_status status = dump ? write_whole_file(file.chars, dump, strlen(dump), error)
                                    : fail(error, ASCQ_NO_MEMORY, "out of memory");
    free(dump);
    return status;
}
