#include "core/memory.h"

#include "core/util.h"

#include <stdlib.h>

void *allocate(size_t bytes, ascq_error *error)
{
    void *memory = bytes > PTRDIFF_MAX
                       ? NULL
                       : aligned_alloc(CACHE_LINE, round_up(max_size(bytes, 1), CACHE_LINE));
    if (!memory)
        set_error(error, ASCQ_NO_MEMORY, "out of memory: %zu bytes of scratch are needed", bytes);
    return memory;
}
