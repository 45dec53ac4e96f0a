#ifndef ASCQ_CHECK_DIAGNOSIS_H
#define ASCQ_CHECK_DIAGNOSIS_H

#include "check/checker.h"

/* Fills the verdict's hypotheses and the evidence's observations from closed tallies. With a
 * transport, every rank calls it. */
ascq_status diagnose(const checker *checker);

typedef struct bug_visitor {
    void (*visit)(void *context, const char *id);
    void *context;
} bug_visitor;

/* Gives the id of each known bug that `diagnose` would try, once for each of its variants, and
 * tries none. The checker needs its memory, but no outputs. */
void visit_known_bugs(const checker *checker, const bug_visitor *visitor);

/* Whether a pass has enough admissible differences to be looked into. */
bool may_be_suspect(const checker *checker);

/* Warns if a known bug gives just those differences. */
ascq_status look_into_pass(const checker *checker);

#endif
