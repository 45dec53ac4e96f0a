/* What an output's errors have in common but for their place, and its words. */
#ifndef ASCQ_CHECK_BY_VALUE_H
#define ASCQ_CHECK_BY_VALUE_H

#include "check/golden_sample.h"
#include "check/miss.h"
#include "core/text.h"

/* Starts zeroed. */
typedef struct {
    size_t count;
    uint32_t lacked; /* The traits that some error lacks. */
    float least;     /* Of the goldens' magnitudes. */
    float most;
    float example;    /* Any one wrong value. */
    uint32_t raised;  /* The bits that are set in some error, and not in its golden, */
    uint32_t cleared; /* and the reverse. */
} value_spread;

void add_to_values(value_spread *spread, const format *format, const difference *all, size_t count);

void merge_values(value_spread *all, const value_spread *part);

/* Such as "the golden is negative", if the errors keep to such goldens, and chance would not make
 * them; or empty. `share` gets the part of the output that has such a golden. */
text golden_condition(const value_spread *spread, const format *format, const golden_sample *golden,
                      double *share);

/* Such as "is 1 ulp too high", if that holds for each of several errors; or empty. */
text common_trait(const value_spread *spread, const format *format);

#endif
