#ifndef ASCQ_CHECK_DIAGNOSIS_H
#define ASCQ_CHECK_DIAGNOSIS_H

#include "check/checker.h"

/* Fills the verdict's hypotheses from closed tallies. With a transport, every rank calls it. */
ascq_status diagnose(const checker *checker);

/* Whether an element lies in a stretch of one code that a buffer may have been filled with. */
bool looks_unwritten(const checker *checker, position at);

#endif
