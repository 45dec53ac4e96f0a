/* Which element is meant. */
#ifndef ASCQ_EXPLAIN_ELEMENT_H
#define ASCQ_EXPLAIN_ELEMENT_H

#include "ascq/explain.h"
#include "check/checker.h"

/* Refuses one that the call does not have, and resolves negative indices. */
ascq_status find_element(const checker *checker, ascq_element *element, position *at);

#endif
