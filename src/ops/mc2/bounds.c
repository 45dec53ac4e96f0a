/* The output is judged tile by tile. For each tile, every rank gives its part or bounds for it,
 * which are folded in the model's order. With a transport the fold travels from rank to rank
 * instead, so the verdict is the same. */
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
    size_t done = 0;
    for (size_t first = 0; first < judge->tiles_per_band; first += judge->tiles_across)
        for (int steps = 0; steps < call->ranks; steps++, done += judge->tiles_across) {
            const matmul_tile at = mc2_tile_at(judge, first).at;
            judge->gathered =
                (token_rows){rows, (char *)rows + at.rows * mc2_token_bytes(call), at.rows};
            TRY(mc2_shift_tokens(call, steps, mc2_tokens(call, 0, at.row, at.rows),
                                 judge->gathered));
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
    mc2_tile_memory *memory = &judge->shared[piece.begin];
    memory->facts.task = &piece;
    return mc2_learn_part(judge, memory, judge->call.job->options.transport->rank,
                          mc2_tile_at(judge, judge->first_tile + piece.begin));
}

/* Does nothing on the other ranks. */
static ascq_status pass_fold(const mc2_judge *judge, const mc2_tile_memory *memory, int from,
                             int to)
{
    const job *job = judge->call.job;
    const int own = job->options.transport->rank;
    if (from == to || (own != from && own != to))
        return ASCQ_OK;
    return comm_shift(job->options.transport, from - to, memory->agreed,
                      own == from ? memory->passed_bytes : 0, memory->agreed,
                      own == to ? memory->passed_bytes : 0, job->error);
}

/* The fold visits the ranks in the model's order, and then those that hold the tile. */
static ascq_status fold_among_ranks(const mc2_judge *judge, tile tile,
                                    const mc2_tile_memory *memory)
{
    const mc2_call *call = &judge->call;
    const int own = call->job->options.transport->rank;
    const int holders = call->collective == ALL_REDUCE ? call->ranks : 1;
    int last = mc2_rank_in_turn(call, tile.band, 0);
    if (own == last)
        memset(memory->agreed, 0, memory->passed_bytes);
    for (int turn = 0; turn < call->ranks + holders; turn++) {
        const bool folds = turn < call->ranks;
        const int rank =
            folds ? mc2_rank_in_turn(call, tile.band, turn) : tile.band + turn - call->ranks;
        TRY(pass_fold(judge, memory, last, rank));
        if (rank == own && folds)
            mc2_fold_part(judge, memory, rank, tile);
        else if (rank == own)
            mc2_judge_sums(judge, 0, tile, memory);
        last = rank;
    }
    return ASCQ_OK;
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
            TRY(fold_among_ranks(judge, mc2_tile_at(judge, judge->first_tile + i),
                                 &judge->shared[i]));
    }
    return ASCQ_OK;
}

static ascq_status judge_remotely(mc2_judge *judge)
{
    const job *job = judge->call.job;
    const bool gathers = judge->call.collective == ALL_GATHER;
    const size_t tiles = min_size(judge->tiles_per_band * (size_t)judge->bands, SHARED_TILES);
    void *memory = allocate(
        gathers ? judge->tile_rows * (mc2_token_bytes(&judge->call) + mc2_scale_bytes(&judge->call))
                : tiles * tile_bytes(judge),
        job->error);
    ascq_status status =
        comm_agree(job->options.transport, memory ? ASCQ_OK : ASCQ_NO_MEMORY, job->error);
    if (status == ASCQ_OK)
        status = (gathers ? judge_gathered_remotely : judge_reduced_remotely)(judge, memory);
    free(memory);
    return status;
}

mc2_judge mc2_judge_of(const checker *checker)
{
    const job *job = checker->job;
    const mc2_call call = mc2_call_of(job);
    const bool gathers = call.collective == ALL_GATHER;
    const size_t dots = call.m * call.n * (size_t)call.ranks * (gathers ? (size_t)call.ranks : 1);
    mc2_judge judge = {.checker = checker,
                       .call = call,
                       .settings = settings_of(&call),
                       .knows_parts = call.a->dtype == ASCQ_INT8,
                       .bands = call.collective == ALL_REDUCE ? 1 : call.ranks,
                       .band_rows = mc2_band_rows(&call),
                       .tile_columns = min_size(call.n, SIDE)};
    judge.settings.proof_only = checker->proof_only;
    judge.settings.spreads = spreads_allowed(dots, 1);
    judge.settings.joint_spreads = spreads_allowed(call.m * call.n, call.ranks);
    judge.settings.tail_spreads =
        spreads_allowed((size_t)call.ranks * call.m * ceil_div(call.n, SIDE), 1);
    const size_t held_rows = gathers ? (job->options.transport ? GATHERED_BYTES / 2 / call.k : SIDE)
                             : judge.knows_parts
                                 ? KNOWN_BYTES / (SIDE * PART_BYTES) / (size_t)call.ranks
                                 : SIDE;
    judge.tile_rows = even_share(judge.band_rows, min_size(held_rows, SIDE));
    judge.tiles_across = ceil_div(call.n, judge.tile_columns);
    judge.tiles_per_band = judge.tiles_across * ceil_div(judge.band_rows, judge.tile_rows);
    return judge;
}

ascq_status mc2_judge_call(const checker *checker)
{
    const job *job = checker->job;
    mc2_judge judge = mc2_judge_of(checker);
    const bool gathers = judge.call.collective == ALL_GATHER;
    checker->evidence->outputs[MC2_C].sampled_ranges =
        judge.knows_parts && !gathers && judge.call.sum != WIDE_SUM;
    TRY(mc2_agree_on_scales(&judge.call));
    if (job->options.transport)
        return judge_remotely(&judge);
    return for_tiles(&judge, job->runner, judge.tiles_per_band * (size_t)judge.bands,
                     tile_bytes(&judge),
                     gathers ? mc2_judge_gathered_tile : mc2_judge_reduced_tile);
}
