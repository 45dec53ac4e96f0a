/* A product of few rows. Each element of b is used only a few times, so b is decoded in blocks that
 * stay in the cache, and multiplied as it lies, without packing. */
#include "formats/vector_decode.h"
#include "gemm/lane_facts.h"

/* A block is so many stored rows of b, at most BLOCK_WIDTH elements of each. */
enum {
    BLOCK_HEIGHT = 16,
    BLOCK_WIDTH = TILE_DEPTH,
    GROUP_ROWS = 4,
    A_STRIDE = BLOCK_WIDTH + WIDEST_LANES,
    LONE_DEPTH = THIN_ROWS * BLOCK_WIDTH /* Of a lone row of a, which has the room of all. */
};

typedef struct {
    const double *a; /* Its rows are A_STRIDE apart. */
    panel b_lines;
    size_t columns;
    size_t depth;
    double *sums;
    size_t stride;
} thin_block;

/* b is stored along the depth. Both operands end in zeros. */
ALWAYS_INLINE void add_dots(size_t rows, thin_block block)
{
    for (size_t j = 0; j < block.columns; j += 2) {
        const bool is_pair = j + 1 < block.columns;
        const double *first = (const double *)block.b_lines.data + j * block.b_lines.row_stride;
        const double *second = first + is_pair * block.b_lines.row_stride;
        vf64 sums[GROUP_ROWS][2] = {0};
        for (size_t k = 0; k < block.depth; k += DOUBLE_LANES) {
#pragma GCC unroll 4
            for (size_t i = 0; i < rows; i++) {
                const vf64 left = load_f64(block.a + i * A_STRIDE + k);
                sums[i][0] = fma_f64(left, load_f64(first + k), sums[i][0]);
                sums[i][1] = fma_f64(left, load_f64(second + k), sums[i][1]);
            }
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < rows; i++) {
            block.sums[i * block.stride + j] += sum_of_lanes(sums[i][0]);
            if (is_pair)
                block.sums[i * block.stride + j + 1] += sum_of_lanes(sums[i][1]);
        }
    }
}

/* b is stored across it, and its rows end in zeros. */
ALWAYS_INLINE void add_rows(size_t rows, thin_block block)
{
    for (size_t j = 0; j < block.columns; j += LANES) {
        const double *right = (const double *)block.b_lines.data + j;
        vf64 sums[GROUP_ROWS][2] = {0};
        for (size_t k = 0; k < block.depth; k++, right += block.b_lines.column_stride) {
#pragma GCC unroll 4
            for (size_t i = 0; i < rows; i++) {
                const vf64 left = splat_f64(block.a[i * A_STRIDE + k]);
                sums[i][0] = fma_f64(left, load_f64(right), sums[i][0]);
                sums[i][1] = fma_f64(left, load_f64(right + DOUBLE_LANES), sums[i][1]);
            }
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < rows; i++) {
            double *to = block.sums + i * block.stride + j;
            store_f64(to, load_f64(to) + sums[i][0]);
            store_f64(to + DOUBLE_LANES, load_f64(to + DOUBLE_LANES) + sums[i][1]);
        }
    }
}

ALWAYS_INLINE void add_group(size_t rows, thin_block block)
{
    if (block.b_lines.column_stride == 1)
        add_dots(rows, block);
    else
        add_rows(rows, block);
}

static void add_block(size_t rows, thin_block block)
{
    while (rows) {
        const size_t group = rows >= GROUP_ROWS ? GROUP_ROWS : rows >= 2 ? 2 : 1;
        if (group == GROUP_ROWS)
            add_group(GROUP_ROWS, block);
        else if (group == 2)
            add_group(2, block);
        else
            add_group(1, block);
        block.a += group * A_STRIDE;
        block.sums += group * block.stride;
        rows -= group;
    }
}

static void decode_a(const tile_work *tile, size_t k, size_t depth, double *to)
{
    const size_t rows = tile->product->rows;
    const panel a = decode_panel(DECODE_DOUBLES, matrix_from(tile->product->a, 0, k), rows, depth,
                                 tile->memory.rows, tile->memory.a_panel);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < round_up(depth, DOUBLE_LANES); j++)
            to[i * A_STRIDE + j] =
                j < depth ? ((const double *)a.data)[i * a.row_stride + j * a.column_stride] : 0.0;
}

/* For codes that lie side by side along a line. */
ALWAYS_INLINE const uint8_t *scales_of_line(const code_matrix *lines, size_t line)
{
    return lines->scales.codes + (lines->first_row + line) * lines->scales.line_stride +
           lines->first_column / MX_BLOCK;
}

/* Whether the lines are whole blocks of MXFP8 side by side, with values that a float holds. */
static bool is_plain_mxfp8(const code_matrix *lines, size_t count, size_t depth)
{
    if (!dtype_in(lines->dtype, FP8_DTYPES) || !lines->scales.codes || lines->strip ||
        lines->column_stride != 1 || lines->scales.pair_stride != 2 ||
        (lines->first_column | depth) % MX_BLOCK)
        return false;
    const uint8_t *codes = scales_of_line(lines, 0);
    uint8_t largest = 0;
    /* This takes in any codes between the lines. */
    for (size_t i = 0; i < (count - 1) * lines->scales.line_stride + depth / MX_BLOCK; i++)
        largest = codes[i] > largest ? codes[i] : largest;
    return largest <= LARGEST_SAFE_CODE;
}

/* One row uses each element once, so it goes from the registers straight into the sum. */
ALWAYS_INLINE void add_mxfp8_dots(ascq_dtype dtype, const tile_work *tile, code_matrix lines,
                                  const double *a, size_t depth)
{
    const float shifted = power_of_two(lines.scales.shift);
    for (size_t j = 0; j < tile->product->columns; j++) {
        const char *codes = (const char *)lines.data + stored_index(&lines, j, 0);
        const uint8_t *scales = scales_of_line(&lines, j);
        lane_facts seen = {.lowest = splat_u32(UINT32_MAX)};
        vf64 sums[2] = {0};
        for (size_t k = 0; k < depth; k += MX_BLOCK) {
            const vf32 scale = splat_f32(power_of_two(*scales++ - F32_BIAS) * shifted);
            prefetch_far(codes + k, 1);
#pragma GCC unroll 8
            for (size_t i = k; i < k + MX_BLOCK; i += LANES) {
                const vf32 values = load_values(dtype, codes, i) * scale;
                sums[0] = fma_f64(load_f64(a + i), widen_low(values), sums[0]);
                sums[1] = fma_f64(load_f64(a + i + DOUBLE_LANES), widen_high(values), sums[1]);
                seen = add_facts(seen, values);
            }
        }
        tile->memory.sums[j] += sum_of_lanes(sums[0] + sums[1]);
        add_to_line(tile->memory.columns, j, seen);
    }
}

static void sum_lone_row(const tile_work *tile, const code_matrix *b_lines, double *a)
{
    for (size_t k = 0; k < tile->product->depth; k += LONE_DEPTH) {
        const size_t depth = min_size(LONE_DEPTH, tile->product->depth - k);
        for (size_t done = 0; done < depth; done += BLOCK_WIDTH)
            decode_a(tile, k + done, min_size(BLOCK_WIDTH, depth - done), a + done);
        if (b_lines->dtype == ASCQ_FLOAT8_E4M3FN)
            add_mxfp8_dots(ASCQ_FLOAT8_E4M3FN, tile, matrix_from(*b_lines, 0, k), a, depth);
        else
            add_mxfp8_dots(ASCQ_FLOAT8_E5M2, tile, matrix_from(*b_lines, 0, k), a, depth);
    }
}

void sum_thin_products(const tile_work *tile)
{
    const matmul *product = tile->product;
    const tile_memory *memory = &tile->memory;
    const code_matrix b_lines = matrix_transposed(product->b);
    const bool along = b_lines.column_stride == 1;
    const size_t column_step = along ? BLOCK_HEIGHT : BLOCK_WIDTH;
    const size_t depth_step = along ? BLOCK_WIDTH : BLOCK_HEIGHT;
    _Alignas(CACHE_LINE) double a[THIN_ROWS * A_STRIDE] = {0};
    memset(memory->sums, 0, product->rows * memory->stride * sizeof(double));
    if (product->rows == 1 && is_plain_mxfp8(&b_lines, product->columns, product->depth)) {
        sum_lone_row(tile, &b_lines, a);
        return;
    }
    for (size_t k = 0; k < product->depth; k += BLOCK_WIDTH) {
        const size_t whole = min_size(BLOCK_WIDTH, product->depth - k);
        decode_a(tile, k, whole, a);
        for (size_t j = 0; j < product->columns; j += column_step)
            for (size_t done = 0; done < whole; done += depth_step) {
                const size_t columns = min_size(column_step, product->columns - j);
                const size_t depth = min_size(depth_step, whole - done);
                const line_facts facts = {memory->columns.norms + j,
                                          .lowest = memory->columns.lowest + j};
                const panel b = decode_panel(DECODE_DOUBLES, matrix_from(b_lines, j, k + done),
                                             columns, depth, facts, memory->b_panel);
                add_block(product->rows, (thin_block){a + done, b, columns, depth, memory->sums + j,
                                                      memory->stride});
            }
    }
}
