/* The tuned parts of panel.h and matmul.h. */
#ifndef ASCQ_GEMM_KERNELS_H
#define ASCQ_GEMM_KERNELS_H

#include "core/cpu.h"
#include "core/memory.h"
#include "core/util.h"
#include "gemm/matmul.h"
#include "gemm/panel.h"

enum {
    WIDEST_LANES = 16
};

/* A weighted sum of each row, and the same sum of magnitudes, which bounds its rounding error. */
typedef struct {
    double *values;
    double *magnitudes;
} row_sums;

enum {
    PACKED_DEPTH = 256, /* The library's own kernel packs this block of b, which fits in L2. */
    PACKED_ROW_BYTES = 1024
};

typedef struct {
    /* Adds a * b to the sum, without the BLAS. */
    void (*add_product)(const panel_sum *sum, panel a, panel b, size_t depth, void *packed);
    /* sums = matrix * weights */
    void (*weigh_rows)(panel_precision precision, panel matrix, size_t rows, size_t columns,
                       row_sums weights, row_sums sums);
} panel_kernels;

DECLARE_TUNED(const panel_kernels, panels);

enum {
    TILE_SIDE = 1024,
    TILE_DEPTH = 256 /* Of one pair of panels of doubles. Those of floats are twice as deep. */
};

/* One tile, of at most TILE_SIDE rows and columns. */
typedef ascq_status tile_function(ascq_isa isa, const matmul *tile, void *out, size_t stride,
                                  void *scratch);

DECLARE_TUNED(tile_function, multiply_tile);

#endif
