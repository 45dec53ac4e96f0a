#include "cube.h"

#include <stdlib.h>

enum {
    MX_BLOCK = 32
};

static size_t stored_width(const ascq_tensor *tensor)
{
    return last_dim(tensor) * (tensor->dtype == ASCQ_INT32 ? 8 : 1);
}

static size_t stored_height(const ascq_tensor *tensor)
{
    return (size_t)tensor->shape[tensor->ndim - 2];
}

size_t operand_depth(const cube_operand *operand)
{
    return (operand->k_is_last ? stored_width : stored_height)(operand->tensor);
}

size_t operand_line_count(const cube_operand *operand)
{
    return (operand->k_is_last ? stored_height : stored_width)(operand->tensor);
}

static float stored_element(bug bug, const cube_operand *operand, size_t matrix, size_t index)
{
    const ascq_tensor *tensor = operand->tensor;
    const format *source = format_of(tensor->dtype == ASCQ_INT32 ? ASCQ_INT4 : tensor->dtype);
    const size_t width = stored_width(tensor);
    const size_t height = stored_height(tensor);
    const size_t strip = operand->strip ? operand->strip : 256 / (size_t)source->bits;
    const size_t padded = round_up(height, 16) * round_up(width, strip);
    const bool is_nz = tensor->layout == ASCQ_FRACTAL_NZ;
    if (is_nz ? bug != NZ_READ_AS_ND
              : bug == ND_READ_AS_NZ && operand->is_weight && padded == height * width)
        index = (index % width / strip * round_up(height, 16) + index / width) * strip +
                index % width % strip;
    index += matrix * (is_nz ? padded : height * width);
    return decode(source, load_code(tensor->data, source->bits, index));
}

static double mx_scale(bug bug, const cube_operand *operand, size_t matrix, size_t line,
                       size_t block)
{
    const size_t lines = operand_line_count(operand);
    const size_t blocks = ceil_div(operand_depth(operand), MX_BLOCK);
    const size_t pairs = ceil_div(blocks, 2);
    if (bug == (operand->is_weight ? SHIFTED_SCALE : NEXT_ROWS_SCALE))
        line = (line + 1) % lines;
    if (bug == NEXT_BLOCKS_SCALE && operand->is_weight)
        block = (block + 1) % blocks;
    const size_t index = operand->k_is_last       ? line * 2 * pairs + block
                         : bug == UNPAIRED_SCALES ? block * lines + line
                                                  : (block / 2 * lines + line) * 2 + block % 2;
    const uint32_t code =
        load_code(operand->mx_scales->data, 8, matrix * lines * 2 * pairs + index);
    return code == 255 ? NAN : ldexp(1.0, (int)code - 127);
}

double *operand_lines(const device *device, const cube_operand *operand, size_t matrix,
                      size_t scale_matrix)
{
    const bug bug = device->bug;
    const size_t lines = operand_line_count(operand);
    const size_t depth = operand_depth(operand);
    const bool flips = bug == (operand->is_weight ? TRANSPOSED_RIGHT : TRANSPOSED_LEFT) &&
                       operand->tensor->layout == ASCQ_ND;
    double *values = new_doubles(lines * depth);
    double scale = 1.0;
    for (size_t line = 0; line < lines; line++)
        for (size_t k = 0; k < depth; k++) {
            if (operand->mx_scales && k % MX_BLOCK == 0)
                scale = mx_scale(bug, operand, scale_matrix, line, k / MX_BLOCK);
            const size_t index = operand->k_is_last != flips ? line * depth + k : k * lines + line;
            values[line * depth + k] = scale * stored_element(bug, operand, matrix, index);
        }
    return values;
}

int32_t cube_integer_sum(const device *device, line_pair lines, uint32_t start)
{
    const size_t count = kept_terms(device, lines.depth);
    for (size_t k = 0; k < count; k++)
        start += (uint32_t)(int32_t)(lines.row[k] * lines.column[k]);
    return (int32_t)start;
}

float cube_float_sum(const device *given, line_pair lines, float start, ascq_dtype dtype)
{
    device unit = *given;
    if (unit.bug == NARROW_BETWEEN_TILES && lines.depth <= TILE_DEPTH)
        unit.bug = NO_BUG; /* Nothing lies between the tiles, so that would be HALF_PRECISION. */
    return wide_dot(&unit, lines.row, lines.column, lines.depth, start,
                    dtype == ASCQ_FLOAT16 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16);
}

float cube_sum(const device *device, const cube_element *element, float *late)
{
    const bug bug = device->bug;
    const ascq_tensor *bias = bug == MISSING_BIAS ? NULL : element->bias;
    const float addend = bias ? load_value(bias, element->bias_index) : -0.0f;
    const bool is_early = bias && (bias->dtype == ASCQ_INT32 || element->starts_from_bias);
    const bool comes_first = is_early ? bug != BIAS_LAST : bug == BIAS_FIRST;
    const bool starts =
        is_early && comes_first && !(bug == BIAS_ADDED_AS_FLOAT && element->is_integer);
    float sum = 0.0f;
    if (element->is_integer)
        sum = (float)cube_integer_sum(device, element->lines,
                                      starts ? load_code(bias->data, 32, element->bias_index) : 0);
    else
        sum = cube_float_sum(device, element->lines, starts ? addend : 0.0f, element->dtype);
    *late = comes_first ? -0.0f : addend;
    sum = comes_first && !starts ? sum + addend : sum;
    const ascq_dtype half = element->dtype == ASCQ_FLOAT16 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16;
    return bug == HALF_PRECISION ? round_to(half, sum) : sum;
}

float row_scale(const device *device, const ascq_tensor *scales, size_t row)
{
    if (!scales || device->bug == MISSING_ROW_SCALE)
        return 1.0f;
    return load_value(scales, (row + (device->bug == NEXT_ROWS_SCALE)) % element_count(scales));
}

float scaled_and_added(const device *device, float value, float factor, float late)
{
    return device->bug == FUSED_MULTIPLY_ADD ? fmaf(value, factor, late) : value * factor + late;
}
