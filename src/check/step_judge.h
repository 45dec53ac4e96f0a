/* The verdict on a list's outputs. */
#ifndef ASCQ_CHECK_STEP_JUDGE_H
#define ASCQ_CHECK_STEP_JUDGE_H

#include "check/near_scales.h"

ascq_status judge_steps(const checker *checker);

/* For a list with a matmul. It may make the checker's list that of the other kernel. */
ascq_status judge_matmul(const checker *checker);

/* Judges whole units that lie side by side in the golden's window. */
void judge_strip(unit_judge *self, near_scales *deferred, window strip);

/* Judges one element of the matrix and the scales of its unit, and nothing else. Then it calls
 * `visit`, within a task, with the judge that did so. */
typedef void judge_visitor(void *context, unit_judge *self);
ascq_status judge_one_element(const checker *checker, window element, judge_visitor *visit,
                              void *context);

/* Judges what the steps do not compute: the rows after the live ones, spare scales, and those of
 * empty groups. */
void judge_rest(const checker *checker);

#endif
