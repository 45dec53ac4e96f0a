/* Building a case, from calls or from the command line. */
#include "cli/case.h"

#include "cli/files/tensor_spec.h"

#include <unistd.h>

ascq_status start_case(test_case *test, const char *op_name, ascq_error *error)
{
    memset(test, 0, sizeof *test);
    test->options = (ascq_options)ASCQ_OPTIONS_INIT;
    TRY(ascq_op_find(op_name, &test->op, error));
    test->attrs = ascq_attrs_default(test->op);
    return ASCQ_OK;
}

static ascq_status refuse_repeat(const test_case *test, const char *name, ascq_error *error)
{
    return refuse(error, "%s: %s is given twice", test->op->name, name);
}

ascq_status set_case_attr(test_case *test, const char *name, const char *value, ascq_error *error)
{
    int index = 0;
    TRY(ascq_op_attr(test->op, name, &index, error));
    if (test->given_attrs & BIT(index))
        return refuse_repeat(test, name, error);
    TRY(ascq_attrs_set(test->op, &test->attrs, name, value, error));
    test->given_attrs |= BIT(index);
    return ASCQ_OK;
}

ascq_status set_case_input(test_case *test, const char *name, const ascq_tensor *tensor,
                           const char *file, ascq_error *error)
{
    int index = 0;
    TRY(ascq_op_input(test->op, name, &index, error));
    case_tensor *input = &test->inputs[index];
    if (input->given)
        return refuse_repeat(test, name, error);
    TRY(make_path(&input->file, error, "%s", file ? file : ""));
    input->tensor = *tensor;
    input->given = true;
    return ASCQ_OK;
}

ascq_status set_case_argument(test_case *test, const char *argument, ascq_error *error)
{
    const ascq_op *op = test->op;
    if (strncmp(argument, "soc=", 4) == 0 || strncmp(argument, "ranks=", 6) == 0)
        return refuse(error, "%.64s is an option: write --%.64s", argument, argument);
    if (starts(argument, "overflow_mode="))
        return refuse(error, "%.64s is an option: write --overflow-mode%.64s", argument,
                      strchr(argument, '='));
    const char *names[ASCQ_MAX_INPUTS + COUNT_OF(test->attrs.fields)];
    const int count = op->input_count + op->attr_count;
    for (int i = 0; i < count; i++)
        names[i] = i < op->input_count ? op->inputs[i].name : op->attrs[i - op->input_count].name;
    int index = 0;
    const char *value = NULL;
    TRY(in_context(error, op->name,
                   split_assignment(argument, NAMES(names, (size_t)count), "input or attribute",
                                    &index, &value, error)));
    if (index >= op->input_count)
        return set_case_attr(test, names[index], value, error);
    ascq_tensor tensor;
    const char *file = NULL;
    TRY(in_context(error, names[index], parse_tensor_spec(value, &tensor, &file, error)));
    return set_case_input(test, names[index], &tensor, file, error);
}

ascq_status apply_call_options(const invocation *call, test_case *test)
{
    const ascq_options *given = &call->options;
    ascq_options *options = &test->options;
    if (given->soc != ASCQ_DEFAULT_SOC && options->soc != ASCQ_DEFAULT_SOC &&
        given->soc != options->soc)
        return refuse(call->error, "--soc is %s, but the case is for %s", ascq_soc_name(given->soc),
                      ascq_soc_name(options->soc));
    if (given->overflow_mode && options->overflow_mode &&
        given->overflow_mode != options->overflow_mode)
        return refuse(call->error, "--overflow-mode is %s, but the case is for %s",
                      ascq_overflow_mode_name(given->overflow_mode),
                      ascq_overflow_mode_name(options->overflow_mode));
    if (call->ranks && test->ranks && call->ranks != test->ranks)
        return refuse(call->error, "--ranks is %d, but the case has %d", call->ranks, test->ranks);
    if (given->soc != ASCQ_DEFAULT_SOC)
        options->soc = given->soc;
    if (given->overflow_mode)
        options->overflow_mode = given->overflow_mode;
    if (call->ranks)
        test->ranks = call->ranks;
    if (given->key != ASCQ_ANY_KEY)
        options->key = given->key;
    options->no_hardware_limits |= given->no_hardware_limits;
    options->isa = given->isa;
    options->threads = given->threads;
    return ASCQ_OK;
}

/* Without files, ranks only size the outputs; with files, a guess could leave some out. */
static int default_ranks(const invocation *call, const test_case *test)
{
    if (call->team->transport)
        return call->team->size;
    for (int i = 0; call->command != &command_gen && i < test->op->input_count; i++)
        if (*test->inputs[i].file.chars)
            return 0;
    return DEFAULT_RANKS;
}

static bool names_a_case(const invocation *call)
{
    const char *first = call->words[0];
    const ascq_op *op = NULL;
    if (call->command == &command_gen)
        return false;
    if (call->word_count > 1 && strchr(call->words[1], '='))
        return strpbrk(first, "./") != NULL;
    return access(first, F_OK) == 0 || ascq_op_find(first, &op, NULL) != ASCQ_OK;
}

ascq_status case_from_invocation(const invocation *call, test_case *test)
{
    TRY(require_words(call, 1, INT_MAX));
    if (names_a_case(call)) {
        TRY(require_words(call, 1, 1));
        TRY(read_case(call->words[0], test, call->error));
        return apply_call_options(call, test);
    }
    TRY(start_case(test, call->words[0], call->error));
    for (int i = 1; i < call->word_count; i++)
        TRY(set_case_argument(test, call->words[i], call->error));
    if (test->op->collective && !call->ranks)
        test->ranks = default_ranks(call, test);
    return apply_call_options(call, test);
}

path default_file_name(const test_case *test, const char *tensor_name, file_format format)
{
    path name = {""};
    make_path(&name, NULL, "%s%s.%s", tensor_name, test->op->collective ? ".rank{rank}" : "",
              file_format_names[format]);
    return name;
}
