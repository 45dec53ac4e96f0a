/* The number formats, and the conversion of one value. */
#ifndef ASCQ_DTYPE_H
#define ASCQ_DTYPE_H

#include "ascq/status.h"

/* The values are CANN's, so an aclDataType converts with a cast. */
typedef enum ascq_dtype {
    ASCQ_NO_DTYPE = -1,
    ASCQ_FLOAT32 = 0,
    ASCQ_FLOAT16 = 1,
    ASCQ_INT8 = 2,
    ASCQ_INT32 = 3,
    ASCQ_UINT8 = 4,
    ASCQ_INT64 = 9,
    ASCQ_UINT64 = 10,
    ASCQ_BFLOAT16 = 27,
    ASCQ_INT4 = 29,
    ASCQ_HIFLOAT8 = 34,
    ASCQ_FLOAT8_E5M2 = 35,
    ASCQ_FLOAT8_E4M3FN = 36,
    ASCQ_FLOAT8_E8M0 = 37,
    ASCQ_FLOAT4_E2M1 = 40,
    ASCQ_FLOAT4_E1M2 = 41
} ascq_dtype;

/* The rounding modes of Ascend C's Cast. */
typedef enum ascq_rounding {
    ASCQ_DEFAULT_ROUNDING = 0, /* ASCQ_ROUND for HiFloat8, ASCQ_TRUNC for e8m0, else ASCQ_RINT. */
    ASCQ_RINT = 1,             /* To nearest, ties to the even code. */
    ASCQ_ROUND = 2,            /* To nearest, ties away from zero. */
    ASCQ_FLOOR = 3,
    ASCQ_CEIL = 4,
    ASCQ_TRUNC = 5,
    ASCQ_ODD = 6,   /* Between two codes, the odd one. */
    ASCQ_HYBRID = 7 /* HiFloat8 only: ASCQ_ROUND near 1, else steered by the input's low bits. */
} ascq_rounding;

/* The dtypes in turn, from index 0; ASCQ_NO_DTYPE after the last. */
ASCQ_API ascq_dtype ascq_dtype_at(int index);

/* A constant name such as "float8_e4m3fn", or "unknown". */
ASCQ_API const char *ascq_dtype_name(ascq_dtype dtype);

/* The width of one element in bits, or 0 for an unknown dtype. */
ASCQ_API int ascq_dtype_bits(ascq_dtype dtype);

/* Reads a name in any letter case, also as PyTorch, torch_npu or ml_dtypes spell it; or in decimal,
 * CANN's integer or torch_npu's, which is 256 more. */
ASCQ_API ascq_status ascq_dtype_parse(const char *name, ascq_dtype *dtype, ascq_error *error);

/* The exact value of the code in the low bits of `code`. NaN for a 64-bit or an unknown dtype. */
ASCQ_API double ascq_decode(ascq_dtype dtype, uint32_t code);

/* Rounds `value` once, into the low bits of `*code`. Refuses a mode that the dtype lacks. */
ASCQ_API ascq_status ascq_encode(ascq_dtype dtype, float value, ascq_rounding rounding,
                                 bool saturate, uint32_t *code, ascq_error *error);

#endif
