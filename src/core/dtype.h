/* Sets of dtypes, for checks and their messages. */
#ifndef ASCQ_CORE_DTYPE_H
#define ASCQ_CORE_DTYPE_H

#include "ascq/dtype.h"
#include "core/text.h"

typedef uint64_t dtype_set;

#define DTYPE(dtype) (UINT64_C(1) << (dtype))
#define HALF_DTYPES (DTYPE(ASCQ_FLOAT16) | DTYPE(ASCQ_BFLOAT16))
#define WIDE_FLOAT_DTYPES (HALF_DTYPES | DTYPE(ASCQ_FLOAT32))
#define FP8_DTYPES (DTYPE(ASCQ_FLOAT8_E4M3FN) | DTYPE(ASCQ_FLOAT8_E5M2))
#define FP4_DTYPES (DTYPE(ASCQ_FLOAT4_E2M1) | DTYPE(ASCQ_FLOAT4_E1M2))
/* 64-bit words, such as packed scales. They have no number format. */
#define PACKED_DTYPES (DTYPE(ASCQ_UINT64) | DTYPE(ASCQ_INT64))
#define INTEGER_DTYPES                                                                             \
    (DTYPE(ASCQ_INT4) | DTYPE(ASCQ_INT8) | DTYPE(ASCQ_UINT8) | DTYPE(ASCQ_INT32) | PACKED_DTYPES)
#define ALL_DTYPES                                                                                 \
    (WIDE_FLOAT_DTYPES | FP8_DTYPES | FP4_DTYPES | INTEGER_DTYPES | DTYPE(ASCQ_HIFLOAT8) |         \
     DTYPE(ASCQ_FLOAT8_E8M0))

static inline bool dtype_in(ascq_dtype dtype, dtype_set set)
{
    return dtype >= 0 && dtype < 64 && (set >> dtype & 1);
}

text dtype_set_text(dtype_set set);

/* Refuses with "<name> is <dtype>, but <when> it must be <allowed>". `when` may be empty. */
ascq_status require_dtype(const char *name, ascq_dtype dtype, dtype_set allowed, const char *when,
                          ascq_error *error);

#endif
