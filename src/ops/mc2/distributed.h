/* The distributed models with their bound on scratch, in elements, left open for tests. */
#ifndef ASCQ_OPS_MC2_DISTRIBUTED_H
#define ASCQ_OPS_MC2_DISTRIBUTED_H

#include "call/plan.h"

ascq_status mc2_in_panels(const job *job, size_t panel);

#endif
