/* The output is judged tile by tile. For each tile, every rank's product gives bounds for its
 * partials, which are folded in the model's order. With a transport the fold travels round the
 * ring instead, so the verdict is the same. */
#include "comm/comm.h"
#include "gemm/blas.h"
#include "ops/mc2/bounds_tiles.h"

#include <stdlib.h>

static ascq_status for_tiles(mc2_judge *judge, runner runner, size_t count, size_t scratch_bytes,
                             span_task *task)
{
    const job *job = judge->checker->job;
    runner = runner_within_budget(runner, scratch_bytes);
    const ascq_status status = parallel_for(&runner, count, 1, scratch_bytes, task, judge);
    return comm_agree(job->options.transport, explain_blas_fault(job->error, status), job->error);
}

static size_t tile_bytes(const mc2_judge *judge)
{
    arena counter = {0};
    mc2_take_tile_memory(&counter, judge);
    return counter.used;
}

static runner runner_for_tiles(const mc2_judge *judge, size_t done, size_t count)
{
    const double all = (double)(judge->tiles_per_band * (size_t)judge->bands);
    return runner_part(&judge->checker->job->runner, (double)done / all,
                       (double)(done + count) / all);
}

static ascq_status judge_gathered_remotely(mc2_judge *judge, void *rows)
{
    const mc2_call *call = &judge->call;
    const ascq_transport *transport = call->job->options.transport;
    judge->gathered = strided_matrix(rows, call->dtype, call->k, 1);
    size_t done = 0;
    for (size_t first = 0; first < judge->tiles_per_band; first += judge->tiles_across)
        for (int steps = 0; steps < call->ranks; steps++, done += judge->tiles_across) {
            const matmul_tile at = mc2_tile_at(judge, first).at;
            const size_t bytes = at.rows * call->k * sizeof(uint16_t);
            TRY(comm_shift(transport, steps, matrix_from(mc2_a(call, 0), at.row, 0).data, bytes,
                           rows, bytes, call->job->error));
            judge->first_tile =
                (size_t)rank_after(transport, steps) * judge->tiles_per_band + first;
            TRY(for_tiles(judge, runner_for_tiles(judge, done, judge->tiles_across),
                          judge->tiles_across, tile_bytes(judge), mc2_judge_gathered_tile));
        }
    return ASCQ_OK;
}

static ascq_status learn_shared_tile(void *context, span piece)
{
    mc2_judge *judge = context;
    product_facts *facts = &judge->shared[piece.begin].facts;
    facts->task = &piece;
    return mc2_learn_partials(judge, facts, judge->call.job->options.transport->rank,
                              mc2_tile_at(judge, judge->first_tile + piece.begin));
}

/* Takes sums from the previous rank, or passes them to the next. */
static ascq_status pass_sums(const mc2_judge *judge, rank_sum *sums, size_t bytes, bool sends)
{
    const job *job = judge->call.job;
    if (job->ranks == 1)
        return ASCQ_OK;
    return comm_shift(job->options.transport, -1, sums, sends ? bytes : 0, sums, sends ? 0 : bytes,
                      job->error);
}

/* The fold starts at the tile's owner and goes once round. An all-reduce's goes round again. */
static ascq_status fold_round_the_ring(const mc2_judge *judge, tile tile, tile_memory memory)
{
    const int rank = judge->call.job->options.transport->rank;
    const bool is_shared = judge->call.collective == ALL_REDUCE;
    const size_t bytes = tile.at.rows * tile.at.columns * sizeof(rank_sum);
    if (rank == tile.band)
        memset(memory.sums, 0, bytes);
    else
        TRY(pass_sums(judge, memory.sums, bytes, false));
    mc2_fold_partials(judge, memory);
    TRY(pass_sums(judge, memory.sums, bytes, true));
    if (!is_shared && rank != tile.band)
        return ASCQ_OK;
    TRY(pass_sums(judge, memory.sums, bytes, false));
    mc2_judge_sums(judge, 0, tile, memory.sums);
    return is_shared && rank + 1 < judge->call.ranks ? pass_sums(judge, memory.sums, bytes, true)
                                                     : ASCQ_OK;
}

static ascq_status judge_reduced_remotely(mc2_judge *judge, void *memory)
{
    const size_t tiles = judge->tiles_per_band * (size_t)judge->bands;
    arena shared = {memory, 0};
    for (size_t i = 0; i < min_size(tiles, SHARED_TILES); i++)
        judge->shared[i] = mc2_take_tile_memory(&shared, judge);
    for (; judge->first_tile < tiles; judge->first_tile += SHARED_TILES) {
        const size_t count = min_size(SHARED_TILES, tiles - judge->first_tile);
        TRY(for_tiles(judge, runner_for_tiles(judge, judge->first_tile, count), count, 0,
                      learn_shared_tile));
        for (size_t i = 0; i < count; i++)
            TRY(fold_round_the_ring(judge, mc2_tile_at(judge, judge->first_tile + i),
                                    judge->shared[i]));
    }
    return ASCQ_OK;
}

static ascq_status judge_remotely(mc2_judge *judge)
{
    const job *job = judge->call.job;
    const bool gathers = judge->call.collective == ALL_GATHER;
    const size_t tiles = min_size(judge->tiles_per_band * (size_t)judge->bands, SHARED_TILES);
    void *memory = allocate(gathers ? judge->tile_rows * judge->call.k * sizeof(uint16_t)
                                    : tiles * tile_bytes(judge),
                            job->error);
    ascq_status status =
        comm_agree(job->options.transport, memory ? ASCQ_OK : ASCQ_NO_MEMORY, job->error);
    if (status == ASCQ_OK)
        status = (gathers ? judge_gathered_remotely : judge_reduced_remotely)(judge, memory);
    free(memory);
    return status;
}

static size_t even_part(size_t count, size_t most)
{
    return ceil_div(count, ceil_div(count, most));
}

ascq_status mc2_judge_call(const checker *checker)
{
    const job *job = checker->job;
    const mc2_call call = mc2_call_of(job);
    const bool gathers = call.collective == ALL_GATHER;
    const size_t dots = call.m * call.n * (size_t)call.ranks * (gathers ? (size_t)call.ranks : 1);
    mc2_judge judge = {
        .checker = checker,
        .call = call,
        .settings = {call.dtype, call.saturates, checker->proof_only, spreads_allowed(dots, 1),
                     spreads_allowed(call.m * call.n, call.ranks),
                     spreads_allowed((size_t)call.ranks * call.m * ceil_div(call.n, SIDE), 1),
                     call.k},
        .bands = call.collective == ALL_REDUCE ? 1 : call.ranks,
        .band_rows = call.collective == REDUCE_SCATTER ? call.m / (size_t)call.ranks : call.m,
        .tile_columns = min_size(call.n, SIDE)};
    const size_t held_rows = gathers && job->options.transport ? GATHERED_BYTES / 2 / call.k : SIDE;
    judge.tile_rows = even_part(judge.band_rows, min_size(max_size(held_rows, 1), SIDE));
    judge.tiles_across = ceil_div(call.n, judge.tile_columns);
    judge.tiles_per_band = judge.tiles_across * ceil_div(judge.band_rows, judge.tile_rows);
    if (job->options.transport)
        return judge_remotely(&judge);
    return for_tiles(&judge, job->runner, judge.tiles_per_band * (size_t)judge.bands,
                     tile_bytes(&judge),
                     gathers ? mc2_judge_gathered_tile : mc2_judge_reduced_tile);
}
