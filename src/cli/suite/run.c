/* The way through a list: which rows are chosen, which process takes each, and their results. */
#include "cli/suite/suite.h"

#include "cli/golden.h"
#include "cli/suite/coverage.h"
#include "cli/suite/names.h"
#include "cli/suite/settle.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_OPERATORS = 64,
    ROW_OVERHEAD_BYTES = 1 << 16, /* What making a folder costs, as bytes of data. */
    LONG_ROW_BYTES = 1 << 26      /* From here on, a row has a progress bar of its own. */
};

/* The list is gone through twice. The survey writes nothing, so that a list that is spoilt further
 * down, or too large for the disk, is refused before any work. */
typedef struct {
    const suite *suite;
    char *bytes; /* NULL for a folder of cases. */
    size_t size;
    bool is_survey;
    bool has_warned_of_encoding;
    json_t *folders;
    size_t drawn;    /* This process's failures that have HTML. */
    size_t matched;  /* Rows that pass --filter. */
    double *loads;   /* The cost of the rows that each process has taken. */
    double own_load; /* In the end. */
    uint64_t disk_bytes;
    uint64_t digest; /* Of the chosen rows, to hold the processes to one list. */
    progress_bar bar;
    test_case test;
    coverage coverages[MAX_OPERATORS];
    json_t *results;
} journey;

static bool passes_filter(const invocation *call, const char *name)
{
    const char *pattern = NULL;
    int count = 0;
    for (; (pattern = option_value_at(call, "filter", count)); count++)
        if (strstr(name, pattern) || fnmatch(pattern, name, 0) == 0)
            return true;
    return count == 0;
}

/* Every process works this out alike: the least loaded one takes the row. */
static bool takes_row(journey *journey, uint64_t bytes)
{
    const team *team = journey->suite->call->team;
    int taker = 0;
    for (int rank = 1; rank < team->size; rank++)
        taker = journey->loads[rank] < journey->loads[taker] ? rank : taker;
    journey->loads[taker] += (double)bytes + ROW_OVERHEAD_BYTES;
    return taker == team->rank;
}

static void count_coverage(journey *journey)
{
    const test_case *test = &journey->test;
    planned_call call = {test->op, test->ranks, .attrs = test->attrs, .plan = test->plan};
    for (int i = 0; i < test->op->input_count; i++) {
        call.inputs[i] = test->inputs[i].tensor;
        call.given_inputs |= test->inputs[i].given ? BIT(i) : 0;
    }
    for (int i = 0; i < MAX_OPERATORS; i++)
        if (ascq_op_at(i) == test->op) {
            journey->coverages[i].op = test->op;
            add_call(&journey->coverages[i], &call);
        }
}

/* A row that is too large by itself is refused by itself, and one that is there needs no room. */
static void count_disk(journey *journey, const char *folder, uint64_t bytes)
{
    const suite *suite = journey->suite;
    path made;
    if (suite->out && !suite->actual && join_path(suite->out, folder, &made, NULL) == ASCQ_OK &&
        !is_folder(made.chars) && require_disk_room(suite->out, bytes, NULL) == ASCQ_OK)
        journey->disk_bytes += bytes;
}

static void do_row(journey *journey, const row_task *task, uint64_t bytes)
{
    const suite *suite = journey->suite;
    const int rank = suite->call->team->rank;
    const bool is_long = rank == 0 && bytes >= LONG_ROW_BYTES;
    progress_bar row_bar = progress_begin(task->row->case_file ? "case" : task->folder);
    if (is_long)
        progress_end(&journey->bar);
    json_t *result = work_on_row(suite, task, is_long ? &row_bar : NULL);
    progress_end(&row_bar);
    json_object_set_new(result, "index", json_integer((json_int_t)journey->matched));
    journey->drawn += json_object_get(result, "drawing") != NULL;
    json_array_append_new(journey->results, result);
    if (rank == 0)
        progress_update(&journey->bar, journey->loads[rank] / journey->own_load);
}

/* Before the filter, since a row that it misses would take its note along. */
static void note_foreign_name(journey *journey, list_row *row)
{
    note_row(row, "its name is not UTF-8, so reports have ? for each byte past ASCII");
    if (row->case_file || journey->has_warned_of_encoding || journey->suite->call->team->rank != 0)
        return;
    journey->has_warned_of_encoding = true;
    print_notice(
        "warning: %s: line %zu has a case name that is not UTF-8, so --filter may miss it; "
        "save the list as UTF-8, which a spreadsheet calls \"CSV UTF-8\"",
        journey->suite->list, row->line);
}

static ascq_status visit_row(void *context, list_row *row, ascq_error *error)
{
    (void)error;
    journey *journey = context;
    const suite *suite = journey->suite;
    if (!is_utf8(row->name))
        note_foreign_name(journey, row);
    bool is_repeat = false;
    const text claimed = claim_folder(row->name, journey->folders, &is_repeat);
    const char *folder = row->case_file ? row->name : claimed.chars;
    if (!passes_filter(suite->call, row->name) ||
        journey->matched++ % (size_t)suite->shard_count != (size_t)suite->shard - 1)
        return ASCQ_OK;
    if (!row->case_file && strcmp(folder, row->name) != 0)
        note_row(row, "%sits folder is %s", is_repeat ? "the name repeats, so " : "", folder);
    if (row->is_disabled)
        set_error(&row->refusal, ASCQ_INVALID, "the list disables the row: is_enabled is false");

    /* 53 bits, which every reader of JSON keeps. */
    const row_task task = {row, &journey->test, folder,
                           mix_name((uint64_t)suite->seed, folder) >> 11,
                           option_value(suite->call, "html") && journey->drawn < MOST_DRAWN};
    const bool is_planned = settle_row(row, suite->call, task.seed, task.test) == ASCQ_OK;
    const uint64_t bytes = is_planned ? case_folder_bytes(task.test, FILE_RAW) : 0;
    journey->digest = mix_name(journey->digest + bytes + task.seed, folder);
    const bool is_mine = takes_row(journey, suite->plan_only ? 0 : bytes);
    if (journey->is_survey) {
        count_disk(journey, folder, bytes);
        return ASCQ_OK;
    }
    if (is_planned && suite->call->team->rank == 0)
        count_coverage(journey);
    if (is_mine)
        do_row(journey, &task, suite->plan_only ? 0 : bytes);
    return ASCQ_OK;
}

static ascq_status go_through(journey *journey, ascq_error *error)
{
    const suite *suite = journey->suite;
    json_object_clear(journey->folders);
    journey->matched = 0;
    memset(journey->loads, 0, (size_t)suite->call->team->size * sizeof *journey->loads);
    list_reader reader = {suite->defaults, visit_row, journey, 0};
    const char *const skipped[] = {suite->out ? suite->out : suite->actual, suite->actual, NULL};
    TRY(in_context(error, suite->list,
                   journey->bytes ? read_list(journey->bytes, journey->size, &reader, error)
                                  : read_case_tree(suite->list, skipped, &reader, error)));
    if (!journey->matched)
        return refuse(error, "--filter matches none of the %zu rows of %s", reader.row_count,
                      suite->list);
    return ASCQ_OK;
}

static ascq_status survey(journey *journey, ascq_error *error)
{
    const suite *suite = journey->suite;
    team *team = suite->call->team;
    if (!is_folder(suite->list))
        TRY(read_small_file(suite->list, MAX_LIST_BYTES, &journey->bytes, &journey->size, error));
    journey->is_survey = true;
    TRY(go_through(journey, error));
    journey->is_survey = false;
    journey->own_load = journey->loads[team->rank];
    if (journey->disk_bytes)
        TRY(require_disk_room(suite->out, journey->disk_bytes, error));
    text summary = {""};
    text_append(&summary, "%zu rows with the digest %016" PRIx64, journey->matched,
                journey->digest);
    return team_require_same(team, "the list", summary.chars, error);
}

/* Puts the arrays that lie end to end in `bytes` into one, in the list's order. */
static json_t *merge_results(const char *bytes, size_t size, size_t matched)
{
    json_t *slots = json_array();
    for (size_t i = 0; i <= matched; i++)
        json_array_append(slots, json_null());
    json_error_t parse = {0};
    json_t *part = NULL;
    for (size_t at = 0; (part = json_loadb(bytes + at, size - at, JSON_DISABLE_EOF_CHECK, &parse));
         at += (size_t)parse.position) {
        for (size_t i = 0; i < json_array_size(part); i++) {
            json_t *result = json_array_get(part, i);
            json_array_set(slots, (size_t)json_integer_value(json_object_get(result, "index")),
                           result);
        }
        json_decref(part);
    }
    json_t *merged = json_array();
    for (size_t i = 0; i <= matched; i++)
        if (!is_none(json_array_get(slots, i)))
            json_array_append(merged, json_array_get(slots, i));
    json_decref(slots);
    return merged;
}

static ascq_status gather_results(journey *journey, ascq_error *error)
{
    team *team = journey->suite->call->team;
    if (team->size == 1)
        return ASCQ_OK;
    char *mine = json_dumps(journey->results, JSON_COMPACT);
    if (!mine)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    void *all = NULL;
    size_t size = 0;
    const ascq_status status = team_gather(team, mine, strlen(mine), &all, &size, error);
    if (all) {
        json_decref(journey->results);
        journey->results = merge_results(all, size, journey->matched);
    }
    free(mine);
    free(all);
    return status;
}

static ascq_status travel(journey *journey, json_t *coverages, ascq_error *error)
{
    TRY(survey(journey, error));
    journey->bar = progress_begin("suite");
    const ascq_status status = go_through(journey, error);
    progress_end(&journey->bar);
    TRY(status);
    for (int i = 0; i < MAX_OPERATORS; i++)
        if (journey->coverages[i].op)
            json_array_append_new(coverages, coverage_json(&journey->coverages[i]));
    return gather_results(journey, error);
}

ascq_status run_suite(const suite *suite, json_t **results, json_t **coverages)
{
    ascq_error *error = suite->call->error;
    journey journey = {.suite = suite, .folders = json_object(), .results = json_array()};
    journey.loads = calloc((size_t)suite->call->team->size, sizeof *journey.loads);
    *coverages = json_array();
    const ascq_status status = journey.loads && journey.folders && journey.results
                                   ? travel(&journey, *coverages, error)
                                   : fail(error, ASCQ_NO_MEMORY, "out of memory");
    *results = journey.results;
    json_decref(journey.folders);
    free(journey.loads);
    free(journey.bytes);
    return status;
}
