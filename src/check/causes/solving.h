/* Causes that are worked out from the device's values, and not chosen from a list. */
#ifndef ASCQ_CHECK_CAUSES_SOLVING_H
#define ASCQ_CHECK_CAUSES_SOLVING_H

#include "check/causes/inquiry.h"

/* Says which of the scales and the data is right, and by what rule the device found its scales.
 * Returns the wrong outputs that are right for the device's own scales, as bits. */
uint32_t relate_scales_and_data(diagnosis *diagnosis);

/* Finds the other rows, columns or groups of the inputs for which the output is right. */
void solve_for_inputs(diagnosis *diagnosis);

/* Finds how often each rank's part, or each stretch of K, counts in the device's sums. */
void solve_for_terms(diagnosis *diagnosis);

#endif
