/* What a folder already holds, and which of that a run may replace. */
#ifndef ASCQ_CLI_EARLIER_H
#define ASCQ_CLI_EARLIER_H

#include "cli/golden.h"

/* How the `about` of a case begins if `gen` made it, and if `suite` did. */
#define MADE_BY_GEN "made by ascq gen"
#define MADE_BY_SUITE "a row of a case list; data"

/* Both are steps of the whole team, to be taken with the folder locked. */

/* For a staged case: refuses to replace any file but those of an earlier case that `gen` or `suite`
 * made. With `retires`, has the commit remove that case's other files. */
ascq_status require_own_case(staging *stage, const destination *to, bool retires,
                             ascq_error *error);

/* For the staged goldens of `test`: refuses to replace another case's inputs, or its goldens unless
 * `gen` or `suite` made them. Any other file may be an earlier golden, which bears no mark. */
ascq_status spare_other_case(staging *stage, const destination *to, const test_case *test,
                             ascq_error *error);

#endif
