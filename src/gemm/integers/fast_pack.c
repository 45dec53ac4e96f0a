/* Brings int8, int4 and float4 codes, in any layout, into the form of packing.h. */
#include "gemm/integers/patch.h"

/* `count` elements that lie side by side from `first` on, as bytes. */
static void read_adjacent(const code_matrix *matrix, size_t first, size_t count, int8_t *to)
{
    const uint8_t *data = matrix->data;
    const uint8_t *values = nibble_values(matrix->dtype);
    if (!values) {
        memcpy(to, data + first, count);
        return;
    }
    static const size_t adjacent[4] = {0, 8, 16, 24};
    for (size_t i = 0; i < count;)
        if ((first + i) % 2 == 0 && i + VECTOR_BYTES <= count) {
            store_u32(to + i, (vu32)load_pieces(values, data + (first + i) / 2, adjacent));
            i += VECTOR_BYTES;
        } else {
            to[i] = (int8_t)values[load_code(data, 4, first + i)];
            i++;
        }
}

/* The same along a stored row, through its strips. */
static void read_stored_row(const code_matrix *lines, size_t line, size_t k, size_t count,
                            int8_t *to)
{
    const bool along_depth = runs_along_depth(lines);
    for (size_t done = 0, run = 0; done < count; done += run) {
        const size_t index =
            along_depth ? stored_index(lines, line, k + done) : stored_index(lines, line + done, k);
        run = lines->strip ? min_size(count - done, lines->strip - (index & (lines->strip - 1)))
                           : count;
        read_adjacent(lines, index, run, to + done);
    }
}

/* A patch that cannot be read in place is copied, as int8 in the same orientation. */
static patch copied_patch(const line_block *lines, size_t line, size_t k,
                          int8_t copy[PANEL_LINES * PATCH_DEPTH])
{
    const size_t count = min_size(lines->count - line, PANEL_LINES);
    const size_t depth = min_size(lines->depth - k, PATCH_DEPTH);
    const bool along_depth = runs_along_depth(&lines->matrix);
    memset(copy, 0, (size_t)PANEL_LINES * PATCH_DEPTH);
    for (size_t i = 0; i < (along_depth ? count : depth); i++)
        if (along_depth)
            read_stored_row(&lines->matrix, line + i, k, depth, copy + i * PATCH_DEPTH);
        else
            read_stored_row(&lines->matrix, line, k + i, count, copy + i * PANEL_LINES);
    const code_matrix bytes = strided_matrix(copy, ASCQ_INT8, along_depth ? PATCH_DEPTH : 1,
                                             along_depth ? 1 : PANEL_LINES);
    return patch_at(&bytes, along_depth, false, 0, 0);
}

/* What is constant in one loop of packing. */
typedef struct {
    bool along_depth;
    bool is_wide;
    const uint8_t *values;
} packing;

/* `panel` has `steps` steps, and the patch starts at depth `k`. */
ALWAYS_INLINE void pack_part(packing how, const patch *from, size_t part, size_t k, size_t steps,
                             char *panel)
{
    vu8 words[4];
    load_words(from, how.along_depth, how.values, part, words);
    FOR_UNROLLED (i, 4) {
        const size_t step = (k / 4 + (how.along_depth ? i : part)) << how.is_wide;
        char *to = panel + packed_offset(how.along_depth ? part : i, steps) + step * BLOCK_BYTES;
        if (how.is_wide) {
            store_u32(to, (vu32)even_bytes(words[i]));
            store_u32(to + BLOCK_BYTES, (vu32)odd_bytes(words[i]));
        } else {
            store_u32(to, (vu32)(words[i] ^ BYTE_DOT_EXCESS));
        }
    }
}

/* Both orders use up a cache line before many others with the same low address bits are read. */
ALWAYS_INLINE void pack_in_place(packing how, code_matrix lines, size_t count, size_t depth,
                                 size_t steps, char *packed)
{
    const bool has_nibbles = how.values != NULL;
    for (size_t line = 0; how.along_depth && line < count; line += PANEL_LINES)
        for (size_t part = 0; part < 4; part++)
            for (size_t k = 0; k < depth; k += PATCH_DEPTH) {
                const patch from = patch_at(&lines, true, has_nibbles, line, k);
                pack_part(how, &from, part, k, steps, packed + line * steps * WORD_BYTES);
            }
    for (size_t k = 0; !how.along_depth && k < depth; k += PATCH_DEPTH)
        for (size_t line = 0; line < count; line += PANEL_LINES) {
            const patch from = patch_at(&lines, false, has_nibbles, line, k);
            for (size_t part = 0; part < 4; part++) {
                pack_part(how, &from, part, k, steps, packed + line * steps * WORD_BYTES);
            }
        }
}

ALWAYS_INLINE void pack_as(packing how, const line_block *columns, char *packed)
{
    const size_t steps = step_count(columns);
    const size_t whole_lines =
        has_whole_pieces(&columns->matrix) ? columns->count / PANEL_LINES * PANEL_LINES : 0;
    const size_t whole_depth = columns->depth / PATCH_DEPTH * PATCH_DEPTH;
    const uint8_t *values = nibble_values(columns->matrix.dtype);
    if (values)
        pack_in_place((packing){how.along_depth, how.is_wide, values}, columns->matrix, whole_lines,
                      whole_depth, steps, packed);
    else
        pack_in_place(how, columns->matrix, whole_lines, whole_depth, steps, packed);

    int8_t copy[PANEL_LINES * PATCH_DEPTH];
    for (size_t line = 0; line < columns->count; line += PANEL_LINES)
        for (size_t k = line < whole_lines ? whole_depth : 0; k < columns->depth;
             k += PATCH_DEPTH) {
            const patch from = copied_patch(columns, line, k, copy);
            for (size_t part = 0; part < 4; part++)
                pack_part(how, &from, part, k, steps, packed + line * steps * WORD_BYTES);
        }
}

void pack_columns(const line_block *columns, char *packed)
{
    const bool along_depth = runs_along_depth(&columns->matrix);
    if (HAS_BYTE_DOTS && !columns->is_wide && along_depth)
        pack_as((packing){true, false, NULL}, columns, packed);
    else if (HAS_BYTE_DOTS && !columns->is_wide)
        pack_as((packing){false, false, NULL}, columns, packed);
    else if (along_depth)
        pack_as((packing){true, true, NULL}, columns, packed);
    else
        pack_as((packing){false, true, NULL}, columns, packed);
}

/* A panel's rows from `first` on, which are stored across the depth. */
static void read_transposed(const line_block *rows, size_t first, size_t count, int8_t *to,
                            size_t stride)
{
    const uint8_t *values = nibble_values(rows->matrix.dtype);
    const bool is_whole = count == PANEL_LINES && has_whole_pieces(&rows->matrix);
    int8_t copy[PANEL_LINES * PATCH_DEPTH];
    for (size_t k = 0; k < rows->depth; k += PATCH_DEPTH) {
        const bool in_place = is_whole && k + PATCH_DEPTH <= rows->depth;
        const patch from = in_place ? patch_at(&rows->matrix, false, values != NULL, first, k)
                                    : copied_patch(rows, first, k, copy);
        for (size_t part = 0; part < 4; part++) {
            vu8 words[4];
            load_words(&from, false, in_place ? values : NULL, part, words);
            for (size_t i = 0; i < count; i++)
                memcpy(to + i * stride + k + part * WORD_BYTES,
                       (const char *)words + lane_of(i) * WORD_BYTES, WORD_BYTES);
        }
    }
}

static void widen_row(const int8_t *bytes, size_t depth, char *to)
{
    for (size_t k = 0; k < depth; k += VECTOR_BYTES) {
        const vu8 four = (vu8)load_u32(bytes + k);
        const vu8 even = (vu8)even_bytes(four);
        const vu8 odd = (vu8)odd_bytes(four);
        const vu8 halves[2] = {zip_low(32, even, odd), zip_high(32, even, odd)};
        FOR_UNROLLED (i, PIECES)
            for (size_t half = 0; half < 2; half++)
                memcpy(to + 2 * k + (2 * i + half) * PIECE_BYTES,
                       (const char *)&halves[half] + i * PIECE_BYTES, PIECE_BYTES);
    }
}

static uint32_t total_of(const int8_t *bytes, size_t count)
{
    int32_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += bytes[i];
    return (uint32_t)total;
}

void pack_rows(const line_block *rows, const integer_memory *memory)
{
    const size_t depth = round_up(rows->depth, DEPTH_MULTIPLE);
    const size_t stride = depth + CACHE_LINE;
    const bool has_nibbles = rows->matrix.dtype != ASCQ_INT8;
    const bool along_depth = runs_along_depth(&rows->matrix);
    for (size_t i = 0; i < rows->count; i++) {
        int8_t *bytes = memory->unpacked + (along_depth ? 0 : i % PANEL_LINES * stride);
        if (along_depth && !rows->matrix.strip && i + 2 < rows->count)
            fetch_early(address_of(&rows->matrix, has_nibbles, i + 2, 0),
                        rows->depth >> has_nibbles);
        if (along_depth)
            read_stored_row(&rows->matrix, i, 0, rows->depth, bytes);
        else if (i % PANEL_LINES == 0)
            read_transposed(rows, i, min_size(rows->count - i, PANEL_LINES), bytes, stride);
        memset(bytes + rows->depth, 0, depth - rows->depth);
        char *to = memory->a + i * packed_row_stride(depth);
        if (rows->is_wide) {
            widen_row(bytes, depth, to);
        } else {
            memcpy(to, bytes, depth);
            memory->row_totals[i] += BYTE_DOT_EXCESS ? total_of(bytes, depth) : 0;
        }
    }
}
