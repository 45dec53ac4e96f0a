/* The two drivers with their bound on scratch, in elements of 16 bits, left open for tests. */
#ifndef ASCQ_OPS_MC2_PANELS_H
#define ASCQ_OPS_MC2_PANELS_H

#include "call/plan.h"

ascq_status mc2_run_in_panels(const job *job, size_t panel);
ascq_status mc2_distribute_in_panels(const job *job, size_t panel);

#endif
