/* The form in which the integer kernel takes its operands.
 *
 * A word is 32 bits of one line: four bytes along the depth, or two of those four widened, the even
 * ones and then the odd ones. A step multiplies one word of each row of a by one of each column of
 * b. Rows of a are packed whole. b is packed in slabs, each with BLOCK_VECTORS vectors to a step.
 */
#ifndef ASCQ_GEMM_INTEGERS_PACKING_H
#define ASCQ_GEMM_INTEGERS_PACKING_H

#include "gemm/integers/kernel.h"
#include "gemm/simd_block.h"

#define pack_rows TUNED(pack_rows)
#define pack_columns TUNED(pack_columns)
#define find_units TUNED(find_units)
#define scale_rows TUNED(scale_rows)
#define scale_columns TUNED(scale_columns)
#define store_scaled TUNED(store_scaled)

/* Over a constant count. Unrolled, the kernels take minutes to instrument or to emulate. */
#if defined(__SANITIZE_ADDRESS__) || defined(ASCQ_EMULATE_AVX512)
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 64")
#endif
#define FOR_UNROLLED(i, count) UNROLLED for (size_t(i) = 0; (i) < (count); (i)++)

/* Packing moves a patch at a time: 16 elements of each line of a panel. */
enum {
    PANEL_LINES = VECTOR_BYTES,
    PATCH_DEPTH = PIECE_BYTES,
    WORD_BYTES = 4
};

/* Some lines of an operand, which are the rows of `matrix`. */
typedef struct {
    code_matrix matrix;
    size_t count;
    size_t depth;
    bool is_wide; /* Whether a word has two elements. */
} line_block;

static inline size_t step_count(const line_block *lines)
{
    return round_up(lines->depth, PATCH_DEPTH) / (lines->is_wide ? 2 : 4);
}

/* Shuffles stay within pieces, so the four vectors of a panel share each 16 columns, four to each.
 * This is the place of a column among the lanes, and among the sums. */
static inline size_t lane_of(size_t column)
{
    return column / PANEL_LINES * PANEL_LINES + column % 16 / 4 * LANES +
           column % PANEL_LINES / 16 * 4 + column % 4;
}

/* Where a vector of b's first step lies. Its next steps are BLOCK_BYTES apart. */
static inline size_t packed_offset(size_t vector, size_t steps)
{
    return vector / BLOCK_VECTORS * steps * BLOCK_BYTES + vector % BLOCK_VECTORS * VECTOR_BYTES;
}

/* To memory->a, at packed_row_stride. Rows of bytes are also added to memory->row_totals. */
void pack_rows(const line_block *rows, const integer_memory *memory);

/* Whole panels, filled up with zeros. */
void pack_columns(const line_block *columns, char *packed);

/* MXFP4. An element is packed as twice its value, times the ratio of its scale to its line's unit.
 */

/* Whether all of those fit in 16 bits, and all sums in 32. */
bool find_units(const matmul *tile, const integer_memory *memory);

void scale_rows(const line_block *rows, const uint8_t *units, char *packed);
void scale_columns(const line_block *columns, const uint8_t *units, char *packed);

/* Rounds a row of sums, which are in the order of the columns. It overwrites them. */
void store_scaled(ascq_isa isa, const matmul *tile, const integer_memory *memory, size_t row,
                  void *out, size_t first);

#endif
