/* The distributed model with its bound on scratch, in elements, left open for tests. */
#ifndef ASCQ_OPS_QUANT_ALL_REDUCE_DISTRIBUTED_H
#define ASCQ_OPS_QUANT_ALL_REDUCE_DISTRIBUTED_H

#include "call/plan.h"

ascq_status reduce_in_panels(const job *job, size_t panel);

#endif
