/* The tile of sums that a thread holds, and what it knows of their ranges. */
#ifndef ASCQ_STEPS_MATMUL_TILES_H
#define ASCQ_STEPS_MATMUL_TILES_H

#include "range/sums.h"
#include "steps/matmul.h"

enum {
    PATCH_SIDE = 256 /* Ranges are worked out for squares of a tile. */
};

typedef struct {
    slab slab;
    window held; /* Rows of the matrix, and columns of the product. */
    void *sums;  /* float, or int32 without the bias. */
    /* For a check, by sum_test less SURE_SUMS: */
    float *radii[3];
    uint8_t *requests[2]; /* By patch. The last two tests are had together. */
} sum_tile;

typedef struct {
    bool is_laid_out;
    window expected;
    size_t capacity;
    sum_tile tiles[2]; /* The second is for the second half, or for one block's sums. */
    float *line;       /* A row's bias or block scales. */
    product_facts facts;
    float *running; /* A patch's sums, block by block. */
    void *scratch;
} matmul_memory;

/* The rows and columns of the matrix that a thread best takes at once. They are whole units. */
window best_block(const steps *s, const runner *runner, window whole);

size_t widest_block(const steps *s);

/* Says which window of the matrix, within one slab, will be read next. */
void expect_block(const steps *s, void *memory, window block);

/* Gives the tile that has the sums of a part of a row, and that part in the product's columns. */
ascq_status hold_sums(const steps *s, const step *own, void *memory, window *part, sum_tile **tile);

/* The bits of int32 sums, with their bias. */
ascq_status read_integers(const steps *s, const step *own, void *memory, window part, void *codes);

ascq_status matmul_range_at(const steps *s, const step *own, void *memory, size_t row,
                            size_t column, sum_test test, range *found);

static inline size_t patch_count(window held)
{
    return ceil_div(held.rows, PATCH_SIDE) * ceil_div(held.columns, PATCH_SIDE);
}

#endif
