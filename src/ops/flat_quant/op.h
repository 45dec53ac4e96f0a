#ifndef ASCQ_OPS_FLAT_QUANT_OP_H
#define ASCQ_OPS_FLAT_QUANT_OP_H

#include "ascq/flat_quant.h"
#include "call/plan.h"
#include "formats/mx.h"
#include "ops/operators.h"

enum {
    FLAT_X,
    FLAT_P1,
    FLAT_P2,
    FLAT_GROUP_LIST
};

enum {
    FLAT_OUT,
    FLAT_QUANT_SCALE
};

enum {
    FLAT_MAX_SIDE = 1024 /* Of M and N without the hardware's limits; it bounds the scratch. */
};

#define FLAT_INT4_TOP 7.0f

extern const op_internals flat_quant_internals;
extern const op_signature flat_quant_signature;
extern const struct op_data flat_quant_data;
extern const struct op_quirks flat_quirks;

/* A planned call, in the terms of its arithmetic. */
typedef struct {
    const ascq_tensor *x;
    const ascq_tensor *p1;
    const ascq_tensor *p2;         /* NULL when it is [0, 0], which skips the first product. */
    const ascq_tensor *group_list; /* NULL when absent or empty. */
    ascq_flat_quant_attrs attrs;
    size_t tokens; /* K, M and N */
    size_t rows;
    size_t columns;
    size_t scales_per_token;
    bool saturates;  /* The casts of t and u. */
    bool is_one_row; /* Key 5, whose P1 is one number. */
} flat_call;

/* Reads no data. */
flat_call flat_call_of(const job *job);

/* The number of tokens that are computed. The rest get zero in both outputs. */
size_t flat_active_tokens(const flat_call *call);

void flat_steps(const job *job, struct steps *s);

#endif
