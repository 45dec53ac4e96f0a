/* The innermost loop of a product: a block of sums that stays in registers. */
#ifndef ASCQ_GEMM_SIMD_BLOCK_H
#define ASCQ_GEMM_SIMD_BLOCK_H

#include "gemm/panel.h"
#include "simd/simd.h"

/* AVX2 has 16 registers, and the others 32. */
enum {
    BLOCK_ROWS = 6,
    BLOCK_VECTORS = LANES == 8 ? 2 : 4,
    BLOCK_BYTES = BLOCK_VECTORS * VECTOR_BYTES
};

/* Vectors of either precision travel as vf32. */
ALWAYS_INLINE vf32 splat_as(panel_precision precision, const void *from)
{
    return precision == PANEL_FLOAT ? splat_f32(*(const float *)from)
                                    : (vf32)splat_f64(*(const double *)from);
}

ALWAYS_INLINE vf32 fma_as(panel_precision precision, vf32 a, vf32 b, vf32 c)
{
    return precision == PANEL_FLOAT ? fma_f32(a, b, c) : (vf32)fma_f64((vf64)a, (vf64)b, (vf64)c);
}

ALWAYS_INLINE vf32 add_as(panel_precision precision, vf32 a, vf32 b)
{
    return precision == PANEL_FLOAT ? a + b : (vf32)((vf64)a + (vf64)b);
}

/* Strides count bytes. b is `depth` rows of BLOCK_BYTES, without gaps. */
typedef struct {
    const char *a;
    size_t a_stride;
    const char *b;
    size_t depth;
    char *c;
    size_t c_stride;
    bool adds; /* To what c holds. */
} block_product;

/* Give constants for `precision` and `rows`. */
ALWAYS_INLINE void multiply_block(panel_precision precision, size_t rows, block_product block)
{
    vf32 sums[BLOCK_ROWS][BLOCK_VECTORS];
#pragma GCC unroll 6
    for (size_t i = 0; i < rows; i++) {
        __builtin_prefetch(block.c + i * block.c_stride + BLOCK_BYTES - 1);
#pragma GCC unroll 4
        for (size_t j = 0; j < BLOCK_VECTORS; j++)
            sums[i][j] = splat_f32(0.0f);
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < block.depth; k++) {
        vf32 right[BLOCK_VECTORS];
#pragma GCC unroll 4
        for (size_t j = 0; j < BLOCK_VECTORS; j++)
            right[j] = load_f32(block.b + k * BLOCK_BYTES + j * VECTOR_BYTES);
#pragma GCC unroll 6
        for (size_t i = 0; i < rows; i++) {
            const vf32 left = splat_as(precision, block.a + i * block.a_stride + k * precision);
#pragma GCC unroll 4
            for (size_t j = 0; j < BLOCK_VECTORS; j++)
                sums[i][j] = fma_as(precision, left, right[j], sums[i][j]);
        }
    }
#pragma GCC unroll 6
    for (size_t i = 0; i < rows; i++)
#pragma GCC unroll 4
        for (size_t j = 0; j < BLOCK_VECTORS; j++) {
            char *at = block.c + i * block.c_stride + j * VECTOR_BYTES;
            store_f32(at, block.adds ? add_as(precision, sums[i][j], load_f32(at)) : sums[i][j]);
        }
}

/* For a loop that walks through a panel or a tile, which lies in the last cache at best. */
ALWAYS_INLINE void prefetch_far(const void *at, size_t bytes)
{
    prefetch_ahead((const void *)((uintptr_t)at + 2048), bytes); /* NOLINT(*-int-to-ptr) */
}

ALWAYS_INLINE vf64 magnitude_f64(vf64 value)
{
    return (vf64)((vu64)value & INT64_MAX);
}

/* Rounded to odd, so that rounding it again, to float, is harmless. */
ALWAYS_INLINE vf64 add_to_odd(vf64 a, vf64 b)
{
    const vf64 sum = a + b;
    const vf64 of_b = sum - a;
    const vf64 lost = (a - (sum - of_b)) + (b - of_b);
    const vi64 errs = (vi64)(magnitude_f64(lost) > 0.0);
    const vi64 is_too_large = (vi64)((vu64)((vi64)lost ^ (vi64)sum) >> 63) & errs;
    return (vf64)(((vi64)sum - is_too_large) | (errs & 1));
}

ALWAYS_INLINE double sum_of_lanes(vf64 value)
{
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    pair sum = {value[0], value[1]};
#pragma GCC unroll 4
    for (size_t i = 2; i < DOUBLE_LANES; i += 2)
        sum += (pair){value[i], value[i + 1]};
    return sum[0] + sum[1];
}

#endif
