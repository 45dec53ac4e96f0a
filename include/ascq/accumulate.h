/* How an operator's matmuls add their products. */
#ifndef ASCQ_ACCUMULATE_H
#define ASCQ_ACCUMULATE_H

typedef enum ascq_accumulate {
    ASCQ_ACCUMULATE_EXACT = 0,  /* The exact sum, rounded once: the same bits everywhere. */
    ASCQ_ACCUMULATE_FLOAT32 = 1 /* In float32 and in any order: faster, and promises no bits. */
} ascq_accumulate;

#endif
