/* What the operators' plans share. */
#ifndef ASCQ_CALL_PLAN_H
#define ASCQ_CALL_PLAN_H

#include "call/job.h"

/* The bit of an attribute in ignored_attrs. Tables list attributes in the order of the struct. */
#define ATTR_BIT(type, field) BIT(offsetof(type, field) / sizeof(uint32_t) - 1)

void add_output(job *job, ascq_tensor output);

/* Adds an output with the shape and layout of `x`. 4-bit rows must be whole bytes, and int32 stands
 * for int4, eight to an element. */
ascq_status add_quantized_output(job *job, const ascq_tensor *x, ascq_dtype dtype);

/* The e8m0 scales of rows of `count` elements, [..., ceil(count / 64), 2]. The leading dimensions
 * are the first `leading` of `model`. */
ascq_tensor mx_scales_shape(const ascq_tensor *model, int leading, size_t count);

/* Refuses what only the device's tiling cannot do, unless the caller lifted that. */
ascq_status hardware_limit(const job *job, const char *format, ...) PRINTF_LIKE(2);

/* Refuses an attribute that is not a dimension of `x`, counted from either end. */
ascq_status require_axis(const job *job, const char *name, int axis, const ascq_tensor *x);

/* Refuses a round_mode whose bit is not in `allowed`. */
ascq_status require_rounding(const job *job, ascq_rounding mode, ascq_dtype target,
                             uint32_t allowed);

/* For check_values. The input may be absent. Counts add up to at most `most`; ends do not fall, and
 * the last is from `fewest`, which is 0 or `rows`, to `rows`. */
ascq_status check_group_counts(const job *job, int input, int64_t most);
ascq_status check_group_ends(const job *job, int input, size_t fewest, size_t rows);

/* The condition of a row that takes every call. */
bool always(const job *job, int key);

/* For warn_of_values: `counts` add up to `total`, and should to no more than `rows`. */
void warn_of_running_sums(ascq_warning *warning, const char *counts, int64_t total, size_t rows);

#endif
