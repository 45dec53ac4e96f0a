/* The library's one source of scratch memory. */
#ifndef ASCQ_CORE_MEMORY_H
#define ASCQ_CORE_MEMORY_H

#include "core/status.h"

enum {
    CACHE_LINE = 64
};

/* Aligned to a cache line, not cleared, and released with free(). On failure returns NULL, and
 * puts ASCQ_NO_MEMORY in `error`. */
void *allocate(size_t bytes, ascq_error *error);

#endif
