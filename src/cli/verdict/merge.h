/* One report from those of several ranks. */
#ifndef ASCQ_CLI_VERDICT_MERGE_H
#define ASCQ_CLI_VERDICT_MERGE_H

#include "cli/verdict/judge.h"

/* Adds another rank's comparison. `sum` starts zeroed. Its indices are those of the first rank. */
void add_comparison(ascq_comparison *sum, const ascq_comparison *next);

int64_t wrong_count(const ascq_verdict *verdict);

/* Takes each rank's report on its own outputs, in rank order. */
void merge_reports(const check_report *parts, int ranks, check_report *whole);

#endif
