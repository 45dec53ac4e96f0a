/* What the text of a verdict and the command's warnings both say. */
#ifndef ASCQ_CHECK_VERDICT_TEXT_H
#define ASCQ_CHECK_VERDICT_TEXT_H

#include "ascq/check.h"

#define TESTS_LITTLE "ranges this wide test little, and a wrong output may pass; use --data exact"

/* Whether the narrowest test that is on allows a quarter of the RMS, or more, on each side. */
static inline bool tests_little(const ascq_output_verdict *output)
{
    const bool is_proof_only = output->statistical_width < 0;
    return (is_proof_only ? output->range_width : output->statistical_width) >= 0.25;
}

#endif
