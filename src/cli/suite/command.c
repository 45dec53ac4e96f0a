/* `ascq suite`: its options, and its exit status. */
#include "cli/files/report_file.h"
#include "cli/suite/coverage.h"
#include "cli/suite/suite.h"

#include <stdlib.h>

/* Cells that were edited by hand cannot be told from those of another chip or version. */
static ascq_status save_cover(const char *file, const char *bytes, size_t size, ascq_error *error)
{
    struct stat facts;
    const bool changes = stat(file, &facts) == 0 && facts.st_size && !file_holds(file, bytes, size);
    TRY(write_report(REPORT_COVER, file, bytes, size, error));
    if (changes)
        print_notice("warning: %s held another covering list, which is now replaced", file);
    return ASCQ_OK;
}

static ascq_status write_cover(invocation *call, const char *op_name)
{
    const ascq_op *op = NULL;
    TRY(require_words(call, 0, 0));
    TRY(ascq_op_find(op_name, &op, call->error));
    if (call->team->rank != 0)
        return ASCQ_OK;
    path file = {""};
    const char *out = option_value(call, "out");
    const bool names_folder = out && (is_folder(out) || !*base_name(out));
    if (out)
        TRY(make_path(&file, call->error, names_folder ? "%s/%s.csv" : "%s", out, op->name));

    char *bytes = NULL;
    size_t size = 0;
    FILE *list = open_memstream(&bytes, &size);
    if (!list)
        return refuse_errno(call->error, "write", "the list");
    ascq_status status = write_covering_list(list, op, call->options.soc, call->error);
    if (fclose(list) != 0)
        status = refuse_errno(call->error, "write", "the list");
    if (status == ASCQ_OK && out)
        status = save_cover(file.chars, bytes, size, call->error);
    else if (status == ASCQ_OK)
        fwrite(bytes, 1, size, stdout);
    free(bytes);
    return status;
}

/* CI systems count from 0 or from 1, so 0/N is N/N. */
static ascq_status read_shard(const invocation *call, suite *suite)
{
    const char *typed = option_value(call, "shard");
    if (!typed)
        return ASCQ_OK;
    char *slash = NULL;
    const long long index = strtoll(typed, &slash, 10);
    int64_t count = 0;
    if (slash == typed || *slash != '/' || !parse_integer(slash + 1, &count) || count < 1 ||
        count > MAX_LIST_ROWS || index < 0 || index > count)
        return refuse(call->error,
                      "--shard is \"%.64s\", but it must be I/N, such as 1/4, with I at most N and "
                      "N from 1 to %d",
                      typed, MAX_LIST_ROWS);
    suite->shard = (int)(index ? index : count);
    suite->shard_count = (int)count;
    return ASCQ_OK;
}

static ascq_status read_defaults(const invocation *call, list_defaults *defaults)
{
    const char *op = option_value(call, "op");
    const char *dtype = option_value(call, "dtype");
    defaults->ranks = call->ranks;
    if (op)
        TRY(in_context(call->error, "--op", ascq_op_find(op, &defaults->op, call->error)));
    if (dtype)
        TRY(in_context(call->error, "--dtype", read_dtype(dtype, &defaults->dtype, call->error)));
    for (int i = 1; i < call->word_count; i++) {
        const char *word = call->words[i];
        const char *equals = strchr(word, '=');
        char *name = equals ? strndup(word, (size_t)(equals - word)) : NULL;
        const bool is_set =
            name && json_object_set_new(defaults->attrs, name, json_text(equals + 1)) == 0;
        free(name);
        if (!is_set)
            return refuse(call->error, "\"%.64s\" follows the list, but only ATTR=VALUE may", word);
    }
    return ASCQ_OK;
}

static ascq_status read_places(invocation *call, suite *suite)
{
    suite->list = call->words[0];
    suite->plan_only = option_value(call, "plan-only");
    suite->actual = option_value(call, "actual");
    suite->out = suite->plan_only ? NULL : option_value(call, "out");
    if (suite->actual && suite->plan_only)
        return refuse(call->error, "--actual needs the cases' data, which --plan-only leaves out");
    if (suite->actual && !is_folder(suite->actual))
        return refuse(call->error, "--actual is \"%s\", but that is no folder", suite->actual);
    if (!suite->actual && option_value(call, "junit"))
        return refuse(call->error, "--junit holds verdicts, so it needs --actual");
    if (!suite->out && !suite->plan_only && !(suite->actual && is_folder(suite->list)))
        return refuse(call->error, "--out must name the folder of the cases; or use --plan-only");
    if (suite->out && !*suite->out)
        return refuse(call->error, "--out is empty, but it must name a folder");
    if (suite->out && !suite->actual && is_same_place(suite->out, suite->list))
        return refuse(call->error, "--out is the list itself, but it must be another folder");
    return ASCQ_OK;
}

static ascq_status read_settings(invocation *call, suite *suite)
{
    TRY(require_words(call, 1, INT_MAX));
    TRY(read_places(call, suite));
    TRY(read_defaults(call, &suite->defaults));
    TRY(read_shard(call, suite));
    suite->has_seed = option_value(call, "seed");
    TRY(option_integer(call, "seed", 0, INT64_MAX, &suite->seed));
    const char *kind = option_value(call, "data");
    suite->has_kind = kind;
    if (kind)
        TRY(in_context(call->error, "--data",
                       ascq_data_kind_parse(kind, &suite->kind, call->error)));
    return read_check_options(call, &suite->request);
}

/* Shards may share --out, so each has reports of its own. */
static ascq_status report_path(const suite *suite, const char *stem, const char *extension,
                               path *to)
{
    text shard = {""};
    if (suite->shard_count > 1)
        text_append(&shard, ".%dof%d", suite->shard, suite->shard_count);
    return make_path(to, suite->call->error, "%s/%s%s.%s", suite->out, stem, shard.chars,
                     extension);
}

/* Each is empty if there is no place for it. Without --actual, `junit` is an earlier run's. */
typedef struct {
    path csv;
    path junit;
} report_names;

static ascq_status name_reports(const suite *suite, report_names *names)
{
    *names = (report_names){{""}, {""}};
    if (suite->out) {
        TRY(report_path(suite, "summary", "csv", &names->csv));
        TRY(report_path(suite, "junit", "xml", &names->junit));
    }
    const char *named = option_value(suite->call, "junit");
    return named ? make_path(&names->junit, suite->call->error, "%s", named) : ASCQ_OK;
}

static void discard_both(const report_names *names)
{
    discard_report(REPORT_SUMMARY, names->csv.chars);
    discard_report(REPORT_JUNIT, names->junit.chars);
}

void discard_suite_reports(const invocation *call)
{
    discard_report(REPORT_JUNIT, option_value(call, "junit"));
    discard_report(REPORT_PAGE, option_value(call, "html"));
    invocation silent = *call;
    silent.error = NULL;
    suite suite = {.call = &silent, .out = option_value(call, "out")};
    report_names names;
    if (option_value(call, "actual") && suite.out && *suite.out &&
        read_shard(&silent, &suite) == ASCQ_OK && name_reports(&suite, &names) == ASCQ_OK)
        discard_both(&names);
}

/* A failed verdict outranks a refusal, which is in the summary either way. */
static ascq_status conclude(const suite *suite, const json_t *results)
{
    invocation *call = suite->call;
    call->mismatch = count_rows(results, ROW_FAILED) > 0;
    if (call->mismatch)
        return ASCQ_OK;
    const bool allows_refused = option_value(call, "allow-refused");
    const json_t *first = NULL;
    size_t refused = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const row_outcome outcome = outcome_of(result);
        if ((outcome == ROW_ERROR || (outcome == ROW_REFUSED && !allows_refused)) && !refused++)
            first = result;
    }
    if (refused)
        return refuse(call->error, "%zu of %zu rows refused; the first is %.100s: %s", refused,
                      json_array_size(results), json_string_value(json_object_get(first, "name")),
                      json_string_value(json_object_get(first, "cause")));
    /* A shard that is past the end of the list has no rows, and the other shards judge them all. */
    if (suite->actual && json_array_size(results) && !count_rows(results, ROW_PASSED))
        return refuse(call->error, "nothing was judged: %zu rows are refused, and %zu disabled",
                      count_rows(results, ROW_REFUSED), count_rows(results, ROW_DISABLED));
    return ASCQ_OK;
}

static ascq_status report(const suite *suite, const report_names *names, const json_t *results,
                          json_t *coverages)
{
    const invocation *call = suite->call;
    if (call->json)
        print_json(summary_json(results, coverages));
    else if (option_value(call, "folders"))
        print_folders(results);
    else
        print_summary(results, coverages);
    if (*names->csv.chars)
        TRY(write_summary_csv(results, names->csv.chars, call->error));
    if (suite->actual && *names->junit.chars)
        TRY(write_summary_junit(results, suite->list, names->junit.chars, call->error));
    if (option_value(call, "html"))
        TRY(write_summary_page(results, suite->list, option_value(call, "html"), call->error));
    return conclude(suite, results);
}

static ascq_status run_and_report(suite *suite, json_t **results, json_t **coverages)
{
    invocation *call = suite->call;
    report_names names;
    TRY(read_settings(call, suite));
    TRY(name_reports(suite, &names));
    TRY(require_report_place(REPORT_SUMMARY, names.csv.chars, call->error));
    TRY(require_report_place(REPORT_JUNIT, suite->actual ? names.junit.chars : NULL, call->error));
    TRY(require_report_place(REPORT_PAGE, option_value(call, "html"), call->error));
    ascq_status status = run_suite(suite, results, coverages);
    if (call->team->rank != 0)
        return status;
    if (status == ASCQ_OK)
        status = report(suite, &names, *results, *coverages);
    else
        discard_both(&names);
    /* Earlier verdicts are not on these cases. */
    if (!suite->actual && (status != ASCQ_OK || count_rows(*results, ROW_MADE)))
        discard_report(REPORT_JUNIT, names.junit.chars);
    return status;
}

static ascq_status run(invocation *call)
{
    const char *covered = option_value(call, "cover");
    if (covered)
        return write_cover(call, covered);
    suite suite = {.call = call,
                   .defaults = {.dtype = ASCQ_NO_DTYPE, .attrs = json_object()},
                   .shard = 1,
                   .shard_count = 1,
                   .request = check_request_for(NULL)};
    json_t *results = NULL;
    json_t *coverages = NULL;
    const ascq_status status = run_and_report(&suite, &results, &coverages);
    json_decref(results);
    json_decref(coverages);
    json_decref(suite.defaults.attrs);
    return status;
}

static const option_info options[] = {
    {"out", "DIR", "where each row gets a case folder; with --cover, the list's file"},
    {"plan-only", NULL, "plans each row, and writes nothing"},
    {"seed", "N", "from which each row's data and drawn attributes follow; 0 by default"},
    {"data", "KIND", "default, edges, exact, llm or ties, in the place of the list's ranges"},
    {"op", "OP", "the operator of a list of MC2 shapes"},
    {"dtype", "DTYPE", "the dtype of a list of MC2 shapes"},
    {"filter", "PATTERN", "only rows whose name contains this or matches it as a glob; may repeat"},
    {"shard", "I/N", "only every Nth row, from the Ith on; 0/N is N/N"},
    {"allow-refused", NULL,
     "rows that the operator refuses do not make the exit status 2, unless none is left to judge"},
    {"folders", NULL,
     "prints only the folder of each row that has a case, for a script to loop on"},
    {"actual", "DIR", "judges a device's outputs, which lie in folders named as those of --out"},
    {"junit", "FILE", "where the verdicts go; by default junit.xml in --out"},
    {"html", "FILE", "also writes one page, with a table that leads to each failure"},
    {"proof-only", NULL, "turns the statistical test of matmuls off"},
    {"strict", NULL, "fails a pass that has a warning"},
    {"criterion", "NAME", "adds one of the vendor's criteria to each verdict in the JUnit file"},
    {"cover", "OP", "writes a short list that reaches every key, dtype and pair of options"},
};

const command command_suite = {
    "suite",
    "make or check a case for each row of a case list",
    "ascq suite LIST --out DIR [--actual DIR] [OPTION...]\n"
    "ascq suite LIST --plan-only [OPTION...]\n"
    "ascq suite SHAPES --op OP --dtype DTYPE --ranks N [ATTR=VALUE...] --out DIR\n"
    "ascq suite --cover OP [--soc SOC] [--out FILE]",
    "LIST is TTK's CSV, ATK's JSON, a CSV of MC2 shapes, or a folder of cases. A refused row is\n"
    "listed with its cause, and the rest go on. A second run skips the rows that are finished.\n"
    "--soc and --ranks serve the rows that name none. The exit status is 1 if a verdict failed,\n"
    "else 2 if a row was refused.",
    "ascq suite --cover swiglu_group_quant --out list.csv\n"
    "ascq suite list.csv --data edges --out cases\n"
    "ascq suite list.csv --out cases --actual cases --junit junit.xml",
    options,
    COUNT_OF(options),
    TAKES_JSON | TAKES_CALL | TAKES_MACHINE | TAKES_MPI,
    run};
