/* An operand of a matmul, as it is stored. */
#ifndef ASCQ_GEMM_CODE_MATRIX_H
#define ASCQ_GEMM_CODE_MATRIX_H

#include "ascq/options.h"
#include "core/cpu.h"
#include "formats/mx.h"

enum {
    LARGEST_SAFE_CODE = 239 /* Elements are below 2^16, so this scale keeps them finite. */
};

/* An e8m0 scale for each MX_BLOCK elements along the depth of a line. They lie in pairs. */
typedef struct {
    const uint8_t *codes; /* NULL if the matrix has none. */
    size_t line_stride;
    size_t pair_stride;
    bool lines_are_rows;
    int shift; /* From -6 to 0, and 0 with hifloat8: all scales are times this power of two. */
} depth_scales;

/* Codes of 16 bits or fewer. Strides count elements, and one of them is 1: that side runs along the
 * stored rows, each of which starts on a byte. */
typedef struct {
    const void *data;
    ascq_dtype dtype;
    size_t row_stride;
    size_t column_stride;
    /* FRACTAL_NZ cuts the stored rows into strips this wide, a power of two; 0 for ND. */
    size_t strip;
    size_t strip_stride;
    /* Where this matrix starts in the one at `data`. */
    size_t first_row;
    size_t first_column;
    depth_scales scales; /* Only with floats of 8 bits or fewer. */
} code_matrix;

static inline code_matrix strided_matrix(const void *data, ascq_dtype dtype, size_t row_stride,
                                         size_t column_stride)
{
    return (code_matrix){data, dtype, row_stride, .column_stride = column_stride};
}

/* Matrix `index` of a tensor's last two dimensions, as stored. `strip` is 0 for ND. */
code_matrix stored_matrix(const ascq_tensor *tensor, size_t index, size_t strip);

static inline bool has_plain_halves(const code_matrix *matrix)
{
    return dtype_in(matrix->dtype, HALF_DTYPES) && !matrix->strip;
}

/* The matrix whose first element is [row, column] of `matrix`. Plain halves start at `data`. */
static inline code_matrix matrix_from(code_matrix matrix, size_t row, size_t column)
{
    if (has_plain_halves(&matrix)) {
        const size_t first = row * matrix.row_stride + column * matrix.column_stride;
        matrix.data = (const char *)matrix.data + first * sizeof(uint16_t);
    } else {
        matrix.first_row += row;
        matrix.first_column += column;
    }
    return matrix;
}

static inline code_matrix matrix_transposed(code_matrix matrix)
{
    code_matrix other = matrix;
    other.row_stride = matrix.column_stride;
    other.column_stride = matrix.row_stride;
    other.first_row = matrix.first_column;
    other.first_column = matrix.first_row;
    other.scales.lines_are_rows = !matrix.scales.lines_are_rows;
    return other;
}

/* Where an element lies in `data`. */
static inline size_t stored_index(const code_matrix *matrix, size_t row, size_t column)
{
    row += matrix->first_row;
    column += matrix->first_column;
    if (!matrix->strip)
        return row * matrix->row_stride + column * matrix->column_stride;
    const size_t along = matrix->column_stride == 1 ? column : row;
    const size_t across = matrix->column_stride == 1 ? row : column;
    return (along >> __builtin_ctzll(matrix->strip)) * matrix->strip_stride +
           across * matrix->strip + (along & (matrix->strip - 1));
}

static inline uint32_t code_at(const code_matrix *matrix, size_t row, size_t column)
{
    return load_code(matrix->data, format_of(matrix->dtype)->bits,
                     stored_index(matrix, row, column));
}

/* The e8m0 code of an element's scale; that of 1 without scales. */
static inline uint32_t scale_code_at(const code_matrix *matrix, size_t row, size_t column)
{
    const depth_scales *scales = &matrix->scales;
    if (!scales->codes)
        return F32_BIAS;
    row += matrix->first_row;
    column += matrix->first_column;
    const size_t block = (scales->lines_are_rows ? column : row) / MX_BLOCK;
    return scales->codes[(scales->lines_are_rows ? row : column) * scales->line_stride +
                         block / 2 * scales->pair_stride + block % 2];
}

/* An element times its scale. */
double scaled_value_at(const code_matrix *matrix, size_t row, size_t column);

/* `count` of those from [row, column] on, along the row or down the column. Each is exact, unless
 * its scale takes it past float32: then it is infinite, and the result is false. */
bool decode_line(ascq_isa isa, const code_matrix *matrix, size_t row, size_t column, bool goes_down,
                 size_t count, float *values);

/* Its two paths, which go along a row: element by element, and tuned from the row's start. */
bool decode_plainly(const code_matrix *matrix, size_t row, size_t column, size_t count,
                    float *values);
typedef bool row_decoder(const code_matrix *matrix, size_t row, size_t count, float *values);
DECLARE_TUNED(row_decoder, decode_row);

#endif
