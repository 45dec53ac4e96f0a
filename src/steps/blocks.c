#include "steps/blocks.h"

#include "gemm/blas.h"
#include "steps/matmul_tiles.h"
#include "steps/run.h"

typedef struct {
    const steps *s;
    window whole;
    window block; /* The largest. */
    size_t band;  /* A task takes the blocks of one column that start within so many rows. */
    size_t across;
    block_task *task;
    void *context;
} block_loop;

static ascq_status run_band(const block_loop *loop, size_t index, span piece)
{
    const window whole = loop->whole;
    const size_t end = whole.row + whole.rows;
    const size_t top = whole.row + index / loop->across * loop->band;
    const size_t offset = index % loop->across * loop->block.columns;
    window block = {top, 0, whole.column + offset,
                    min_size(loop->block.columns, whole.columns - offset)};
    for (; block.row < min_size(top + loop->band, end); block.row += block.rows) {
        const slab own = slab_of_row(loop->s, block.row);
        const size_t into = (block.row - max_size(own.first_row, whole.row)) % loop->block.rows;
        block.rows = min_size(loop->block.rows - into, min_size(own.end_row, end) - block.row);
        if (into)
            continue;
        TRY(check_in(&piece));
        TRY(loop->task(loop->context, block, piece));
    }
    return ASCQ_OK;
}

static ascq_status run_bands(void *context, span bands)
{
    for (size_t i = bands.begin; i < bands.end; i++)
        TRY(run_band(context, i, bands));
    return ASCQ_OK;
}

ascq_status for_blocks(const steps *s, const runner *runner, window whole, size_t scratch_bytes,
                       block_task *task, void *context)
{
    const struct runner within = runner_within_budget(*runner, scratch_bytes);
    block_loop loop = {s, whole, best_block(s, &within, whole), .task = task, context};
    loop.band = min_size(loop.block.rows, ceil_div(whole.rows, s->groups));
    loop.across = ceil_div(whole.columns, loop.block.columns);
    const size_t work = s->matmul.depth * loop.band * loop.block.columns;
    return explain_blas_fault(
        runner->error, parallel_for(&within, ceil_div(whole.rows, loop.band) * loop.across,
                                    ceil_div(FAST_GRAIN, work), scratch_bytes, run_bands, &loop));
}

void run_row(tiles *t, window row)
{
    const steps *s = t->s;
    const step *store = &s->list[s->stores[0]];
    const bool keeps_integers = store->to.format->dtype == ASCQ_INT32;
    const size_t width = keeps_integers ? TILE : region_width(s);
    for (size_t done = 0; done < row.columns && t->status == ASCQ_OK; done += width) {
        const window part = {row.row, 1, row.column + done, min_size(width, row.columns - done)};
        if (keeps_integers)
            t->status = read_integers(s, &s->list[store->operands[0]], t->product_memory, part,
                                      element_address(s, t->run, 0, part.row, part.column));
        else
            run_region(t, part);
    }
}

typedef struct {
    const steps *s;
    const window_run *run;
} block_run;

static ascq_status run_block(void *context, window block, span piece)
{
    const block_run *self = context;
    tiles *t = open_tiles(self->s, self->run->runner.isa, piece.scratch);
    start_run(t, self->run);
    expect_block(self->s, t->product_memory, block);
    for (size_t row = block.row; row < block.row + block.rows; row++)
        run_row(t, (window){row, 1, block.column, block.columns});
    t->forms->finish_stores();
    return t->status;
}

ascq_status run_by_blocks(const steps *s, const window_run *run)
{
    return for_blocks(s, &run->runner, run->window, tiles_bytes(s), run_block,
                      &(block_run){s, run});
}
