/* The bugs that any list of steps can have. */
#ifndef ASCQ_CHECK_STEP_BUGS_H
#define ASCQ_CHECK_STEP_BUGS_H

#include "check/bugs.h"

/* Each ends with a row that has no id. */
extern const bug reading_bugs[], operand_bugs[], precision_bugs[], scale_bugs[];

/* Makes a bias that is a term of a sum a step of its own, in float32. False if there is none. */
bool detach_bias(struct steps *s, int scales_passed);

/* Makes the data follow the scales that the device stored, whatever the amax. */
void take_device_scales(struct steps *s);

/* Some edits only mark the scales' store, with one of these as its variant. For a lost scale, its
 * amount is 1 for the tensor's last, and 0 for the last of each row or column. trial.c goes by
 * their order: the four losses come first, and of those, the two that the data follows come last.
 */
typedef enum {
    UNMARKED,
    STORES_ZERO,
    STORES_PREVIOUS,
    USES_PREVIOUS,
    USES_ZERO,
    FILLS_SPARES,
    UNPAIRED,
    OF_DEVICE
} scale_mark;

#endif
