/* The scalar model of the number formats: one table, one decode, one rounding routine. */
#ifndef ASCQ_FORMATS_FORMAT_H
#define ASCQ_FORMATS_FORMAT_H

#include "core/dtype.h"
#include "core/util.h"

#include <math.h>

#define F32_SIGN 0x80000000U
#define F32_MAGNITUDE 0x7FFFFFFFU
#define F32_INFINITY 0x7F800000U
#define F32_FRACTION 0x007FFFFFU
#define F32_NAN 0x7FC00000U

enum {
    F32_FRACTION_BITS = 23,
    F32_BIAS = 127,
    F32_SPECIAL_EXPONENT = 255
};

typedef enum {
    FORMAT_BINARY,   /* Sign, exponent and fraction, with subnormals. */
    FORMAT_TAPERED,  /* HiFloat8. */
    FORMAT_EXPONENT, /* e8m0. */
    FORMAT_INTEGER
} format_kind;

typedef struct {
    ascq_dtype dtype;
    format_kind kind;
    int bits;
    int fraction_bits;
    int bias;
    uint32_t largest;  /* The code of the largest finite value. */
    uint32_t infinity; /* The code of +infinity, or 0 if there is none. */
    uint32_t nan;      /* The NaN that is written, or 0 if there is none. */
    int64_t min;       /* Integers only. */
    int64_t max;
} format;

#define BINARY_ROW(dtype, ...) [dtype] = {dtype, FORMAT_BINARY, __VA_ARGS__, 0, 0}
#define INTEGER_ROW(dtype, bits, min, max)                                                         \
    [dtype] = {dtype, FORMAT_INTEGER, bits, 0, 0, max, 0, 0, min, max}

/* In the header, so that the row of a constant dtype folds into the code. */
static const format format_table[] = {
    /* bits, fraction bits, bias, and the codes of the largest value, infinity and NaN */
    BINARY_ROW(ASCQ_FLOAT32, 32, 23, 127, 0x7F7FFFFF, F32_INFINITY, F32_NAN),
    BINARY_ROW(ASCQ_FLOAT16, 16, 10, 15, 0x7BFF, 0x7C00, 0x7E00),
    BINARY_ROW(ASCQ_BFLOAT16, 16, 7, 127, 0x7F7F, 0x7F80, 0x7FC0),
    BINARY_ROW(ASCQ_FLOAT8_E5M2, 8, 2, 15, 0x7B, 0x7C, 0x7E),
    BINARY_ROW(ASCQ_FLOAT8_E4M3FN, 8, 3, 7, 0x7E, 0, 0x7F),
    BINARY_ROW(ASCQ_FLOAT4_E2M1, 4, 1, 1, 0x7, 0, 0),
    BINARY_ROW(ASCQ_FLOAT4_E1M2, 4, 2, 1, 0x7, 0, 0),
    [ASCQ_HIFLOAT8] = {ASCQ_HIFLOAT8, FORMAT_TAPERED, 8, 3, 0, 0x6E, 0x6F, 0x80, 0, 0},
    [ASCQ_FLOAT8_E8M0] = {ASCQ_FLOAT8_E8M0, FORMAT_EXPONENT, 8, 0, 127, 0xFE, 0, 0xFF, 0, 0},
    INTEGER_ROW(ASCQ_INT4, 4, -8, 7),
    INTEGER_ROW(ASCQ_INT8, 8, INT8_MIN, INT8_MAX),
    INTEGER_ROW(ASCQ_UINT8, 8, 0, UINT8_MAX),
    INTEGER_ROW(ASCQ_INT32, 32, INT32_MIN, INT32_MAX),
};

/* NULL for the 64-bit integers, which count things or pack bits, and for an unknown dtype. */
ALWAYS_INLINE const format *format_of(ascq_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(format_table) && format_table[dtype].bits ? &format_table[dtype]
                                                                              : NULL;
}

/* Exact, except for int32. A NaN keeps neither sign nor payload. */
float decode(const format *format, uint32_t code);

/* Takes a mode that resolve_rounding has passed. */
uint32_t encode(const format *format, float value, ascq_rounding rounding, bool saturate);

/* Neighbouring values are 1 apart, and the two zeros 0. Neither code may be NaN. */
int64_t ulps_between(const format *format, uint32_t a, uint32_t b);

/* The names of the values of ascq_rounding, and then NULL. */
extern const char *const rounding_names[];

/* Replaces ASCQ_DEFAULT_ROUNDING, and refuses a mode that the target lacks. */
ascq_status resolve_rounding(const format *target, ascq_rounding *rounding, ascq_error *error);

/* The nearest value of `dtype`, ties to even. */
static inline float nearest_value(ascq_dtype dtype, float value, bool saturate)
{
    const format *target = format_of(dtype);
    return decode(target, encode(target, value, ASCQ_RINT, saturate));
}

/* Without saturation: the manual's f16(v) and T(v). */
static inline float round_to(ascq_dtype dtype, float value)
{
    return nearest_value(dtype, value, false);
}

/* The largest finite value of `dtype`. */
static inline float largest_value(ascq_dtype dtype)
{
    return decode(format_of(dtype), format_of(dtype)->largest);
}

static inline uint32_t exponent_field(float value)
{
    return (float_bits(value) & F32_MAGNITUDE) >> F32_FRACTION_BITS;
}

/* 2^exponent, for an exponent from -149 to 127. */
static inline float power_of_two(int exponent)
{
    return bits_float(exponent > -F32_BIAS ? (uint32_t)(exponent + F32_BIAS) << F32_FRACTION_BITS
                                           : BIT(exponent + 149));
}

/* The vector unit's max and min give NaN if either side is NaN. */
static inline float max_or_nan(float a, float b)
{
    return a > b || isnan(a) ? a : b;
}

/* The scalar unit's choice by a comparison, which is false for NaN. */
static inline float greater_or_second(float a, float b)
{
    return a > b ? a : b;
}

static inline float min_or_nan(float a, float b)
{
    return a < b || isnan(a) ? a : b;
}

#endif
