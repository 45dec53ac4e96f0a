/* A report as one page, which has no script and loads nothing. */
#ifndef ASCQ_CLI_PAGE_PAGE_H
#define ASCQ_CLI_PAGE_PAGE_H

#include "cli/page/html.h"
#include "cli/verdict/report.h"

/* Up to the start of its content. */
html start_page(const char *outcome, const char *name);

/* Ends it, and writes the whole file or none of it. */
ascq_status write_page(html *page, const char *file, ascq_error *error);

/* A word such as FAIL, in its colour; and a heading that starts with one. */
void add_badge(html *page, const char *outcome);
void add_heading(html *page, const char *outcome, const char *name);

/* The HTML of a case below its heading, to free(). It reads the files again, for the steps. */
ascq_status draw_case(const judged_case *judged, char **markup, ascq_error *error);

ascq_status write_check_page(const judged_case *judged, const char *name, const char *file,
                             ascq_error *error);

#endif
