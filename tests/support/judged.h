/* Verdicts on outputs that a test writes out or makes. */
#ifndef ASCQ_TESTS_CHECK_JUDGED_H
#define ASCQ_TESTS_CHECK_JUDGED_H

#include "ascq/check.h"
#include "support/sample.h"

/* The last verdict. */
extern ascq_verdict verdict;
extern ascq_evidence evidence;

/* Each returns whether the outputs pass. */
bool judge_outputs(const sample *sample, const ascq_tensor *const outputs[], bool proof_only);

/* The call as for parse_call, and its first two outputs as for parse_tensors, or NULL. */
bool judge_words(const char *call, const char *first, const char *second);

/* Those of the last verdict. Empty if it has no hypothesis. */
const char *first_hypothesis(void);
const char *verdict_words(void);

#endif
