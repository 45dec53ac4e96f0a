/* Changes to a list, by which a bug is made of it. Follow them with finish_steps. */
#ifndef ASCQ_STEPS_EDIT_H
#define ASCQ_STEPS_EDIT_H

#include "steps/list.h"

/* Puts a step at `at`, and moves the later ones on. Its operands are numbered as before. */
value insert_step(steps *s, value at, step added);

/* Inserts a step of one operand after `at`, and lets it stand for `at` from there on. */
value follow_with(steps *s, value at, step added);

/* Inserts a step of one operand that only an output's store sees. */
void insert_before_store(steps *s, int output, step added);

/* Steps for those two, which set the operand. */
static inline step named(const named_step *trick, float parameter)
{
    return (step){NAMED, {ABSENT, ABSENT, ABSENT}, .constant = parameter, .named = trick};
}

step lower_bound(float least);
step rounding_step(ascq_dtype dtype, ascq_rounding rounding);

/* Whether `at`, which may be ABSENT, reads an input that has this role. */
bool reads(const steps *s, value at, tensor_role role);

/* Some kernels add +0 to a value, which only clears the sign of a zero: that value, or else `at`.
 */
value before_zero(const steps *s, value at);

/* Lets one of its operands stand for a step. */
void drop_step(steps *s, value at, int operand);

/* Builds the list anew with another value of one attribute, given as text. False if that is the
 * value that it has. The outputs' dtypes and shapes must not depend on it. */
bool rebuild_with(steps *s, const char *attribute, const char *setting);

#endif
