/* The ways from a matmul's sum to its output, which all operators with a matmul share. */
#ifndef ASCQ_OPS_MATMUL_EPILOGUES_H
#define ASCQ_OPS_MATMUL_EPILOGUES_H

#include "steps/matmul.h"

/* Each may be ABSENT but the first. */
typedef struct {
    value scale;
    value token_scale;
    value bias;
} epilogue_terms;

/* (sum * scale) * token_scale + bias. With `clears_sign`, +0 is added after the scale, which is how
 * the 910B's AscendDequant copies its result; so -0 becomes +0. */
value scaled_in_turn(steps *s, value sum, epilogue_terms terms, bool clears_sign);

/* The rows of quant_matmul's table. */
typedef enum {
    W4A8_KERNEL,
    MX_KERNEL,
    BLOCK_KERNEL,
    RAW_KERNEL,
    FIXPIPE_KERNEL,
    VECTOR_KERNEL,
    FOLDED_KERNEL,
    CHAINED_KERNEL
} matmul_kernel;

/* What quant_matmul takes, wherever an operator has it. Inputs that a call lacks are ABSENT. */
typedef struct {
    matmul_layout layout; /* Without scales and bias. */
    int scale;
    int token_scale;
    int bias;
    ascq_dtype dtype; /* Of the result. */
} quantized_matmul;

static inline int input_if_given(const job *job, int input)
{
    return job->in[input] ? input : ABSENT;
}

/* The row that such a call takes; chained where the tiling could choose folded. */
matmul_kernel matmul_kernel_for(const job *job, const quantized_matmul *call);

/* A value that is still to be stored, or to be rounded with cast_to. */
typedef struct {
    value v;
    cast_mode mode;
} matmul_result;

/* Starts the list, and adds a row's steps. */
matmul_result dequantized_product(steps *s, const quantized_matmul *call, matmul_kernel kernel);

/* For check_values: refuses a packed scale that asks the 910B for a shift. */
ascq_status check_packed_scales(const job *job, int input);

/* Bugs of fixpipe's multiplier, for an operator's quirks. */
bool keep_scale_bits(steps *s, int variant, text *words);
bool round_scale_bits(steps *s, int variant, text *words);
bool truncate_scale(steps *s, int variant, text *words);

enum {
    OTHER_INT8_ROUNDINGS = 4
};

/* Bugs of its cast to int8, which comes before the offset. */
bool round_int8_otherwise(steps *s, int variant, text *words);
bool round_int8_by_floor(steps *s, int variant, text *words);

/* Starts the list of a kernel in which each element may be folded or chained. */
value either_order(steps *s, const quantized_matmul *call, bool folds_likelier);

/* For inferred_step. */
const char *inferred_nan_scale(const job *job, float golden);

#endif
