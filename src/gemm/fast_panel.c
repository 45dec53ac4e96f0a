/* The library's own sgemm and dgemm, and the sums of the checksum. */
#include "gemm/kernels.h"
#include "gemm/simd_block.h"

#include <math.h>

ALWAYS_INLINE const char *address_of(panel_precision precision, panel matrix, size_t row,
                                     size_t column)
{
    return (const char *)matrix.data +
           (row * matrix.row_stride + column * matrix.column_stride) * precision;
}

ALWAYS_INLINE panel panel_from(panel_precision precision, panel matrix, size_t row, size_t column)
{
    matrix.data = address_of(precision, matrix, row, column);
    return matrix;
}

ALWAYS_INLINE void copy_elements(panel_precision precision, panel from, size_t rows, size_t columns,
                                 char *to, size_t to_stride)
{
    for (size_t j = 0; j < columns; j++)
        for (size_t i = 0; i < rows; i++)
            memcpy(to + i * to_stride + j * precision, address_of(precision, from, i, j),
                   precision);
}

/* Lays b out in strips of one block's width. The last is filled up with zeros. */
ALWAYS_INLINE void pack_strips(panel_precision precision, panel b, size_t depth, size_t columns,
                               char *packed)
{
    const size_t width = BLOCK_BYTES / precision;
    const size_t copied = b.column_stride == 1 ? columns / width * width : 0;
    for (size_t k = 0; k < depth; k++)
        for (size_t j = 0; j < copied; j += width)
#pragma GCC unroll 4
            for (size_t v = 0; v < BLOCK_VECTORS; v++)
                store_f32(packed + j * depth * precision + k * BLOCK_BYTES + v * VECTOR_BYTES,
                          load_f32(address_of(precision, b, k, j) + v * VECTOR_BYTES));
    for (size_t j = copied; j < columns; j += width) {
        char *strip = packed + j * depth * precision;
        if (columns - j < width)
            memset(strip, 0, depth * BLOCK_BYTES);
        copy_elements(precision, panel_from(precision, b, 0, j), depth,
                      min_size(width, columns - j), strip, BLOCK_BYTES);
    }
}

/* A few rows of a, by all packed strips. The last strip may be narrow, so it works on a copy. */
ALWAYS_INLINE void multiply_rows(panel_precision precision, size_t rows, block_product block,
                                 size_t bytes)
{
    char edge[BLOCK_ROWS][BLOCK_BYTES];
    for (size_t done = 0; done < bytes; done += BLOCK_BYTES) {
        block_product strip = block;
        strip.b += done * block.depth;
        strip.c += done;
        const size_t narrow_rows = bytes - done < BLOCK_BYTES ? rows : 0;
        if (narrow_rows) {
            memset(edge, 0, sizeof edge);
            strip.c = edge[0];
            strip.c_stride = BLOCK_BYTES;
        }
        for (size_t i = 0; block.adds && i < narrow_rows; i++)
            memcpy(edge[i], block.c + i * block.c_stride + done, bytes - done);
        multiply_block(precision, rows, strip);
        for (size_t i = 0; i < narrow_rows; i++)
            memcpy(block.c + i * block.c_stride + done, edge[i], bytes - done);
    }
}

/* `block` has the packed b, and the first row of c. */
ALWAYS_INLINE void multiply_packed(panel_precision precision, panel a, size_t rows,
                                   block_product block, size_t bytes)
{
    double turned[BLOCK_ROWS][PACKED_DEPTH + 8];
    for (size_t i = 0; i < rows;) {
        const size_t left = rows - i;
        const size_t step = left >= BLOCK_ROWS && left != 8 ? BLOCK_ROWS : left >= 4 ? 4 : 1;
        block.a = address_of(precision, a, i, 0);
        block.a_stride = a.row_stride * precision;
        if (a.column_stride != 1) {
            copy_elements(precision, panel_from(precision, a, i, 0), step, block.depth,
                          (char *)turned, sizeof turned[0]);
            block.a = (const char *)turned;
            block.a_stride = sizeof turned[0];
        }
        if (step == BLOCK_ROWS)
            multiply_rows(precision, BLOCK_ROWS, block, bytes);
        else if (step == 4)
            multiply_rows(precision, 4, block, bytes);
        else
            multiply_rows(precision, 1, block, bytes);
        block.c += step * block.c_stride;
        i += step;
    }
}

ALWAYS_INLINE void add_product_as(panel_precision precision, const panel_sum *sum, panel a, panel b,
                                  size_t depth, char *packed)
{
    const size_t width = PACKED_ROW_BYTES / precision;
    for (size_t k = 0; k < depth; k += PACKED_DEPTH)
        for (size_t j = 0; j < sum->columns; j += width) {
            const size_t columns = min_size(width, sum->columns - j);
            const block_product block = {.b = packed,
                                         .depth = min_size(PACKED_DEPTH, depth - k),
                                         .c = (char *)sum->values + j * precision,
                                         .c_stride = sum->stride * precision,
                                         .adds = sum->depth + k > 0};
            pack_strips(precision, panel_from(precision, b, k, j), block.depth, columns, packed);
            multiply_packed(precision, panel_from(precision, a, 0, k), sum->rows, block,
                            columns * precision);
        }
}

static void add_product(const panel_sum *sum, panel a, panel b, size_t depth, void *packed)
{
    if (sum->precision == PANEL_FLOAT)
        add_product_as(PANEL_FLOAT, sum, a, b, depth, packed);
    else
        add_product_as(PANEL_DOUBLE, sum, a, b, depth, packed);
}

ALWAYS_INLINE double load_one(panel_precision precision, const char *line, size_t index)
{
    return precision == PANEL_FLOAT ? ((const float *)line)[index] : ((const double *)line)[index];
}

/* Part `part` of the vectors of doubles from `index` on. */
ALWAYS_INLINE vf64 load_part(panel_precision precision, const char *line, size_t index, size_t part)
{
    if (precision == PANEL_DOUBLE)
        return load_f64(line + (index + part * DOUBLE_LANES) * precision);
    const vf32 values = load_f32(line + (index + part / 2 * LANES) * precision);
    return part % 2 ? widen_high(values) : widen_low(values);
}

ALWAYS_INLINE void weigh_row(panel_precision precision, const char *row, size_t columns,
                             row_sums weights, double *value, double *magnitude)
{
    vf64 values[4] = {0};
    vf64 magnitudes[4] = {0};
    size_t j = 0;
    for (; j + 2 * LANES <= columns; j += 2 * LANES) {
        prefetch_far(row + j * precision, 2 * LANES * precision);
        FOR_QUAD (part) {
            const size_t at = j + part * DOUBLE_LANES;
            const vf64 x = load_part(precision, row, j, part);
            values[part] = fma_f64(x, load_f64(weights.values + at), values[part]);
            magnitudes[part] =
                fma_f64(magnitude_f64(x), load_f64(weights.magnitudes + at), magnitudes[part]);
        }
    }
    *value = sum_of_lanes(values[0] + values[1] + (values[2] + values[3]));
    *magnitude = sum_of_lanes(magnitudes[0] + magnitudes[1] + (magnitudes[2] + magnitudes[3]));
    for (; j < columns; j++) {
        *value += load_one(precision, row, j) * weights.values[j];
        *magnitude += fabs(load_one(precision, row, j)) * weights.magnitudes[j];
    }
}

ALWAYS_INLINE void add_column(panel_precision precision, const char *column, size_t rows,
                              double weight, double weight_magnitude, row_sums sums)
{
    size_t i = 0;
    for (; i + 2 * LANES <= rows; i += 2 * LANES) {
        prefetch_far(column + i * precision, 2 * LANES * precision);
        FOR_QUAD (part) {
            double *value = sums.values + i + part * DOUBLE_LANES;
            double *magnitude = sums.magnitudes + i + part * DOUBLE_LANES;
            const vf64 x = load_part(precision, column, i, part);
            store_f64(value, fma_f64(x, splat_f64(weight), load_f64(value)));
            store_f64(magnitude,
                      fma_f64(magnitude_f64(x), splat_f64(weight_magnitude), load_f64(magnitude)));
        }
    }
    for (; i < rows; i++) {
        sums.values[i] += load_one(precision, column, i) * weight;
        sums.magnitudes[i] += fabs(load_one(precision, column, i)) * weight_magnitude;
    }
}

ALWAYS_INLINE void weigh_rows_as(panel_precision precision, panel matrix, size_t rows,
                                 size_t columns, row_sums weights, row_sums sums)
{
    if (matrix.column_stride == 1) {
        for (size_t i = 0; i < rows; i++)
            weigh_row(precision, address_of(precision, matrix, i, 0), columns, weights,
                      &sums.values[i], &sums.magnitudes[i]);
        return;
    }
    memset(sums.values, 0, rows * sizeof(double));
    memset(sums.magnitudes, 0, rows * sizeof(double));
    for (size_t j = 0; j < columns; j++)
        add_column(precision, address_of(precision, matrix, 0, j), rows, weights.values[j],
                   weights.magnitudes[j], sums);
}

static void weigh_rows(panel_precision precision, panel matrix, size_t rows, size_t columns,
                       row_sums weights, row_sums sums)
{
    if (precision == PANEL_FLOAT)
        weigh_rows_as(PANEL_FLOAT, matrix, rows, columns, weights, sums);
    else
        weigh_rows_as(PANEL_DOUBLE, matrix, rows, columns, weights, sums);
}

const panel_kernels TUNED(panels) = {add_product, weigh_rows};
