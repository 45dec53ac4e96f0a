/* A check's report as text, as JSON and as a picture. */
#ifndef ASCQ_CLI_VERDICT_REPORT_H
#define ASCQ_CLI_VERDICT_REPORT_H

#include "cli/verdict/judge.h"

/* Lines, the first of which starts with PASS or FAIL, to free(). NULL if memory is short. */
char *report_text(const check_report *report);

/* One line on an output, such as "y: 3 of 128 elements are wrong, in the last column". */
text output_summary(const ascq_output_verdict *output);

/* "y", or "c on ranks 1-3"; empty if all of the output was checked. */
text unchecked_part(const ascq_verdict *verdict, int output);

/* Why a verdict failed that has no wrong element. */
#define FAILED_BY_WARNING "--strict allows no warning"

/* An array of the words of the verdict's warnings. */
json_t *verdict_warnings_json(const check_report *report);

json_t *report_json(const check_report *report);

ascq_status write_picture(const ascq_verdict *verdict, const char *file, ascq_error *error);

#endif
