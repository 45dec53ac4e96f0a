/* The SIMD layer, for files named fast*.c. The compiler's vector types give arithmetic, shifts,
 * comparisons and casts that keep the bits. A back end gives VECTOR_BYTES, and these:
 *
 *   max_u32, min_u32, max_u8, min_u8
 *   max_halves(a, b)                           of each lane's two 16-bit halves, apart
 *   at_least(v, floor), at_most(v, ceiling)    a NaN in v stays
 *   fma_f32(a, b, c), fma_f64(a, b, c)         a * b + c, rounded once
 *   rint_f32, floor_f32, ceil_f32, trunc_f32
 *   choose_u32(mask, yes, no), choose_u8       each lane of the mask is all ones or all zeros
 *   any_lane(mask), any_byte(mask), largest_lane(vu32)
 *   load_u8, load_i8, load_u16                 LANES integers, widened to 32 bits
 *   load_i8_as_16                              the same, widened to 16 bits
 *   widen_f16(vu16), narrow_f16(vf32)          narrowing rounds to nearest even
 *   widen_low, widen_high, narrow_f64(l, h)    between vf32 and two vf64
 *   narrow_u16(a, b), narrow_u8(a, b, c, d)    lanes that fit, in order, as one vector
 *   byte_plane(values, byte)                   one byte of each lane of four vectors, in order
 *   pack_nibbles(vu8)                          bytes below 16, two to a byte
 *   look_up(table, index)                      16 bytes; an index past them gives any byte
 *   gather_by_u8, gather_by_u16                floats of a table, by LANES indices in memory
 *   stream_16(to, bytes), finish_streaming()   a store that bypasses the cache; `to` is aligned
 *   join_pieces(pieces)                        PIECES of 16 bytes, as one vector
 *   zip_low(bits, a, b), zip_high              lanes of a and b in turn, from half of each piece
 *   even_bytes(vu8)                            signed, and widened to 16 bits
 *   add_pair_dots(sums, a, b)                  adds each lane's two 16-bit products, and wraps
 *   add_byte_dots(sums, a, b)                  the same for four bytes, only with HAS_BYTE_DOTS;
 *                                              b's are BYTE_DOT_EXCESS more than signed bytes
 *
 * No load or store needs alignment, but for stream_16. */
#ifndef ASCQ_SIMD_SIMD_H
#define ASCQ_SIMD_SIMD_H

#include "core/cpu.h"
#include "core/util.h"

#include SIMD_BACK_END

/* Kernels take four vectors at a time, since their 8-bit codes fill one. */
enum {
    QUAD = 4 * LANES
};

typedef struct {
    vf32 part[4];
} quad;

#define FOR_QUAD(i) _Pragma("GCC unroll 4") for (size_t(i) = 0; (i) < 4; (i)++)

ALWAYS_INLINE vu32 splat_u32(uint32_t value)
{
    return (vu32){0} + value;
}

ALWAYS_INLINE vu8 splat_u8(uint8_t value)
{
    return (vu8){0} + value;
}

ALWAYS_INLINE vf32 splat_f32(float value)
{
    return (vf32)splat_u32(float_bits(value));
}

ALWAYS_INLINE vf64 splat_f64(double value)
{
    return (vf64)((vu64){0} + double_bits(value));
}

#define DEFINE_LOAD_AND_STORE(name, type)                                                          \
    ALWAYS_INLINE type load_##name(const void *from)                                               \
    {                                                                                              \
        type value;                                                                                \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    ALWAYS_INLINE void store_##name(void *to, type value)                                          \
    {                                                                                              \
        memcpy(to, &value, sizeof value);                                                          \
    }

DEFINE_LOAD_AND_STORE(f32, vf32)
DEFINE_LOAD_AND_STORE(f64, vf64)
DEFINE_LOAD_AND_STORE(u32, vu32)
DEFINE_LOAD_AND_STORE(halves, vu16)

ALWAYS_INLINE vf32 choose_f32(vi32 mask, vf32 yes, vf32 no)
{
    return (vf32)choose_u32(mask, (vu32)yes, (vu32)no);
}

/* The bits without the sign. They order as the magnitudes do, with NaN above infinity. */
ALWAYS_INLINE vu32 magnitude_bits(vf32 value)
{
    return (vu32)value & 0x7FFFFFFFU;
}

ALWAYS_INLINE vi32 is_nan_f32(vf32 value)
{
    return value != value; /* NOLINT(misc-redundant-expression) */
}

/* Toward zero. The values must fit. */
ALWAYS_INLINE vi32 to_i32(vf32 value)
{
    return __builtin_convertvector(value, vi32);
}

ALWAYS_INLINE vf32 to_f32(vi32 value)
{
    return __builtin_convertvector(value, vf32);
}

/* A store into a large output need not read the line first, nor push the inputs out of the cache.
 * Streaming needs `to` at a multiple of 16, and finish_streaming before another thread reads. */
ALWAYS_INLINE void put_bytes(void *to, const void *vector, size_t bytes, bool streaming)
{
    if (!streaming || bytes < 16) {
        memcpy(to, vector, bytes);
        return;
    }
#pragma GCC unroll 4
    for (size_t done = 0; done < bytes; done += 16)
        stream_16((char *)to + done, (const char *)vector + done);
}

/* Whether to stream to `to`, as a part of `total_bytes` of output. */
static inline bool should_stream(const void *to, size_t total_bytes)
{
    return total_bytes >= (size_t)8 << 20 && (uintptr_t)to % 16 == 0;
}

/* Asks early for the bytes that lie `distance` after these. A prefetch past the end is harmless. */
ALWAYS_INLINE void prefetch_at(const void *at, size_t distance, size_t bytes)
{
#pragma GCC unroll 4
    for (size_t line = 0; line < bytes; line += 64)
        /* NOLINTNEXTLINE(*-int-to-ptr) */
        __builtin_prefetch((const void *)((uintptr_t)at + line + distance));
}

/* For the input that a loop will reach. */
ALWAYS_INLINE void prefetch_ahead(const void *at, size_t bytes)
{
    prefetch_at(at, 1024, bytes);
}

#endif
