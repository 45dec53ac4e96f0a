/* A thread judges the block whose sums it holds, row by row, so that ranges need no second product.
 * Where the tiling has a choice of two kernels, all of the output must follow one. */
#include "check/quirks.h"
#include "check/step_judge.h"
#include "steps/blocks.h"
#include "steps/matmul_tiles.h"

typedef struct {
    const checker *checker;
    const steps *rival; /* The other kernel; or NULL. */
    bool rival_is_golden;
    /* The elements that side with the rival, less those that side with the checker's list. */
    atomic_llong lead;
} matmul_judge;

typedef struct {
    void *tiles;
    void *rival_tiles;
    window_run own;
    window_run rival;
} row_memory;

static row_memory take_rows(arena *memory, const matmul_judge *judge)
{
    const steps *s = judge->checker->steps;
    const size_t columns = widest_block(s);
    row_memory taken = {.tiles = arena_take(memory, unit_judge_bytes(s))};
    for (int output = 0; output < s->job->plan.output_count; output++) {
        const size_t count = is_scale_output(s, output) ? columns / s->units.block + 1 : columns;
        const size_t bits = (size_t)s->list[s->stores[output]].to.format->bits;
        taken.own.outputs[output] = arena_take(memory, ceil_div(count * bits, 8));
    }
    if (judge->rival) {
        taken.rival_tiles = arena_take(memory, tiles_bytes(judge->rival));
        taken.rival.outputs[0] = arena_take(memory, columns * sizeof(float));
    }
    return taken;
}

static void make_row(tiles *t, window_run *golden, window row)
{
    golden->window = row;
    golden->first_scale = unit_at(t->s, row.row, row.column).scale;
    start_run(t, golden);
    run_row(t, row);
    t->run = NULL;
}

/* Returns the row's part of the lead. */
static int64_t weigh_rival(const matmul_judge *judge, int worker, const row_memory *rows)
{
    const checker *checker = judge->checker;
    const window row = rows->own.window;
    const format *target = format_of(output_shape(checker, 0)->dtype);
    if (!memcmp(rows->own.outputs[0], rows->rival.outputs[0],
                row.columns * (size_t)target->bits / 8))
        return 0;
    int64_t lead = 0;
    for (size_t i = 0; i < row.columns; i++) {
        const uint32_t own = load_code(rows->own.outputs[0], target->bits, i);
        const uint32_t other = load_code(rows->rival.outputs[0], target->bits, i);
        if (own == other)
            continue;
        const position at = {0, 0, row.row * checker->steps->columns + row.column + i};
        const bool is_own = same_value(target, actual_code(checker, at), own);
        lead += same_value(target, actual_code(checker, at), other) - is_own;
        if (is_own && judge->rival_is_golden)
            note_admissible(checker, worker, at, other);
    }
    return lead;
}

static ascq_status judge_block(void *context, window block, span piece)
{
    matmul_judge *judge = context;
    const checker *checker = judge->checker;
    row_memory rows = take_rows(&(arena){piece.scratch, 0}, judge);
    unit_judge self;
    open_unit_judge(&self, checker, &rows.own, piece.worker, rows.tiles);
    expect_block(self.s, self.tiles->product_memory, block);
    tiles *rival =
        judge->rival ? open_tiles(judge->rival, self.tiles->isa, rows.rival_tiles) : NULL;
    if (rival)
        rival->product_memory = self.tiles->product_memory;
    near_scales deferred;
    deferred.count = 0;
    int64_t lead = 0;
    for (window row = {block.row, 1, block.column, block.columns}; row.row < block.row + block.rows;
         row.row++) {
        make_row(self.tiles, &rows.own, row);
        TRY(unit_judge_status(&self));
        TRY(check_in(&piece));
        judge_strip(&self, &deferred, row);
        if (rival) {
            make_row(rival, &rows.rival, row);
            lead += weigh_rival(judge, piece.worker, &rows);
        }
    }
    judge->lead += lead;
    return unit_judge_status(&self);
}

static ascq_status judge_blocks(matmul_judge *judge, runner runner)
{
    const steps *s = judge->checker->steps;
    arena counter = {0};
    take_rows(&counter, judge);
    return for_blocks(s, &runner, live_window(s), counter.used, judge_block, judge);
}

ascq_status judge_matmul(const checker *checker)
{
    steps *s = checker->steps;
    const op_quirks *quirks = quirks_of(s->job);
    steps other = *s;
    const bool has_other =
        quirks->other_kernel && quirks->other_kernel(&other) && finish_steps(&other);
    matmul_judge judge = {checker, .rival = has_other ? &other : NULL};
    if (window_size(live_window(s)))
        TRY(judge_blocks(&judge, s->job->runner));
    if (judge.lead > 0) {
        const steps golden = *s;
        *s = other;
        restart_tallies(checker);
        TRY(judge_blocks(&(matmul_judge){checker, &golden, .rival_is_golden = true},
                         runner_part(&s->job->runner, 1.0, 1.0)));
    }
    judge_rest(checker);
    return ASCQ_OK;
}
