/* Seeded operands of 8 bits or fewer, in every layout, for the matmul's tests and benchmark. */
#ifndef ASCQ_TESTS_NARROW_MATRICES_H
#define ASCQ_TESTS_NARROW_MATRICES_H

#include "gemm/matmul.h"
#include "support/random.h"

typedef enum {
    NO_SCALES,
    NEAR_SCALES,
    ANY_SCALES,
    END_SCALES, /* 0, 1, 239, 240, 254 and a few of 255. */
    SCALE_KINDS
} scale_kind;

typedef struct {
    ascq_dtype dtype;
    size_t lines;
    size_t depth;
    bool is_stored_along;
    bool has_scales_along;
    size_t strip;
    size_t first_line;
    size_t first_k;
    scale_kind scales;
} operand_layout;

/* [lines, depth] of random finite codes, at the very end of its memory. */
code_matrix new_operand(rng *rng, operand_layout layout);
void free_operand(const code_matrix *operand);

void set_code(const code_matrix *operand, size_t line, size_t k, uint32_t code);
void set_scale(const code_matrix *operand, size_t line, size_t k, uint32_t code);

#endif
