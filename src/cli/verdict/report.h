/* A check's report as text and as JSON. */
#ifndef ASCQ_CLI_VERDICT_REPORT_H
#define ASCQ_CLI_VERDICT_REPORT_H

#include "cli/verdict/judge.h"

/* A report, and what it is on. */
typedef struct {
    const test_case *test;
    const check_request *request;
    const check_report *report;
    /* From word_report: */
    char *lines;   /* The first starts with PASS or FAIL. */
    char *command; /* It explains the first wrong element; NULL if there is none. */
} judged_case;

/* `case_words` name the case on a command line. Free the words whatever the status. */
ascq_status word_report(judged_case *judged, const invocation *call, const char *const case_words[],
                        int count, ascq_error *error);
void free_words(judged_case *judged);

/* One line on an output, such as "y: 3 of 128 elements are wrong, in the last column". */
text output_summary(const ascq_output_verdict *output);

/* "y", or "c on ranks 1-3"; empty if all of the output was checked. */
text unchecked_part(const ascq_verdict *verdict, int output);

#define BEFORE_COMMAND "For the steps of the first wrong element:\n"

/* Why a verdict failed that has no wrong element. */
#define FAILED_BY_WARNING "--strict allows no warning"

/* An array of the words of the verdict's warnings. */
json_t *verdict_warnings_json(const check_report *report);

json_t *report_json(const check_report *report);

#endif
