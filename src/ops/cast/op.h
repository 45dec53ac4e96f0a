#ifndef ASCQ_OPS_CAST_OP_H
#define ASCQ_OPS_CAST_OP_H

#include "ascq/cast.h"
#include "call/plan.h"
#include "formats/element.h"
#include "ops/operators.h"

extern const op_internals cast_internals;
extern const op_signature cast_signature;
extern const struct op_data cast_data;

/* The target of a planned cast, with the defaults filled in. */
encoding cast_encoding(const job *job);

#endif
