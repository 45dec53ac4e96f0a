#include "cli/files/report_file.h"
#include "cli/page/page.h"
#include "cli/verdict/criteria.h"
#include "cli/verdict/junit.h"
#include "cli/verdict/merge.h"
#include "cli/verdict/picture.h"
#include "cli/verdict/report.h"
#include "cli/verdict/request.h"

#include <stdio.h>
#include <stdlib.h>

/* A test for each output, and a skipped one for what went unchecked. Each holds the whole
 * report, and so its warnings. */
static ascq_status write_junit(const invocation *call, const ascq_verdict *verdict,
                               const char *lines, const char *file)
{
    junit junit = {0};
    for (int i = 0; i < verdict->output_count; i++) {
        const ascq_output_verdict *output = &verdict->outputs[i];
        const text unchecked = unchecked_part(verdict, i);
        if (output->checked_ranks)
            junit_add(&junit, call->words[0], output->name,
                      output->wrong ? JUNIT_FAILED : JUNIT_PASSED, output_summary(output).chars,
                      lines);
        if (*unchecked.chars)
            junit_add(&junit, call->words[0], unchecked.chars, JUNIT_SKIPPED, "not checked", NULL);
    }
    if (!verdict->passed && !wrong_count(verdict))
        junit_add(&junit, call->words[0], "warnings", JUNIT_FAILED, FAILED_BY_WARNING, lines);
    const ascq_status status = junit_write(&junit, verdict->op, file, call->error);
    junit_free(&junit);
    return status;
}

/* The text has them too, so it is enough where both streams lead to one place. */
static void print_verdict_warnings(const invocation *call, const ascq_evidence *evidence)
{
    if (!call->json && is_same_place("/dev/stdout", "/dev/stderr"))
        return;
    for (int i = 0; i < evidence->warning_count; i++)
        print_notice("warning: %s", evidence->warnings[i].words);
}

static ascq_status deliver(const invocation *call, const judged_case *judged)
{
    const test_case *test = judged->test;
    const check_report *report = judged->report;
    const char *lines = judged->lines;
    const char *html_file = option_value(call, "html");
    const char *junit_file = option_value(call, "junit");
    const char *picture_file = option_value(call, "picture");
    TRY(picture_file ? write_picture(&report->verdict, picture_file, call->error) : ASCQ_OK);
    TRY(junit_file ? write_junit(call, &report->verdict, lines, junit_file) : ASCQ_OK);
    TRY(html_file ? write_check_page(judged, call->words[0], html_file, call->error) : ASCQ_OK);
    print_warnings(&test->warnings);
    print_verdict_warnings(call, &report->evidence);
    if (!call->json) {
        fputs(lines, stdout);
        return ASCQ_OK;
    }
    json_t *object = report_json(report);
    json_t *of_call = warnings_json(&test->warnings);
    json_array_extend(json_object_get(object, "warnings"), of_call);
    json_decref(of_call);
    if (judged->command)
        json_object_set_new(object, "explain", json_text(judged->command));
    print_json(object);
    return ASCQ_OK;
}

void discard_check_reports(const invocation *call)
{
    discard_report(REPORT_JUNIT, option_value(call, "junit"));
    discard_report(REPORT_PICTURE, option_value(call, "picture"));
    discard_report(REPORT_PAGE, option_value(call, "html"));
}

static ascq_status run(invocation *call)
{
    test_case test;
    TRY(case_from_invocation(call, &test));
    TRY(plan_case(&test, call->team, call->error));
    check_request request = check_request_for(NULL);
    TRY(read_request(call, &test, &request));
    TRY(require_report_place(REPORT_JUNIT, option_value(call, "junit"), call->error));
    TRY(require_report_place(REPORT_PICTURE, option_value(call, "picture"), call->error));
    TRY(require_report_place(REPORT_PAGE, option_value(call, "html"), call->error));

    check_report report;
    progress_bar bar = progress_begin("checking");
    ascq_status status = check_case(&test, &request, call->team, call->team->rank ? NULL : &bar,
                                    &report, call->error);
    progress_end(&bar);
    call->mismatch = !report.verdict.passed;
    if (status != ASCQ_OK || call->team->rank)
        return status;

    judged_case judged = {.test = &test, .request = &request, .report = &report};
    status = word_report(&judged, call, call->words, call->word_count, call->error);
    if (status == ASCQ_OK)
        status = deliver(call, &judged);
    free_words(&judged);
    return status;
}

static const option_info options[] = {
    {"actual", "DIR|NAME=FILE", "the device's outputs; may be repeated; FILE may hold {rank}"},
    {"only", "NAME,...", "checks only these outputs"},
    {"rank", "R", "checks only this rank of a collective"},
    {"proof-only", NULL, "turns the statistical test of matmuls off"},
    {"strict", NULL, "fails a pass that has a warning, such as that it tests little"},
    {"junit", "FILE", "also writes the verdict as JUnit XML"},
    {"html", "FILE",
     "also writes the report as one offline page: maps, charts, and the first wrong element's "
     "steps"},
    {"picture", "FILE.png", "also draws where the errors lie: red is wrong, blue admissible"},
    {"criterion", "NAME,...", "adds " CRITERION_NAMES},
    TOLERANCE_OPTIONS,
};

const command command_check = {
    "check",
    "judge a device's outputs, and name the bug",
    "ascq check CASE --actual DIR\n"
    "ascq check CASE --actual NAME=FILE...\n"
    "ascq check OP NAME=FILE... ATTR=VALUE... --actual DIR",
    "Holds each element against the range that a correct device may give. Exits with 0 if all\n"
    "lie within, else with 1; --criterion does not change that. The files in DIR are named as\n"
    "`ascq run` or the case names them. One file may hold all ranks' outputs, one after another.\n"
    "A failing report names the bug that it looks like, and ends with an `ascq explain` command.",
    "ascq check mycase --actual device_out\n"
    "ascq check mycase --actual 'c=out_{rank}.bin' --criterion mixed --junit report.xml",
    options,
    COUNT_OF(options),
    TAKES_JSON | TAKES_CALL | TAKES_MACHINE | TAKES_MPI,
    run};
