#include "gemm/code_matrix.h"

#include "core/tensor.h"
#include "formats/bulk.h"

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

static void decode_unscaled(ascq_isa isa, const code_matrix *matrix, size_t column, size_t count,
                            float *values)
{
    for (size_t done = 0, run = 0; done < count; done += run) {
        const size_t index = stored_index(matrix, 0, column + done);
        run = matrix->column_stride != 1 ? 1
              : matrix->strip ? min_size(count - done, matrix->strip - index % matrix->strip)
                              : count;
        decode_run(isa, matrix->dtype, matrix->data, index, run, values + done);
    }
}

bool decode_line(ascq_isa isa, const code_matrix *matrix, size_t row, size_t column, bool goes_down,
                 size_t count, float *values)
{
    code_matrix line = matrix_from(*matrix, row, column);
    if (goes_down)
        line = matrix_transposed(line);
    decode_unscaled(isa, &line, 0, count, values);
    bool is_exact = true;
    for (size_t i = 0; line.scales.codes && i < count; i++) {
        const double scaled = values[i] * scale_at(&line, 0, i);
        values[i] = (float)scaled;
        is_exact &= isinf(values[i]) == isinf(scaled);
    }
    return is_exact;
}
