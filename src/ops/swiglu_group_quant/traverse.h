/* Which rows a call writes, and under which scale. The reference and the tuned path each bring
 * the arithmetic of one row, and `context` is theirs. */
#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_TRAVERSE_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_TRAVERSE_H

#include "ops/swiglu_group_quant/op.h"

typedef void swiglu_block_row(const swiglu_call *call, const void *context, size_t row);

/* The larger of `peak` and the largest |v| of a row; NaN if one is. */
typedef float swiglu_row_peak(const swiglu_call *call, const void *context, size_t row, float peak);

typedef void swiglu_scaled_row(const swiglu_call *call, const void *context, size_t row,
                               float multiplier);

/* Modes 0 and 1. Rows after the groups are unwritten, in every output. */
ascq_status swiglu_for_each_row(const job *job, swiglu_block_row *quantize, const void *context);

/* Modes 2 and 3. Rows after the groups get zero in y, and still their y_origin. */
ascq_status swiglu_for_each_group(const job *job, swiglu_row_peak *peak,
                                  swiglu_scaled_row *quantize, const void *context);

#endif
