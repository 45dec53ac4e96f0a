/* The checksum. With a weight w[j] from 1 to 2 for each column, row i of C = A * B must have
 * (C w)[i] = (A (B w))[i]. Let m = (|A| (|B| w))[i]. In any order of summation, rounding moves the
 * left side by at most (K u + N 2^-53) m, where u is the panels' unit roundoff, and the right side
 * by (K + N) 2^-53 m, both to first order. Twice their sum is allowed, so no alarm is false. */
#include "gemm/blas.h"

#include "core/status.h"
#include "gemm/kernels.h"

#include <math.h>

enum {
    BLAS_LEAST_SIDE = 32, /* Below these the BLAS does not earn the time of its checksum. */
    BLAS_LEAST_LONG_SIDE = 160,
    CHECKED_DEPTH = 1 << 22 /* Keeps K u at most 1/4, so higher orders fit in the factor of 2. */
};

static const panel_kernels *const tuned[ISA_COUNT] = {TUNED_ENTRIES(panels)};

typedef struct {
    row_sums weights;  /* By column. */
    row_sums expected; /* By row, as is the next. */
    row_sums found;
    row_sums of_b; /* By depth. These two come last, since the depth varies. */
    void *packed;
} workspace;

static row_sums take_sums(arena *memory, size_t count)
{
    double *values = arena_take(memory, count * sizeof(double));
    return (row_sums){values, arena_take(memory, count * sizeof(double))};
}

static workspace take_workspace(arena *memory, size_t rows, size_t columns, size_t depth)
{
    workspace space;
    space.weights = take_sums(memory, columns);
    space.expected = take_sums(memory, rows);
    space.found = take_sums(memory, rows);
    space.of_b = take_sums(memory, depth);
    space.packed = arena_take(memory, min_size(depth, PACKED_DEPTH) * PACKED_ROW_BYTES);
    return space;
}

size_t panel_scratch_bytes(size_t rows, size_t columns, size_t depth)
{
    arena counter = {0};
    take_workspace(&counter, rows, columns, depth);
    return counter.used;
}

static workspace workspace_of(const panel_sum *sum, size_t depth)
{
    return take_workspace(&(arena){sum->scratch, 0}, sum->rows, sum->columns, depth);
}

static double element_of(panel_precision precision, panel matrix, size_t row, size_t column)
{
    const size_t at = row * matrix.row_stride + column * matrix.column_stride;
    return precision == PANEL_FLOAT ? ((const float *)matrix.data)[at]
                                    : ((const double *)matrix.data)[at];
}

static void add_product_plainly(const panel_sum *sum, panel a, panel b, size_t depth)
{
    const panel so_far = {sum->values, sum->stride, 1};
    for (size_t i = 0; i < sum->rows; i++)
        for (size_t j = 0; j < sum->columns; j++) {
            double value = sum->depth ? element_of(sum->precision, so_far, i, j) : 0.0;
            for (size_t k = 0; k < depth; k++)
                value += element_of(sum->precision, a, i, k) * element_of(sum->precision, b, k, j);
            if (sum->precision == PANEL_FLOAT)
                ((float *)sum->values)[i * sum->stride + j] = (float)value;
            else
                ((double *)sum->values)[i * sum->stride + j] = value;
        }
}

static bool suits_blas(const panel_sum *sum, size_t depth)
{
    return min_size(min_size(sum->rows, sum->columns), depth) >= BLAS_LEAST_SIDE &&
           max_size(sum->columns, depth) >= BLAS_LEAST_LONG_SIDE && blas_is_fit();
}

static void start_checksum(const panel_sum *sum, workspace space)
{
    /* Steps of the golden ratio keep neighbours apart, so columns that swap places show. */
    for (size_t j = 0; j < sum->columns; j++)
        space.weights.values[j] = space.weights.magnitudes[j] =
            1.0 + (double)(uint16_t)(j * 40503) * 0x1p-16;
    for (size_t i = 0; i < sum->rows; i++)
        space.expected.values[i] = space.expected.magnitudes[i] = 0.0;
}

/* Adds a * b to what is expected, unless an infinity, a NaN or an overflow would blind the test. */
static bool expect_product(const panel_sum *sum, panel a, panel b, size_t depth, workspace space)
{
    const panel_kernels *kernels = tuned[sum->isa];
    kernels->weigh_rows(sum->precision, b, depth, sum->columns, space.weights, space.of_b);
    kernels->weigh_rows(sum->precision, a, sum->rows, depth, space.of_b, space.found);
    const double limit = sum->precision == PANEL_FLOAT ? 0x1p126 : 0x1p1020;
    for (size_t i = 0; i < sum->rows; i++)
        if (!(space.expected.magnitudes[i] + space.found.magnitudes[i] < limit))
            return false;
    for (size_t i = 0; i < sum->rows; i++) {
        space.expected.values[i] += space.found.values[i];
        space.expected.magnitudes[i] += space.found.magnitudes[i];
    }
    return true;
}

ascq_status panel_sum_finish(panel_sum *sum)
{
    if (!sum->unchecked)
        return ASCQ_OK;
    sum->unchecked = false;
    const workspace space = workspace_of(sum, 0);
    tuned[sum->isa]->weigh_rows(sum->precision, (panel){sum->values, sum->stride, 1}, sum->rows,
                                sum->columns, space.weights, space.found);
    const bool is_float = sum->precision == PANEL_FLOAT;
    const double k = (double)sum->depth;
    const double n = (double)sum->columns;
    const double relative = 2.0 * (k * (is_float ? 0x1p-24 : 0x1p-53) + (k + 2.0 * n) * 0x1p-53);
    const double underflow = 4.0 * k * n * (is_float ? 0x1p-126 : 0x1p-1022);
    for (size_t i = 0; i < sum->rows; i++)
        if (!(fabs(space.found.values[i] - space.expected.values[i]) <=
              relative * space.expected.magnitudes[i] + underflow))
            return ASCQ_BLAS_FAULT;
    return ASCQ_OK;
}

static ascq_status add_product_tuned(panel_sum *sum, panel a, panel b, size_t depth)
{
    const workspace space = workspace_of(sum, depth);
    if (sum->depth == 0) {
        sum->past_blas = !suits_blas(sum, depth);
        if (!sum->past_blas)
            start_checksum(sum, space);
    }
    if (!sum->past_blas &&
        (sum->depth + depth > CHECKED_DEPTH || !expect_product(sum, a, b, depth, space))) {
        sum->past_blas = true;
        TRY(panel_sum_finish(sum));
    }
    if (!sum->past_blas && blas_add_product(sum, a, b, depth))
        sum->unchecked = true;
    else
        tuned[sum->isa]->add_product(sum, a, b, depth, space.packed);
    return ASCQ_OK;
}

ascq_status panel_sum_add(panel_sum *sum, panel a, panel b, size_t depth)
{
    if (tuned[sum->isa])
        TRY(add_product_tuned(sum, a, b, depth));
    else
        add_product_plainly(sum, a, b, depth);
    sum->depth += depth;
    return ASCQ_OK;
}
