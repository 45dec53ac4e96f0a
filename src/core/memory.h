/* The library's one source of scratch memory. */
#ifndef ASCQ_CORE_MEMORY_H
#define ASCQ_CORE_MEMORY_H

#include "core/status.h"
#include "core/util.h"

enum {
    CACHE_LINE = 64
};

/* Aligned to a cache line, not cleared, and released with free(). On failure returns NULL, and
 * puts ASCQ_NO_MEMORY in `error`. */
void *allocate(size_t bytes, ascq_error *error);

/* Hands out scratch. Without memory it only counts, so one function gives a size and a layout. */
typedef struct {
    char *memory;
    size_t used;
} arena;

static inline void *arena_take(arena *from, size_t bytes)
{
    const uintptr_t address = (uintptr_t)from->memory + from->used;
    from->used += round_up(bytes, CACHE_LINE);
    return (void *)address; /* NOLINT(*-int-to-ptr): an offset from NULL is no valid pointer. */
}

/* Asks the cache for bytes that will soon be read. */
static inline void fetch_early(const void *start, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch((const char *)start + i);
}

#endif
