#include "check/checker.h"

#include "core/memory.h"

uint64_t scrambled(uint64_t number)
{
    for (int round = 0; round < 2; round++) {
        number = (number + 1) * UINT64_C(0x9E3779B97F4A7C15); /* 2^64 over the golden ratio. */
        number ^= number >> 32;
    }
    return number;
}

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

static uint8_t *cell_of(const checker *checker, place at, size_t index)
{
    ascq_output_verdict *output = &checker->verdict->outputs[at.output];
    const matrix_view *view = &checker->tallies[at.output].spread.view;
    const size_t row =
        (size_t)local_rank(checker->job, at.rank) * view->rows + index / view->columns;
    return &output->map[(unsigned __int128)row * output->map_rows / map_height(checker, view)]
                       [index % view->columns * output->map_columns / view->columns];
}

static void raise_cell(uint8_t *cell, uint8_t mark) /* NOLINT(*-non-const-parameter) */
{
    uint8_t known = __atomic_load_n(cell, __ATOMIC_RELAXED);
    while (known < mark && !__atomic_compare_exchange_n(cell, &known, mark, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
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

ascq_status open_tallies(checker *checker)
{
    const job *job = checker->job;
    checker->tallies =
        allocate((size_t)job->runner.threads * ASCQ_MAX_OUTPUTS * sizeof(tally), job->error);
    if (!checker->tallies)
        return ASCQ_NO_MEMORY;
    for (int output = 0; output < job->plan.output_count; output++) {
        for (int worker = 0; worker < job->runner.threads; worker++) {
            tally *own = tally_of(checker, worker, output);
            memset(own, 0, offsetof(tally, kept));
            own->spread.view = matrix_view_of(output_shape(checker, output));
        }
        start_map(checker, output);
    }
    return ASCQ_OK;
}

void skip_elements(const checker *checker, int index, size_t begin, size_t end)
{
    ascq_output_verdict *output = &checker->verdict->outputs[index];
    if (!output->checked_ranks || begin >= end)
        return;
    output->not_judged += (int64_t)(end - begin);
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

void note_admissible(const checker *checker, int worker, place at)
{
    tally_of(checker, worker, at.output)->admissible++;
    raise_cell(cell_of(checker, at, at.index), ASCQ_ADMISSIBLE);
}

static uint64_t priority_of(place at)
{
    return scrambled(at.index * ASCQ_MAX_RANKS + (size_t)at.rank);
}

/* Keeps the errors of the lowest priorities: a fair sample, whichever thread met them. */
static void keep(tally *own, miss miss)
{
    const place at = miss.at;
    if (own->kept_count < KEPT_ERRORS) {
        own->kept[own->kept_count++] = miss;
        own->kept_limit = max_size(own->kept_limit, priority_of(at));
        return;
    }
    const uint64_t dropped = own->kept_limit;
    if (priority_of(at) > dropped)
        return;
    own->kept_limit = 0;
    for (size_t i = 0; i < KEPT_ERRORS; i++) {
        if (priority_of(own->kept[i].at) == dropped)
            own->kept[i] = miss;
        own->kept_limit = max_size(own->kept_limit, priority_of(own->kept[i].at));
    }
}

static bool comes_before(const ascq_tensor *shape, place a, place b)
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

void note_wrong(const checker *checker, int worker, miss miss)
{
    const ascq_tensor *shape = output_shape(checker, miss.at.output);
    tally *own = tally_of(checker, worker, miss.at.output);
    rank_misses(shape, own, &miss, &miss,
                distance_from(miss.allowed, actual_value(checker, miss.at)));
    own->wrong++;
    own->failed_tests |= miss.test;
    const size_t index = logical_index(shape, miss.at.index);
    add_to_spread(&own->spread, miss.at.rank, index);
    keep(own, miss);
    raise_cell(cell_of(checker, miss.at, index), ASCQ_WRONG);
}

void judge_element(const checker *checker, int worker, place at, uint32_t golden_code,
                   range allowed)
{
    const format *target = format_of(output_shape(checker, at.output)->dtype);
    const uint32_t code = actual_code(checker, at);
    if (!holds(allowed, decode(target, code)))
        note_wrong(checker, worker, (miss){at, ASCQ_TEST_RANGE, golden_code, allowed});
    else if (!same_value(target, code, golden_code))
        note_admissible(checker, worker, at);
}

void note_widths(const checker *checker, int worker, int output, float golden, range proven,
                 range likely)
{
    if (!is_finite_range(proven))
        return;
    width_sums *sums = &tally_of(checker, worker, output)->widths;
    sums->count++;
    sums->squares += (double)golden * golden;
    sums->proven += ((double)proven.high - proven.low) / 2;
    sums->likely += ((double)likely.high - likely.low) / 2;
}

static void merge(const ascq_tensor *shape, tally *all, const tally *part)
{
    all->admissible += part->admissible;
    all->widths.count += part->widths.count;
    all->widths.squares += part->widths.squares;
    all->widths.proven += part->widths.proven;
    all->widths.likely += part->widths.likely;
    if (!part->wrong)
        return;
    rank_misses(shape, all, &part->first, &part->worst, part->worst_distance);
    all->wrong += part->wrong;
    all->failed_tests |= part->failed_tests;
    merge_spreads(&all->spread, &part->spread);
    for (size_t i = 0; i < part->kept_count; i++)
        keep(all, part->kept[i]);
}

/* In 11 bits, so that the order in which threads added does not show. */
static double relative_width(const width_sums *sums, double total)
{
    if (sums->count == 0)
        return -1.0;
    const float width = total == 0 ? 0.0f : (float)(total / sqrt(sums->squares * sums->count));
    return bits_float((float_bits(width) + 0x1000) & ~0x1FFFU);
}

void close_tallies(const checker *checker)
{
    for (int index = 0; index < checker->job->plan.output_count; index++) {
        ascq_output_verdict *output = &checker->verdict->outputs[index];
        tally *all = tally_of(checker, 0, index);
        for (int worker = 1; worker < checker->job->runner.threads; worker++)
            merge(&output->shape, all, tally_of(checker, worker, index));
        output->admissible = all->admissible;
        output->wrong = all->wrong;
        output->identical = (int64_t)element_count(&output->shape) * output->checked_ranks -
                            all->admissible - all->wrong - output->not_judged;
        output->failed_tests = all->failed_tests;
        output->range_width = relative_width(&all->widths, all->widths.proven);
        output->statistical_width =
            checker->proof_only ? -1.0 : relative_width(&all->widths, all->widths.likely);
    }
}
