/* The bugs of a list's matmul. */
#ifndef ASCQ_CHECK_MATMUL_BUGS_H
#define ASCQ_CHECK_MATMUL_BUGS_H

#include "check/bugs.h"
#include "steps/list.h"

/* Edits. It ends with a row that has no id. */
extern const bug matmul_bugs[];

/* Calls `consider` with lost tails of K and narrow accumulators, if the list has a matmul. */
void consider_sum_faults(diagnosis *diagnosis, const steps *s);

#endif
