/* The product of packed operands: a block of sums that stays in registers. */
#include "gemm/integers/multiply.h"

enum {
    SLAB_COLUMNS = BLOCK_VECTORS * LANES
};

ALWAYS_INLINE void add_step(bool is_wide, size_t rows, const char *a, size_t a_stride,
                            const char *b, vu32 sums[BLOCK_ROWS][BLOCK_VECTORS])
{
    vu32 right[BLOCK_VECTORS];
    FOR_UNROLLED (j, BLOCK_VECTORS)
        right[j] = load_u32(b + j * VECTOR_BYTES);
    FOR_UNROLLED (i, rows) {
        const vu32 left = splat_word(a + i * a_stride);
        FOR_UNROLLED (j, BLOCK_VECTORS)
            sums[i][j] = add_dots(is_wide, sums[i][j], left, right[j]);
    }
}

/* Give constants for `is_wide` and `rows`. The depth counts steps, and it always adds. */
ALWAYS_INLINE void multiply_words(bool is_wide, size_t rows, block_product block)
{
    vu32 sums[BLOCK_ROWS][BLOCK_VECTORS];
    FOR_UNROLLED (i, rows) {
        __builtin_prefetch(block.c + i * block.c_stride);
        FOR_UNROLLED (j, BLOCK_VECTORS)
            sums[i][j] = splat_u32(0);
    }
#pragma GCC unroll 2
    for (size_t k = 0; k < block.depth; k++)
        add_step(is_wide, rows, block.a + k * WORD_BYTES, block.a_stride, block.b + k * BLOCK_BYTES,
                 sums);
    FOR_UNROLLED (i, rows)
        FOR_UNROLLED (j, BLOCK_VECTORS) {
            char *at = block.c + i * block.c_stride + j * VECTOR_BYTES;
            store_u32(at, sums[i][j] + load_u32(at));
        }
}

ALWAYS_INLINE void multiply_rows(bool is_wide, size_t rows, block_product block)
{
    switch (rows) {
    case 1:
        multiply_words(is_wide, 1, block);
        break;
    case 2:
        multiply_words(is_wide, 2, block);
        break;
    case 3:
        multiply_words(is_wide, 3, block);
        break;
    case 4:
        multiply_words(is_wide, 4, block);
        break;
    case 5:
        multiply_words(is_wide, 5, block);
        break;
    default:
        multiply_words(is_wide, BLOCK_ROWS, block);
    }
}

void multiply_packed(const line_block *columns, size_t rows, block_product first, read_ahead *soon)
{
    const size_t slabs = round_up(columns->count, PANEL_LINES) / SLAB_COLUMNS;
    const size_t slab_bytes = SLAB_COLUMNS * columns->depth >> (columns->matrix.dtype != ASCQ_INT8);
    const size_t share = ceil_div(slab_bytes, ceil_div(rows, BLOCK_ROWS));
    size_t owed = 0;
    for (size_t count = 0; rows; rows -= count) {
        /* Two last blocks of a like size are quicker than a full one and a low one. */
        count = rows >= 2 * (size_t)BLOCK_ROWS ? BLOCK_ROWS : rows > BLOCK_ROWS ? rows / 2 : rows;
        block_product block = first;
        for (size_t slab = 0; slab < slabs; slab++) {
            for (owed += share; owed >= CACHE_LINE; owed -= CACHE_LINE)
                read_on(soon, CACHE_LINE);
            if (HAS_BYTE_DOTS && !columns->is_wide)
                multiply_rows(false, count, block);
            else
                multiply_rows(true, count, block);
            block.b += block.depth * BLOCK_BYTES;
            block.c += BLOCK_BYTES;
        }
        first.a += count * first.a_stride;
        first.c += count * first.c_stride;
    }
}
