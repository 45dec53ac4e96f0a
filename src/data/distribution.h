/* The distributions that a caller may put in place of an operator's own. */
#ifndef ASCQ_DATA_DISTRIBUTION_H
#define ASCQ_DATA_DISTRIBUTION_H

#include "data/batch.h"

ascq_status check_distribution(ascq_distribution distribution, ascq_error *error);

/* For the uniform, normal and constant distributions. */
void draw_distribution(const batch *batch, ascq_distribution distribution);

#endif
