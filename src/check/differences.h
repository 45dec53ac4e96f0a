/* The golden is made a window at a time by the operator's own tuned path, so that scratch stays
 * small and only the elements that differ from it cost more. */
#ifndef ASCQ_CHECK_DIFFERENCES_H
#define ASCQ_CHECK_DIFFERENCES_H

#include "check/checker.h"

enum {
    WINDOW_ELEMENTS = 1 << 21
};

/* `count` elements of an output from `start` on, and their golden from its element `offset` on. */
typedef struct {
    position start;
    size_t count;
    const void *golden;
    size_t offset;
} golden_run;

/* False for a rank or an output that was not given. */
bool run_differs(const checker *checker, golden_run run);

/* They lie within TILE elements. Each is held to its golden, and may be changed.
 */
typedef void difference_judge(void *context, difference *all, size_t count);

/* Gives `judge` the elements that differ from the golden, or with `also_alike` all. */
void for_differences(const checker *checker, golden_run run, bool also_alike,
                     difference_judge *judge, void *context);

/* Where only the golden's bits are right: notes each difference as wrong. For use inside a task. */
void demand_golden(const checker *checker, int worker, golden_run run);

/* The job's runner without progress, for the work beside the golden. */
runner quiet_runner(const job *job);

#endif
