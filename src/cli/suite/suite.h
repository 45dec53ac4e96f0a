/* One run of `ascq suite`: what it was asked, and what became of each row. */
#ifndef ASCQ_CLI_SUITE_SUITE_H
#define ASCQ_CLI_SUITE_SUITE_H

#include "cli/suite/list.h"
#include "cli/verdict/judge.h"

enum {
    MOST_DRAWN = 100 /* Failures that a page draws. The later ones have their text. */
};

typedef struct {
    invocation *call;
    const char *list;
    const char *out;    /* NULL with --plan-only. */
    const char *actual; /* NULL without --actual. */
    bool plan_only;
    list_defaults defaults;
    int64_t seed;
    bool has_seed;
    ascq_data_kind kind;
    bool has_kind;
    int shard; /* From 1 to `shard_count`. */
    int shard_count;
    check_request request;
} suite;

typedef enum {
    ROW_PLANNED,
    ROW_MADE,
    ROW_KEPT, /* An earlier run finished it. */
    ROW_PASSED,
    ROW_FAILED,
    ROW_DISABLED, /* From here on, the status is "refused". */
    ROW_REFUSED,
    ROW_ERROR, /* It plans, but its files cannot be read or written. */
    ROW_OUTCOMES
} row_outcome;

/* A row that has been planned, or refused. */
typedef struct {
    list_row *row;
    test_case *test;
    const char *folder; /* Within --out and --actual. */
    uint64_t seed;
    bool is_drawn; /* If it fails. */
} row_task;

/* Makes or judges the row's case. The result is JSON, so that it can go to another process:
 *   name, folder, line, op, soc, key   strings and integers; null where the row has none
 *   outcome                            a row_outcome
 *   cause, details                     why it was refused or failed; a verdict's whole text
 *   flags, notes                       arrays: why it tests nothing; how it differs from the row
 *   warnings                           an array, if it was judged: those of its verdict
 *   explain, bug, drawing              of a failure: its command, its likeliest cause, its HTML */
json_t *work_on_row(const suite *suite, const row_task *task, progress_bar *bar);

/* Goes through the list. Rank 0 gets an array of the chosen rows' results, and one of each
 * operator's coverage_json; both are to be released whatever the status. */
ascq_status run_suite(const suite *suite, json_t **results, json_t **coverages);

static inline row_outcome outcome_of(const json_t *result)
{
    return (row_outcome)json_integer_value(json_object_get(result, "outcome"));
}

/* "" if the result has none. */
const char *string_in(const json_t *result, const char *name);

/* "FAIL", and "failed" as in a count. */
const char *outcome_word(row_outcome outcome);
const char *counted_word(row_outcome outcome);

size_t count_rows(const json_t *results, row_outcome outcome);

/* One line with the row's cause and warnings, to release. */
json_t *message_of(const json_t *result, bool with_notes);

void print_summary(const json_t *results, const json_t *coverages);
void print_folders(const json_t *results);
json_t *summary_json(const json_t *results, json_t *coverages);

/* Leaves the file alone if it already says the same. */
ascq_status write_summary_csv(const json_t *results, const char *file, ascq_error *error);

ascq_status write_summary_junit(const json_t *results, const char *list, const char *file,
                                ascq_error *error);

ascq_status write_summary_page(const json_t *results, const char *list, const char *file,
                               ascq_error *error);

#endif
