/* Small arithmetic on sizes and bits. */
#ifndef ASCQ_CORE_UTIL_H
#define ASCQ_CORE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "libascq needs IEEE arithmetic: build it without -ffast-math"
#endif
#if __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16
#error "libascq needs each float operation rounded to float"
#endif
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_SIZE_T__ != 8
#error "libascq needs a 64-bit little-endian CPU"
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(index) (UINT32_C(1) << (index))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t ceil_div(size_t count, size_t step)
{
    return (count + step - 1) / step;
}

static inline size_t round_up(size_t count, size_t step)
{
    return ceil_div(count, step) * step;
}

static inline uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double bits_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A fixed shuffle, by which samples are drawn whatever the threads do. */
static inline uint64_t scrambled(uint64_t number)
{
    for (int round = 0; round < 2; round++) {
        number = (number + 1) * UINT64_C(0x9E3779B97F4A7C15); /* 2^64 over the golden ratio. */
        number ^= number >> 32;
    }
    return number;
}

static inline bool ranges_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    const uintptr_t a_start = (uintptr_t)a;
    const uintptr_t b_start = (uintptr_t)b;
    return a_bytes && b_bytes && a_start < b_start + b_bytes && b_start < a_start + a_bytes;
}

#endif
