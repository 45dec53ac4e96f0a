/* Judging one tile of an output. */
#ifndef ASCQ_OPS_MC2_BOUNDS_TILES_H
#define ASCQ_OPS_MC2_BOUNDS_TILES_H

#include "check/differences.h"
#include "ops/mc2/bounds_ranks.h"
#include "ops/mc2/op.h"

enum {
    SIDE = 256,
    SHARED_TILES = 8,        /* With a transport: the tiles that are worked on between exchanges. */
    GATHERED_BYTES = 1 << 25 /* And the most of another rank's a that is held. */
};

/* A tile of one rank's product, [m, n]. */
typedef struct {
    matmul_tile at;
    int band; /* The rank that owns these rows, or whose a they come from. */
} tile;

typedef struct {
    product_facts facts;
    rank_sum *sums;
} tile_memory;

typedef struct {
    const checker *checker;
    mc2_call call;
    sum_settings settings;
    int bands;
    size_t band_rows;
    size_t tile_rows;
    size_t tile_columns;
    size_t tiles_across;
    size_t tiles_per_band;
    /* With a transport: */
    size_t first_tile;
    tile_memory shared[SHARED_TILES];
    code_matrix gathered;
} mc2_judge;

tile mc2_tile_at(const mc2_judge *judge, size_t index);

tile_memory mc2_take_tile_memory(arena *memory, const mc2_judge *judge);

/* The facts of one rank's product. */
ascq_status mc2_learn_partials(const mc2_judge *judge, product_facts *facts, int rank, tile tile);

/* Adds that product to the tile's sums. */
void mc2_fold_partials(const mc2_judge *judge, tile_memory memory);

/* Judges the ranks that hold a tile, from the sums over all ranks. */
void mc2_judge_sums(const mc2_judge *judge, int worker, tile tile, rank_sum *sums);

/* Tasks that judge one tile wholly. Their context is the mc2_judge. */
ascq_status mc2_judge_reduced_tile(void *context, span piece);

ascq_status mc2_judge_gathered_tile(void *context, span piece);

#endif
