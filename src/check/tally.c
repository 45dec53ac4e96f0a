#include "check/checker.h"

#include "core/memory.h"

#include <stdlib.h>

size_t logical_index(const ascq_tensor *shape, size_t index)
{
    if (shape->layout == ASCQ_ND)
        return index;
    const size_t strip = NZ_STRIP_BITS / (size_t)ascq_dtype_bits(shape->dtype);
    const size_t rows = (size_t)shape->shape[shape->ndim - 2];
    const size_t matrix = rows * last_dim(shape);
    const size_t within = index % matrix;
    return index - within + within / strip % rows * last_dim(shape) +
           within / strip / rows * strip + within % strip;
}

static size_t map_height(const checker *checker, const matrix_view *view)
{
    return view->rows * (size_t)local_ranks(checker->job);
}

static void raise_cell(uint8_t *cell, uint8_t mark) /* NOLINT(*-non-const-parameter) */
{
    uint8_t known = __atomic_load_n(cell, __ATOMIC_RELAXED);
    while (known < mark && !__atomic_compare_exchange_n(cell, &known, mark, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
}

static void mark_next_cell(const checker *checker, marked_run *run, position at, uint8_t mark)
{
    ascq_output_verdict *output = &checker->verdict->outputs[at.output];
    const matrix_view *view = &checker->tallies[at.output].spread.view;
    const size_t row =
        (size_t)local_rank(checker->job, at.rank) * view->rows + at.index / view->columns;
    const size_t column = at.index % view->columns;
    const size_t cell = column * output->map_columns / view->columns;
    raise_cell(
        &output->map[(unsigned __int128)row * output->map_rows / map_height(checker, view)][cell],
        mark);
    *run = (marked_run){at.rank, at.index,
                        ceil_div((cell + 1) * view->columns, (size_t)output->map_columns) - column};
}

/* `index` is in row-major order. */
ALWAYS_INLINE void mark_cell(const checker *checker, tally *own, position at, size_t index,
                             uint8_t mark)
{
    marked_run *run = &own->marked[mark == ASCQ_WRONG];
    if (index - run->first >= run->count || at.rank != run->rank)
        mark_next_cell(checker, run, (position){at.output, at.rank, index}, mark);
}

static void start_map(const checker *checker, int index)
{
    ascq_output_verdict *output = &checker->verdict->outputs[index];
    const matrix_view *view = &checker->tallies[index].spread.view;
    if (element_count(&output->shape) == 0)
        return;
    const size_t height = map_height(checker, view);
    const size_t rows = min_size(height, ASCQ_MAP_SIDE);
    output->map_rows = (int)rows;
    output->map_columns = (int)min_size(view->columns, ASCQ_MAP_SIDE);
    for (int rank = 0; rank < checker->job->ranks; rank++) {
        const unsigned __int128 first = (size_t)local_rank(checker->job, rank) * view->rows;
        for (size_t row = first * rows / height;
             output->is_checked[rank] && row <= (first + view->rows - 1) * rows / height; row++)
            memset(output->map[row], ASCQ_IDENTICAL, (size_t)output->map_columns);
    }
}

static size_t sample_index(const checker *checker, position at)
{
    const matrix_view *view = &checker->tallies[at.output].spread.view;
    return (size_t)at.rank * view->rows * view->columns + at.index;
}

/* The golden has the device's codes, but for those that are noted later. */
static void sample_actual(const checker *checker, int output)
{
    golden_sample *sample = &checker->samples[output];
    const size_t count = element_count(output_shape(checker, output));
    const size_t total = count * (size_t)checker->job->ranks;
    start_sample(sample, total);
    for (size_t slot = 0; slot < SAMPLE_SIZE && sampled_element(sample, slot) < total; slot++) {
        const size_t element = sampled_element(sample, slot);
        const position at = {output, (int)(element / count), element % count};
        if (actual_data(checker, output, at.rank))
            put_in_sample(sample, element, actual_code(checker, at));
    }
}

ascq_status open_tallies(checker *checker)
{
    const job *job = checker->job;
    checker->tallies =
        allocate((size_t)job->runner.threads * ASCQ_MAX_OUTPUTS * sizeof(tally), job->error);
    checker->samples = allocate(ASCQ_MAX_OUTPUTS * sizeof(golden_sample), job->error);
    checker->corrections = allocate(ASCQ_MAX_OUTPUTS * sizeof(corrections), job->error);
    if (checker->corrections)
        memset(checker->corrections, 0, ASCQ_MAX_OUTPUTS * sizeof(corrections));
    if (!checker->tallies || !checker->samples || !checker->corrections)
        return ASCQ_NO_MEMORY;
    restart_tallies(checker);
    return ASCQ_OK;
}

void free_tallies(checker *checker)
{
    for (int output = 0; checker->corrections && output < ASCQ_MAX_OUTPUTS; output++)
        end_corrections(&checker->corrections[output]);
    free(checker->corrections);
    free(checker->samples);
    free(checker->tallies);
}

void restart_tallies(const checker *checker)
{
    const job *job = checker->job;
    for (int output = 0; output < job->plan.output_count; output++) {
        for (int worker = 0; worker < job->runner.threads; worker++) {
            tally *own = tally_of(checker, worker, output);
            memset(own, 0, offsetof(tally, kept.items));
            memset(&own->admitted, 0, offsetof(miss_sample, items));
            own->spread.view = matrix_view_of(output_shape(checker, output));
        }
        const ascq_tensor *shape = output_shape(checker, output);
        start_corrections(&checker->corrections[output],
                          element_count(shape) * (size_t)local_ranks(job),
                          ascq_dtype_bits(shape->dtype));
        start_map(checker, output);
        sample_actual(checker, output);
    }
}

void skip_elements(const checker *checker, int index, size_t begin, size_t end)
{
    ascq_output_verdict *output = &checker->verdict->outputs[index];
    if (!output->checked_ranks || begin >= end)
        return;
    output->not_judged += (int64_t)(end - begin);
    golden_sample *sample = &checker->samples[index];
    for (size_t slot = begin >> sample->shift; slot <= (end - 1) >> sample->shift; slot++)
        sample->is_known[slot] &=
            sampled_element(sample, slot) < begin || sampled_element(sample, slot) >= end;
    /* Clears the cells that have nothing else: those whose first and last elements are left out. */
    const matrix_view *view = &checker->tallies[index].spread.view;
    const size_t rows = (size_t)output->map_rows;
    const size_t columns = (size_t)output->map_columns;
    for (size_t cell = 0; cell < rows * columns; cell++) {
        const size_t row = cell / columns;
        const size_t column = cell % columns;
        const size_t first = ceil_div(row * view->rows, rows) * view->columns +
                             ceil_div(column * view->columns, columns);
        const size_t past = (ceil_div((row + 1) * view->rows, rows) - 1) * view->columns +
                            ceil_div((column + 1) * view->columns, columns);
        if (first >= begin && past <= end)
            output->map[row][column] = ASCQ_NOT_JUDGED;
    }
}

static uint64_t priority_of(position at)
{
    return scrambled(at.index * ASCQ_MAX_RANKS + (size_t)at.rank);
}

static int by_priority(const void *a, const void *b)
{
    const uint64_t first = priority_of(((const miss *)a)->at);
    const uint64_t second = priority_of(((const miss *)b)->at);
    return (first > second) - (first < second);
}

static void take_into(miss_sample *sample, miss miss)
{
    if (sample->count < KEPT_ERRORS) {
        sample->items[sample->count++] = miss;
        sample->limit = max_size(sample->limit, priority_of(miss.at));
        return;
    }
    const uint64_t dropped = sample->limit;
    sample->limit = 0;
    for (size_t i = 0; i < KEPT_ERRORS; i++) {
        if (priority_of(sample->items[i].at) == dropped)
            sample->items[i] = miss;
        sample->limit = max_size(sample->limit, priority_of(sample->items[i].at));
    }
}

/* Keeps those of the lowest priorities. */
ALWAYS_INLINE void keep(miss_sample *sample, const miss *miss)
{
    if (sample->count < KEPT_ERRORS || priority_of(miss->at) <= sample->limit)
        take_into(sample, *miss);
}

void note_admissible(const checker *checker, int worker, position at, uint32_t golden_code)
{
    tally *own = tally_of(checker, worker, at.output);
    own->admissible++;
    keep(&own->admitted, &(miss){.at = at, .golden_code = golden_code});
    put_in_sample(&checker->samples[at.output], sample_index(checker, at), golden_code);
    mark_cell(checker, own, at, at.index, ASCQ_ADMISSIBLE);
}

static bool comes_before(const ascq_tensor *shape, position a, position b)
{
    return a.rank != b.rank ? a.rank < b.rank
                            : logical_index(shape, a.index) < logical_index(shape, b.index);
}

static void rank_misses(const ascq_tensor *shape, tally *own, const miss *first, const miss *worst,
                        double distance)
{
    if (!own->wrong || comes_before(shape, first->at, own->first.at))
        own->first = *first;
    if (!own->wrong || distance > own->worst_distance ||
        (distance == own->worst_distance && comes_before(shape, worst->at, own->worst.at))) {
        own->worst = *worst;
        own->worst_distance = distance;
    }
}

/* Only a slot's own element goes in, so the others are passed over. */
static void sample_goldens(const checker *checker, const difference *all, size_t count)
{
    golden_sample *sample = &checker->samples[all->miss.at.output];
    const size_t start = sample_index(checker, all->miss.at) - all->miss.at.index;
    size_t next = 0;
    for (const difference *one = all; one < all + count; one++) {
        const size_t element = start + one->miss.at.index;
        if (element < next)
            continue;
        put_in_sample(sample, element, one->miss.golden_code);
        const size_t slot = element >> sample->shift;
        next = sampled_element(sample, slot + (sampled_element(sample, slot) <= element));
    }
}

/* They lie as they do in row-major order, where the first has `index`. */
static void note_in_order(const checker *checker, int worker, const difference *all, size_t count,
                          size_t index)
{
    const position start = all->miss.at;
    const ascq_tensor *shape = output_shape(checker, start.output);
    tally *own = tally_of(checker, worker, start.output);
    const miss *worst = &all->miss;
    double worst_distance = 0;
    uint32_t tests = 0;
    for (const difference *one = all; one < all + count; one++) {
        const double distance = distance_from(one->miss.allowed, one->value);
        if (distance > worst_distance) {
            worst = &one->miss;
            worst_distance = distance;
        }
        tests |= one->miss.test;
        keep(&own->kept, &one->miss);
    }
    rank_misses(shape, own, &all->miss, worst, worst_distance);
    own->wrong += (int64_t)count;
    own->failed_tests |= tests;
    for (const difference *one = all; one < all + count; one++) {
        add_to_spread(&own->spread, start.rank, index + one->miss.at.index - start.index);
        mark_cell(checker, own, start, index + one->miss.at.index - start.index, ASCQ_WRONG);
    }
    sample_goldens(checker, all, count);
    add_to_values(&own->values, format_of(shape->dtype), all, count);
    const matrix_view *view = &own->spread.view;
    add_corrections(&checker->corrections[start.output],
                    (size_t)local_rank(checker->job, start.rank) * view->rows * view->columns, all,
                    count);
}

void note_all_wrong(const checker *checker, int worker, const difference *all, size_t count)
{
    for (size_t done = 0, run = 0; done < count; done += run) {
        const ascq_tensor *shape = output_shape(checker, all->miss.at.output);
        run = shape->layout == ASCQ_ND ? count : 1;
        note_in_order(checker, worker, all + done, run,
                      logical_index(shape, all[done].miss.at.index));
    }
}

void note_wrong(const checker *checker, int worker, miss miss)
{
    const format *target = format_of(output_shape(checker, miss.at.output)->dtype);
    const uint32_t code = actual_code(checker, miss.at);
    const difference one = {miss, code, decode(target, code), decode(target, miss.golden_code)};
    note_all_wrong(checker, worker, &one, 1);
}

static bool has_both_signs(range set)
{
    return set.low < 0 && set.high > 0;
}

size_t admit_allowed(const checker *checker, int worker, difference *all, size_t count)
{
    size_t left = 0;
    for (const difference *one = all; one < all + count; one++) {
        const position at = one->miss.at;
        /* An int32 that no float32 is cast to would be rounded into its range. */
        if (!holds(one->miss.allowed, one->value) ||
            (output_shape(checker, at.output)->dtype == ASCQ_INT32 &&
             one->code != encode(format_of(ASCQ_INT32), one->value, ASCQ_RINT, true))) {
            if (all + left++ != one)
                all[left - 1] = *one;
        } else if (!is_alike(one)) {
            note_admissible(checker, worker, at, one->miss.golden_code);
            tally_of(checker, worker, at.output)->loosely_admitted +=
                has_both_signs(one->miss.allowed);
        }
    }
    return left;
}

void note_widths(const checker *checker, int worker, int output, float golden, range proven,
                 range likely)
{
    width_sums *sums = &tally_of(checker, worker, output)->widths;
    sums->count++;
    sums->loose += has_both_signs(likely);
    if (is_finite_range(proven) && isfinite(golden)) {
        sums->squares += (double)golden * golden;
        sums->proven += ((double)proven.high - proven.low) / 2;
        sums->likely += ((double)likely.high - likely.low) / 2;
    } else if (has_both_signs(likely)) {
        sums->unbounded++;
    } else {
        sums->overflowing++;
        sums->is_inexact |= proven.low < proven.high;
    }
}

void add_widths(width_sums *all, const width_sums *part)
{
    all->count += part->count;
    all->loose += part->loose;
    all->unbounded += part->unbounded;
    all->overflowing += part->overflowing;
    all->is_inexact |= part->is_inexact;
    all->squares += part->squares;
    all->proven += part->proven;
    all->likely += part->likely;
}

static void merge(const ascq_tensor *shape, tally *all, const tally *part)
{
    all->admissible += part->admissible;
    all->not_judged += part->not_judged;
    all->loosely_admitted += part->loosely_admitted;
    add_widths(&all->widths, &part->widths);
    for (size_t i = 0; i < part->admitted.count; i++)
        keep(&all->admitted, &part->admitted.items[i]);
    if (!part->wrong)
        return;
    rank_misses(shape, all, &part->first, &part->worst, part->worst_distance);
    all->wrong += part->wrong;
    all->failed_tests |= part->failed_tests;
    merge_spreads(&all->spread, &part->spread);
    merge_values(&all->values, &part->values);
    for (size_t i = 0; i < part->kept.count; i++)
        keep(&all->kept, &part->kept.items[i]);
}

void close_tallies(const checker *checker)
{
    for (int index = 0; index < checker->job->plan.output_count; index++) {
        ascq_output_verdict *output = &checker->verdict->outputs[index];
        tally *all = tally_of(checker, 0, index);
        for (int worker = 1; worker < checker->job->runner.threads; worker++)
            merge(&output->shape, all, tally_of(checker, worker, index));
        qsort(all->kept.items, all->kept.count, sizeof(miss), by_priority);
        qsort(all->admitted.items, all->admitted.count, sizeof(miss), by_priority);
        output->admissible = all->admissible;
        output->wrong = all->wrong;
        output->not_judged += all->not_judged;
        output->identical = (int64_t)element_count(&output->shape) * output->checked_ranks -
                            all->admissible - all->wrong - output->not_judged;
        output->failed_tests = all->failed_tests;
    }
}
