/* A matmul's source that shows the faults which it was given. Its ranges are those of a usual
 * device, and cost one sum each. */
#ifndef ASCQ_CHECK_FAULTY_MATMUL_H
#define ASCQ_CHECK_FAULTY_MATMUL_H

#include "check/bugs.h"
#include "steps/list.h"

/* Which scale along K is taken in place of the right one. */
typedef enum {
    PREVIOUS_LINE,
    NEXT_LINE,
    FIRST_LINE,
    PREVIOUS_BLOCK,
    NEXT_BLOCK,
    PARTNER_BLOCK,
    FIRST_OF_PAIR,
    PREVIOUS_MATRIX,
    NEXT_MATRIX,
    FIRST_MATRIX,
    OTHER_ORIENTATION,
    UNPAIRED_BLOCKS, /* Of both factors, where K is not last. */
    /* These misread the codes. */
    AS_UNSIGNED,
    NIBBLES_SWAPPED
} misreading;

/* Its variant is twice a misreading, plus 1 if the weight is struck. */
extern const bug misread_operand;

size_t matrix_count(const steps *s, const matmul_factor *factor);

/* The ways 0 to 2 give the previous, the next and the first; any other gives `index`. */
size_t moved_index(size_t index, size_t count, int way);

/* Gives such a fault, or one of an operator's own product, to a sound list. */
void give_fault(steps *s, fault fault);

/* Makes this the source of a list's matmul, if it has one. */
void take_usual_matmul(steps *s);

enum {
    KEPT_SUMS = 1 << 17
};

/* Few bugs change the sums, and all are tried on the same ones. It starts zeroed. */
typedef struct {
    size_t element; /* Plus 1. */
    float sum;
    float radius; /* Negative until it is known. */
} kept_sum;

/* The start of the source's memory. */
typedef struct {
    kept_sum *kept; /* KEPT_SUMS of them, if the caller knows the sums to be the sound ones. */
    double work;    /* Done so far, in the units of a source's `work`. */
} sum_ledger;

#endif
