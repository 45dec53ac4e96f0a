/* `ascq explain`. */
#include "cli/verdict/criteria.h"
#include "cli/verdict/explanation.h"
#include "cli/verdict/request.h"

#include <stdio.h>
#include <stdlib.h>

static json_t *range_json(const ascq_range *range)
{
    return json_pack("{so so sb}", "low", number_json(range->low), "high", number_json(range->high),
                     "has_nan", range->has_nan);
}

static json_t *step_json(const ascq_step *step)
{
    json_t *operands = json_array();
    for (int i = 0; i < ASCQ_MAX_OPERANDS && step->operands[i] >= 0; i++)
        json_array_append_new(operands, json_integer(step->operands[i]));
    return json_pack(
        "{ss ss so so* so so*}", "name", step->name, "operation", step->operation, "operands",
        operands, "rank", step->rank == ASCQ_ALL_RANKS ? NULL : json_integer(step->rank), "value",
        number_json(step->value), "range", step->is_free ? range_json(&step->range) : NULL);
}

static json_t *device_json(const ascq_explanation *found)
{
    return json_pack("{sI so ss ss* so*}", "code", (json_int_t)found->code, "value",
                     number_json(found->value), "mark", ascq_mark_name(found->mark), "test",
                     ascq_test_name(found->test), "agreed",
                     found->test == ASCQ_TEST_AGREEMENT ? number_json(found->agreed) : NULL);
}

static json_t *explanation_json(const test_case *test, const ascq_explanation *found)
{
    json_t *index = json_array();
    for (int dim = 0; dim < found->element.ndim; dim++)
        json_array_append_new(index, json_integer(found->element.index[dim]));
    json_t *steps = json_array();
    for (int i = 0; i < found->step_count; i++)
        json_array_append_new(steps, step_json(&found->steps[i]));
    json_t *notes = json_array();
    for (int i = 0; i < found->note_count; i++)
        json_array_append_new(notes, json_text(found->notes[i]));
    return json_pack("{ss ss ss si so so sI so so so* so* so so}", "op", found->op, "output",
                     found->output, "dtype", ascq_dtype_name(found->shape.dtype), "rank",
                     found->element.rank, "index", index, "steps", steps, "golden_code",
                     (json_int_t)found->golden_code, "golden", number_json(found->golden), "range",
                     range_json(&found->range), "statistical_range",
                     found->has_statistical_test ? range_json(&found->statistical_range) : NULL,
                     "device", found->has_device ? device_json(found) : NULL, "notes", notes,
                     "warnings", warnings_json(&test->warnings));
}

static ascq_status print_explanation(const invocation *call, const test_case *test,
                                     const ascq_explanation *found)
{
    print_warnings(&test->warnings);
    if (option_value(call, "actual") && !found->has_device)
        print_notice("warning: --actual does not give this element's output, %s", found->output);
    if (call->json) {
        print_json(explanation_json(test, found));
        return ASCQ_OK;
    }
    const size_t size = ascq_explanation_text(found, NULL, 0) + 1;
    char *lines = malloc(size);
    if (!lines)
        return fail(call->error, ASCQ_NO_MEMORY, "out of memory");
    ascq_explanation_text(found, lines, size);
    fputs(lines, stdout);
    free(lines);
    return ASCQ_OK;
}

/* Only all ranks' files show whether they agree; but the element's own are enough. */
static ascq_status explain_with_any_ranks(const test_case *test, check_request *request,
                                          const ascq_element *element, ascq_explanation *found,
                                          ascq_error *error)
{
    request->rank = ASCQ_ALL_RANKS;
    const ascq_status status = explain_case(test, request, element, found, error);
    bool has_files = request->folder;
    for (int i = 0; i < ASCQ_MAX_OUTPUTS; i++)
        has_files |= *request->files[i].chars != '\0';
    if (test->ranks == 1 || !has_files || (status == ASCQ_OK && found->has_device))
        return status;
    free(found->steps);
    request->rank = element->rank;
    return explain_case(test, request, element, found, error);
}

/* The last word. Without quotes, a shell splits it at its spaces. */
static ascq_status take_element_word(invocation *call, const char **word)
{
    TRY(require_words(call, 2, INT_MAX));
    *word = call->words[--call->word_count];
    if (strchr(*word, ']') && !strchr(*word, '['))
        return refuse(call->error,
                      "\"%.64s\" is a part of an element: put all of it in quotes, as "
                      "in 'y[3, 17]'",
                      *word);
    return strchr(*word, '=') ? refuse(call->error,
                                       "the last argument is \"%.64s\", but it must be "
                                       "an element, such as 'y[3,17]'",
                                       *word)
                              : ASCQ_OK;
}

static ascq_status run(invocation *call)
{
    const char *word = NULL;
    test_case test;
    ascq_element element;
    check_request request = check_request_for(NULL);
    TRY(take_element_word(call, &word));
    TRY(case_from_invocation(call, &test));
    TRY(plan_case(&test, NULL, call->error));
    TRY(ascq_element_parse(test.op, word, &element, call->error));
    TRY(read_request(call, &test, &request));
    element.rank = request.rank == ASCQ_ALL_RANKS ? 0 : request.rank;

    ascq_explanation found;
    ascq_status status = explain_with_any_ranks(&test, &request, &element, &found, call->error);
    if (status == ASCQ_OK)
        status = print_explanation(call, &test, &found);
    free(found.steps);
    return status;
}

static const option_info options[] = {
    {"actual", "DIR|NAME=FILE", "the device's outputs, as for check"},
    {"only", "NAME,...", "reads only these of them"},
    {"rank", "R", "the element's rank in a collective; 0 by default"},
    {"proof-only", NULL, "turns the statistical test of matmuls off"},
};

const command command_explain = {
    "explain",
    "show each step's value for one element",
    "ascq explain CASE ELEMENT [--actual DIR]\n"
    "ascq explain OP NAME=FILE... ATTR=VALUE... ELEMENT [--actual DIR]",
    "Prints the steps that lead to one element of an output, its golden, and the range that\n"
    "`ascq check` allows it. With --actual it adds the device's value, and whether that is\n"
    "identical, admissible or wrong; the exit status is 0 in each case. A negative index counts\n"
    "from the end.",
    "ascq explain mycase 'y[3,17]' --actual device_out\n"
    "ascq explain mycase 'c[-1,0]' --rank 2",
    options,
    COUNT_OF(options),
    TAKES_JSON | TAKES_CALL | TAKES_MACHINE,
    run};
