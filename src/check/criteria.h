/* The criteria of ascq_compare: which one a dtype gets, its figures, and what it accepts. */
#ifndef ASCQ_CHECK_CRITERIA_H
#define ASCQ_CHECK_CRITERIA_H

#include "ascq/compare.h"

/* An element whose two sides differ in their bits, and are not both NaN. */
typedef struct {
    uint32_t actual_code;
    uint32_t golden_code;
    float actual;
    float golden;
    int64_t ulps;
} compared_pair;

/* Completes the caller's tolerance, which may be NULL, for tensors of `dtype`. The default
 * `max_error` of mixed_v2 depends on the data, and stays negative. */
ascq_status resolve_tolerance(const ascq_tolerance *given, ascq_dtype dtype, ascq_tolerance *used,
                              ascq_error *error);

bool is_within(const ascq_tolerance *used, ascq_dtype dtype, const compared_pair *element);

/* mixed_v2's limit, for the golden of the first element that has the largest error. */
double growing_error_limit(ascq_dtype dtype, float golden);

/* Takes a comparison that is complete but for `passed`. */
bool meets_criterion(const ascq_comparison *comparison);

#endif
