/* Multiplies one tile in integers. The sums wrap, so their order is free. */
#include "gemm/integers/multiply.h"

enum {
    SHALLOW_BLOCK = 64, /* The depth of a thin product's blocks, where they go across. */
    THIN_BLOCK = 8192   /* Elements of b that a thin product packs at once. They stay in L1. */
};

/* As much depth as the packed rows have, with all of b's columns. */
typedef struct {
    const matmul *tile;
    const integer_memory *memory;
    line_block columns;
} layer;

/* Some columns and some depth of a layer. */
typedef struct {
    size_t column;
    size_t k;
    size_t columns;
    size_t depth;
} region;

static line_block lines_of(const layer *layer, region part)
{
    return (line_block){matrix_from(layer->columns.matrix, part.column, part.k), part.columns,
                        part.depth, layer->columns.is_wide};
}

static void add_block(const layer *layer, region block, read_ahead *soon)
{
    const integer_memory *memory = layer->memory;
    const line_block columns = lines_of(layer, block);
    pack_columns(&columns, memory->b);
    if (layer->tile->result != ASCQ_INT32)
        scale_columns(&columns, memory->column_units + block.column, memory->b);
    const block_product first = {memory->a + (block.k << columns.is_wide),
                                 packed_row_stride(layer->columns.depth),
                                 memory->b,
                                 step_count(&columns),
                                 (char *)(memory->sums + block.column),
                                 .c_stride = memory->stride * sizeof(uint32_t)};
    multiply_packed(&columns, layer->tile->rows, first, soon);
}

/* A thin product takes small blocks, in the order in which b is stored. Any other takes blocks that
 * stay in L2, and reads ahead in the next layer. */
static void add_packed_products(const layer *layer, region whole)
{
    if (!whole.columns || !whole.depth)
        return;
    const bool is_thin = layer->tile->rows <= FEW_ROWS;
    const bool goes_deep = is_thin && is_stored_deep(&layer->columns.matrix);
    const size_t width = !is_thin    ? PACKED_B_COLUMNS
                         : goes_deep ? PANEL_LINES
                                     : THIN_BLOCK / SHALLOW_BLOCK;
    const size_t depth = is_thin ? THIN_BLOCK / width : PACKED_B_DEPTH;
    const size_t down = ceil_div(whole.depth, depth);
    const size_t across = ceil_div(whole.columns, width);
    const line_block lines =
        lines_of(layer, is_thin ? whole : (region){0, whole.depth, whole.columns, whole.depth});
    read_ahead soon = read_ahead_of(&lines, !is_thin ? 0 : goes_deep ? width : depth);
    for (size_t i = 0; i < (goes_deep ? across : down); i++)
        for (size_t j = 0; j < (goes_deep ? down : across); j++) {
            const size_t column = (goes_deep ? i : j) * width;
            const size_t k = (goes_deep ? j : i) * depth;
            add_block(layer,
                      (region){whole.column + column, whole.k + k,
                               min_size(width, whole.columns - column),
                               min_size(depth, whole.depth - k)},
                      &soon);
        }
}

static void add_products(const layer *layer)
{
    const line_block *all = &layer->columns;
    region direct = {0};
    if (layer->tile->rows <= (all->matrix.dtype == ASCQ_INT8 ? DIRECT_ROWS : 1) &&
        layer->tile->result == ASCQ_INT32 && has_whole_pieces(&all->matrix)) {
        direct.columns = all->count / PANEL_LINES * PANEL_LINES;
        direct.depth = all->depth / PATCH_DEPTH * PATCH_DEPTH;
        const line_block lines = lines_of(layer, direct);
        add_direct_products(&lines, layer->tile->rows, layer->memory,
                            packed_row_stride(all->depth));
    }
    add_packed_products(layer,
                        (region){0, direct.depth, direct.columns, all->depth - direct.depth});
    add_packed_products(layer,
                        (region){direct.columns, 0, all->count - direct.columns, all->depth});
}

ALWAYS_INLINE void store_panel(const uint32_t *sums, uint32_t excess, char *to)
{
    vector_piece pieces[4][PIECES];
    memcpy(pieces, sums, sizeof pieces);
    FOR_UNROLLED (j, PIECES)
        for (size_t first = 0; first < 4; first += PIECES) {
            vector_piece joined[PIECES];
            FOR_UNROLLED (i, PIECES)
                joined[i] = pieces[first + i][j];
            store_u32(to + (4 * j + first) * PIECE_BYTES, (vu32)join_pieces(joined) - excess);
        }
}

/* Stores a row of sums, less `excess`, in the order of the columns. `to` may be the sums. */
static void store_in_order(const uint32_t *sums, size_t columns, uint32_t excess, char *to)
{
    size_t first = 0;
    for (; first + PANEL_LINES <= columns; first += PANEL_LINES)
        store_panel(sums + first, excess, to + first * sizeof *sums);
    if (first < columns) {
        char last[PANEL_LINES * sizeof *sums];
        store_panel(sums + first, excess, last);
        memcpy(to + first * sizeof *sums, last, (columns - first) * sizeof *sums);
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
    const size_t layer_depth = tile->rows <= FEW_ROWS ? THIN_A_DEPTH : PACKED_B_DEPTH;
    memset(memory.sums, 0, tile->rows * memory.stride * sizeof(uint32_t));
    memset(memory.row_totals, 0, tile->rows * sizeof(uint32_t));
    for (size_t k = 0; k < tile->depth; k += layer_depth) {
        const size_t depth = min_size(layer_depth, tile->depth - k);
        const line_block rows = {matrix_from(tile->a, 0, k), tile->rows, depth, is_wide};
        const line_block columns = {matrix_from(b_lines, 0, k), tile->columns, depth, is_wide};
        pack_rows(&rows, &memory);
        if (is_scaled)
            scale_rows(&rows, memory.row_units, memory.a);
        add_products(&(layer){tile, &memory, columns});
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
