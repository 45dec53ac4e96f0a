/* How an operator is judged and diagnosed. For a list of steps it all follows from the list. */
#ifndef ASCQ_CHECK_OP_CHECKS_H
#define ASCQ_CHECK_OP_CHECKS_H

#include "check/bugs.h"

typedef struct op_checks {
    /* Notes every element of the given outputs that is not the golden's. With a transport it
     * returns the same status on all ranks. */
    ascq_status (*judge)(const checker *checker);

    /* The rest follows a failure, and has this much of the checker's memory, which starts zeroed.
     */
    size_t (*memory_bytes)(const checker *checker);
    /* Appends the inputs that an element comes from. */
    void (*describe)(const checker *checker, position at, text *inputs);
    /* The inferred step by which the device's value is wrong, or NULL. */
    const char *(*inferred_step)(const checker *checker, position at, float golden, float device);
    /* Calls `consider` for each fault that the call could have, the commonest first. */
    void (*list_bugs)(const checker *checker, diagnosis *diagnosis);
    /* Fills in the probes. With a transport, all ranks call this together, each with its own. */
    ascq_status (*predict)(const checker *checker, fault fault, effort effort, probe *probes,
                           size_t count);
    /* How many of the wrong elements, and how many others, to try at most. */
    size_t errors_tried;
    size_t others_tried;
    /* NULL without a list. The first gives a sound copy of it to edit. The second makes `predict`
     * take that, or returns false if it cannot be evaluated. */
    struct steps *(*open_edit)(const checker *checker);
    bool (*close_edit)(const checker *checker);
} op_checks;

/* Makes `predict` take the sound list again. */
static inline const struct steps *restore_list(const checker *checker)
{
    const struct steps *sound = checker->checks->open_edit(checker);
    checker->checks->close_edit(checker);
    return sound;
}

/* For a list, and for one with a matmul. */
extern const op_checks step_checks, matmul_checks;

/* The `inferred_step` of an operator that has no other than whether its output saturates. */
const char *inferred_saturation(const checker *checker, position at, float golden, float device);

/* That step, as the job's mode has it. */
const char *saturation_words(const job *job);

#endif
