/* Reads a patch of an operand where it lies, as words of four bytes. */
#ifndef ASCQ_GEMM_INTEGERS_PATCH_H
#define ASCQ_GEMM_INTEGERS_PATCH_H

#include "gemm/integers/packing.h"

/* NULL for int8. */
static inline const uint8_t *nibble_values(ascq_dtype dtype)
{
    static const int8_t int4[16] = {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
    static const int8_t twice_e2m1[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    return (const uint8_t *)(dtype == ASCQ_INT8 ? NULL : dtype == ASCQ_INT4 ? int4 : twice_e2m1);
}

/* Of the low half of each piece. */
ALWAYS_INLINE vu8 spread_nibbles(const uint8_t *values, vu8 codes)
{
    return look_up(values, zip_low(8, codes, (vu8)((vu32)codes >> 4)) & 15);
}

/* 16 elements from each of PIECES places. */
ALWAYS_INLINE vu8 load_pieces(const uint8_t *values, const uint8_t *from,
                              const size_t offsets[PIECES])
{
    vector_piece pieces[PIECES];
    FOR_UNROLLED (i, PIECES) {
        if (values) {
            uint64_t codes;
            memcpy(&codes, from + offsets[i], sizeof codes);
            pieces[i] = (vector_piece){codes, 0};
        } else {
            memcpy(&pieces[i], from + offsets[i], PIECE_BYTES);
        }
    }
    return values ? spread_nibbles(values, join_pieces(pieces)) : join_pieces(pieces);
}

static inline bool runs_along_depth(const code_matrix *lines)
{
    return lines->column_stride == 1;
}

/* A patch in memory: vectors of pieces, `stride` bytes from one stored row to the next. */
typedef struct {
    const uint8_t *data;
    size_t stride;
    size_t offsets[PIECES];
} patch;

ALWAYS_INLINE const uint8_t *address_of(const code_matrix *lines, bool has_nibbles, size_t line,
                                        size_t k)
{
    return (const uint8_t *)lines->data + (stored_index(lines, line, k) >> has_nibbles);
}

ALWAYS_INLINE patch patch_at(const code_matrix *lines, bool along_depth, bool has_nibbles,
                             size_t line, size_t k)
{
    patch found = {address_of(lines, has_nibbles, line, k),
                   .stride =
                       (along_depth ? lines->row_stride : lines->column_stride) >> has_nibbles};
    FOR_UNROLLED (i, PIECES)
        found.offsets[i] =
            along_depth ? 16 * i * found.stride
                        : (size_t)(address_of(lines, has_nibbles, line + 16 * i, k) - found.data);
    return found;
}

/* Whether the pieces of whole patches start on bytes and stay within strips. */
static inline bool has_whole_pieces(const code_matrix *lines)
{
    const size_t first = runs_along_depth(lines) ? lines->first_column : lines->first_row;
    return lines->strip ? (lines->strip | first) % PIECE_BYTES == 0
                        : lines->dtype == ASCQ_INT8 || first % 2 == 0;
}

/* Turns four stored rows of a patch, from row 4 * part on, into words of bytes. Along the depth
 * those are the panel's vector `part` for four steps; else its four vectors for step `part`. */
ALWAYS_INLINE void load_words(const patch *from, bool along_depth, const uint8_t *values,
                              size_t part, vu8 words[4])
{
    vu8 rows[4];
    FOR_UNROLLED (i, 4)
        rows[i] = load_pieces(values, from->data + (4 * part + i) * from->stride, from->offsets);
    const int bits = along_depth ? 32 : 8;
    const vu8 even[2] = {zip_low(bits, rows[0], rows[2]), zip_high(bits, rows[0], rows[2])};
    const vu8 odd[2] = {zip_low(bits, rows[1], rows[3]), zip_high(bits, rows[1], rows[3])};
    FOR_UNROLLED (i, 4)
        words[i] = i % 2 ? zip_high(bits, even[i / 2], odd[i / 2])
                         : zip_low(bits, even[i / 2], odd[i / 2]);
}

ALWAYS_INLINE vi16 odd_bytes(vu8 bytes)
{
    return (vi16)bytes >> 8;
}

#endif
