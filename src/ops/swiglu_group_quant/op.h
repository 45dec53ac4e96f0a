#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_OP_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_OP_H

#include "ascq/swiglu_group_quant.h"
#include "call/plan.h"
#include "formats/mx.h"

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

extern const ascq_op swiglu_group_quant_op;
extern const op_internals swiglu_group_quant_internals;
extern const op_signature swiglu_group_quant_signature;
extern const struct op_data swiglu_group_quant_data;
extern const struct op_bounds swiglu_group_quant_bounds;
extern const struct op_faults swiglu_group_quant_faults;

/* A planned call, in the terms of its arithmetic. Optional tensors may be NULL. */
typedef struct {
    const ascq_tensor *x;
    const ascq_tensor *weight;
    const ascq_tensor *group_index;
    const ascq_tensor *scale;
    const ascq_tensor *y;
    const ascq_tensor *y_scale;
    const ascq_tensor *y_origin;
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

/* The number of rows in a group. */
size_t swiglu_group_rows(const swiglu_call *call, size_t group);

/* The number of rows that the groups cover, at most all. */
size_t swiglu_grouped_rows(const swiglu_call *call);

#endif
