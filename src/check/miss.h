/* An element that is judged, since it is not the golden's or may not be. */
#ifndef ASCQ_CHECK_MISS_H
#define ASCQ_CHECK_MISS_H

#include "ascq/check.h"
#include "range/range.h"

/* An element of an output, by its index in storage order. */
typedef struct {
    int output;
    int rank;
    size_t index;
} position;

typedef struct {
    position at;
    ascq_test test;
    uint32_t golden_code;
    range allowed;
} miss;

/* The same with the device's code, and with the values, which are decoded in bulk. Those of one
 * array are of one output and one rank, and in rising order. */
typedef struct {
    miss miss;
    uint32_t code;
    float value;
    float golden;
} difference;

/* Any NaN matches a NaN. */
static inline bool is_alike(const difference *one)
{
    return one->code == one->miss.golden_code || (isnan(one->value) && isnan(one->golden));
}

#endif
