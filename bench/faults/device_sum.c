/* The matrix unit. */
#include "device.h"

enum {
    CUBE_DEPTH = 16,
    TILE_DEPTH = 256
};

typedef struct {
    const float *a;
    const float *b;
    lean add;
} terms;

static float add(const terms *terms, float sum, double term)
{
    return terms->add == NEAREST ? (float)(sum + term) : rounded(terms->add, sum + term);
}

static float sum_in_turn(const terms *terms, size_t first, size_t count, ptrdiff_t step)
{
    float sum = 0.0f;
    for (size_t k = first; count--; k += (size_t)step)
        sum = add(terms, sum, (double)terms->a[k] * terms->b[k]);
    return sum;
}

/* After each block, the running sum is rounded to `dtype`. */
static float sum_in_blocks(const terms *terms, size_t count, size_t block, ascq_dtype dtype)
{
    float sum = 0.0f;
    for (size_t k = 0; k < count; k += block) {
        sum = add(terms, sum, sum_in_turn(terms, k, min_size(block, count - k), 1));
        sum = dtype == ASCQ_FLOAT32 ? sum : round_to(dtype, sum);
    }
    return sum;
}

static float sum_in_lanes(const terms *terms, size_t count, size_t lanes)
{
    float sum = 0.0f;
    for (size_t lane = 0; lane < min_size(lanes, count); lane++)
        sum = add(terms, sum,
                  sum_in_turn(terms, lane, ceil_div(count - lane, lanes), (ptrdiff_t)lanes));
    return sum;
}

static float sum_in_pairs(const terms *terms, size_t first, size_t count)
{
    if (count <= 2)
        return sum_in_turn(terms, first, count, 1);
    return add(terms, sum_in_pairs(terms, first, count / 2),
               sum_in_pairs(terms, first + count / 2, count - count / 2));
}

static float ideal_sum(const terms *terms, size_t count)
{
    double sum = 0.0;
    for (size_t k = 0; k < count; k++)
        sum += (double)terms->a[k] * terms->b[k];
    return (float)sum;
}

float device_dot(const device *device, const float *a, const float *b, size_t count,
                 ascq_dtype dtype)
{
    const terms terms = {a, b, device->add};
    if (device->bug == NARROW_ACCUMULATOR || device->bug == NARROW_BETWEEN_TILES)
        return sum_in_blocks(&terms, count,
                             device->bug == NARROW_ACCUMULATOR ? CUBE_DEPTH : TILE_DEPTH, dtype);
    if (device->bug == LOST_LAST_TERM && count > 1)
        count--;
    if (device->bug == LOST_LAST_TILE && count > CUBE_DEPTH)
        count = (count - 1) / CUBE_DEPTH * CUBE_DEPTH;
    switch (device->order) {
    case FORWARD:
        return sum_in_turn(&terms, 0, count, 1);
    case BACKWARD:
        return sum_in_turn(&terms, count - 1, count, -1);
    case BLOCKS_OF_16:
        return sum_in_blocks(&terms, count, CUBE_DEPTH, ASCQ_FLOAT32);
    case EIGHT_LANES:
        return sum_in_lanes(&terms, count, 8);
    case FOUR_SPLITS:
        return sum_in_blocks(&terms, count, ceil_div(count, 4), ASCQ_FLOAT32);
    case PAIRWISE:
        return sum_in_pairs(&terms, 0, count);
    default:
        return ideal_sum(&terms, count);
    }
}

float *matrix_lines(const ascq_tensor *matrix, size_t lines, size_t depth, bool k_is_last)
{
    float *values = new_floats(lines * depth);
    for (size_t line = 0; line < lines; line++)
        for (size_t k = 0; k < depth; k++)
            values[line * depth + k] =
                load_value(matrix, k_is_last ? line * depth + k : k * lines + line);
    return values;
}
