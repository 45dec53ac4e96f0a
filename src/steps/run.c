#include "steps/run.h"

#include "gemm/blas.h"
#include "steps/blocks.h"
#include "steps/units.h"

typedef struct {
    const steps *s;
    const window_run *run;
    size_t width; /* Of a region. */
    size_t across;
    size_t first_strip;
    bool by_rows; /* The window is a part of one unit, so a region is a part of a row. */
    atomic_uint keys[MAX_STATISTICS];
} region_loop;

static window region_at(const region_loop *loop, size_t index)
{
    const window whole = loop->run->window;
    const size_t down = index / loop->across;
    const size_t offset = index % loop->across * loop->width;
    window region = loop->by_rows ? (window){.row = whole.row + down, .rows = 1}
                                  : strip_rows(loop->s, loop->first_strip + down);
    region.column = whole.column + offset;
    region.columns = min_size(loop->width, whole.columns - offset);
    return region;
}

static ascq_status for_regions(region_loop *loop, span_task *task)
{
    const steps *s = loop->s;
    const window whole = loop->run->window;
    loop->width = loop->by_rows ? min_size(region_width(s), 16 * TILE) : region_width(s);
    loop->across = ceil_div(whole.columns, loop->width);
    loop->first_strip = strip_of_row(s, whole.row);
    const size_t down = loop->by_rows
                            ? whole.rows
                            : strip_of_row(s, whole.row + whole.rows - 1) - loop->first_strip + 1;
    const size_t count = down * loop->across;
    const bool is_slow = loop->run->runner.isa == ASCQ_SCALAR || s->product != ABSENT;
    size_t grain = ceil_div(is_slow ? REFERENCE_GRAIN : FAST_GRAIN, window_size(whole) / count);
    /* A product works a whole row out at once; and threads must not share a byte of 4-bit codes. */
    grain = round_up(grain, s->product != ABSENT ? loop->across : 1 + whole.columns % 2);
    const runner runner = runner_within_budget(loop->run->runner, tiles_bytes(s));
    return explain_blas_fault(runner.error,
                              parallel_for(&runner, count, grain, tiles_bytes(s), task, loop));
}

static ascq_status run_regions(void *context, span regions)
{
    const region_loop *loop = context;
    tiles *t = open_tiles(loop->s, loop->run->runner.isa, regions.scratch);
    start_run(t, loop->run);
    if (loop->run->statistics && regions.begin == 0)
        store_known_scale(t);
    for (size_t i = regions.begin; i < regions.end; i++)
        run_region(t, region_at(loop, i));
    t->forms->finish_stores();
    return t->status;
}

static ascq_status reduce_regions(void *context, span regions)
{
    region_loop *loop = context;
    const steps *s = loop->s;
    tiles *t = open_tiles(s, loop->run->runner.isa, regions.scratch);
    for (size_t i = regions.begin; i < regions.end; i++) {
        float found[MAX_STATISTICS];
        reduce_unit(t, region_at(loop, i), found);
        for (int which = 0; which < MAX_STATISTICS && s->statistics[which] != ABSENT; which++)
            raise_atomically(&loop->keys[which],
                             key_of(s->list[s->statistics[which]].kind, found[which]));
    }
    return t->status;
}

/* Chunks are joined in order, so one thread takes them all. */
static ascq_status reduce_chunks(void *context, span piece)
{
    region_loop *loop = context;
    const steps *s = loop->s;
    float found[MAX_STATISTICS];
    reduce_unit(open_tiles(s, loop->run->runner.isa, piece.scratch), loop->run->window, found);
    for (int which = 0; which < MAX_STATISTICS && s->statistics[which] != ABSENT; which++)
        loop->keys[which] = float_bits(found[which]);
    return ASCQ_OK;
}

ascq_status find_statistics(const steps *s, const runner *runner, window unit,
                            float statistics[MAX_STATISTICS])
{
    region_loop loop = {s, &(window_run){unit, *runner, .statistics = NULL}, .by_rows = true};
    const bool has_chunks = s->list[s->statistics[0]].chunk;
    TRY(has_chunks ? parallel_for(runner, 1, 1, tiles_bytes(s), reduce_chunks, &loop)
                   : for_regions(&loop, reduce_regions));
    for (int which = 0; which < MAX_STATISTICS && s->statistics[which] != ABSENT; which++)
        statistics[which] =
            has_chunks ? bits_float(loop.keys[which])
                       : value_of_key(s->list[s->statistics[which]].kind, loop.keys[which]);
    return ASCQ_OK;
}

static void *address(const steps *s, const window_run *run, int output, size_t index)
{
    return (char *)run->outputs[output] +
           index * (size_t)s->list[s->stores[output]].to.format->bits / 8;
}

void *element_address(const steps *s, const window_run *run, int output, size_t row, size_t column)
{
    return s->stores[output] == ABSENT
               ? NULL
               : address(s, run, output, index_in(run->window, row, column));
}

void *scale_address(const steps *s, const window_run *run, int output, size_t scale)
{
    return address(s, run, output, scale - run->first_scale);
}

ascq_status for_each_strip(const steps *s, const window_run *run, strip_function *function)
{
    window_run part = *run;
    for (size_t row = run->window.row; row < run->window.row + run->window.rows;
         row += part.window.rows) {
        const size_t strip = strip_of_row(s, row);
        part.window = strip_rows(s, strip);
        part.runner = runner_for_window(&run->runner, part.window, run->window);
        for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
            if (!is_scale_output(s, output))
                part.outputs[output] = element_address(s, run, output, row, 0);
        TRY(function(s, part, strip));
    }
    return ASCQ_OK;
}

/* A unit of many rows is shared among the threads, in each of its passes. */
static ascq_status run_shared_unit(const steps *s, window_run run, size_t strip)
{
    (void)strip;
    float statistics[MAX_STATISTICS];
    const runner first_pass = runner_part(&run.runner, 0.0, 0.5);
    TRY(find_statistics(s, &first_pass, run.window, statistics));
    run.runner = runner_part(&run.runner, 0.5, 1.0);
    run.statistics = statistics;
    return run_by_tiles(s, &run);
}

ascq_status run_by_tiles(const steps *s, const window_run *run)
{
    if (run->statistics || (s->units.kind != BY_GROUP && s->units.kind != ALL_ROWS))
        return for_regions(&(region_loop){s, run, .by_rows = run->statistics != NULL}, run_regions);
    return for_each_strip(s, run, run_shared_unit);
}

ascq_status run_window(const steps *s, const window_run *run)
{
    if (has_matmul(s) && !run->statistics)
        return run_by_blocks(s, run);
    return (s->by_hand && !run->statistics ? s->by_hand : run_by_tiles)(s, run);
}

static void clear_unwritten(const steps *s, int output)
{
    const ascq_tensor codes = unpacked_output(s->job->op, output, s->job->out[output]);
    const bool is_scale = is_scale_output(s, output);
    clear_from(&codes, is_scale && s->units.kind == BY_GROUP ? 0 : written_count(s, output));
    for (size_t i = 0, count = is_scale ? spare_count(s) : 0; i < count; i++)
        store_code(codes.data, 8, spare_scale(s, i), 0);
}

static ascq_status run_whole(const steps *s)
{
    window_run run = {live_window(s), s->job->runner, .statistics = NULL};
    for (int output = 0; output < s->job->plan.output_count; output++) {
        run.outputs[output] = s->job->out[output]->data;
        clear_unwritten(s, output);
    }
    return window_size(run.window) ? run_window(s, &run) : ASCQ_OK;
}

ascq_status run_steps(const job *job)
{
    steps s;
    ascq_status status = open_steps(job, &s);
    if (status == ASCQ_OK)
        status = run_whole(&s);
    close_steps(&s);
    return status;
}
