#ifndef ASCQ_OPS_FLAT_QUANT_DATA_H
#define ASCQ_OPS_FLAT_QUANT_DATA_H

#include "data/batch.h"
#include "ops/flat_quant/op.h"

/* Edges for kronecker_p1 or kronecker_p2. */
void flat_edge_factor(const batch *batch, size_t side);

/* Edges for x, which count on those factors. */
void flat_edge_tokens(const batch *batch, const flat_call *call);

#endif
