/* The vector types, for a back end that has defined VECTOR_BYTES. */
#ifndef ASCQ_SIMD_TYPES_H
#define ASCQ_SIMD_TYPES_H

#include "core/util.h"

#ifndef HAS_BYTE_DOTS
#define HAS_BYTE_DOTS 0
#endif

enum {
    LANES = VECTOR_BYTES / 4,
    DOUBLE_LANES = VECTOR_BYTES / 8,
    PIECE_BYTES = 16,
    PIECES = VECTOR_BYTES / PIECE_BYTES
};

typedef float vf32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double vf64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vi16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t vi8 __attribute__((vector_size(VECTOR_BYTES)));

/* Half a vector: LANES 16-bit lanes, or the packed nibbles of a vu8. */
typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES / 2)));

/* Shuffles are cheap within each piece of a vector. */
typedef uint64_t vector_piece __attribute__((vector_size(PIECE_BYTES)));

typedef uint16_t unaligned_u16 __attribute__((aligned(1), may_alias));

#endif
