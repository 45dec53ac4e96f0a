/* An element of an operator that is a list of steps. */
#ifndef ASCQ_EXPLAIN_LISTS_H
#define ASCQ_EXPLAIN_LISTS_H

#include "explain/explainer.h"

ascq_status explain_list(explainer *self);

#endif
