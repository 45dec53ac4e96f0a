#include "ops/mc2/bounds_tiles.h"

#include "formats/bulk.h"

enum {
    WIDTH_STRIDE = 61 /* Of the known parts' sums, one in so many has its range measured. */
};

tile mc2_tile_at(const mc2_judge *judge, size_t index)
{
    const size_t within = index % judge->tiles_per_band;
    const size_t row = within / judge->tiles_across * judge->tile_rows;
    const size_t column = within % judge->tiles_across * judge->tile_columns;
    return (tile){{row, column, min_size(judge->tile_rows, judge->band_rows - row),
                   min_size(judge->tile_columns, judge->call.n - column)},
                  (int)(index / judge->tiles_per_band)};
}

mc2_tile_memory mc2_take_tile_memory(arena *memory, const mc2_judge *judge)
{
    const mc2_call *call = &judge->call;
    const size_t count = judge->tile_rows * judge->tile_columns;
    const size_t summed = call->collective == ALL_GATHER ? 0 : count;
    mc2_tile_memory taken = {0};
    if (judge->knows_parts)
        taken.codes = arena_take(memory, count * PART_BYTES);
    else
        taken.facts = take_product_facts(memory, judge->tile_rows, judge->tile_columns, call->k);
    taken.bias = arena_take(memory, judge->tile_columns * sizeof(float));
    const size_t before = memory->used;
    taken.agreed =
        arena_take(memory, call->collective == ALL_REDUCE ? count * sizeof(uint32_t) : 0);
    if (judge->knows_parts)
        taken.parts = arena_take(memory, summed * (size_t)call->ranks * PART_BYTES);
    else
        taken.sums = arena_take(memory, summed * sizeof(rank_sum));
    taken.passed_bytes = memory->used - before;
    return taken;
}

/* The rows are those of `tokens`, or without them the rank's own. */
static ascq_status learn_window(const mc2_judge *judge, mc2_tile_memory *memory, int rank,
                                const token_rows *tokens, window at)
{
    const mc2_call *call = &judge->call;
    const job *job = call->job;
    product_facts *facts = &memory->facts;
    rank = local_rank(job, rank);
    if (judge->knows_parts) {
        TRY(check_in(facts->task));
        return mc2_part(call, rank, tokens, at, runner_serial(&job->runner), memory->codes);
    }
    if (call->at.bias != ABSENT)
        decode_run(job->runner.isa, job->in[MC2_BIAS]->dtype, job->in[MC2_BIAS][rank].data,
                   at.column, at.columns, memory->bias);
    facts->a = matrix_from(mc2_a_or(call, rank, tokens), at.row, 0);
    facts->b = matrix_from(mc2_b(call, rank), 0, at.column);
    facts->rows = at.rows;
    facts->columns = at.columns;
    facts->depth = call->k;
    facts->bias = call->at.bias != ABSENT && call->part == CUBE ? memory->bias : NULL;
    facts->stored = call->dtype;
    return learn_product(job->runner.isa, facts);
}

static window window_of(const mc2_judge *judge, tile tile)
{
    return (window){(size_t)tile.band * judge->band_rows + tile.at.row, tile.at.rows,
                    tile.at.column, tile.at.columns};
}

ascq_status mc2_learn_part(const mc2_judge *judge, mc2_tile_memory *memory, int rank, tile tile)
{
    return learn_window(judge, memory, rank, NULL, window_of(judge, tile));
}

void mc2_fold_part(const mc2_judge *judge, const mc2_tile_memory *memory, int rank, tile tile)
{
    const mc2_call *call = &judge->call;
    const window at = window_of(judge, tile);
    if (judge->knows_parts) {
        memcpy(memory->parts + (size_t)rank * window_size(at), memory->codes,
               window_size(at) * PART_BYTES);
        return;
    }
    const product_facts *facts = &memory->facts;
    const bool has_late_bias = call->at.bias != ABSENT && !facts->bias;
    float last_row[SIDE];
    float x3[SIDE];
    for (size_t column = 0; column < at.columns; column++)
        last_row[column] = (float)scaled_value_at(&facts->b, facts->depth - 1, column);
    rank_sum *sum = memory->sums;
    for (size_t row = 0; row < at.rows; row++) {
        const float last = (float)scaled_value_at(&facts->a, row, facts->depth - 1);
        if (call->at.x3 != ABSENT)
            decode_run(call->job->runner.isa, call->dtype,
                       call->job->in[MC2_X3][local_rank(call->job, rank)].data,
                       (at.row + row) * call->n + at.column, at.columns, x3);
        for (size_t column = 0; column < at.columns; column++, sum++) {
            addends more = {.bias = facts->bias ? facts->bias[column] : 0.0f};
            if (has_late_bias)
                more.late[more.count++] = memory->bias[column];
            if (call->at.x3 != ABSENT)
                more.late[more.count++] = x3[column];
            const dot_bound dot = dot_bound_at(facts, row, column);
            add_rank(sum, &judge->settings, &dot, &more);
            sum->last_terms += last * last_row[column];
        }
    }
}

static bool is_noted(const mc2_judge *judge, position at)
{
    return !judge->only || (judge->only->rank == at.rank && judge->only->index == at.index);
}

static void note_miss(const mc2_judge *judge, int worker, miss miss)
{
    if (is_noted(judge, miss.at))
        note_wrong(judge->checker, worker, miss);
}

/* `agreed` is set for an all-reduce, whose ranks must agree. */
ALWAYS_INLINE void judge_value(const mc2_judge *judge, int worker, position at,
                               const element_bounds *bounds, uint32_t golden_code, uint32_t *agreed)
{
    const checker *checker = judge->checker;
    const format *half = format_of(judge->call.dtype);
    const uint32_t code = load_code(actual_data(checker, MC2_C, at.rank), 16, at.index);
    const bool is_golden = code == golden_code;
    const float value = is_golden ? bounds->golden : decode(half, code);
    if (!is_golden && !holds(part_for(&bounds->likely, value), value)) {
        const bool is_possible = holds(part_for(&bounds->proven, value), value);
        note_miss(judge, worker,
                  (miss){at, is_possible ? ASCQ_TEST_STATISTICAL : ASCQ_TEST_RANGE, golden_code,
                         is_possible ? bounds->likely.rest : bounds->proven.rest});
        return;
    }
    if (agreed && *agreed && !same_value(half, code, *agreed - 1)) {
        note_miss(judge, worker,
                  (miss){at, ASCQ_TEST_AGREEMENT, golden_code, only(decode(half, *agreed - 1))});
        return;
    }
    if (!same_value(half, code, golden_code) && is_noted(judge, at))
        note_admissible(checker, worker, at, golden_code);
    if (agreed)
        *agreed = code + 1;
}

ALWAYS_INLINE uint32_t note_golden(const mc2_judge *judge, int worker, const element_bounds *bounds)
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

/* The ranks that hold a tile are those from its band's up to this one. */
static int past_holders(const mc2_judge *judge, tile tile)
{
    return judge->call.collective == ALL_REDUCE ? judge->call.ranks : tile.band + 1;
}

static uint32_t *agreement_at(const mc2_judge *judge, const mc2_tile_memory *memory, size_t element)
{
    return judge->call.collective == ALL_REDUCE ? &memory->agreed[element] : NULL;
}

static void judge_bounded_sums(const mc2_judge *judge, int worker, tile tile,
                               const mc2_tile_memory *memory)
{
    const int past = past_holders(judge, tile);
    bool lacks_term[ASCQ_MAX_RANKS];
    for (int rank = tile.band; rank < past; rank++)
        lacks_term[rank] = tile_lacks_last_term(judge, tile.at, rank, memory->sums);
    for (size_t row = tile.at.row, element = 0; row < tile.at.row + tile.at.rows; row++)
        for (size_t column = 0; column < tile.at.columns; column++, element++) {
            const rank_sum *sum = &memory->sums[element];
            const element_bounds bounds = bounds_of_sum(sum, &judge->settings);
            const element_bounds strict = {
                bounds.golden, bounds.proven, {.rest = only(bounds.golden)}};
            const uint32_t golden_code = note_golden(judge, worker, &bounds);
            position at = {MC2_C, tile.band, row * judge->call.n + tile.at.column + column};
            for (; at.rank < past; at.rank++) {
                if (!actual_data(judge->checker, MC2_C, at.rank))
                    continue;
                const bool is_blamed =
                    lacks_term[at.rank] && follows_lost_term(sum, actual_value(judge->checker, at));
                judge_value(judge, worker, at, is_blamed ? &strict : &bounds, golden_code,
                            agreement_at(judge, memory, element));
            }
        }
}

/* These three are of element `index` of a run. */
static void read_parts(const mc2_judge *judge, part_run run, size_t index, float parts[])
{
    const format *half = format_of(judge->call.dtype);
    for (int rank = 0; rank < judge->call.ranks; rank++)
        parts[rank] = decode(half, load_code(run.parts[rank], 16, run.offset + index));
}

static element_bounds bounds_of_known(const mc2_judge *judge, part_run run, size_t index,
                                      uint32_t golden_code, float value)
{
    const format *half = format_of(judge->call.dtype);
    float parts[ASCQ_MAX_RANKS];
    read_parts(judge, run, index, parts);
    const sum_range legal = {.rest = range_of_known_parts(&judge->call, &judge->settings, parts,
                                                          run.owner, run.column + index, value)};
    return (element_bounds){decode(half, golden_code), legal, legal};
}

static void note_known_width(const mc2_judge *judge, int worker, part_run run, size_t index,
                             uint32_t golden_code)
{
    const float golden = decode(format_of(judge->call.dtype), golden_code);
    float parts[ASCQ_MAX_RANKS];
    read_parts(judge, run, index, parts);
    const range all = span_of_known_parts(&judge->call, &judge->settings, parts, run.owner,
                                          run.column + index, golden);
    note_widths(judge->checker, worker, MC2_C, golden, all, all);
}

/* Ranges are worked out only where the device differs. */
static void judge_known_row(const mc2_judge *judge, int worker, position start, part_run run,
                            const mc2_tile_memory *memory, int past)
{
    uint16_t golden[SIDE];
    mc2_sum_run(&judge->call, run, golden);
    for (size_t i = 0; i < run.count; i++) {
        element_bounds bounds = {0};
        uint32_t bounded_code = golden[i];
        if ((start.index + i) % WIDTH_STRIDE == 0 && judge->settings.freedom != WIDE_SUM)
            note_known_width(judge, worker, run, i, golden[i]);
        for (position at = {MC2_C, start.rank, start.index + i}; at.rank < past; at.rank++) {
            const void *actual = actual_data(judge->checker, MC2_C, at.rank);
            if (!actual)
                continue;
            const uint32_t code = load_code(actual, 16, at.index);
            if (code != golden[i] && code != bounded_code) {
                bounds =
                    bounds_of_known(judge, run, i, golden[i], actual_value(judge->checker, at));
                bounded_code = code;
            }
            judge_value(judge, worker, at, &bounds, golden[i],
                        agreement_at(judge, memory, run.offset + i));
        }
    }
}

void mc2_judge_sums(const mc2_judge *judge, int worker, tile tile, const mc2_tile_memory *memory)
{
    if (!judge->knows_parts) {
        judge_bounded_sums(judge, worker, tile, memory);
        return;
    }
    const void *parts[ASCQ_MAX_RANKS];
    for (int rank = 0; rank < judge->call.ranks; rank++)
        parts[rank] = memory->parts + (size_t)rank * tile.at.rows * tile.at.columns;
    for (size_t row = 0; row < tile.at.rows; row++)
        judge_known_row(
            judge, worker,
            (position){MC2_C, tile.band, (tile.at.row + row) * judge->call.n + tile.at.column},
            (part_run){parts, row * tile.at.columns, tile.at.columns, tile.at.column, tile.band},
            memory, past_holders(judge, tile));
}

ascq_status mc2_judge_reduced_tile(void *context, span piece)
{
    const mc2_judge *judge = context;
    const tile tile = mc2_tile_at(judge, piece.begin);
    if (judge->call.collective == REDUCE_SCATTER && !actual_data(judge->checker, MC2_C, tile.band))
        return ASCQ_OK;
    mc2_tile_memory memory = mc2_take_tile_memory(&(arena){piece.scratch, 0}, judge);
    memory.facts.task = &piece;
    memset(memory.agreed, 0, memory.passed_bytes);
    for (int turn = 0; turn < judge->call.ranks; turn++) {
        const int rank = mc2_rank_in_turn(&judge->call, tile.band, turn);
        TRY(mc2_learn_part(judge, &memory, rank, tile));
        mc2_fold_part(judge, &memory, rank, tile);
    }
    mc2_judge_sums(judge, piece.worker, tile, &memory);
    return ASCQ_OK;
}

/* Ranks that share their weights share the product, which the first of them that was given learns.
 */
static bool shares_product(const mc2_judge *judge, int rank, int other)
{
    const job *job = judge->checker->job;
    bool shares = actual_data(judge->checker, MC2_C, other);
    for (int i = MC2_B; shares && i < job->op->input_count; i++)
        shares = !job->in[i] || i == judge->call.at.token_scale ||
                 job->in[i][local_rank(job, rank)].data == job->in[i][local_rank(job, other)].data;
    return shares;
}

static void judge_dots(const mc2_judge *judge, int worker, tile tile, int first_rank,
                       const mc2_tile_memory *memory)
{
    int ranks[ASCQ_MAX_RANKS];
    int count = 0;
    for (int rank = first_rank; rank < judge->call.ranks; rank++)
        if (shares_product(judge, first_rank, rank))
            ranks[count++] = rank;
    const size_t first_row = (size_t)tile.band * judge->band_rows + tile.at.row;
    for (size_t row = 0; row < tile.at.rows; row++) {
        const size_t start = (first_row + row) * judge->call.n + tile.at.column;
        for (int i = 0; judge->knows_parts && i < count; i++)
            demand_golden(judge->checker, worker,
                          (golden_run){{MC2_C, ranks[i], start},
                                       tile.at.columns,
                                       memory->codes,
                                       row * tile.at.columns});
        for (size_t column = 0; !judge->knows_parts && column < tile.at.columns; column++) {
            const dot_bound dot = dot_bound_at(&memory->facts, row, column);
            const element_bounds bounds = bounds_of_dot(&dot, &judge->settings);
            const uint32_t golden_code = note_golden(judge, worker, &bounds);
            for (int i = 0; i < count; i++)
                judge_value(judge, worker, (position){MC2_C, ranks[i], start + column}, &bounds,
                            golden_code, NULL);
        }
    }
}

ascq_status mc2_judge_one_dot(const mc2_judge *judge, mc2_tile_memory *memory, position at,
                              element_bounds *bounds)
{
    const mc2_call *call = &judge->call;
    const size_t row = at.index / call->n;
    const tile one = {{row % call->m, at.index % call->n, 1, 1}, (int)(row / call->m)};
    const token_rows token = mc2_tokens(call, one.band, one.at.row, 1);
    TRY(learn_window(judge, memory, at.rank, &token, (window){0, 1, one.at.column, 1}));
    judge_dots(judge, 0, one, at.rank, memory);
    const dot_bound dot = dot_bound_at(&memory->facts, 0, 0);
    *bounds = bounds_of_dot(&dot, &judge->settings);
    return ASCQ_OK;
}

ascq_status mc2_judge_gathered_tile(void *context, span piece)
{
    const mc2_judge *judge = context;
    const mc2_call *call = &judge->call;
    const tile tile = mc2_tile_at(judge, judge->first_tile + piece.begin);
    const token_rows tokens = call->job->options.transport
                                  ? judge->gathered
                                  : mc2_tokens(call, tile.band, tile.at.row, tile.at.rows);
    mc2_tile_memory memory = mc2_take_tile_memory(&(arena){piece.scratch, 0}, judge);
    memory.facts.task = &piece;
    for (int rank = 0; rank < call->ranks; rank++) {
        const position stack = {MC2_GATHER_A, rank,
                                ((size_t)tile.band * call->m + tile.at.row) * call->k};
        if (tile.at.column == 0)
            demand_golden(judge->checker, piece.worker,
                          (golden_run){stack, tile.at.rows * call->k, tokens.a, 0});
        int first = 0;
        while (first < rank && !shares_product(judge, rank, first))
            first++;
        if (first < rank || !actual_data(judge->checker, MC2_C, rank))
            continue;
        TRY(learn_window(judge, &memory, rank, &tokens,
                         (window){0, tile.at.rows, tile.at.column, tile.at.columns}));
        judge_dots(judge, piece.worker, tile, rank, &memory);
    }
    return ASCQ_OK;
}
