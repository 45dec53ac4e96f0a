#include "check/differences.h"

enum {
    COMPARED_AT_ONCE = 1024, /* Elements. */
    WORD_BITS = 64
};

runner quiet_runner(const job *job)
{
    runner quiet = job->runner;
    quiet.progress = NULL;
    return quiet;
}

static int bits_of(const checker *checker, golden_run run)
{
    return format_of(output_shape(checker, run.start.output)->dtype)->bits;
}

ALWAYS_INLINE bool part_differs(const char *actual, int bits, golden_run run, size_t begin,
                                size_t count)
{
    const size_t first = run.start.index + begin;
    const size_t offset = run.offset + begin;
    if (bits > 4 || (first | offset | count) % 2 == 0)
        return memcmp(actual + first * bits / 8, (const char *)run.golden + offset * bits / 8,
                      count * bits / 8) != 0;
    for (size_t i = 0; i < count; i++)
        if (load_code(actual, 4, first + i) != load_code(run.golden, 4, offset + i))
            return true;
    return false;
}

bool run_differs(const checker *checker, golden_run run)
{
    const char *actual = actual_data(checker, run.start.output, run.start.rank);
    return actual && part_differs(actual, bits_of(checker, run), run, 0, run.count);
}

void for_differences(const checker *checker, golden_run run, bool also_alike, element_judge *judge,
                     void *context)
{
    const char *actual = actual_data(checker, run.start.output, run.start.rank);
    const format *target = format_of(output_shape(checker, run.start.output)->dtype);
    const size_t word = WORD_BITS / (size_t)target->bits;
    for (size_t i = 0; actual && i < run.count;) {
        const size_t left = run.count - i;
        if (!also_alike && i % COMPARED_AT_ONCE == 0 &&
            !part_differs(actual, target->bits, run, i, min_size(COMPARED_AT_ONCE, left))) {
            i += COMPARED_AT_ONCE;
            continue;
        }
        const size_t end = i + min_size(4 * word, left);
        if (!also_alike && !part_differs(actual, target->bits, run, i, end - i))
            i = end;
        for (; i < end; i++) {
            const position at = {run.start.output, run.start.rank, run.start.index + i};
            const uint32_t golden_code = load_code(run.golden, target->bits, run.offset + i);
            if (also_alike ||
                !same_value(target, load_code(actual, target->bits, at.index), golden_code))
                judge(context, at, golden_code);
        }
    }
}

typedef struct {
    const checker *checker;
    int worker;
} strict_judge;

static void note_difference(void *context, position at, uint32_t golden_code)
{
    const strict_judge *self = context;
    const format *target = format_of(output_shape(self->checker, at.output)->dtype);
    note_wrong(self->checker, self->worker,
               (miss){at, ASCQ_TEST_RANGE, golden_code, only(decode(target, golden_code))});
}

void demand_golden(const checker *checker, int worker, golden_run run)
{
    for_differences(checker, run, false, note_difference, &(strict_judge){checker, worker});
}
