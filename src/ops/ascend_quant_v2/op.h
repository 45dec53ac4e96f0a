#ifndef ASCQ_OPS_ASCEND_QUANT_V2_OP_H
#define ASCQ_OPS_ASCEND_QUANT_V2_OP_H

#include "ascq/ascend_quant_v2.h"
#include "call/plan.h"
#include "formats/element.h"
#include "ops/operators.h"

enum {
    QUANT_X,
    QUANT_SCALE,
    QUANT_OFFSET
};

enum {
    QUANT_NZ_INPUT_STRIP = 16,
    QUANT_NZ_OUTPUT_STRIP = 64
};

extern const op_internals ascend_quant_v2_internals;
extern const op_signature ascend_quant_v2_signature;
extern const char *const quant_round_modes[];
extern const struct op_data ascend_quant_v2_data;
extern const struct op_quirks quant_quirks;

/* The values are those in the 950's key. */
typedef enum {
    PER_TENSOR,
    PER_CHANNEL,
    PER_HEAD
} quant_granularity;

typedef enum {
    SCALE_ONCE,   /* x * s */
    SCALE_TWICE,  /* (x * s) * s */
    SCALE_SQUARED /* x * (s * s) */
} quant_scaling;

/* A planned call, in the terms of its arithmetic. */
typedef struct {
    const ascq_tensor *x;
    const ascq_tensor *scale;
    const ascq_tensor *offset;
    ascq_ascend_quant_v2_attrs attrs;
    quant_granularity granularity;
    quant_scaling scaling;
    size_t channels; /* Element i has scale number i / run % channels. */
    size_t run;
    encoding to; /* int4 when y is int32. */
} quant_call;

quant_call quant_call_of(const job *job);

/* Key 3: where in x's storage the element at `index` of y's storage comes from. */
size_t quant_nz_source(const ascq_tensor *x, size_t index);

void quant_steps(const job *job, struct steps *s);

#endif
