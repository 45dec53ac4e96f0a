#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_OP_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_OP_H

#include "ascq/swiglu_group_quant.h"
#include "call/plan.h"
#include "formats/mx.h"
#include "ops/operators.h"

enum {
    SWIGLU_X,
    SWIGLU_WEIGHT,
    SWIGLU_GROUP_INDEX,
    SWIGLU_SCALE
};

enum {
    SWIGLU_Y,
    SWIGLU_Y_SCALE,
    SWIGLU_Y_ORIGIN
};

enum {
    SWIGLU_FP8_BLOCK = 128
};

extern const op_internals swiglu_group_quant_internals;
extern const op_signature swiglu_group_quant_signature;
extern const struct op_data swiglu_group_quant_data;
extern const struct op_quirks swiglu_quirks;

/* A planned call, in the terms of its arithmetic. Optional tensors may be NULL. */
typedef struct {
    const ascq_tensor *x;
    const ascq_tensor *weight;
    const ascq_tensor *group_index;
    const ascq_tensor *scale;
    ascq_swiglu_group_quant_attrs attrs;
    ascq_dtype y_dtype;
    size_t rows;
    size_t hidden; /* H, half a row of x. */
    size_t groups; /* 1 without group_index. */
    size_t block;  /* Elements to a scale; 0 for HiFloat8. */
    size_t scales_per_row;
    bool clamps;
    bool adds_zero; /* Keys 1000 to 2100 add +0, which turns -0 into +0. */
} swiglu_call;

/* Reads no data. */
swiglu_call swiglu_call_of(const job *job);

void swiglu_steps(const job *job, struct steps *s);

/* The constants that the steps and the hand kernels share. */
#define SWIGLU_FP8_LEAST_AMAX 1e-4f
#define SWIGLU_HIFLOAT8_LEAST_AMAX 1e-8f

static inline float swiglu_fp8_top(ascq_dtype dtype)
{
    return dtype == ASCQ_FLOAT8_E4M3FN ? 448.0f : 57344.0f;
}

static inline float swiglu_fp8_inverse_top(ascq_dtype dtype)
{
    return bits_float(dtype == ASCQ_FLOAT8_E4M3FN ? 0x3B124925 : 0x37924925);
}

/* The exponent field of `number`, plus 1 if it has a fraction. NaN gives 256. */
static inline uint32_t exponent_rounded_up(float number)
{
    return ((float_bits(number) & F32_MAGNITUDE) + F32_FRACTION) >> F32_FRACTION_BITS;
}

/* Key 3000: the bits of a float16 that are searched for what truncation to bfloat16 would lose. */
static inline uint32_t swiglu_tie_mask(ascq_dtype float4)
{
    return float4 == ASCQ_FLOAT4_E2M1 ? 0xFF : 0x7F;
}

#endif
