/* quant_all_reduce, and quant_reduce_scatter, in which each rank keeps a band of its rows. */
#ifndef ASCQ_OPS_QUANT_ALL_REDUCE_OP_H
#define ASCQ_OPS_QUANT_ALL_REDUCE_OP_H

#include "ascq/quant_all_reduce.h"
#include "call/plan.h"
#include "call/window.h"
#include "formats/mx.h"
#include "ops/operators.h"

enum {
    REDUCE_X,
    REDUCE_SCALES
};

enum {
    REDUCE_FLOAT_BLOCK = 128 /* Elements to a float32 scale. */
};

#define REDUCE_8_BIT_DTYPES (FP8_DTYPES | DTYPE(ASCQ_INT8) | DTYPE(ASCQ_HIFLOAT8))

extern const char *const reduce_ops[];
#define REDUCE_ATTRS(type)                                                                         \
    ATTR(type, reduce_op, ASCQ_ATTR_CHOICE, reduce_ops, "the kernel has no other"),                \
        ATTR(type, output_dtype, ASCQ_ATTR_DTYPE, NULL,                                            \
             "bfloat16 (the default), float16 or float32")

/* For the plans. The first also gives an unset `output_dtype` its default. */
ascq_status check_reduce_arguments(const job *job, ascq_dtype *output_dtype);
ascq_status check_reduce_limits(const job *job);

extern const op_internals quant_all_reduce_internals;
extern const op_signature quant_all_reduce_signature;
extern const struct op_data quant_all_reduce_data;
extern const struct op_checks reduce_checks;

struct checker;

/* A planned call, in the terms of its arithmetic. The tensors are arrays, by rank. */
typedef struct {
    const job *job;
    const ascq_tensor *x;
    const ascq_tensor *scales;
    /* What is computed of each output: whole rows, or a part of one that starts a block of 128. */
    window window;
    const ascq_tensor *output; /* Each holds the window. */
    runner runner;
    int ranks;
    int only_rank;
    size_t rows; /* Of x. */
    size_t band; /* Rank r's output starts at row r * band of x; 0 in the all-reduce. */
    size_t hidden;
    size_t block;
    size_t scales_per_row;
} reduce_call;

reduce_call reduce_call_of(const job *job);

/* The all-reduce of other tensors, such as a tile of the job's. It has no outputs yet. */
reduce_call reduce_call_on(const job *job, const ascq_tensor *x, const ascq_tensor *scales);

static inline bool reduces_for(const reduce_call *call, int rank)
{
    return call->only_rank == ASCQ_ALL_RANKS || call->only_rank == rank;
}

static inline bool has_one_scale(const reduce_call *call)
{
    return call->scales->ndim == 1;
}

/* The element of x that an element of a rank's output comes from. */
static inline size_t reduce_source(const reduce_call *call, int rank, size_t index)
{
    return (size_t)rank * call->band * call->hidden + index;
}

/* Where an element of the whole lies in the window. */
static inline size_t reduce_output_index(const reduce_call *call, size_t element)
{
    return element - call->window.row * call->hidden - call->window.column;
}

static inline size_t reduce_scale_index(const reduce_call *call, size_t element)
{
    if (has_one_scale(call))
        return 0;
    return element / call->hidden * call->scales_per_row + element % call->hidden / call->block;
}

/* The kernel widens e8m0 by shifting it into a bfloat16's exponent, so code 0 is +0. */
static inline float reduce_scale(const ascq_tensor *scales, size_t index)
{
    if (scales->dtype == ASCQ_FLOAT32)
        return bits_float(load_code(scales->data, 32, index));
    const uint32_t code = load_code(scales->data, 8, index);
    return bits_float(code == MX_NAN_CODE ? F32_NAN : code << F32_FRACTION_BITS);
}

/* The first `terms` of a rank's sum for an element of x. */
float ring_sum(const reduce_call *call, int rank, size_t element, int terms);

/* Writes the elements from `begin` to `end` of every wanted rank's output. */
void reduce_elements(const reduce_call *call, size_t begin, size_t end);

/* The call's window: with all ranks in this process, and with each rank a process. */
typedef ascq_status reduce_function(const reduce_call *call);
reduce_function reduce_window, reduce_window_distributed;

job_function reduce_run, reduce_distributed;

ascq_status reduce_judge(const struct checker *checker);
ascq_status reduce_explain(struct explainer *self);

#endif
