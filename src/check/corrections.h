/* The golden of an output's wrong elements. With the device's other elements it makes a whole
 * golden, so that the diagnosis can look anywhere without another run. */
#ifndef ASCQ_CHECK_CORRECTIONS_H
#define ASCQ_CHECK_CORRECTIONS_H

#include "check/miss.h"

#include <stdatomic.h>

/* Elements are counted through the ranks. Of a very large output only the two ends are kept. */
typedef struct {
    size_t total;
    size_t kept;
    int bits; /* At least 8, so that threads share no byte. */
    /* The bits in which each differs. The first error allocates them, so a pass pays nothing. */
    void *_Atomic flips;
    atomic_bool is_lost; /* For want of memory. They may then not be read. */
} corrections;

/* `self` starts zeroed. Forgets what it had. */
void start_corrections(corrections *self, size_t total, int bits);
void end_corrections(corrections *self);

/* Their rank starts at element `start`. */
void add_corrections(corrections *self, size_t start, const difference *all, size_t count);

/* False if the element is not kept. Else `flips` is 0 unless it is wrong. */
bool find_correction(const corrections *self, size_t element, uint32_t *flips);

#endif
