/* The tuned matmul in integer arithmetic, for int8, int4 and most of MXFP4. */
#ifndef ASCQ_GEMM_INTEGERS_KERNEL_H
#define ASCQ_GEMM_INTEGERS_KERNEL_H

#include "gemm/kernels.h"

enum {
    WIDEST_PANEL = 64,   /* Columns of b that are packed together. */
    DEPTH_MULTIPLE = 64, /* Of a packed row of a. */
    DIRECT_ROWS = 4,     /* Up to here, int8 is multiplied without packing b. */
    FEW_ROWS = 48,       /* Up to here, reading b is much of the time. */
    THIN_A_DEPTH = 8192, /* Packed at once, so that long stored rows of b are read whole. */
    THIN_TILE_COLUMNS = 4096,
    PACKED_B_COLUMNS = 192,
    PACKED_B_DEPTH = 512
};

/* One tile of some depth, with sides up to TILE_SIDE unless it is thin. MXFP4 whose sums may not
 * fit gives false, and then nothing is written. */
typedef bool integer_kernel(ascq_isa isa, const matmul *tile, void *out, size_t stride,
                            void *scratch);

DECLARE_TUNED(integer_kernel, multiply_integers);
DECLARE_DOTS(integer_kernel, multiply_integers);

typedef struct {
    size_t stride; /* Of the sums. */
    uint32_t *sums;
    uint32_t *row_totals;  /* Of a, for BYTE_DOT_EXCESS. */
    uint8_t *row_units;    /* MXFP4: the least scale code that counts in each row of a, */
    uint8_t *column_units; /* and in each column of b. */
    int8_t *unpacked;      /* Some rows of a, as bytes. */
    char *a;
    char *b;
} integer_memory;

/* Bytes. A cache line more keeps rows from meeting in one set of the cache. */
static inline size_t packed_row_stride(size_t depth)
{
    return round_up(depth, DEPTH_MULTIPLE) * sizeof(int16_t) + CACHE_LINE;
}

/* No part shrinks as a dimension grows. */
static inline integer_memory take_integer_memory(arena *memory, size_t rows, size_t columns,
                                                 size_t depth)
{
    const size_t width = round_up(columns, WIDEST_PANEL);
    const size_t padding = CACHE_LINE / sizeof(uint32_t);
    const size_t thin_depth = round_up(min_size(depth, THIN_A_DEPTH), DEPTH_MULTIPLE);
    const size_t block_depth = min_size(thin_depth, PACKED_B_DEPTH);
    const size_t sums =
        max_size(min_size(rows, FEW_ROWS) * width, rows * min_size(width, TILE_SIDE)) +
        rows * padding;
    integer_memory tile = {.stride = width + padding};
    tile.sums = arena_take(memory, sums * sizeof(uint32_t));
    tile.row_totals = arena_take(memory, rows * sizeof(uint32_t));
    tile.row_units = arena_take(memory, rows);
    tile.column_units = arena_take(memory, width);
    tile.a = arena_take(memory, max_size(min_size(rows, FEW_ROWS) * packed_row_stride(thin_depth),
                                         rows * packed_row_stride(block_depth)));
    tile.unpacked = arena_take(memory, min_size(rows, WIDEST_PANEL) * (thin_depth + CACHE_LINE));
    tile.b = arena_take(memory, PACKED_B_COLUMNS * block_depth * sizeof(int16_t));
    return tile;
}

#endif
