#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_DATA_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_DATA_H

#include "data/groups.h"
#include "ops/swiglu_group_quant/op.h"

static inline grouping swiglu_grouping(const batch *batch, const swiglu_call *call)
{
    return call->group_index ? grouping_of(batch, call->groups, call->rows)
                             : (grouping){.groups = 1, .rows = call->rows};
}

/* Edges and exact data: x, weight or scale. */
void swiglu_solved_values(const batch *batch, const swiglu_call *call);

#endif
