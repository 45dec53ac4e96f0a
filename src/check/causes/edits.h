/* Bugs as edits of an operator's list. */
#ifndef ASCQ_CHECK_CAUSES_EDITS_H
#define ASCQ_CHECK_CAUSES_EDITS_H

#include "check/bugs.h"

/* What can go wrong with any step of any list. It ends with a row that has no id. */
extern const bug step_edits[];

#endif
