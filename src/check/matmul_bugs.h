/* The bugs of a list's matmul, and the source that has them. */
#ifndef ASCQ_CHECK_MATMUL_BUGS_H
#define ASCQ_CHECK_MATMUL_BUGS_H

#include "check/bugs.h"
#include "steps/list.h"

/* Edits. It ends with a row that has no id. */
extern const bug matmul_bugs[];

/* Calls `consider` with lost tails of K and narrow accumulators, if the list has a matmul. */
void consider_sum_faults(diagnosis *diagnosis, const steps *s);

/* Gives such a fault, or one of an operator's own product, to a sound list. */
void give_fault(steps *s, fault fault);

/* Makes a list's matmul, if it has one, show the faults that it was given. Its ranges are then
 * those of a usual device, and cost one sum each. */
void take_usual_matmul(steps *s);

#endif
