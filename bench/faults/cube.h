/* The matrix unit as the quantized layers use it: operands in any storage, and their sums. */
#ifndef ASCQ_BENCH_CUBE_H
#define ASCQ_BENCH_CUBE_H

#include "device.h"

/* A stack of matrices. A line is a row of x or a column of a weight. */
typedef struct {
    const ascq_tensor *tensor;
    const ascq_tensor *mx_scales; /* Or NULL. */
    bool k_is_last;
    bool is_weight;
    size_t strip; /* Of FRACTAL_NZ; 0 for the usual one. */
} cube_operand;

size_t operand_depth(const cube_operand *operand);
size_t operand_line_count(const cube_operand *operand);

/* One matrix times the MX scales of another, with element (line, k) at `line * depth + k`. The
 * caller frees it. */
double *operand_lines(const device *device, const cube_operand *operand, size_t matrix,
                      size_t scale_matrix);

/* What goes into one sum. */
typedef struct {
    const double *row;
    const double *column;
    size_t depth;
} line_pair;

/* It wraps. */
int32_t cube_integer_sum(const device *device, line_pair lines, uint32_t start);

/* `dtype` is that of the output, which a narrow accumulator takes if it has 16 bits. */
float cube_float_sum(const device *given, line_pair lines, float start, ascq_dtype dtype);

/* An element's way from the sum through its two scales, with the bugs that strike there. */
typedef struct {
    line_pair lines;
    bool is_integer;
    ascq_dtype dtype;
    const ascq_tensor *bias; /* Or NULL. */
    size_t bias_index;
    bool starts_from_bias; /* An int32 bias always does. */
} cube_element;

/* The sum as a float32. What is to be added after the scales goes to `late`, or else -0. */
float cube_sum(const device *device, const cube_element *element, float *late);

/* The scale of a row, or 1 without a tensor. */
float row_scale(const device *device, const ascq_tensor *scales, size_t row);

float scaled_and_added(const device *device, float value, float factor, float late);

#endif
