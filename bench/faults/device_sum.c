/* The matrix unit. */
#include "device.h"

enum {
    CUBE_DEPTH = 16,
    LONGEST_DOT = 32768,
    MOST_PARTS = 1024 /* The terms span fewer bits than that. */
};

typedef struct {
    const double *a;
    const double *b;
    lean add;
} terms;

static float add(const terms *terms, float sum, double term)
{
    return terms->add == NEAREST ? (float)(sum + term) : rounded(terms->add, sum + term);
}

static float sum_in_turn(const terms *terms, float sum, size_t first, size_t count, ptrdiff_t step)
{
    for (size_t k = first; count--; k += (size_t)step)
        sum = add(terms, sum, terms->a[k] * terms->b[k]);
    return sum;
}

/* After each block, the running sum is rounded to `dtype`. */
static float sum_in_blocks(const terms *terms, float sum, size_t count, size_t block,
                           ascq_dtype dtype)
{
    for (size_t k = 0; k < count; k += block) {
        sum = add(terms, sum, sum_in_turn(terms, 0.0f, k, min_size(block, count - k), 1));
        sum = dtype == ASCQ_FLOAT32 ? sum : round_to(dtype, sum);
    }
    return sum;
}

static float sum_in_lanes(const terms *terms, float sum, size_t count, size_t lanes)
{
    for (size_t lane = 0; lane < min_size(lanes, count); lane++)
        sum = add(terms, sum,
                  sum_in_turn(terms, 0.0f, lane, ceil_div(count - lane, lanes), (ptrdiff_t)lanes));
    return sum;
}

static float sum_in_pairs(const terms *terms, float start, size_t first, size_t count)
{
    if (count <= 2)
        return sum_in_turn(terms, start, first, count, 1);
    return add(terms, sum_in_pairs(terms, start, first, count / 2),
               sum_in_pairs(terms, 0.0f, first + count / 2, count - count / 2));
}

/* Keeps the sum as doubles that do not overlap, in rising order. Returns how many there are. */
static size_t add_exactly(double parts[], size_t count, double term)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const double sum = term + parts[i];
        const double taken = sum - term;
        const double lost = (term - (sum - taken)) + (parts[i] - taken);
        if (lost != 0)
            parts[kept++] = lost;
        term = sum;
    }
    parts[kept] = term;
    return kept + 1;
}

static float ideal_sum(const terms *terms, float start, size_t count)
{
    double parts[MOST_PARTS];
    parts[0] = start;
    size_t used = 1;
    double rough = start;
    for (size_t k = 0; k < count; k++) {
        rough += terms->a[k] * terms->b[k];
        if (isfinite(rough))
            used = add_exactly(parts, used, terms->a[k] * terms->b[k]);
    }
    if (!isfinite(rough))
        return (float)rough;
    /* Rounded to odd, a double rounds to float32 as the exact sum does. */
    double sum = 0.0;
    double lost = 0.0;
    while (used && lost == 0) {
        const double before = sum;
        sum += parts[--used];
        lost = parts[used] - (sum - before);
    }
    const bool moves = lost != 0 && double_bits(sum) % 2 == 0;
    return (float)(moves ? nextafter(sum, copysign(INFINITY, lost)) : sum);
}

size_t kept_terms(const device *device, size_t count)
{
    if (device->bug == LOST_LAST_TILE && count > CUBE_DEPTH)
        return (count - 1) / CUBE_DEPTH * CUBE_DEPTH;
    return count - (device->bug == LOST_LAST_TERM && count > 1);
}

float wide_dot(const device *device, const double *a, const double *b, size_t count, float start,
               ascq_dtype dtype)
{
    const terms terms = {a, b, device->add};
    if (device->bug == NARROW_ACCUMULATOR || device->bug == NARROW_BETWEEN_TILES)
        return sum_in_blocks(&terms, start, count,
                             device->bug == NARROW_ACCUMULATOR ? CUBE_DEPTH : TILE_DEPTH, dtype);
    count = kept_terms(device, count);
    switch (device->order) {
    case FORWARD:
        return sum_in_turn(&terms, start, 0, count, 1);
    case BACKWARD:
        return sum_in_turn(&terms, start, count - 1, count, -1);
    case BLOCKS_OF_16:
        return sum_in_blocks(&terms, start, count, CUBE_DEPTH, ASCQ_FLOAT32);
    case EIGHT_LANES:
        return sum_in_lanes(&terms, start, count, 8);
    case FOUR_SPLITS:
        return sum_in_blocks(&terms, start, count, ceil_div(count, 4), ASCQ_FLOAT32);
    case PAIRWISE:
        return sum_in_pairs(&terms, start, 0, count);
    default:
        return ideal_sum(&terms, start, count);
    }
}

float device_dot(const device *device, const float *a, const float *b, size_t count,
                 ascq_dtype dtype)
{
    static double wide[2][LONGEST_DOT];
    if (count > LONGEST_DOT)
        give_up("a sum of %zu terms is too long", count);
    for (size_t k = 0; k < count; k++) {
        wide[0][k] = a[k];
        wide[1][k] = b[k];
    }
    return wide_dot(device, wide[0], wide[1], count, 0.0f, dtype);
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
