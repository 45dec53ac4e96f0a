#include "cli/files/report_file.h"
#include "cli/verdict/criteria.h"
#include "cli/verdict/junit.h"
#include "cli/verdict/merge.h"
#include "cli/verdict/report.h"

#include <stdio.h>
#include <stdlib.h>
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

static ascq_status read_request(const invocation *call, const test_case *test,
                                check_request *request)
{
    for (int use = 0; option_value_at(call, "only", use); use++)
        for (const char *names = option_value_at(call, "only", use); names;) {
            int output = 0;
            TRY(in_context(call->error, "--only",
                           find_output(test, next_item(&names).chars, &output, call->error)));
            request->only |= BIT(output);
        }
    const char *value = NULL;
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

static ascq_status deliver(const invocation *call, const test_case *test,
                           const check_report *report, const char *lines)
{
    const char *junit_file = option_value(call, "junit");
    const char *picture_file = option_value(call, "picture");
    TRY(picture_file ? write_picture(&report->verdict, picture_file, call->error) : ASCQ_OK);
    TRY(junit_file ? write_junit(call, &report->verdict, lines, junit_file) : ASCQ_OK);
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
    print_json(object);
    return ASCQ_OK;
}

void discard_check_reports(const invocation *call)
{
    discard_report(REPORT_JUNIT, option_value(call, "junit"));
    discard_report(REPORT_PICTURE, option_value(call, "picture"));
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

    check_report report;
    progress_bar bar = progress_begin("checking");
    ascq_status status = check_case(&test, &request, call->team, call->team->rank ? NULL : &bar,
                                    &report, call->error);
    progress_end(&bar);
    call->mismatch = !report.verdict.passed;
    if (status != ASCQ_OK || call->team->rank)
        return status;

    char *lines = report_text(&report);
    status = lines ? deliver(call, &test, &report, lines)
                   : fail(call->error, ASCQ_NO_MEMORY, "out of memory");
    free(lines);
    return status;
}

static const option_info options[] = {
    {"actual", "DIR|NAME=FILE", "the device's outputs; may be repeated; FILE may hold {rank}"},
    {"only", "NAME,...", "checks only these outputs"},
    {"rank", "R", "checks only this rank of a collective"},
    {"proof-only", NULL, "turns the statistical test of matmuls off"},
    {"strict", NULL, "fails a pass that has a warning"},
    {"junit", "FILE", "also writes the verdict as JUnit XML"},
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
    "`ascq run` or the case names them. One file may hold all ranks' outputs, one after another.",
    "ascq check mycase --actual device_out\n"
    "ascq check mycase --actual 'c=out_{rank}.bin' --criterion mixed --junit report.xml",
    options,
    COUNT_OF(options),
    TAKES_JSON | TAKES_CALL | TAKES_MACHINE | TAKES_MPI,
    run};
