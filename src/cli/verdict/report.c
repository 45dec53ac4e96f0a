#include "cli/verdict/report.h"

#include "check/where.h"
#include "cli/verdict/criteria.h"
#include "cli/verdict/explanation.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

text output_summary(const ascq_output_verdict *output)
{
    text line = {""};
    text_append(&line, "%s: %" PRId64 " of %" PRId64 " elements are wrong%s%s", output->name,
                output->wrong, output->identical + output->admissible + output->wrong,
                output->wrong && *output->where ? ", " : "", output->wrong ? output->where : "");
    return line;
}

text unchecked_part(const ascq_verdict *verdict, int output)
{
    const ascq_output_verdict *judged = &verdict->outputs[output];
    text part = {""};
    if (judged->checked_ranks < verdict->ranks)
        text_append(&part, "%s", judged->name);
    if (judged->checked_ranks && *part.chars) {
        text_append(&part, " on ranks ");
        append_ranks(&part, judged->is_checked, verdict->ranks, false);
    }
    return part;
}

static char *report_text(const check_report *report, const char *command)
{
    const ascq_verdict *verdict = &report->verdict;
    char *lines = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&lines, &size);
    if (!stream)
        return NULL;
    char ours[ASCQ_VERDICT_TEXT_SIZE];
    ascq_report_text(verdict, &report->evidence, ours, sizeof ours);
    fputs(ours, stream);
    if (report->criterion_count)
        fputs("Beside that verdict:\n", stream);
    for (int i = 0; i < report->criterion_count; i++)
        for (int output = 0; output < verdict->output_count; output++)
            if (verdict->outputs[output].checked_ranks)
                fprintf(stream, "  %s: %s\n", verdict->outputs[output].name,
                        comparison_text(&report->criteria[i][output]).chars);
    if (command)
        fprintf(stream, BEFORE_COMMAND "%s\n", command);
    fclose(stream);
    return lines;
}

ascq_status word_report(judged_case *judged, const invocation *call, const char *const case_words[],
                        int count, ascq_error *error)
{
    ascq_element first;
    const bool has_wrong = find_first_wrong(&judged->report->verdict, &first);
    judged->command =
        has_wrong ? explain_command(call, case_words, count, judged->test, judged->request, &first)
                  : NULL;
    judged->lines = report_text(judged->report, judged->command);
    return judged->lines && (judged->command || !has_wrong)
               ? ASCQ_OK
               : fail(error, ASCQ_NO_MEMORY, "out of memory");
}

void free_words(judged_case *judged)
{
    free(judged->lines);
    free(judged->command);
}

static json_t *ranks_json(const ascq_output_verdict *output, int ranks, bool checked)
{
    json_t *list = json_array();
    for (int rank = 0; rank < ranks; rank++)
        if (!output->is_checked[rank] != checked)
            json_array_append_new(list, json_integer(rank));
    return list;
}

static json_t *finding_json(const ascq_output_verdict *output, const ascq_finding *finding)
{
    if (!output->wrong)
        return NULL;
    json_t *index = json_array();
    for (int i = 0; i < output->shape.ndim; i++)
        json_array_append_new(index, json_integer(finding->index[i]));
    return json_pack("{si so ss? so sI so sI so s[oo]}", "rank", finding->rank, "index", index,
                     "test", ascq_test_name(finding->test), "inputs", json_text(finding->inputs),
                     "code", (json_int_t)finding->code, "value", number_json(finding->value),
                     "golden_code", (json_int_t)finding->golden_code, "golden",
                     number_json(finding->golden), "range", number_json(finding->low),
                     number_json(finding->high));
}

static json_t *width_json(double width)
{
    return width < 0 ? NULL : number_json(width);
}

static json_t *output_json(const check_report *report, int index)
{
    const ascq_output_verdict *output = &report->verdict.outputs[index];
    json_t *tests = json_array();
    for (unsigned test = 1; ascq_test_name((ascq_test)test); test *= 2)
        if (output->failed_tests & test)
            json_array_append_new(tests, json_string(ascq_test_name((ascq_test)test)));
    json_t *criteria = json_array();
    for (int i = 0; i < report->criterion_count; i++)
        json_array_append_new(criteria, comparison_json(&report->criteria[i][index]));

    json_t *object = tensor_json(&output->shape);
    json_object_update_new(
        object, json_pack("{so so sb sI sI sI sI so so* so* so* so* so* so}", "file",
                          json_text(report->files[index].chars), "ranks",
                          ranks_json(output, report->verdict.ranks, true), "passed", !output->wrong,
                          "identical", (json_int_t)output->identical, "admissible",
                          (json_int_t)output->admissible, "wrong", (json_int_t)output->wrong,
                          "not_judged", (json_int_t)output->not_judged, "failed_tests", tests,
                          "range_width", width_json(output->range_width), "statistical_width",
                          width_json(output->statistical_width), "where",
                          output->wrong ? json_text(output->where) : NULL, "first",
                          finding_json(output, &output->first), "worst",
                          finding_json(output, &output->worst), "criteria", criteria));
    const ascq_output_evidence *evidence = &report->evidence.outputs[index];
    json_object_set_new(object, "tested_share", number_json(evidence->tested_share));
    json_object_set_new(object, "commonest_share", number_json(evidence->commonest_share));
    return object;
}

json_t *verdict_warnings_json(const check_report *report)
{
    json_t *words = json_array();
    for (int i = 0; i < report->evidence.warning_count; i++)
        json_array_append_new(words, json_text(report->evidence.warnings[i].words));
    return words;
}

json_t *report_json(const check_report *report)
{
    const ascq_verdict *verdict = &report->verdict;
    json_t *outputs = json_object();
    json_t *unchecked = json_array();
    for (int i = 0; i < verdict->output_count; i++) {
        const ascq_output_verdict *output = &verdict->outputs[i];
        if (output->checked_ranks)
            json_object_set_new(outputs, output->name, output_json(report, i));
        if (output->checked_ranks < verdict->ranks)
            json_array_append_new(unchecked, json_pack("{ss so}", "output", output->name, "ranks",
                                                       ranks_json(output, verdict->ranks, false)));
    }
    json_t *hypotheses = json_array();
    for (int i = 0; i < verdict->hypothesis_count; i++) {
        const ascq_hypothesis *bug = &verdict->hypotheses[i];
        json_array_append_new(hypotheses,
                              json_pack("{ss so so}", "id", bug->id, "words", json_text(bug->words),
                                        "share", number_json(bug->share)));
    }
    json_t *warning_ids = json_array();
    for (int i = 0; i < report->evidence.warning_count; i++)
        json_array_append_new(warning_ids, json_string(report->evidence.warnings[i].id));
    json_t *observations = json_array();
    for (int i = 0; i < report->evidence.observation_count; i++) {
        const ascq_warning *found = &report->evidence.observations[i];
        json_array_append_new(
            observations, json_pack("{ss so}", "id", found->id, "words", json_text(found->words)));
    }
    return json_pack("{sb ss si so so so so ss? so so}", "passed", verdict->passed, "op",
                     verdict->op, "ranks", verdict->ranks, "outputs", outputs, "unchecked",
                     unchecked, "hypotheses", hypotheses, "observations", observations,
                     "inferred_step", *verdict->inferred_step ? verdict->inferred_step : NULL,
                     "warnings", verdict_warnings_json(report), "warning_ids", warning_ids);
}
