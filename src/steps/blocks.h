/* A list with a matmul is shared among the threads in blocks: one tile of sums each. */
#ifndef ASCQ_STEPS_BLOCKS_H
#define ASCQ_STEPS_BLOCKS_H

#include "steps/tiles.h"

/* `piece.scratch` is the thread's own. */
typedef ascq_status block_task(void *context, window block, span piece);

/* Calls the task for blocks that cover a window of whole units. Each lies within one slab. */
ascq_status for_blocks(const steps *s, const runner *runner, window whole, size_t scratch_bytes,
                       block_task *task, void *context);

/* Computes and stores a part of a row of the block that the tiles expect. */
void run_row(tiles *t, window row);

hand_kernel run_by_blocks;

#endif
