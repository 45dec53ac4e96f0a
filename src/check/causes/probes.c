/* The elements on which causes are tried. */
#include "check/causes/inquiry.h"
#include "comm/comm.h"
#include "core/memory.h"

#include <stdlib.h>

enum {
    MOST_NEIGHBOURS = 96,
    FARTHEST = 1024 /* Places from an anchor. */
};

static ascq_status do_nothing(void *context, span piece)
{
    (void)context, (void)piece;
    return ASCQ_OK;
}

bool goes_on(diagnosis *diagnosis)
{
    const job *job = diagnosis->checker->job;
    const runner at_end = runner_part(&job->runner, 1.0, 1.0);
    if (diagnosis->status == ASCQ_OK)
        diagnosis->status = comm_agree(
            diagnosis->transport, parallel_for(&at_end, 1, 1, 0, do_nothing, NULL), job->error);
    return diagnosis->status == ASCQ_OK;
}

void predict(diagnosis *diagnosis, fault fault, probe *probes, size_t count)
{
    const checker *checker = diagnosis->checker;
    for (size_t i = 0; i < count; i++)
        probes[i] = untold_probe(probes[i].at);
    if (diagnosis->status == ASCQ_OK && (count || checker->job->options.transport))
        diagnosis->status =
            checker->checks->predict(checker, fault, diagnosis->effort, probes, count);
}

static size_t count_of(const checker *checker, int output)
{
    const matrix_view *view = &tally_of(checker, 0, output)->spread.view;
    return view->rows * view->columns;
}

bool find_golden(const checker *checker, position at, uint32_t *code)
{
    const size_t before = (size_t)local_rank(checker->job, at.rank) * count_of(checker, at.output);
    if (!actual_data(checker, at.output, at.rank) ||
        !find_correction(&checker->corrections[at.output], before + at.index, code))
        return false;
    *code ^= actual_code(checker, at);
    return true;
}

size_t wrong_around(const checker *checker, position anchor, size_t stride, size_t stretch,
                    probe *probes, size_t most)
{
    const size_t begin = anchor.index / stretch * stretch;
    const size_t length = min_size(stretch, count_of(checker, anchor.output) - begin);
    size_t count = 0;
    for (size_t turn = 0; turn < (size_t)2 * FARTHEST && count < most; turn++) {
        position at = anchor;
        at.index += turn % 2 ? (turn + 1) / 2 * stride : -(turn / 2 * stride);
        uint32_t golden = 0;
        if (at.index - begin < length && find_golden(checker, at, &golden) &&
            golden != actual_code(checker, at))
            probes[count++] = untold_probe(at);
    }
    return count;
}

bool spares_right_ones(const checker *checker, const probe *wrong, size_t count, size_t stride,
                       element_predictor *predictor, const void *context)
{
    size_t last = 0;
    for (size_t i = 0; i < count; i++)
        last = max_size(last, wrong[i].at.index);
    size_t spoilt = 0;
    for (size_t i = 0; i < count; i++) {
        probe next = untold_probe(wrong[i].at);
        next.at.index += stride;
        uint32_t golden = 0;
        if (next.at.index > last || !find_golden(checker, next.at, &golden) ||
            golden != actual_code(checker, next.at))
            continue;
        predictor(context, &next);
        spoilt += !explains(checker, &next);
    }
    return spoilt <= 1 + count / 16;
}

bool find_anchor(const checker *checker, int output, size_t number, position *anchor)
{
    const tally *errors = tally_of(checker, 0, output);
    if (number >= errors->kept.count)
        return false;
    const position drawn = errors->kept.items[number].at;
    const bool is_first =
        drawn.rank == errors->first.at.rank && drawn.index == errors->first.at.index;
    *anchor = number == 0 ? errors->first.at : is_first ? errors->kept.items[0].at : drawn;
    return true;
}

static int by_key(const void *a, const void *b)
{
    const probe *first = a;
    const probe *second = b;
    if (first->sort_key != second->sort_key)
        return first->sort_key > second->sort_key ? 1 : -1;
    return first->at.output != second->at.output ? first->at.output - second->at.output
           : first->at.index != second->at.index ? (first->at.index > second->at.index ? 1 : -1)
                                                 : first->at.rank - second->at.rank;
}

/* A unit's scale and data then follow one another, and share the work of finding its amax. */
static void sort_by_place(const checker *checker, probe *probes, size_t count)
{
    for (probe *own = probes; own < probes + count; own++)
        own->sort_key = (float)own->at.index / (float)count_of(checker, own->at.output);
    qsort(probes, count, sizeof *probes, by_key);
}

static double counted_errors(const diagnosis *diagnosis, int output)
{
    const tally *own = tally_of(diagnosis->checker, 0, output);
    return (double)(diagnosis->is_of_pass ? own->admissible : own->wrong);
}

/* Each output gives its part of the errors, but one with errors gives at least a few. */
static size_t draw_errors(diagnosis *diagnosis, probe *drawn)
{
    const checker *checker = diagnosis->checker;
    const size_t most = checker->checks->errors_tried;
    double total = 0;
    for (int output = 0; output < checker->verdict->output_count; output++)
        total += counted_errors(diagnosis, output);
    size_t count = 0;
    for (int output = 0; output < checker->verdict->output_count; output++) {
        const tally *own = tally_of(checker, 0, output);
        const miss_sample *kept = diagnosis->is_of_pass ? &own->admitted : &own->kept;
        if (!kept->count)
            continue;
        diagnosis->wrong_outputs |= BIT(output);
        const size_t part = (size_t)((double)most * counted_errors(diagnosis, output) / total);
        const size_t taken = min_size(kept->count, max_size(part, most / 16));
        for (size_t i = 0; i < taken; i++)
            drawn[count++] = (probe){kept->items[i].at, .sort_key = (float)(i + 1) / (float)taken};
    }
    qsort(drawn, count, sizeof *drawn, by_key);
    return count;
}

static size_t draw_neighbours(const diagnosis *diagnosis, sample_kind side, probe *drawn)
{
    const checker *checker = diagnosis->checker;
    const size_t most = diagnosis->is_of_pass ? 0 : MOST_NEIGHBOURS;
    size_t count = 0;
    for (size_t i = 0; i < min_size(sample_size(diagnosis, ERRORS), most); i++) {
        position at = diagnosis->probes[i].at;
        const matrix_view view = tally_of(checker, 0, at.output)->spread.view;
        const size_t stride = side == BESIDE ? 1 : view.columns;
        const size_t length = side == BESIDE ? view.columns : view.rows;
        /* Within aligned pairs, since a kernel's tiles are. */
        const size_t place = at.index / stride % length;
        at.index += place % 2 ? -stride : stride;
        if ((place ^ 1) < length)
            drawn[count++].at = at;
    }
    sort_by_place(checker, drawn, count);
    return count;
}

/* From the ranks that have errors, since a bug need not strike all of them. */
static size_t draw_others(diagnosis *diagnosis, size_t most, probe *drawn)
{
    const checker *checker = diagnosis->checker;
    const ascq_verdict *verdict = checker->verdict;
    int ranks[ASCQ_MAX_RANKS];
    size_t rank_count = 0;
    for (int rank = 0; rank < verdict->ranks; rank++) {
        bool is_faulty = diagnosis->is_of_pass;
        for (int output = 0; output < verdict->output_count; output++)
            is_faulty |= has_errors_on(&tally_of(checker, 0, output)->spread, rank);
        if (is_faulty)
            ranks[rank_count++] = rank;
    }
    double total = 0;
    for (int output = 0; output < verdict->output_count; output++)
        if (verdict->outputs[output].checked_ranks)
            total += diagnosis->judged[output] =
                (double)(element_count(output_shape(checker, output)) * rank_count);

    const size_t fewest = most / 32;
    const double shared = (double)(most - fewest * (size_t)verdict->output_count);
    size_t count = 0;
    for (int output = 0; output < verdict->output_count; output++) {
        const size_t size = (size_t)diagnosis->judged[output];
        const size_t taken = size ? fewest + (size_t)(shared * (double)size / total) : 0;
        for (size_t i = 0; i < min_size(taken, size); i++) {
            const size_t element = taken >= size ? i : scrambled(i) % size;
            const position at = {output, ranks[element % rank_count], element / rank_count};
            if (actual_data(checker, output, at.rank))
                drawn[count++].at = at;
        }
    }
    sort_by_place(checker, drawn, count);
    return count;
}

void open_probes(diagnosis *diagnosis, size_t others)
{
    const checker *checker = diagnosis->checker;
    const job *job = checker->job;
    const size_t most = 2 * (checker->checks->errors_tried + MOST_NEIGHBOURS) + others;
    probe *probes = diagnosis->probes = allocate(2 * most * sizeof(probe), job->error);
    diagnosis->status = probes ? ASCQ_OK : ASCQ_NO_MEMORY;
    for (int output = 0; output < checker->verdict->output_count; output++)
        if (checker->corrections[output].is_lost)
            diagnosis->status =
                fail(job->error, ASCQ_NO_MEMORY,
                     "out of memory: the golden of the wrong elements could not be kept");
    diagnosis->status = comm_agree(job->options.transport, diagnosis->status, job->error);
    if (!probes || diagnosis->status != ASCQ_OK)
        return;
    size_t *starts = diagnosis->starts;
    starts[BESIDE] = draw_errors(diagnosis, probes);
    for (sample_kind side = BESIDE; side <= BELOW; side++)
        starts[side + 1] = starts[side] + draw_neighbours(diagnosis, side, probes + starts[side]);
    starts[SAMPLES] = starts[OTHERS] + draw_others(diagnosis, others, probes + starts[OTHERS]);
    if (starts[BESIDE] > SCREENED)
        sort_by_place(checker, probes + SCREENED, starts[BESIDE] - SCREENED);

    for (sample_kind kind = ERRORS; kind < SAMPLES; kind++)
        predict(diagnosis, (fault){0}, probes + starts[kind], sample_size(diagnosis, kind));
    diagnosis->sound = memcpy(probes + most, probes, starts[SAMPLES] * sizeof(probe));
}
