/* Judging one tile of an output. */
#ifndef ASCQ_OPS_MC2_BOUNDS_TILES_H
#define ASCQ_OPS_MC2_BOUNDS_TILES_H

#include "check/differences.h"
#include "ops/mc2/bounds_ranks.h"
#include "ops/mc2/op.h"

enum {
    SIDE = 256,
    SHARED_TILES = 8,        /* With a transport: the tiles that are worked on between exchanges. */
    KNOWN_BYTES = 1 << 23,   /* Of all ranks' int8 parts of a tile. */
    GATHERED_BYTES = 1 << 25 /* The most of another rank's a that is held. */
};

/* A tile of one rank's product, [m, n]. */
typedef struct {
    matmul_tile at;
    int band; /* The rank that owns these rows, or whose a they come from. */
} tile;

typedef struct {
    /* One rank's part: with floats the facts of its product, and with int8 its codes. */
    product_facts facts;
    float *bias;
    uint16_t *codes;
    /* What goes from rank to rank. It starts zeroed, and lies in one piece from `agreed` on. */
    uint32_t *agreed; /* All-reduce: 1 more than the first admissible code of a rank. */
    rank_sum *sums;
    uint16_t *parts; /* With int8, in place of the sums: each rank's codes. */
    size_t passed_bytes;
} mc2_tile_memory;

typedef struct {
    const checker *checker;
    mc2_call call;
    sum_settings settings;
    bool knows_parts; /* They are of int8, and have no freedom. */
    int bands;
    size_t band_rows;
    size_t tile_rows;
    size_t tile_columns;
    size_t tiles_across;
    size_t tiles_per_band;
    const position *only; /* For `explain`: the one element that is noted. Else NULL. */
    /* With a transport: */
    size_t first_tile;
    mc2_tile_memory shared[SHARED_TILES];
    token_rows gathered;
} mc2_judge;

mc2_judge mc2_judge_of(const checker *checker);

tile mc2_tile_at(const mc2_judge *judge, size_t index);

mc2_tile_memory mc2_take_tile_memory(arena *memory, const mc2_judge *judge);

/* Learns a tile of one rank's part. */
ascq_status mc2_learn_part(const mc2_judge *judge, mc2_tile_memory *memory, int rank, tile tile);

/* Adds that to what is known of the tile's sums. */
void mc2_fold_part(const mc2_judge *judge, const mc2_tile_memory *memory, int rank, tile tile);

/* Judges the ranks that hold a tile, once all parts are folded. */
void mc2_judge_sums(const mc2_judge *judge, int worker, tile tile, const mc2_tile_memory *memory);

/* Judges one element of a gather's product of floats, and gives its bounds. */
ascq_status mc2_judge_one_dot(const mc2_judge *judge, mc2_tile_memory *memory, position at,
                              element_bounds *bounds);

/* Tasks that judge one tile wholly. Their context is the mc2_judge. */
ascq_status mc2_judge_reduced_tile(void *context, span piece);

ascq_status mc2_judge_gathered_tile(void *context, span piece);

#endif
