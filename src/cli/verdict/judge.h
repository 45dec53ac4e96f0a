/* The verdict on a case, from the files of a device's outputs. */
#ifndef ASCQ_CLI_VERDICT_JUDGE_H
#define ASCQ_CLI_VERDICT_JUDGE_H

#include "ascq/check.h"
#include "ascq/compare.h"
#include "cli/case.h"

enum {
    MAX_CRITERIA = ASCQ_CRITERION_REQUANT_V2 + 1,
    ID_SIZE = 64
};

typedef struct {
    int count;
    ascq_tolerance items[MAX_CRITERIA];
} criterion_list;

/* Start from check_request_for. */
typedef struct {
    const char *folder;           /* Has the outputs that `files` does not name; may be NULL. */
    path files[ASCQ_MAX_OUTPUTS]; /* Empty, or a name that may hold "{rank}". */
    uint32_t only;                /* Bit i asks for output i; 0 for all that are given. */
    int rank;
    bool is_repeat; /* The files were read before, so nothing is remarked of them. */
    ascq_check_options options;
    criterion_list criteria; /* Shown beside the verdict, which they do not change. */
} check_request;

/* For every output and rank, in `folder`. */
static inline check_request check_request_for(const char *folder)
{
    return (check_request){
        .folder = folder, .rank = ASCQ_ALL_RANKS, .options = ASCQ_CHECK_OPTIONS_INIT};
}

enum {
    DOUBT_HIDDEN_FILE,
    DOUBT_OWN_GOLDEN,
    DOUBT_KINDS
};

/* About 100 KB. */
typedef struct {
    ascq_verdict verdict;
    ascq_evidence evidence;
    ascq_warning doubts[DOUBT_KINDS]; /* Of the files. Those with an id end up in `evidence`. */
    char hypothesis_ids[ASCQ_MAX_HYPOTHESES]
                       [ID_SIZE]; /* Copies, which can go to another process. */
    path files[ASCQ_MAX_OUTPUTS]; /* What was read; empty for an unchecked output. */
    int criterion_count;
    /* Over the checked ranks: passed if each passed, with the counts added up. */
    ascq_comparison criteria[MAX_CRITERIA][ASCQ_MAX_OUTPUTS];
} check_report;

/* From --proof-only, --strict and --criterion. */
ascq_status read_check_options(const invocation *call, check_request *request);

/* Takes a planned case. A missing or wrongly sized file is refused. With a team of several, each
 * process reads its own rank's files, and rank 0 gets the report on all. `bar` may be NULL. */
ascq_status check_case(const test_case *test, const check_request *request, team *team,
                       progress_bar *bar, check_report *report, ascq_error *error);

#endif
