#ifndef ASCQ_OPS_DEQUANT_SWIGLU_QUANT_OP_H
#define ASCQ_OPS_DEQUANT_SWIGLU_QUANT_OP_H

#include "ascq/dequant_swiglu_quant.h"
#include "call/plan.h"

typedef ascq_dequant_swiglu_quant_attrs attrs_type;

enum {
    X,
    WEIGHT_SCALE,
    ACTIVATION_SCALE,
    BIAS,
    QUANT_SCALE,
    QUANT_OFFSET,
    GROUP_INDEX
};

enum {
    Y,
    SCALE
};

enum {
    WHOLE_950_ROW = 5120 /* The largest H at which the 950's kernels hold a row at once. */
};

/* The families of kernels, which round differently. */
typedef enum {
    GROUPED, /* The 910B with group_index. */
    PLAIN,   /* The 910B without. */
    ON_950
} kernel_family;

/* A call whose x is checked, in the terms of its arithmetic. */
typedef struct {
    attrs_type attrs;
    kernel_family family;
    int mode; /* swiglu_mode, which the plain family takes as 0. */
    bool is_dynamic;
    bool is_int32;
    ascq_dtype bias; /* ASCQ_NO_DTYPE if there is none, or it is ignored. */
    size_t rows;
    size_t hidden; /* H, half a row of x. */
    size_t groups; /* 1 without group_index. */
} dequant_call;

dequant_call dequant_call_of(const job *job);
void dequant_swiglu_steps(const job *job, struct steps *s);

extern const op_signature dequant_swiglu_signature;
extern const op_internals dequant_swiglu_internals;
extern const struct op_quirks dequant_swiglu_quirks;

#endif
