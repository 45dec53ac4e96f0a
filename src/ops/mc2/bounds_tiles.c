#include "ops/mc2/bounds_tiles.h"

tile mc2_tile_at(const mc2_judge *judge, size_t index)
{
    const size_t within = index % judge->tiles_per_band;
    const size_t row = within / judge->tiles_across * judge->tile_rows;
    const size_t column = within % judge->tiles_across * judge->tile_columns;
    return (tile){{row, column, min_size(judge->tile_rows, judge->band_rows - row),
                   min_size(judge->tile_columns, judge->call.n - column)},
                  (int)(index / judge->tiles_per_band)};
}

tile_memory mc2_take_tile_memory(arena *memory, const mc2_judge *judge)
{
    const size_t count = judge->tile_rows * judge->tile_columns;
    tile_memory taken = {0};
    taken.facts = take_product_facts(memory, judge->tile_rows, judge->tile_columns, judge->call.k);
    taken.sums =
        arena_take(memory, judge->call.collective == ALL_GATHER ? 0 : count * sizeof(rank_sum));
    return taken;
}

/* `a` starts at the tile's first row. */
static ascq_status learn_tile(const mc2_judge *judge, product_facts *facts, code_matrix a, int rank,
                              matmul_tile at)
{
    const job *job = judge->checker->job;
    facts->a = a;
    facts->b = matrix_from(mc2_b(&judge->call, local_rank(job, rank)), 0, at.column);
    facts->rows = at.rows;
    facts->columns = at.columns;
    facts->depth = judge->call.k;
    facts->stored = judge->call.dtype;
    return learn_product(job->runner.isa, facts);
}

ascq_status mc2_learn_partials(const mc2_judge *judge, product_facts *facts, int rank, tile tile)
{
    const code_matrix a = mc2_a(&judge->call, local_rank(judge->checker->job, rank));
    return learn_tile(judge, facts,
                      matrix_from(a, (size_t)tile.band * judge->band_rows + tile.at.row, 0), rank,
                      tile.at);
}

void mc2_fold_partials(const mc2_judge *judge, tile_memory memory)
{
    const product_facts *facts = &memory.facts;
    float last_row[SIDE];
    for (size_t column = 0; column < facts->columns; column++)
        last_row[column] = (float)scaled_value_at(&facts->b, facts->depth - 1, column);
    rank_sum *sum = memory.sums;
    for (size_t row = 0; row < facts->rows; row++) {
        const float last = (float)scaled_value_at(&facts->a, row, facts->depth - 1);
        for (size_t column = 0; column < facts->columns; column++, sum++) {
            const dot_bound dot = dot_bound_at(facts, row, column);
            add_rank(sum, &judge->settings, &dot);
            sum->last_terms += last * last_row[column];
        }
    }
}

/* `all` is set for an all-reduce, whose ranks must agree. */
static void judge_value(const mc2_judge *judge, int worker, position at,
                        const element_bounds *bounds, uint32_t golden_code, rank_sum *all)
{
    const checker *checker = judge->checker;
    const format *half = format_of(judge->call.dtype);
    const uint32_t code = load_code(actual_data(checker, MC2_C, at.rank), 16, at.index);
    const bool is_golden = code == golden_code;
    const float value = is_golden ? bounds->golden : decode(half, code);
    if (!is_golden && !holds(part_for(&bounds->likely, value), value)) {
        const bool is_possible = holds(part_for(&bounds->proven, value), value);
        note_wrong(checker, worker,
                   (miss){at, is_possible ? ASCQ_TEST_STATISTICAL : ASCQ_TEST_RANGE, golden_code,
                          is_possible ? bounds->likely.rest : bounds->proven.rest});
        return;
    }
    if (all && all->is_agreed && !same_value(half, code, all->agreed)) {
        note_wrong(checker, worker,
                   (miss){at, ASCQ_TEST_AGREEMENT, golden_code, only(decode(half, all->agreed))});
        return;
    }
    if (!same_value(half, code, golden_code))
        note_admissible(checker, worker, at, golden_code);
    if (all) {
        all->agreed = (uint16_t)code;
        all->is_agreed = true;
    }
}

static uint32_t note_golden(const mc2_judge *judge, int worker, const element_bounds *bounds)
{
    note_widths(judge->checker, worker, MC2_C, bounds->golden, bounds->proven.rest,
                bounds->likely.rest);
    return half_code(judge->call.dtype, bounds->golden);
}

static bool tile_lacks_last_term(const mc2_judge *judge, matmul_tile at, int rank,
                                 const rank_sum *sums)
{
    const code_matrix c = strided_matrix(actual_data(judge->checker, MC2_C, rank),
                                         judge->call.dtype, judge->call.n, 1);
    return c.data && !judge->settings.proof_only &&
           lacks_last_term(sums, at.rows, at.columns, matrix_from(c, at.row, at.column),
                           &judge->settings);
}

void mc2_judge_sums(const mc2_judge *judge, int worker, tile tile, rank_sum *sums)
{
    const bool is_shared = judge->call.collective == ALL_REDUCE;
    const int past = is_shared ? judge->call.ranks : tile.band + 1;
    bool lacks_term[ASCQ_MAX_RANKS];
    for (int rank = tile.band; rank < past; rank++)
        lacks_term[rank] = tile_lacks_last_term(judge, tile.at, rank, sums);
    for (size_t row = tile.at.row; row < tile.at.row + tile.at.rows; row++)
        for (size_t column = 0; column < tile.at.columns; column++, sums++) {
            const element_bounds bounds = bounds_of_sum(sums, &judge->settings);
            const element_bounds strict = {
                bounds.golden, bounds.proven, {.rest = only(bounds.golden)}};
            const uint32_t golden_code = note_golden(judge, worker, &bounds);
            position at = {MC2_C, tile.band, row * judge->call.n + tile.at.column + column};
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

ascq_status mc2_judge_reduced_tile(void *context, span piece)
{
    const mc2_judge *judge = context;
    const tile tile = mc2_tile_at(judge, piece.begin);
    if (judge->call.collective == REDUCE_SCATTER && !actual_data(judge->checker, MC2_C, tile.band))
        return ASCQ_OK;
    tile_memory memory = mc2_take_tile_memory(&(arena){piece.scratch, 0}, judge);
    memory.facts.task = &piece;
    memset(memory.sums, 0, tile.at.rows * tile.at.columns * sizeof(rank_sum));
    for (int step = 0; step < judge->call.ranks; step++) {
        TRY(mc2_learn_partials(judge, &memory.facts, (tile.band + step) % judge->call.ranks, tile));
        mc2_fold_partials(judge, memory);
    }
    mc2_judge_sums(judge, piece.worker, tile, memory.sums);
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
                judge_value(judge, worker, (position){MC2_C, ranks[i], index}, &bounds, golden_code,
                            NULL);
        }
}

ascq_status mc2_judge_gathered_tile(void *context, span piece)
{
    const mc2_judge *judge = context;
    const mc2_call *call = &judge->call;
    const tile tile = mc2_tile_at(judge, judge->first_tile + piece.begin);
    const code_matrix a = call->job->options.transport
                              ? judge->gathered
                              : matrix_from(mc2_a(call, tile.band), tile.at.row, 0);
    tile_memory memory = mc2_take_tile_memory(&(arena){piece.scratch, 0}, judge);
    memory.facts.task = &piece;
    for (int rank = 0; rank < call->ranks; rank++) {
        const position stack = {MC2_GATHER_A, rank,
                                ((size_t)tile.band * call->m + tile.at.row) * call->k};
        if (tile.at.column == 0)
            demand_golden(judge->checker, piece.worker,
                          (golden_run){stack, tile.at.rows * call->k, a.data, 0});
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
