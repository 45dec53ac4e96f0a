/* From a maker's values to the bytes of one tensor. */
#ifndef ASCQ_DATA_FILL_H
#define ASCQ_DATA_FILL_H

#include "data/batch.h"

/* `model` has its fields down to `rank`. */
ascq_status fill_input(const runner *runner, batch model, ascq_distribution distribution,
                       void *data);

#endif
