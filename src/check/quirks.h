/* What the checks of a list cannot tell from its steps. An operator may leave out any of it. */
#ifndef ASCQ_CHECK_QUIRKS_H
#define ASCQ_CHECK_QUIRKS_H

#include "check/op_checks.h"
#include "steps/edit.h"

/* A wrong element or scale. */
typedef struct {
    position at;
    float golden;
    float device;
    float amax; /* The golden's first reduction over its unit; 0 if it has none. */
} wrong_element;

typedef struct op_quirks {
    /* Bugs of its own, which are tried before those of step_bugs.c. Most are a rebuild_with. */
    const bug *bugs;
    size_t bug_count;
    /* The inferred step by which the device's value is wrong, or NULL. */
    const char *(*inferred_step)(const job *job, wrong_element wrong);
    /* For an element of a product: appends what it comes from. */
    void (*describe)(const job *job, position at, text *inputs);
    /* Calls `consider` with the faults of its product, which finds each in its step. */
    void (*list_product_bugs)(const job *job, diagnosis *diagnosis);
    /* Makes the list that of a second kernel, which the tiling may choose for the whole call; false
     * if there is none. Only for a matmul's list with one output. */
    bool (*other_kernel)(steps *s);
} op_quirks;

static inline const op_quirks *quirks_of(const job *job)
{
    static const op_quirks none = {0};
    return job->op->internals->quirks ? job->op->internals->quirks : &none;
}

#endif
