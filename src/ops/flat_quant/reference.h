/* The steps of the scalar model, for the code that must agree with it. */
#ifndef ASCQ_OPS_FLAT_QUANT_REFERENCE_H
#define ASCQ_OPS_FLAT_QUANT_REFERENCE_H

#include "ops/flat_quant/op.h"

#define INT4_TOP 7.0f

/* Each stores an int4 token's scale, from its peak. Keys 1 to 4 then multiply by the result, and
 * key 5 divides by it. */
float flat_store_int4_scale(const flat_call *call, size_t token, float peak);
float flat_store_one_row_scale(const flat_call *call, size_t token, float peak);

/* The scale of a float4 block, from the largest magnitude of its bfloat16 values. */
mx_scale flat_mxfp4_scale(const flat_call *call, float peak);

/* Zeroes the outputs of the tokens that are not computed, and returns how many are. */
size_t flat_clear_idle_tokens(const flat_call *call);

job_function flat_int4_reference, flat_one_row_reference, flat_mxfp4_reference;

#endif
