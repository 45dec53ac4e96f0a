/* The golden of a list, on all threads. */
#ifndef ASCQ_STEPS_RUN_H
#define ASCQ_STEPS_RUN_H

#include "steps/list.h"

/* The `run` of each operator that is a list. */
job_function run_steps;

/* By the operator's hand kernel, if it has one for the window; else by tiles, or a matmul's
 * blocks. Spare scales are
 * zeroed or left as they are. */
ascq_status run_window(const steps *s, const window_run *run);

/* Always by tiles: for a hand kernel that passes a call on. */
hand_kernel run_by_tiles;

/* The reductions of one unit, however large. */
ascq_status find_statistics(const steps *s, const runner *runner, window unit,
                            float statistics[MAX_STATISTICS]);

/* For units of whole rows: calls `function` with the part of the run that each is. */
typedef ascq_status strip_function(const steps *s, window_run run, size_t strip);
ascq_status for_each_strip(const steps *s, const window_run *run, strip_function *function);

/* Where an element of the window lies in an output, or a scale. It must start a byte. */
void *element_address(const steps *s, const window_run *run, int output, size_t row, size_t column);
void *scale_address(const steps *s, const window_run *run, int output, size_t scale);

#endif
