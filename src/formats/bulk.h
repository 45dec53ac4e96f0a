/* Runs of elements, on any instruction set. No buffer need be aligned. */
#ifndef ASCQ_FORMATS_BULK_H
#define ASCQ_FORMATS_BULK_H

#include "core/cpu.h"
#include "formats/element.h"

/* values[i] = element first + i of `data`. A NaN is the canonical one. */
void decode_run(ascq_isa isa, ascq_dtype dtype, const void *data, size_t first, size_t count,
                float *values);

/* Element first + i of `data` = values[i]. 4-bit runs are stored in rising order, as store_code
 * says. */
void encode_run(ascq_isa isa, encoding to, const float *values, size_t count, void *data,
                size_t first);

/* Turns float16 or bfloat16 codes into those that a saturating cast would have given. */
void saturate_run(ascq_dtype dtype, void *codes, size_t count);

/* results[i] = exp_rounded(values[i]) */
void exp_run(ascq_isa isa, const float *values, size_t count, float *results);

/* The tuned halves of those, which start on a byte and take a multiple of BULK_STEP elements.
 * For `streaming`, see put_bytes in simd.h. */
enum {
    BULK_STEP = 64
};

typedef struct {
    void (*decode)(ascq_dtype dtype, const void *codes, size_t count, void *values, bool streaming);
    void (*encode)(encoding to, const void *values, size_t count, void *codes, bool streaming);
    void (*exp)(const float *values, size_t count, float *results);
} bulk_kernels;

DECLARE_TUNED(const bulk_kernels, bulk);

#endif
