#include "cli/verdict/explanation.h"

#include "cli/suite/names.h"
#include "cli/verdict/actual.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static ascq_status explain_files(const test_case *test, const check_request *request,
                                 const ascq_element *element, ascq_explanation *result,
                                 ascq_error *error)
{
    team alone = team_alone();
    case_data inputs = {0};
    actual_data actual = {0};
    path found[ASCQ_MAX_OUTPUTS];
    ascq_status status = open_case_data(test, &alone, &inputs, error);
    if (status == ASCQ_OK)
        status = open_actual_data(test, request, inputs.ranks, &actual, found, error);
    if (status == ASCQ_OK)
        status = ascq_explain(&inputs.call, element, actual.outputs, &request->options,
                              &inputs.options, result, error);
    close_actual_data(&actual);
    close_case_data(&inputs);
    return status;
}

ascq_status explain_case(const test_case *test, const check_request *request,
                         const ascq_element *element, ascq_explanation *result, ascq_error *error)
{
    const int room = ASCQ_STEP_ROOM(test->ranks);
    *result = ascq_explanation_of(calloc((size_t)room, sizeof(ascq_step)), room);
    return result->steps ? explain_files(test, request, element, result, error)
                         : fail(error, ASCQ_NO_MEMORY, "out of memory");
}

bool find_first_wrong(const ascq_verdict *verdict, ascq_element *element)
{
    for (int i = 0; i < verdict->output_count; i++) {
        const ascq_output_verdict *output = &verdict->outputs[i];
        if (output->wrong) {
            *element = (ascq_element){i, output->first.rank, output->shape.ndim, {0}};
            memcpy(element->index, output->first.index, sizeof element->index);
            return true;
        }
    }
    return false;
}

/* Bytes that a terminal or a report would change are spelt out, within $'...'. */
static void print_word(FILE *to, const char *word)
{
    bool is_plain = *word;
    bool is_printable = is_utf8(word);
    for (const char *at = word; *at; at++) {
        is_plain &=
            isalnum((unsigned char)*at) || strchr("%+,-./:@_", *at) || (*at == '=' && at > word);
        is_printable &= !iscntrl((unsigned char)*at);
    }
    fputs(is_plain ? " " : is_printable ? " '" : " $'", to);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++)
        if (!is_printable && (!isprint(*at) || *at == '\'' || *at == '\\'))
            fprintf(to, "\\%03o", *at);
        else if (*at == '\'')
            fputs("'\\''", to);
        else
            fputc(*at, to);
    fputs(is_plain ? "" : "'", to);
}

/* A suite's options serve only some rows, so each has the value that the case has taken. */
static void print_call_options(FILE *to, const invocation *call, const test_case *test)
{
    const ascq_options *options = &test->options;
    if (option_value(call, "soc") && ascq_soc_name(options->soc))
        fprintf(to, " --soc %s", ascq_soc_name(options->soc));
    if (option_value(call, "overflow-mode") && options->overflow_mode)
        fprintf(to, " --overflow-mode %s", ascq_overflow_mode_name(options->overflow_mode));
    if (test->op->collective && (call->ranks || !*test->source.chars))
        fprintf(to, " --ranks %d", test->ranks);
    if (option_value(call, "key") && options->key != ASCQ_ANY_KEY)
        fprintf(to, " --key %d", options->key);
    if (option_value(call, "no-hardware-limits"))
        fputs(" --no-hardware-limits", to);
}

static void print_request(FILE *to, const test_case *test, const check_request *request)
{
    if (request->folder) {
        fputs(" --actual", to);
        print_word(to, request->folder);
    }
    for (int i = 0; i < test->plan.output_count; i++) {
        const char *name = test->op->outputs[i].name;
        char named[sizeof(text) + sizeof(path)];
        snprintf(named, sizeof named, "%s=%s", name, request->files[i].chars);
        if (*request->files[i].chars) {
            fputs(" --actual", to);
            print_word(to, named);
        }
        if (request->only & BIT(i))
            fprintf(to, " --only %s", name);
    }
    if (request->options.proof_only)
        fputs(" --proof-only", to);
}

char *explain_command(const invocation *call, const char *const case_words[], int count,
                      const test_case *test, const check_request *request,
                      const ascq_element *element)
{
    char *line = NULL;
    size_t size = 0;
    FILE *to = open_memstream(&line, &size);
    if (!to)
        return NULL;
    fputs("ascq explain", to);
    for (int i = 0; i < count; i++) {
        path no_option;
        const bool is_dashed =
            *case_words[i] == '-' && join_path(".", case_words[i], &no_option, NULL) == ASCQ_OK;
        print_word(to, is_dashed ? no_option.chars : case_words[i]);
    }
    fprintf(to, " '%s[", test->op->outputs[element->output].name);
    for (int dim = 0; dim < element->ndim; dim++)
        fprintf(to, "%s%" PRId64, dim ? "," : "", element->index[dim]);
    fputs("]'", to);
    if (test->ranks > 1)
        fprintf(to, " --rank %d", element->rank);
    print_request(to, test, request);
    print_call_options(to, call, test);
    fclose(to);
    return line;
}
