/* The output is judged tile by tile. For each tile, every rank's product gives bounds for its
 * partials, which are folded in the model's order. With a transport the fold travels round the
 * ring instead, so the verdict is the same. */
#include "ops/bounds.h"

#include "check/bands.h"
#include "comm/comm.h"
#include "gemm/blas.h"
#include "ops/mc2/bounds_ranks.h"
#include "ops/mc2/op.h"

#include <stdlib.h>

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
    half_matrix gathered;
} mc2_judge;

static tile tile_at(const mc2_judge *judge, size_t index)
{
    const size_t within = index % judge->tiles_per_band;
    const size_t row = within / judge->tiles_across * judge->tile_rows;
    const size_t column = within % judge->tiles_across * judge->tile_columns;
    return (tile){{row, column, min_size(judge->tile_rows, judge->band_rows - row),
                   min_size(judge->tile_columns, judge->call.n - column)},
                  (int)(index / judge->tiles_per_band)};
}

static tile_memory take_tile_memory(arena *memory, const mc2_judge *judge)
{
    const size_t count = judge->tile_rows * judge->tile_columns;
    tile_memory taken = {0};
    taken.facts = take_product_facts(memory, judge->tile_rows, judge->tile_columns, judge->call.k);
    taken.sums =
        arena_take(memory, judge->call.collective == ALL_GATHER ? 0 : count * sizeof(rank_sum));
    return taken;
}

/* `a` starts at the tile's first row. */
static ascq_status learn_tile(const mc2_judge *judge, product_facts *facts, half_matrix a, int rank,
                              matmul_tile at)
{
    const job *job = judge->checker->job;
    facts->a = a;
    facts->b = half_matrix_from(mc2_b(&judge->call, local_rank(job, rank)), 0, at.column);
    facts->rows = at.rows;
    facts->columns = at.columns;
    facts->depth = judge->call.k;
    facts->stored = judge->call.dtype;
    return learn_product(job->runner.isa, facts);
}

static ascq_status learn_partials(const mc2_judge *judge, product_facts *facts, int rank, tile tile)
{
    const half_matrix a = mc2_a(&judge->call, local_rank(judge->checker->job, rank));
    return learn_tile(judge, facts,
                      half_matrix_from(a, (size_t)tile.band * judge->band_rows + tile.at.row, 0),
                      rank, tile.at);
}

static float value_at(half_matrix matrix, size_t row, size_t column)
{
    return decode(format_of(matrix.dtype),
                  load_code(half_matrix_from(matrix, row, column).data, 16, 0));
}

static void fold_partials(const mc2_judge *judge, tile_memory memory)
{
    const product_facts *facts = &memory.facts;
    float last_row[SIDE];
    for (size_t column = 0; column < facts->columns; column++)
        last_row[column] = value_at(facts->b, facts->depth - 1, column);
    rank_sum *sum = memory.sums;
    for (size_t row = 0; row < facts->rows; row++) {
        const float last = value_at(facts->a, row, facts->depth - 1);
        for (size_t column = 0; column < facts->columns; column++, sum++) {
            const dot_bound dot = dot_bound_at(facts, row, column);
            add_rank(sum, &judge->settings, &dot);
            sum->last_terms += last * last_row[column];
        }
    }
}

/* `all` is set for an all-reduce, whose ranks must agree. */
static void judge_value(const mc2_judge *judge, int worker, place at, const element_bounds *bounds,
                        uint32_t golden_code, rank_sum *all)
{
    const checker *checker = judge->checker;
    const format *half = format_of(judge->call.dtype);
    const uint32_t code = load_code(actual_data(checker, MC2_C, at.rank), 16, at.index);
    if (code != golden_code && !holds(bounds->likely, decode(half, code))) {
        const bool is_possible = holds(bounds->proven, decode(half, code));
        note_wrong(checker, worker,
                   (miss){at, is_possible ? ASCQ_TEST_STATISTICAL : ASCQ_TEST_RANGE, golden_code,
                          is_possible ? bounds->likely : bounds->proven});
        return;
    }
    if (all && all->is_agreed && !same_value(half, code, all->agreed)) {
        note_wrong(checker, worker,
                   (miss){at, ASCQ_TEST_AGREEMENT, golden_code, only(decode(half, all->agreed))});
        return;
    }
    if (!same_value(half, code, golden_code))
        note_admissible(checker, worker, at);
    if (all) {
        all->agreed = (uint16_t)code;
        all->is_agreed = true;
    }
}

static uint32_t note_golden(const mc2_judge *judge, int worker, const element_bounds *bounds)
{
    note_widths(judge->checker, worker, MC2_C, bounds->golden, bounds->proven, bounds->likely);
    return half_code(judge->call.dtype, bounds->golden);
}

static bool tile_lacks_last_term(const mc2_judge *judge, matmul_tile at, int rank,
                                 const rank_sum *sums)
{
    const half_matrix c = {actual_data(judge->checker, MC2_C, rank), judge->call.dtype,
                           judge->call.n, 1};
    return c.data && !judge->settings.proof_only &&
           lacks_last_term(sums, at.rows, at.columns, half_matrix_from(c, at.row, at.column),
                           &judge->settings);
}

static void judge_sums(const mc2_judge *judge, int worker, tile tile, rank_sum *sums)
{
    const bool is_shared = judge->call.collective == ALL_REDUCE;
    const int past = is_shared ? judge->call.ranks : tile.band + 1;
    bool lacks_term[ASCQ_MAX_RANKS];
    for (int rank = tile.band; rank < past; rank++)
        lacks_term[rank] = tile_lacks_last_term(judge, tile.at, rank, sums);
    for (size_t row = tile.at.row; row < tile.at.row + tile.at.rows; row++)
        for (size_t column = 0; column < tile.at.columns; column++, sums++) {
            const element_bounds bounds = bounds_of_sum(sums, &judge->settings);
            const element_bounds strict = {bounds.golden, bounds.proven, only(bounds.golden)};
            const uint32_t golden_code = note_golden(judge, worker, &bounds);
            place at = {MC2_C, tile.band, row * judge->call.n + tile.at.column + column};
            for (; at.rank < past; at.rank++) {
                if (!actual_data(judge->checker, MC2_C, at.rank))
                    continue;
                const bool is_blamed = lacks_term[at.rank] &&
                                       follows_lost_term(sums, actual_value(judge->checker, at));
                judge_value(judge, worker, at, is_blamed ? &strict : &bounds, golden_code,
                            is_shared ? sums : NULL);
            }
        }
}

static ascq_status judge_reduced_tile(void *context, span piece)
{
    const mc2_judge *judge = context;
    const tile tile = tile_at(judge, piece.begin);
    if (judge->call.collective == REDUCE_SCATTER && !actual_data(judge->checker, MC2_C, tile.band))
        return ASCQ_OK;
    tile_memory memory = take_tile_memory(&(arena){piece.scratch, 0}, judge);
    memset(memory.sums, 0, tile.at.rows * tile.at.columns * sizeof(rank_sum));
    for (int step = 0; step < judge->call.ranks; step++) {
        TRY(learn_partials(judge, &memory.facts, (tile.band + step) % judge->call.ranks, tile));
        fold_partials(judge, memory);
    }
    judge_sums(judge, piece.worker, tile, memory.sums);
    return ASCQ_OK;
}

/* Ranks that share their b share the product, which the first of them that was given learns. */
static bool shares_product(const mc2_judge *judge, int rank, int other)
{
    const job *job = judge->checker->job;
    return actual_data(judge->checker, MC2_C, other) &&
           judge->call.b[local_rank(job, rank)].data == judge->call.b[local_rank(job, other)].data;
}

static void judge_dots(const mc2_judge *judge, int worker, tile tile, int first_rank,
                       const product_facts *facts)
{
    int ranks[ASCQ_MAX_RANKS];
    int count = 0;
    for (int rank = first_rank; rank < judge->call.ranks; rank++)
        if (shares_product(judge, first_rank, rank))
            ranks[count++] = rank;
    const size_t first_row = (size_t)tile.band * judge->band_rows + tile.at.row;
    for (size_t row = 0; row < tile.at.rows; row++)
        for (size_t column = 0; column < tile.at.columns; column++) {
            const dot_bound dot = dot_bound_at(facts, row, column);
            const element_bounds bounds = bounds_of_dot(&dot, &judge->settings);
            const uint32_t golden_code = note_golden(judge, worker, &bounds);
            const size_t index = (first_row + row) * judge->call.n + tile.at.column + column;
            for (int i = 0; i < count; i++)
                judge_value(judge, worker, (place){MC2_C, ranks[i], index}, &bounds, golden_code,
                            NULL);
        }
}

static ascq_status judge_gathered_tile(void *context, span piece)
{
    const mc2_judge *judge = context;
    const mc2_call *call = &judge->call;
    const tile tile = tile_at(judge, judge->first_tile + piece.begin);
    const half_matrix a = call->job->options.transport
                              ? judge->gathered
                              : half_matrix_from(mc2_a(call, tile.band), tile.at.row, 0);
    tile_memory memory = take_tile_memory(&(arena){piece.scratch, 0}, judge);
    for (int rank = 0; rank < call->ranks; rank++) {
        const place stack = {MC2_GATHER_A, rank,
                             ((size_t)tile.band * call->m + tile.at.row) * call->k};
        if (tile.at.column == 0)
            judge_piece(judge->checker, piece.worker,
                        (golden_run){stack, tile.at.rows * call->k, a.data}, NULL, NULL);
        int first = 0;
        while (first < rank && !shares_product(judge, rank, first))
            first++;
        if (first < rank || !actual_data(judge->checker, MC2_C, rank))
            continue;
        TRY(learn_tile(judge, &memory.facts, a, rank, tile.at));
        judge_dots(judge, piece.worker, tile, rank, &memory.facts);
    }
    return ASCQ_OK;
}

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
    take_tile_memory(&counter, judge);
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
    judge->gathered = (half_matrix){rows, call->dtype, call->k, 1};
    size_t done = 0;
    for (size_t first = 0; first < judge->tiles_per_band; first += judge->tiles_across)
        for (int steps = 0; steps < call->ranks; steps++, done += judge->tiles_across) {
            const matmul_tile at = tile_at(judge, first).at;
            const size_t bytes = at.rows * call->k * sizeof(uint16_t);
            TRY(comm_shift(transport, steps, half_matrix_from(mc2_a(call, 0), at.row, 0).data,
                           bytes, rows, bytes, call->job->error));
            judge->first_tile =
                (size_t)rank_after(transport, steps) * judge->tiles_per_band + first;
            TRY(for_tiles(judge, runner_for_tiles(judge, done, judge->tiles_across),
                          judge->tiles_across, tile_bytes(judge), judge_gathered_tile));
        }
    return ASCQ_OK;
}

static ascq_status learn_shared_tile(void *context, span piece)
{
    mc2_judge *judge = context;
    return learn_partials(judge, &judge->shared[piece.begin].facts,
                          judge->call.job->options.transport->rank,
                          tile_at(judge, judge->first_tile + piece.begin));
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
    fold_partials(judge, memory);
    TRY(pass_sums(judge, memory.sums, bytes, true));
    if (!is_shared && rank != tile.band)
        return ASCQ_OK;
    TRY(pass_sums(judge, memory.sums, bytes, false));
    judge_sums(judge, 0, tile, memory.sums);
    return is_shared && rank + 1 < judge->call.ranks ? pass_sums(judge, memory.sums, bytes, true)
                                                     : ASCQ_OK;
}

static ascq_status judge_reduced_remotely(mc2_judge *judge, void *memory)
{
    const size_t tiles = judge->tiles_per_band * (size_t)judge->bands;
    arena shared = {memory, 0};
    for (size_t i = 0; i < min_size(tiles, SHARED_TILES); i++)
        judge->shared[i] = take_tile_memory(&shared, judge);
    for (; judge->first_tile < tiles; judge->first_tile += SHARED_TILES) {
        const size_t count = min_size(SHARED_TILES, tiles - judge->first_tile);
        TRY(for_tiles(judge, runner_for_tiles(judge, judge->first_tile, count), count, 0,
                      learn_shared_tile));
        for (size_t i = 0; i < count; i++)
            TRY(fold_round_the_ring(judge, tile_at(judge, judge->first_tile + i),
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

static ascq_status judge(const checker *checker)
{
    const job *job = checker->job;
    const mc2_call call = mc2_call_of(job);
    const bool gathers = call.collective == ALL_GATHER;
    const size_t dots = call.m * call.n * (size_t)call.ranks * (gathers ? (size_t)call.ranks : 1);
    mc2_judge judge = {
        .checker = checker,
        .call = call,
        .settings = {call.dtype, checker->proof_only, spreads_allowed(dots, 1),
                     spreads_allowed(call.m * call.n, call.ranks),
                     spreads_allowed(
                         (size_t)call.ranks * ceil_div(call.m, SIDE) * ceil_div(call.n, SIDE), 1),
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
                     tile_bytes(&judge), gathers ? judge_gathered_tile : judge_reduced_tile);
}

static void describe(const job *job, place at, text *inputs)
{
    const mc2_call call = mc2_call_of(job);
    const size_t columns = at.output == MC2_C ? call.n : call.k;
    size_t row = at.index / columns;
    if (call.collective == ALL_GATHER) {
        text_append(inputs, "row %zu of rank %zu's a", row % call.m, row / call.m);
        if (at.output == MC2_C)
            text_append(inputs, " and column %zu of b, %zu terms", at.index % columns, call.k);
        return;
    }
    row += call.collective == REDUCE_SCATTER ? (size_t)at.rank * call.m / (size_t)call.ranks : 0;
    text_append(inputs, "row %zu of a and column %zu of b, %zu terms; %s:", row, at.index % columns,
                call.k, job->options.transport ? "this rank's partial" : "partials by rank");
    for (int local = 0; local < local_ranks(job) && strlen(inputs->chars) < 200; local++) {
        const half_matrix a = mc2_a(&call, local);
        const half_matrix b = mc2_b(&call, local);
        const float partial =
            round_to(call.dtype, exact_dot(&a, row, &b, at.index % columns, call.k));
        text_append(inputs, "%s %s", local ? "," : "", float_text(partial).chars);
    }
}

static const char *inferred_step(const job *job, place at, float golden, float value)
{
    return looks_saturated(job->plan.outputs[at.output].dtype, golden, value)
               ? INFERRED_NO_SATURATION
               : NULL;
}

const struct op_bounds mc2_bounds = {judge, describe, inferred_step};
