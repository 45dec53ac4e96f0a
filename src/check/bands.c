#include "check/bands.h"

enum {
    COMPARED_AT_ONCE = 1024, /* Elements. */
    WORD_BYTES = 8
};

bool next_band(band *at, size_t rows, size_t columns, size_t budget)
{
    at->column += at->columns;
    if (at->column >= columns) {
        at->column = 0;
        at->row += at->rows;
    }
    if (at->row >= rows || columns == 0)
        return false;
    const size_t widest = columns <= budget ? columns : budget / BAND_ALIGNMENT * BAND_ALIGNMENT;
    at->columns = min_size(widest, columns - at->column);
    at->rows = min_size(max_size(budget / columns, 1), rows - at->row);
    return true;
}

ascq_tensor slice_of(const ascq_tensor *tensor, size_t first, size_t rows, size_t columns)
{
    const size_t bits = (size_t)ascq_dtype_bits(tensor->dtype);
    return ascq_matrix(tensor->dtype, (int64_t)rows, (int64_t)columns,
                       (const char *)tensor->data + first * bits / 8,
                       ceil_div(rows * columns * bits, 8));
}

job part_of_job(const job *whole, size_t first, size_t count, size_t total)
{
    job part = *whole;
    part.runner = runner_part(&whole->runner, (double)first / (double)total,
                              (double)(first + count) / (double)total);
    return part;
}

runner quiet_runner(const job *job)
{
    runner quiet = job->runner;
    quiet.progress = NULL;
    return quiet;
}

static void judge_difference(const checker *checker, int worker, place at, uint32_t golden_code,
                             range_at *allowed, const void *context)
{
    const format *target = format_of(output_shape(checker, at.output)->dtype);
    if (same_value(target, actual_code(checker, at), golden_code))
        return;
    if (allowed)
        judge_element(checker, worker, at, golden_code, allowed(context, at));
    else
        note_wrong(checker, worker,
                   (miss){at, ASCQ_TEST_RANGE, golden_code, only(decode(target, golden_code))});
}

void judge_piece(const checker *checker, int worker, golden_run run, range_at *allowed,
                 const void *context)
{
    const char *actual = actual_data(checker, run.start.output, run.start.rank);
    if (!actual)
        return;
    const size_t bits = (size_t)ascq_dtype_bits(output_shape(checker, run.start.output)->dtype);
    const char *golden = run.golden;
    actual += run.start.index * bits / 8;
    const size_t word = WORD_BYTES * 8 / bits;
    for (size_t first = 0; first < run.count; first += COMPARED_AT_ONCE) {
        const size_t end = min_size(first + COMPARED_AT_ONCE, run.count);
        if (!memcmp(actual + first * bits / 8, golden + first * bits / 8,
                    ceil_div((end - first) * bits, 8)))
            continue;
        for (size_t begin = first; begin < end; begin += word) {
            if (begin + word <= end &&
                !memcmp(actual + begin * bits / 8, golden + begin * bits / 8, WORD_BYTES))
                continue;
            for (size_t i = begin; i < min_size(begin + word, end); i++)
                judge_difference(checker, worker,
                                 (place){run.start.output, run.start.rank, run.start.index + i},
                                 load_code(golden, (int)bits, i), allowed, context);
        }
    }
}

typedef struct {
    const checker *checker;
    golden_run run;
    range_at *allowed;
    const void *context;
} run_loop;

static ascq_status judge_span(void *context, span elements)
{
    const run_loop *loop = context;
    golden_run run = loop->run;
    const int bits = ascq_dtype_bits(output_shape(loop->checker, run.start.output)->dtype);
    run.start.index += elements.begin;
    run.count = elements.end - elements.begin;
    run.golden = (const char *)run.golden + elements.begin * (size_t)bits / 8;
    judge_piece(loop->checker, elements.worker, run, loop->allowed, loop->context);
    return ASCQ_OK;
}

ascq_status judge_run(const checker *checker, golden_run run, range_at *allowed,
                      const void *context)
{
    if (!actual_data(checker, run.start.output, run.start.rank))
        return ASCQ_OK;
    run_loop loop = {checker, run, allowed, context};
    const runner quiet = quiet_runner(checker->job);
    return parallel_for(&quiet, run.count, FAST_GRAIN, 0, judge_span, &loop);
}
