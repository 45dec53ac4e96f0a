/* The verdict on an operator that is a list of steps. */
#ifndef ASCQ_CHECK_STEP_JUDGE_H
#define ASCQ_CHECK_STEP_JUDGE_H

#include "check/checker.h"

ascq_status judge_steps(const checker *checker);

#endif
