/* The bugs that any list of steps can have. */
#ifndef ASCQ_CHECK_STEP_BUGS_H
#define ASCQ_CHECK_STEP_BUGS_H

#include "check/bugs.h"

/* Each ends with a row that has no id. */
extern const bug reading_bugs[], operand_bugs[], precision_bugs[], scale_bugs[];

/* Makes a bias that is a term of a sum a step of its own, in float32. False if there is none. */
bool detach_bias(struct steps *s, int scales_passed);

#endif
