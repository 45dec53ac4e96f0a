/* Multiplies one tile in integers. The sums wrap, so their order is free. */
#include "gemm/integers/packing.h"

enum {
    SLAB_COLUMNS = BLOCK_VECTORS * LANES,
    THIN_BLOCK = 8192 /* Elements of b that a thin product packs at once. They stay in L1. */
};

ALWAYS_INLINE vu32 add_dots(bool is_wide, vu32 sums, vu32 a, vu32 b)
{
#if HAS_BYTE_DOTS
    if (!is_wide)
        return add_byte_dots(sums, (vi8)a, (vu8)b);
#endif
    (void)is_wide;
    return add_pair_dots(sums, (vi16)a, (vi16)b);
}

/* Give constants for `is_wide` and `rows`. The depth counts steps. */
ALWAYS_INLINE void multiply_words(bool is_wide, size_t rows, block_product block)
{
    vu32 sums[BLOCK_ROWS][BLOCK_VECTORS];
#pragma GCC unroll 6
    for (size_t i = 0; i < rows; i++) {
        __builtin_prefetch(block.c + i * block.c_stride);
#pragma GCC unroll 4
        for (size_t j = 0; j < BLOCK_VECTORS; j++)
            sums[i][j] = splat_u32(0);
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < block.depth; k++) {
        vu32 right[BLOCK_VECTORS];
#pragma GCC unroll 4
        for (size_t j = 0; j < BLOCK_VECTORS; j++)
            right[j] = load_u32(block.b + k * BLOCK_BYTES + j * VECTOR_BYTES);
#pragma GCC unroll 6
        for (size_t i = 0; i < rows; i++) {
            uint32_t word;
            memcpy(&word, block.a + i * block.a_stride + k * WORD_BYTES, sizeof word);
#pragma GCC unroll 4
            for (size_t j = 0; j < BLOCK_VECTORS; j++)
                sums[i][j] = add_dots(is_wide, sums[i][j], splat_u32(word), right[j]);
        }
    }
#pragma GCC unroll 6
    for (size_t i = 0; i < rows; i++)
#pragma GCC unroll 4
        for (size_t j = 0; j < BLOCK_VECTORS; j++) {
            char *at = block.c + i * block.c_stride + j * VECTOR_BYTES;
            store_u32(at, block.adds ? sums[i][j] + load_u32(at) : sums[i][j]);
        }
}

ALWAYS_INLINE void multiply_slabs(bool is_wide, size_t rows, size_t slabs, block_product block)
{
    for (size_t slab = 0; slab < slabs; slab++) {
        multiply_words(is_wide, rows, block);
        block.b += block.depth * BLOCK_BYTES;
        block.c += BLOCK_BYTES;
    }
}

ALWAYS_INLINE void multiply_rows(bool is_wide, size_t rows, size_t slabs, block_product block)
{
    for (size_t count = 0; rows; rows -= count) {
        /* Two last blocks of a like size are quicker than a full one and a low one. */
        count = rows >= 2 * (size_t)BLOCK_ROWS ? BLOCK_ROWS : rows > BLOCK_ROWS ? rows / 2 : rows;
        switch (count) {
        case 1:
            multiply_slabs(is_wide, 1, slabs, block);
            break;
        case 2:
            multiply_slabs(is_wide, 2, slabs, block);
            break;
        case 3:
            multiply_slabs(is_wide, 3, slabs, block);
            break;
        case 4:
            multiply_slabs(is_wide, 4, slabs, block);
            break;
        case 5:
            multiply_slabs(is_wide, 5, slabs, block);
            break;
        default:
            multiply_slabs(is_wide, BLOCK_ROWS, slabs, block);
        }
        block.a += count * block.a_stride;
        block.c += count * block.c_stride;
    }
}

static __attribute__((noinline)) void multiply_packed(const line_block *columns, size_t rows,
                                                      block_product block)
{
    const size_t slabs = round_up(columns->count, PANEL_LINES) / SLAB_COLUMNS;
    if (HAS_BYTE_DOTS && !columns->is_wide)
        multiply_rows(false, rows, slabs, block);
    else
        multiply_rows(true, rows, slabs, block);
}

/* How b is cut into blocks, and in which order they come. */
typedef struct {
    size_t a_depth; /* Of the packed rows: a multiple of `depth`. */
    size_t depth;
    size_t columns;
    bool goes_deep; /* Whether the next block is of the same columns. */
} block_walk;

/* A thin product takes small blocks, in the order in which b is stored. */
static block_walk walk_for(const matmul *tile, const code_matrix *columns)
{
    if (tile->rows > FEW_ROWS)
        return (block_walk){PACKED_B_DEPTH, PACKED_B_DEPTH, PACKED_B_COLUMNS, false};
    const bool goes_deep = (columns->column_stride == 1) == !columns->strip;
    const size_t depth = goes_deep ? THIN_BLOCK / PANEL_LINES : tile->rows > 4 ? 64 : 32;
    return (block_walk){THIN_A_DEPTH, depth, goes_deep ? PANEL_LINES : THIN_BLOCK / depth,
                        goes_deep};
}

typedef struct {
    size_t column;
    size_t k;
} block_place;

/* Within the depth of the packed rows. After the last block, one of the two is past its end. */
static block_place next_block(const block_walk *walk, size_t columns, size_t depth, block_place at)
{
    if (walk->goes_deep)
        return at.k + walk->depth < depth ? (block_place){at.column, at.k + walk->depth}
                                          : (block_place){at.column + walk->columns, 0};
    return at.column + walk->columns < columns ? (block_place){at.column + walk->columns, at.k}
                                               : (block_place){0, at.k + walk->depth};
}

/* Adds the products of the packed rows, or starts the sums with them. */
static void add_products(const matmul *tile, const block_walk *walk, const line_block *all,
                         const integer_memory *memory, bool adds)
{
    const bool has_nibbles = all->matrix.dtype != ASCQ_INT8;
    for (block_place at = {0, 0}, next; at.column < all->count && at.k < all->depth; at = next) {
        next = next_block(walk, all->count, all->depth, at);
        const line_block columns = {matrix_from(all->matrix, at.column, at.k),
                                    min_size(walk->columns, all->count - at.column),
                                    min_size(walk->depth, all->depth - at.k), all->is_wide};
        /* A large block would push out the one in use, so it looks ahead within itself. */
        const block_place soon = tile->rows <= FEW_ROWS ? next
                                 : all->matrix.column_stride == 1
                                     ? (block_place){at.column + PANEL_LINES, at.k}
                                     : (block_place){at.column, at.k + PATCH_DEPTH};
        const size_t ahead = (stored_index(&all->matrix, soon.column, soon.k) >> has_nibbles) -
                             (stored_index(&all->matrix, at.column, at.k) >> has_nibbles);
        pack_columns(&columns, ahead, memory->b);
        if (tile->result != ASCQ_INT32)
            scale_columns(&columns, memory->column_units + at.column, memory->b);
        multiply_packed(&columns, tile->rows,
                        (block_product){memory->a + (at.k << all->is_wide),
                                        packed_row_stride(all->depth), memory->b,
                                        step_count(&columns), (char *)(memory->sums + at.column),
                                        memory->stride * sizeof(uint32_t), adds || at.k});
    }
}

/* Stores a row of sums, less `excess`, in the order of the columns. `to` may be the sums. */
static void store_in_order(const uint32_t *sums, size_t columns, uint32_t excess, char *to)
{
    for (size_t first = 0; first < columns; first += PANEL_LINES) {
        uint32_t panel[PANEL_LINES];
        FOR_QUAD (i) {
            const vu32 vector = load_u32(sums + first + i * LANES) - excess;
            for (size_t j = 0; j < PIECES; j++)
                memcpy(panel + 16 * j + 4 * i, (const char *)&vector + j * PIECE_BYTES,
                       PIECE_BYTES);
        }
        if (first + PANEL_LINES <= columns)
            memcpy(to + first * sizeof *sums, panel, sizeof panel);
        else
            memcpy(to + first * sizeof *sums, panel, (columns - first) * sizeof *sums);
    }
}

bool TUNED(multiply_integers)(ascq_isa isa, const matmul *tile, void *out, size_t stride,
                              void *scratch)
{
    const integer_memory memory =
        take_integer_memory(&(arena){.memory = scratch}, tile->rows, tile->columns, tile->depth);
    const bool is_scaled = tile->result != ASCQ_INT32;
    if (is_scaled && !find_units(tile, &memory))
        return false;
    const bool is_wide = is_scaled || !HAS_BYTE_DOTS;
    const code_matrix b_lines = matrix_transposed(tile->b);
    const block_walk walk = walk_for(tile, &b_lines);
    memset(memory.row_totals, 0, tile->rows * sizeof(uint32_t));
    for (size_t k = 0; k < tile->depth; k += walk.a_depth) {
        const size_t depth = min_size(walk.a_depth, tile->depth - k);
        const line_block rows = {matrix_from(tile->a, 0, k), tile->rows, depth, is_wide};
        const line_block columns = {matrix_from(b_lines, 0, k), tile->columns, depth, is_wide};
        pack_rows(&rows, &memory);
        if (is_scaled)
            scale_rows(&rows, memory.row_units, memory.a);
        add_products(tile, &walk, &columns, &memory, k > 0);
    }
    for (size_t i = 0; i < tile->rows; i++) {
        uint32_t *sums = memory.sums + i * memory.stride;
        store_in_order(sums, tile->columns, memory.row_totals[i] * BYTE_DOT_EXCESS,
                       is_scaled ? (char *)sums : (char *)out + i * stride * sizeof *sums);
        if (is_scaled)
            store_scaled(isa, tile, &memory, i, out, i * stride);
    }
    return true;
}
