/* The first step of a call whose ranks are processes. */
#ifndef ASCQ_CALL_AGREE_H
#define ASCQ_CALL_AGREE_H

#include "call/job.h"

/* Takes a job that has been through plan_job, and the status of that and of any further checks.
 * Fails on all ranks if it failed on one, or if their calls differ. `entry` names the function that
 * was called, and whatever else steers its exchanges. Without a transport it returns `status`. */
ascq_status agree_on_job(const job *job, const char *entry, ascq_status status);

#endif
