/* Asks the cache for a block of b in the order of its addresses, which is how memory is quickest,
 * while the kernel reads it from many rows at once. */
#ifndef ASCQ_GEMM_INTEGERS_READ_AHEAD_H
#define ASCQ_GEMM_INTEGERS_READ_AHEAD_H

#include "gemm/integers/patch.h"

enum {
    STRIP_LEAD = 8192 /* Bytes. A lone strip is read in order, and needs no more. */
};

/* The block is runs of adjacent bytes: parts of stored rows, or of strips. */
typedef struct {
    uintptr_t at;
    uintptr_t run_end;
    size_t run_bytes;
    size_t stride;
} read_ahead;

/* Whether the runs go along the depth. */
static inline bool is_stored_deep(const code_matrix *lines)
{
    return runs_along_depth(lines) == !lines->strip;
}

/* Starts past the `lead` lines, or depth, that the kernel takes at once. */
static inline read_ahead read_ahead_of(const line_block *block, size_t lead)
{
    const code_matrix *lines = &block->matrix;
    const bool has_nibbles = lines->dtype != ASCQ_INT8;
    const bool is_deep = is_stored_deep(lines);
    const size_t length = is_deep ? block->depth : block->count;
    const size_t run_bytes = max_size(length * max_size(lines->strip, 1) >> has_nibbles, 1);
    const size_t row_stride = is_deep ? lines->row_stride : lines->column_stride;
    const size_t stride = (lines->strip ? lines->strip_stride : row_stride) >> has_nibbles;
    const uintptr_t start = (uintptr_t)lines->data + (stored_index(lines, 0, 0) >> has_nibbles);
    const size_t runs = lines->strip ? ceil_div(lead, lines->strip) : lead;
    const size_t offset =
        lines->strip && runs == 1 ? min_size(run_bytes, STRIP_LEAD) : runs * run_bytes;
    const uintptr_t run = start + offset / run_bytes * stride;
    return (read_ahead){run + offset % run_bytes, run + run_bytes, run_bytes, stride};
}

ALWAYS_INLINE void read_on(read_ahead *cursor, size_t bytes)
{
#pragma GCC unroll 4
    for (size_t done = 0; done < bytes; done += CACHE_LINE)
        __builtin_prefetch((const void *)(cursor->at + done), 0, 2); /* NOLINT(*-int-to-ptr) */
    cursor->at += bytes;
    if (cursor->at >= cursor->run_end) {
        cursor->at += cursor->stride - cursor->run_bytes;
        cursor->run_end += cursor->stride;
    }
}

#endif
