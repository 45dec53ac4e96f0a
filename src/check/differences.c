#include "check/differences.h"

#include "formats/bulk.h"
#include "steps/tile_forms.h"

enum {
    COMPARED_AT_ONCE = 1024, /* Elements. */
    SKIPPED_BITS = 256,
    FEWEST_IN_BULK = 8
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

/* Of a run of at most a tile: the places whose codes differ. */
ALWAYS_INLINE size_t find_places(const char *actual, int bits, golden_run run, bool also_alike,
                                 uint8_t places[TILE])
{
    size_t count = 0;
    for (size_t i = 0; i < run.count;) {
        const size_t end = min_size(i + SKIPPED_BITS / (size_t)bits, run.count);
        if (!also_alike && !part_differs(actual, bits, run, i, end - i))
            i = end;
        for (; i < end; i++) {
            places[count] = (uint8_t)i;
            count += also_alike | (load_code(actual, bits, run.start.index + i) !=
                                   load_code(run.golden, bits, run.offset + i));
        }
    }
    return count;
}

ALWAYS_INLINE size_t find_differences(const checker *checker, int bits, golden_run run,
                                      bool also_alike, difference all[TILE])
{
    const char *actual = actual_data(checker, run.start.output, run.start.rank);
    const format *target = format_of(output_shape(checker, run.start.output)->dtype);
    const ascq_isa isa = checker->job->runner.isa;
    uint8_t places[TILE];
    const size_t count = find_places(actual, bits, run, also_alike, places);
    const bool in_bulk = count >= FEWEST_IN_BULK && isa != ASCQ_SCALAR;
    float values[TILE];
    float goldens[TILE];
    if (in_bulk) {
        decode_run(isa, target->dtype, actual, run.start.index, run.count, values);
        decode_run(isa, target->dtype, run.golden, run.offset, run.count, goldens);
    }
    difference *next = all;
    for (const uint8_t *i = places; i < places + count; i++) {
        const position at = {run.start.output, run.start.rank, run.start.index + *i};
        const uint32_t code = load_code(actual, bits, at.index);
        const uint32_t golden_code = load_code(run.golden, bits, run.offset + *i);
        const float golden = in_bulk ? goldens[*i] : decode(target, golden_code);
        *next = (difference){{at, ASCQ_TEST_RANGE, golden_code, only(golden)},
                             code,
                             in_bulk ? values[*i] : decode(target, code),
                             golden};
        next += also_alike || !is_alike(next);
    }
    return (size_t)(next - all);
}

static void judge_tile(const checker *checker, golden_run run, bool also_alike,
                       difference_judge *judge, void *context)
{
    difference all[TILE];
    const int bits = bits_of(checker, run);
    const size_t count = bits == 4    ? find_differences(checker, 4, run, also_alike, all)
                         : bits == 8  ? find_differences(checker, 8, run, also_alike, all)
                         : bits == 16 ? find_differences(checker, 16, run, also_alike, all)
                                      : find_differences(checker, 32, run, also_alike, all);
    if (count)
        judge(context, all, count);
}

void for_differences(const checker *checker, golden_run run, bool also_alike,
                     difference_judge *judge, void *context)
{
    const char *actual = actual_data(checker, run.start.output, run.start.rank);
    const int bits = bits_of(checker, run);
    for (size_t i = 0; actual && i < run.count;) {
        const size_t end = min_size(i + COMPARED_AT_ONCE, run.count);
        if (!also_alike && !part_differs(actual, bits, run, i, end - i))
            i = end;
        for (golden_run part = run; i < end; i += part.count) {
            part.start.index = run.start.index + i;
            part.offset = run.offset + i;
            part.count = min_size(TILE, end - i);
            judge_tile(checker, part, also_alike, judge, context);
        }
    }
}

typedef struct {
    const checker *checker;
    int worker;
} strict_judge;

static void note_differences(void *context, difference *all, size_t count)
{
    const strict_judge *self = context;
    note_all_wrong(self->checker, self->worker, all, count);
}

void demand_golden(const checker *checker, int worker, golden_run run)
{
    for_differences(checker, run, false, note_differences, &(strict_judge){checker, worker});
}
