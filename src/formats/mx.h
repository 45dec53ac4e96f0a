/* Microscaling: blocks of 32 elements that share an e8m0 scale. Scales are stored in pairs. */
#ifndef ASCQ_FORMATS_MX_H
#define ASCQ_FORMATS_MX_H

#include "formats/element.h"

enum {
    MX_BLOCK = 32,
    MX_PAIR = 2 * MX_BLOCK,
    MX_NAN_CODE = 0xFF
};

/* A block's stored scale, and what its elements are multiplied by. */
typedef struct {
    uint32_t code;
    float multiplier;
} mx_scale;

/* The number of scales that `count` elements have, the spare one of a pair included. */
static inline size_t mx_scale_count(size_t count)
{
    return 2 * ceil_div(count, MX_PAIR);
}

static inline mx_scale mx_scale_of_code(uint32_t code)
{
    return (mx_scale){code, power_of_two(F32_BIAS - (int)code)};
}

/* The exponent of a float4 format's largest value. */
static inline uint32_t float4_emax(ascq_dtype dtype)
{
    return dtype == ASCQ_FLOAT4_E2M1 ? 2 : 0;
}

/* The MXFP4 rule, from the largest exponent field of the block's bfloat16 values. */
static inline mx_scale mxfp4_scale(uint32_t exponent, uint32_t emax)
{
    if (exponent == F32_SPECIAL_EXPONENT)
        return (mx_scale){MX_NAN_CODE, NAN};
    if (exponent == 0)
        return (mx_scale){0, 0.0f};
    return mx_scale_of_code(exponent > emax ? exponent - emax : 0);
}

#endif
