/* Signs that the files which were judged are not the ones that the device wrote. */
#ifndef ASCQ_CLI_VERDICT_DOUBTS_H
#define ASCQ_CLI_VERDICT_DOUBTS_H

#include "cli/verdict/actual.h"

/* Sets each of `report->doubts` from the first of this process's ranks that gives cause for it. */
void find_doubts(const test_case *test, const check_request *request, const actual_data *judged,
                 check_report *report);

#endif
