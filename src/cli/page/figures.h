/* The figures of one output. */
#ifndef ASCQ_CLI_PAGE_FIGURES_H
#define ASCQ_CLI_PAGE_FIGURES_H

#include "ascq/check.h"
#include "cli/page/html.h"

/* Where its errors lie, with axes and a legend. */
void draw_map(html *page, const ascq_output_verdict *output, int ranks);

/* Its sampled errors by size, by value, and against the golden. */
void draw_charts(html *page, const ascq_output_verdict *output, const ascq_output_evidence *sample);

#endif
