/* The steps of a list that one value depends on, each with a name. */
#ifndef ASCQ_EXPLAIN_LISTING_H
#define ASCQ_EXPLAIN_LISTING_H

#include "explain/explainer.h"

typedef struct {
    const evaluation *golden; /* Its points. */
    const range *ranges;      /* By step; or NULL. */
    size_t row;
    size_t column;
    text units[MAX_STATISTICS]; /* What each reduction goes over. */
} listing;

/* Tells an output's store, under `name`, and all that leads to it. */
told_step tell_list(explainer *explainer, const listing *values, int output, const char *name);

#endif
