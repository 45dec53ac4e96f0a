/* The bugs that any list of steps can have. */
#ifndef ASCQ_CHECK_STEP_BUGS_H
#define ASCQ_CHECK_STEP_BUGS_H

#include "check/bugs.h"

/* Each ends with a row that has no id. */
extern const bug step_bugs[], reading_bugs[];

/* A unit's last scale may be lost. That edit only marks the scale's store: its variant is one of
 * these, and its amount is 1 for the tensor's last scale, and 0 for each row's. */
typedef enum {
    NOT_LOST,
    STORES_ZERO,
    STORES_PREVIOUS,
    USES_PREVIOUS,
    USES_ZERO
} scale_loss;

#endif
