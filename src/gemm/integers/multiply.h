/* The two ways in which packed rows of a, times b, are added to a tile's sums. */
#ifndef ASCQ_GEMM_INTEGERS_MULTIPLY_H
#define ASCQ_GEMM_INTEGERS_MULTIPLY_H

#include "gemm/integers/read_ahead.h"

#define multiply_packed TUNED(multiply_packed)
#define add_direct_products TUNED(add_direct_products)

/* `first` has the first rows and the first slab of `columns`, packed. Meanwhile it reads ahead by
 * as many bytes as those were packed from. */
void multiply_packed(const line_block *columns, size_t rows, block_product first, read_ahead *soon);

/* For one row, or up to DIRECT_ROWS by int8, which would not repay the packing of b. It takes only
 * whole patches with whole pieces. */
void add_direct_products(const line_block *columns, size_t rows, const integer_memory *memory,
                         size_t a_stride);

ALWAYS_INLINE vu32 splat_word(const char *from)
{
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return splat_u32(word);
}

ALWAYS_INLINE vu32 add_dots(bool is_wide, vu32 sums, vu32 a, vu32 b)
{
#if HAS_BYTE_DOTS
    if (!is_wide)
        return add_byte_dots(sums, (vi8)a, (vu8)b);
#endif
    (void)is_wide;
    return add_pair_dots(sums, (vi16)a, (vi16)b);
}

#endif
