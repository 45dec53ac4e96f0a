/* Where `run` and `gen` write, and what they say afterwards. */
#include "cli/golden.h"

#include <stdio.h>

static ascq_status name_tensor(const char *argument, bool writes_inputs, test_case *test,
                               ascq_error *error)
{
    const char *names[ASCQ_MAX_INPUTS + ASCQ_MAX_OUTPUTS];
    path *files[COUNT_OF(names)];
    size_t count = 0;
    for (int i = 0; writes_inputs && i < test->op->input_count; i++) {
        names[count] = test->op->inputs[i].name;
        files[count] = &test->inputs[i].file;
        count += test->inputs[i].given;
    }
    for (int i = 0; i < test->plan.output_count; i++) {
        names[count] = test->op->outputs[i].name;
        files[count++] = &test->outputs[i].file;
    }
    int index = 0;
    const char *file = NULL;
    TRY(split_assignment(argument, NAMES(names, count), "written tensor", &index, &file, error));
    return make_path(files[index], error, "%s", file);
}

ascq_status read_destination(const invocation *call, bool writes_inputs, test_case *test,
                             destination *to)
{
    int format = FILE_RAW;
    TRY(option_choice(call, "format", NAMES(file_format_names, FILE_FORMAT_COUNT), &format));
    *to = (destination){.format = (file_format)format, .team = call->team};
    TRY(required_option(call, "out", &to->folder));
    for (int i = 0; i < ASCQ_MAX_OUTPUTS; i++)
        *test->outputs[i].file.chars = '\0';
    const char *argument = NULL;
    for (int i = 0; (argument = option_value_at(call, "name", i)); i++)
        TRY(in_context(call->error, "--name",
                       name_tensor(argument, writes_inputs, test, call->error)));
    return ASCQ_OK;
}

void report_written(const invocation *call, const test_case *test, const destination *to)
{
    if (call->team->rank != 0)
        return;
    print_warnings(&test->warnings);
    if (call->json) {
        json_t *report = plan_json(test);
        json_object_set_new(report, "folder", json_text(to->folder));
        print_json(report);
    } else {
        print_plan(test);
        printf("written to %s\n", to->folder);
    }
}
