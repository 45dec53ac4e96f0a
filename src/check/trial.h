/* A copy of the list, sound or edited, that is evaluated on a few elements. It lives in the
 * checker's memory. */
#ifndef ASCQ_CHECK_TRIAL_H
#define ASCQ_CHECK_TRIAL_H

#include "check/bugs.h"
#include "steps/element.h"

/* These four are a list's hooks in op_checks.h. */
size_t trial_bytes(const checker *checker);
steps *open_trial(const checker *checker);
bool close_trial(const checker *checker);
ascq_status predict_by_trial(const checker *checker, fault fault, effort effort, probe *probes,
                             size_t count);

/* The rest is of the sound list. NULL if the steps do not compute the element. */
const evaluation *evaluate_sound(const checker *checker, position at);

/* False if the scale has no unit, or the work since the `first` call does not reach it. */
bool find_amax(const checker *checker, size_t scale, bool is_first, float *amax);

/* Adds the places, within the row's unit, of the values above `part` of its amax. */
void find_exceeding(const checker *checker, size_t scale, float part, error_spread *places);

#endif
