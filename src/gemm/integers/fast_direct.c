/* The product of a few rows, whose words of b go from the registers straight into the sums. */
#include "gemm/integers/multiply.h"

enum {
    IS_WIDE = !HAS_BYTE_DOTS,
    ACROSS_DEPTH = 16 /* Stored rows that are read side by side. */
};

/* What is constant in one loop. */
typedef struct {
    size_t rows;
    bool along_depth;
    const uint8_t *values;
} direct_kind;

/* A panel's product over some depth, within one strip. Strides count bytes. */
typedef struct {
    patch b;
    size_t depth;
    const char *a;
    size_t a_stride;
    uint32_t *sums;
    size_t sums_stride;
} direct_run;

ALWAYS_INLINE vu32 add_bytes(vu32 sums, const char *a, vu8 bytes)
{
    if (!IS_WIDE)
        return add_dots(false, sums, splat_word(a), (vu32)(bytes ^ BYTE_DOT_EXCESS));
    sums = add_dots(true, sums, splat_word(a), (vu32)even_bytes(bytes));
    return add_dots(true, sums, splat_word(a + WORD_BYTES), (vu32)odd_bytes(bytes));
}

ALWAYS_INLINE void add_along(direct_kind kind, direct_run run, read_ahead *soon)
{
    const bool has_nibbles = kind.values != NULL;
    for (size_t part = 0; part < 4; part++) {
        uint32_t *at = run.sums + part * LANES;
        patch from = run.b;
        from.data += 4 * part * from.stride;
        vu32 sums[DIRECT_ROWS];
        FOR_UNROLLED (i, kind.rows)
            sums[i] = load_u32(at + i * run.sums_stride);
        for (size_t k = 0; k < run.depth; k += PATCH_DEPTH) {
            vu8 words[4];
            read_on(soon, sizeof words >> has_nibbles);
            load_words(&from, true, kind.values, 0, words);
            from.data += PATCH_DEPTH >> has_nibbles;
            FOR_UNROLLED (j, 4)
                FOR_UNROLLED (i, kind.rows)
                    sums[i] = add_bytes(
                        sums[i], run.a + i * run.a_stride + ((k + 4 * j) << IS_WIDE), words[j]);
        }
        FOR_UNROLLED (i, kind.rows)
            store_u32(at + i * run.sums_stride, sums[i]);
    }
}

ALWAYS_INLINE void add_across(direct_kind kind, direct_run run, read_ahead *soon)
{
    vu32 sums[DIRECT_ROWS][4];
    FOR_UNROLLED (i, kind.rows)
        FOR_UNROLLED (j, 4)
            sums[i][j] = load_u32(run.sums + i * run.sums_stride + j * LANES);
    for (size_t k = 0; k < run.depth; k += 4) {
        vu8 words[4];
        read_on(soon, sizeof words >> (kind.values != NULL));
        load_words(&run.b, false, kind.values, 0, words);
        run.b.data += 4 * run.b.stride;
        FOR_UNROLLED (j, 4)
            FOR_UNROLLED (i, kind.rows)
                sums[i][j] =
                    add_bytes(sums[i][j], run.a + i * run.a_stride + (k << IS_WIDE), words[j]);
    }
    FOR_UNROLLED (i, kind.rows)
        FOR_UNROLLED (j, 4)
            store_u32(run.sums + i * run.sums_stride + j * LANES, sums[i][j]);
}

ALWAYS_INLINE void add_panels(direct_kind kind, line_block columns, const integer_memory *memory,
                              size_t a_stride)
{
    const code_matrix *lines = &columns.matrix;
    const bool is_deep = is_stored_deep(lines);
    const size_t step = is_deep ? columns.depth : kind.along_depth ? lines->strip : ACROSS_DEPTH;
    read_ahead soon = read_ahead_of(&columns, is_deep ? PANEL_LINES : step);
    direct_run run = {.a_stride = a_stride, .sums_stride = memory->stride};
    for (size_t k = 0; k < columns.depth; k += run.depth) {
        const size_t into_strip =
            kind.along_depth && !is_deep ? (lines->first_column + k) % step : 0;
        run.depth = min_size(step - into_strip, columns.depth - k);
        run.a = memory->a + (k << IS_WIDE);
        for (size_t line = 0; line < columns.count; line += PANEL_LINES) {
            run.b = patch_at(lines, kind.along_depth, kind.values != NULL, line, k);
            run.sums = memory->sums + line;
            if (kind.along_depth)
                add_along(kind, run, &soon);
            else
                add_across(kind, run, &soon);
        }
    }
}

ALWAYS_INLINE void add_rows(size_t rows, const uint8_t *values, const line_block *columns,
                            const integer_memory *memory, size_t a_stride)
{
    if (runs_along_depth(&columns->matrix))
        add_panels((direct_kind){rows, true, values}, *columns, memory, a_stride);
    else
        add_panels((direct_kind){rows, false, values}, *columns, memory, a_stride);
}

void add_direct_products(const line_block *columns, size_t rows, const integer_memory *memory,
                         size_t a_stride)
{
    if (columns->matrix.dtype == ASCQ_INT4)
        add_rows(1, nibble_values(ASCQ_INT4), columns, memory, a_stride);
    else if (rows == 1)
        add_rows(1, NULL, columns, memory, a_stride);
    else if (rows == 2)
        add_rows(2, NULL, columns, memory, a_stride);
    else if (rows == 3)
        add_rows(3, NULL, columns, memory, a_stride);
    else
        add_rows(DIRECT_ROWS, NULL, columns, memory, a_stride);
}
