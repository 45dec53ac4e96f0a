/* The pieces of an explanation's text, which the command's page has too. */
#ifndef ASCQ_EXPLAIN_WORDS_H
#define ASCQ_EXPLAIN_WORDS_H

#include "ascq/explain.h"
#include "core/text.h"

/* "y[3, 17]", or "c[3, 17] on rank 2". */
text explained_name(const ascq_explanation *explanation);

/* "[1, 1.5]", "[1, 1.5] or NaN", "any value". */
text range_text(const ascq_range *range);

/* "-24 (0xE8)" */
text coded_text(ascq_dtype dtype, double value, uint32_t code);

/* "wrong: outside the range" */
text mark_text(const ascq_explanation *explanation);

/* The heading of a rank's steps in a collective, or of those that follow all ranks'. */
text part_name(int rank);

/* A float32, or an int32 with all its digits. */
text number_text(double value);

#endif
