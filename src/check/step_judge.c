/* Makes the golden window by window, and shares each one's units among the threads. */
#include "check/step_judge.h"

#include "core/memory.h"
#include "gemm/blas.h"
#include "steps/matmul_tiles.h"
#include "steps/run.h"

#include <stdlib.h>

enum {
    LARGEST_WINDOW = 1 << 25 /* A larger unit's golden is made in parts, and never by hand. */
};

typedef struct {
    const checker *checker;
    const steps *s;
    window_run golden;
    size_t room[ASCQ_MAX_OUTPUTS]; /* In bytes. */
    /* The one unit of a large window, once its scale is judged. */
    unit_judge large;
    bool judges_large_data;
} step_judge;

static ascq_status make_room(step_judge *judge, int output, size_t count)
{
    const size_t bytes =
        count * (size_t)judge->s->list[judge->s->stores[output]].to.format->bits / 8 + 1;
    if (bytes <= judge->room[output])
        return ASCQ_OK;
    free(judge->golden.outputs[output]);
    judge->golden.outputs[output] = allocate(bytes, judge->checker->job->error);
    judge->room[output] = bytes;
    return judge->golden.outputs[output] ? ASCQ_OK : ASCQ_NO_MEMORY;
}

static size_t last_scale(const steps *s, window part)
{
    return unit_at(s, part.row + part.rows - 1, part.column + part.columns - 1).scale;
}

static ascq_status make_golden(step_judge *judge, window part, runner runner)
{
    const steps *s = judge->s;
    window_run *golden = &judge->golden;
    golden->window = part;
    golden->runner = runner;
    golden->first_scale = unit_at(s, part.row, part.column).scale;
    /* A hand kernel may also write the spare scale that follows. */
    const size_t scales = last_scale(s, part) + 2 - golden->first_scale;
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        if (s->stores[output] != ABSENT)
            TRY(make_room(judge, output, is_scale_output(s, output) ? scales : window_size(part)));
    return run_window(s, golden);
}

void judge_strip(unit_judge *self, near_scales *deferred, window strip)
{
    const steps *s = self->s;
    sample_widths(self, strip);
    judge_data(self, BEFORE_UNIT, strip);
    const bool any_data_differs = data_differs(self, AFTER_UNIT, strip);
    if (s->units.kind == ALONG_ROWS && !any_data_differs &&
        !scales_differ(self, unit_at(s, strip.row, strip.column).scale, last_scale(s, strip)))
        return;
    for (size_t column = strip.column; column < strip.column + strip.columns;) {
        const unit part = unit_at(s, strip.row, column);
        const bool differs = any_data_differs && data_differs(self, AFTER_UNIT, part.elements);
        const bool is_open =
            differs || (has_scale(s, part) && scales_differ(self, part.scale, part.scale) &&
                        !defer_scale(deferred, self, part));
        if (is_open && judge_scales(self, part, differs))
            judge_data(self, AFTER_UNIT, part.elements);
        column += part.elements.columns;
    }
}

static ascq_status judge_strips(void *context, span strips)
{
    const step_judge *judge = context;
    const window whole = judge->golden.window;
    unit_judge self;
    open_unit_judge(&self, judge->checker, &judge->golden, strips.worker, strips.scratch);
    near_scales deferred;
    deferred.count = 0;
    for (size_t i = strips.begin; i < strips.end; i++) {
        const window rows = strip_rows(judge->s, strip_of_row(judge->s, whole.row) + i);
        if (rows.rows)
            judge_strip(&self, &deferred,
                        (window){rows.row, rows.rows, whole.column, whole.columns});
    }
    judge_deferred(&deferred, &self);
    return unit_judge_status(&self);
}

/* For a window without units, or within one whose scale is judged. */
static ascq_status judge_elements(void *context, span elements)
{
    const step_judge *judge = context;
    const window whole = judge->golden.window;
    unit_judge self;
    open_unit_judge(&self, judge->checker, &judge->golden, elements.worker, elements.scratch);
    if (judge->judges_large_data) {
        self.likely = judge->large.likely;
        self.judges_alike = judge->large.judges_alike;
    }
    for (size_t i = elements.begin; i < elements.end;) {
        const size_t offset = i % whole.columns;
        const size_t rows = offset ? 0 : (elements.end - i) / whole.columns;
        const window part = {whole.row + i / whole.columns, max_size(rows, 1),
                             whole.column + offset,
                             min_size(whole.columns - offset, elements.end - i)};
        judge_data(&self, BEFORE_UNIT, part);
        if (judge->judges_large_data)
            judge_data(&self, AFTER_UNIT, part);
        i += window_size(part);
    }
    return unit_judge_status(&self);
}

static void judge_only_scale(step_judge *judge)
{
    unit_judge *self = &judge->large;
    const unit whole = unit_at(judge->s, judge->golden.window.row, judge->golden.window.column);
    const bool differs = judge->golden.statistics || data_differs(self, AFTER_UNIT, whole.elements);
    judge->judges_large_data = (differs || (has_scale(judge->s, whole) &&
                                            scales_differ(self, whole.scale, whole.scale))) &&
                               judge_scales(self, whole, differs);
}

static ascq_status judge_large_scale(void *context, span piece)
{
    step_judge *judge = context;
    open_unit_judge(&judge->large, judge->checker, &judge->golden, piece.worker, piece.scratch);
    judge_only_scale(judge);
    return unit_judge_status(&judge->large);
}

static ascq_status share(step_judge *judge, size_t count, size_t grain, span_task *task)
{
    const job *job = judge->checker->job;
    const size_t bytes = unit_judge_bytes(judge->s);
    /* It adds nothing to the golden's progress, but can be cancelled. */
    const runner after = runner_within_budget(runner_part(&judge->golden.runner, 1.0, 1.0), bytes);
    return explain_blas_fault(job->error, parallel_for(&after, count, grain, bytes, task, judge));
}

static ascq_status judge_large_unit(step_judge *judge, window whole, runner runner)
{
    float statistics[MAX_STATISTICS] = {0};
    const bool fits = window_size(whole) <= LARGEST_WINDOW;
    if (!fits) {
        const struct runner first_pass = runner_part(&runner, 0.0, 0.5);
        TRY(find_statistics(judge->s, &first_pass, whole, statistics));
        runner = runner_part(&runner, 0.5, 1.0);
    }
    ascq_status status = ASCQ_OK;
    judge->golden.statistics = fits ? NULL : statistics;
    for (window part = {0};
         status == ASCQ_OK &&
         next_window(&part, whole, fits ? LARGEST_WINDOW : WINDOW_ELEMENTS, 2);) {
        status = make_golden(judge, part, runner_for_window(&runner, part, whole));
        if (status == ASCQ_OK && part.row == whole.row && part.column == whole.column)
            status = share(judge, 1, 1, judge_large_scale);
        if (status == ASCQ_OK)
            status = share(judge, window_size(part), FAST_GRAIN, judge_elements);
    }
    judge->golden.statistics = NULL;
    judge->judges_large_data = false;
    return status;
}

static ascq_status judge_window(step_judge *judge, window part)
{
    const steps *s = judge->s;
    const runner runner = runner_for_window(&s->job->runner, part, live_window(s));
    if (s->units.kind != NO_UNITS && window_size(part) > WINDOW_ELEMENTS)
        return judge_large_unit(judge, part, runner);
    TRY(make_golden(judge, part, runner));
    if (s->units.kind == NO_UNITS)
        return share(judge, window_size(part), FAST_GRAIN, judge_elements);
    const size_t strips = strip_of_row(s, part.row + part.rows - 1) + 1 - strip_of_row(s, part.row);
    const size_t grain = s->product == ABSENT ? FAST_GRAIN / 2 : REFERENCE_GRAIN;
    return share(judge, strips, ceil_div(grain * strips, window_size(part)), judge_strips);
}

static void free_golden(step_judge *judge)
{
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        free(judge->golden.outputs[output]);
}

typedef struct {
    step_judge judge; /* First, so that `share` passes the whole. */
    window element;
    judge_visitor *visit;
    void *context;
} element_task;

static ascq_status judge_and_visit(void *context, span piece)
{
    element_task *task = context;
    step_judge *judge = &task->judge;
    unit_judge *self = &judge->large;
    open_unit_judge(self, judge->checker, &judge->golden, 0, piece.scratch);
    if (has_matmul(judge->s))
        expect_block(judge->s, self->tiles->product_memory, judge->golden.window);
    judge_data(self, BEFORE_UNIT, task->element);
    if (judge->s->units.kind != NO_UNITS)
        judge_only_scale(judge);
    if (judge->judges_large_data)
        judge_data(self, AFTER_UNIT, task->element);
    task->visit(task->context, self);
    return unit_judge_status(self);
}

ascq_status judge_one_element(const checker *checker, window element, judge_visitor *visit,
                              void *context)
{
    steps *s = checker->steps;
    s->by_hand = NULL; /* It counts on the windows of next_units. */
    element_task task = {{.checker = checker, .s = s}, element, visit, context};
    window whole =
        s->units.kind == NO_UNITS ? element : unit_at(s, element.row, element.column).elements;
    float statistics[MAX_STATISTICS] = {0};
    if (window_size(whole) > LARGEST_WINDOW) {
        TRY(find_statistics(s, &s->job->runner, whole, statistics));
        task.judge.golden.statistics = statistics;
        whole = element;
    }
    ascq_status status = make_golden(&task.judge, whole, s->job->runner);
    if (status == ASCQ_OK)
        status = share(&task.judge, 1, 1, judge_and_visit);
    free_golden(&task.judge);
    return status;
}

static void demand_zeros(const checker *checker, int output, size_t begin, size_t end)
{
    static const uint32_t zeros[1024];
    for (; begin < end; begin += COUNT_OF(zeros))
        demand_golden(
            checker, 0,
            (golden_run){{output, 0, begin}, min_size(COUNT_OF(zeros), end - begin), zeros, 0});
}

static void judge_rest_of(const checker *checker, int output)
{
    const steps *s = checker->steps;
    const size_t written = written_count(s, output);
    const size_t count = element_count(output_shape(checker, output));
    if (s->zeroes_rest)
        demand_zeros(checker, output, written, count);
    else
        skip_elements(checker, output, written, count);
    if (!is_scale_output(s, output))
        return;
    for (size_t i = 0, spares = spare_count(s); i < spares; i++)
        demand_zeros(checker, output, spare_scale(s, i), spare_scale(s, i) + 1);
    for (size_t group = 0; s->units.kind == BY_GROUP && group < written; group++)
        if (strip_rows(s, group).rows == 0)
            skip_elements(checker, output, group, group + 1);
}

void judge_rest(const checker *checker)
{
    for (int output = 0; output < checker->verdict->output_count; output++)
        judge_rest_of(checker, output);
    checker->evidence->outputs[0].sampled_ranges = has_free_product(checker->steps);
}

ascq_status judge_steps(const checker *checker)
{
    const steps *s = checker->steps;
    judge_rest(checker);
    step_judge judge = {.checker = checker, .s = s};
    ascq_status status = ASCQ_OK;
    for (window part = {0}; status == ASCQ_OK && next_units(s, &part, WINDOW_ELEMENTS);)
        status = judge_window(&judge, part);
    free_golden(&judge);
    return status;
}
