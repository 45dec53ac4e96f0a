#ifndef ASCQ_OPS_QUANT_ALL_REDUCE_OP_H
#define ASCQ_OPS_QUANT_ALL_REDUCE_OP_H

#include "ascq/quant_all_reduce.h"
#include "call/plan.h"
#include "call/window.h"
#include "formats/mx.h"

enum {
    REDUCE_X,
    REDUCE_SCALES
};

enum {
    REDUCE_FLOAT_BLOCK = 128 /* Elements to a float32 scale. */
};

extern const ascq_op quant_all_reduce_op;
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
    /* What is computed: whole rows, or a part of one that starts a block of 128. */
    window window;
    const ascq_tensor *output; /* Each holds the window. */
    runner runner;
    int ranks;
    size_t rows;
    size_t hidden;
    size_t block;
    size_t scales_per_row;
} reduce_call;

reduce_call reduce_call_of(const job *job);

/* Where an element of the whole lies in the window. */
static inline size_t reduce_output_index(const reduce_call *call, size_t element)
{
    return element - call->window.row * call->hidden - call->window.column;
}

static inline size_t reduce_scale_index(const reduce_call *call, size_t element)
{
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

/* Writes the elements from `begin` to `end` of every wanted rank's output. */
void reduce_elements(const reduce_call *call, size_t begin, size_t end);

/* The call's window: with all ranks in this process, and with each rank a process. */
typedef ascq_status reduce_function(const reduce_call *call);
reduce_function reduce_window, reduce_window_distributed;

job_function reduce_run, reduce_distributed;

ascq_status reduce_judge(const struct checker *checker);

#endif
