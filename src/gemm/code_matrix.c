#include "gemm/code_matrix.h"

#include "core/tensor.h"

code_matrix stored_matrix(const ascq_tensor *tensor, size_t index, size_t strip)
{
    const size_t rows = (size_t)tensor->shape[tensor->ndim - 2];
    const size_t columns = last_dim(tensor);
    code_matrix matrix = strided_matrix(tensor->data, tensor->dtype, strip ? strip : columns, 1);
    matrix.strip = strip;
    matrix.strip_stride = round_up(rows, NZ_ROW_MULTIPLE) * strip;
    const size_t size = strip ? ceil_div(columns, strip) * matrix.strip_stride : rows * columns;
    if (index)
        matrix.data = (const char *)matrix.data + index * size * format_of(matrix.dtype)->bits / 8;
    return matrix;
}

static double scale_at(const code_matrix *matrix, size_t row, size_t column)
{
    const int code = (int)scale_code_at(matrix, row, column);
    return code == MX_NAN_CODE ? NAN : power_of_two(code - F32_BIAS + matrix->scales.shift);
}

double scaled_value_at(const code_matrix *matrix, size_t row, size_t column)
{
    const double value = decode(format_of(matrix->dtype), code_at(matrix, row, column));
    return matrix->scales.codes ? value * scale_at(matrix, row, column) : value;
}

bool decode_plainly(const code_matrix *matrix, size_t row, size_t column, size_t count,
                    float *values)
{
    bool is_exact = true;
    for (size_t i = 0; i < count; i++) {
        const double value = scaled_value_at(matrix, row, column + i);
        values[i] = (float)value;
        is_exact &= !isinf(values[i]) || isinf(value);
    }
    return is_exact;
}

bool decode_line(ascq_isa isa, const code_matrix *matrix, size_t row, size_t column, bool goes_down,
                 size_t count, float *values)
{
    static row_decoder *const tuned[ISA_COUNT] = {TUNED_ENTRIES(decode_row)};
    code_matrix line = matrix_from(*matrix, row, column);
    if (goes_down)
        line = matrix_transposed(line);
    return tuned[isa] ? tuned[isa](&line, 0, count, values)
                      : decode_plainly(&line, 0, 0, count, values);
}
