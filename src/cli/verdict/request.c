#include "cli/verdict/request.h"

#include "cli/verdict/criteria.h"

#include <unistd.h>

static ascq_status find_output(const test_case *test, const char *name, int *index,
                               ascq_error *error)
{
    TRY(ascq_op_output(test->op, name, index, error));
    if (*index >= test->plan.output_count)
        return refuse(error, "this call has no output %s (%s)", name,
                      test->op->outputs[*index].about);
    return ASCQ_OK;
}

static ascq_status name_file(check_request *request, int output, const char *file,
                             const char *entry, ascq_error *error)
{
    if (*request->files[output].chars)
        return refuse(error,
                      "%s and %s are given for one output; for ranks, put {rank} in one name",
                      request->files[output].chars, file);
    return make_path(&request->files[output], error, "%s%s%s", file, *entry ? ":" : "", entry);
}

/* A file without NAME= is the one output that is asked for, or a safetensors file with several. */
static ascq_status take_bare_file(const test_case *test, const char *file, check_request *request,
                                  ascq_error *error)
{
    const uint32_t asked = request->only ? request->only : BIT(test->plan.output_count) - 1;
    if (!has_rank_field(file) && access(file_part(file, NULL).chars, F_OK))
        return refuse_errno(error, "open", file);
    if (__builtin_popcount(asked) == 1)
        return name_file(request, __builtin_ctz(asked), file, "", error);
    if (format_of_file(file) != FILE_SAFETENSORS)
        return refuse(error, "%s is no folder; say which output it is, as in %s=%s", file,
                      test->op->outputs[0].name, file);
    for (int i = 0; i < test->plan.output_count; i++)
        if (asked & BIT(i))
            TRY(name_file(request, i, file, test->op->outputs[i].name, error));
    return ASCQ_OK;
}

static ascq_status take_actual(const test_case *test, const char *value, check_request *request,
                               ascq_error *error)
{
    if (is_folder(value)) {
        if (request->folder)
            return refuse(error, "%s and %s are both folders, but one is allowed", request->folder,
                          value);
        request->folder = value;
        return ASCQ_OK;
    }
    const size_t length = strcspn(value, "=/");
    if (value[length] != '=')
        return take_bare_file(test, value, request, error);
    text name = {""};
    text_append(&name, "%.*s", (int)length, value);
    int output = 0;
    TRY(find_output(test, name.chars, &output, error));
    if (!value[length + 1])
        return refuse(error, "%s has no file after it", value);
    return name_file(request, output, value + length + 1, "", error);
}

ascq_status read_request(const invocation *call, const test_case *test, check_request *request)
{
    for (int use = 0; option_value_at(call, "only", use); use++)
        for (const char *names = option_value_at(call, "only", use); names;) {
            int output = 0;
            TRY(in_context(call->error, "--only",
                           find_output(test, next_item(&names).chars, &output, call->error)));
            request->only |= BIT(output);
        }
    const char *value = NULL;
    if (call->command == &command_check || option_value(call, "actual"))
        TRY(required_option(call, "actual", &value));
    for (int use = 0; (value = option_value_at(call, "actual", use)); use++)
        TRY(in_context(call->error, "--actual", take_actual(test, value, request, call->error)));

    int64_t rank = ASCQ_ALL_RANKS;
    TRY(option_integer(call, "rank", 0, test->ranks - 1, &rank));
    if (rank != ASCQ_ALL_RANKS && call->team->size > 1)
        return refuse(call->error, "--rank checks one rank in one process: leave out --mpi");
    request->rank = (int)rank;
    return read_check_options(call, request);
}
