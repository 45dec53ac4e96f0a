/* Data by roles whose values lie on ties of y, just before its cast. */
#ifndef ASCQ_DATA_TIES_H
#define ASCQ_DATA_TIES_H

#include "data/outline.h"

/* The magnitude of the last scale. */
float scale_for_ties(const outline *o);

/* The batch's elements of x. */
void solve_for_ties(const outline *o, double values[]);

#endif
