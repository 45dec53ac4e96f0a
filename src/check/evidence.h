/* How much a verdict proves, and the one rule by which it warns. */
#ifndef ASCQ_CHECK_EVIDENCE_H
#define ASCQ_CHECK_EVIDENCE_H

#include "check/checker.h"

/* Fills in the evidence and the verdict's widths, once the tallies are closed. With a transport,
 * all ranks call it together. */
ascq_status weigh_evidence(const checker *checker);

/* As much of it as follows from a verdict alone. */
void evidence_of_verdict(const ascq_verdict *verdict, ascq_evidence *evidence);

void warn_of(ascq_evidence *evidence, const char *id, const char *words, ...) PRINTF_LIKE(3);

/* With two significant digits, but a whole number from 10 up. */
text percent_text(double share);

#endif
