/* From a row to a planned case: drawn attributes, the ranks and the chip. */
#ifndef ASCQ_CLI_SUITE_SETTLE_H
#define ASCQ_CLI_SUITE_SETTLE_H

#include "cli/case.h"
#include "cli/suite/row.h"

/* The command line's chip and ranks serve where the row names none. A failure is left in
 * `row->refusal`. */
ascq_status settle_row(list_row *row, const invocation *call, uint64_t seed, test_case *test);

#endif
