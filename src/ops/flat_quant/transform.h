/* The source of flat_quant's steps: for each token, t = T(X * P2) and then u = P1 * t. For key 5 it
 * ends with t. */
#ifndef ASCQ_OPS_FLAT_QUANT_TRANSFORM_H
#define ASCQ_OPS_FLAT_QUANT_TRANSFORM_H

#include "ops/flat_quant/op.h"
#include "steps/list.h"

extern const product_source kronecker_transform;

/* A token as a kernel with the step's bug transforms it, before its last rounding. */
size_t flat_faulty_bytes(const flat_call *call);
void flat_transform_with_bug(const flat_call *call, const step *own, size_t token, void *memory,
                             float *u);

#endif
