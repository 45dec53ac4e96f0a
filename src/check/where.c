#include "check/where.h"

#include "core/tensor.h"
#include "core/util.h"

enum {
    PERIOD_MIN_ERRORS = 12, /* Fewer errors share a period by chance. */
    PERIOD_MIN_REPEATS = 2
};

matrix_view matrix_view_of(const ascq_tensor *tensor)
{
    const size_t count = element_count(tensor);
    if (tensor->ndim == 0 || count == 0)
        return (matrix_view){1, 1};
    size_t columns = last_dim(tensor);
    if (tensor->dtype == ASCQ_FLOAT8_E8M0 && tensor->ndim > 2 && columns == 2)
        columns *= (size_t)tensor->shape[tensor->ndim - 2];
    return (matrix_view){count / columns, columns};
}

static size_t common_divisor(size_t a, size_t b)
{
    while (a != 1 && b) {
        const size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void lower_periods(axis_spread *axis, size_t position)
{
    for (uint32_t rest = axis->open_sizes; rest; rest &= rest - 1) {
        const int shift = __builtin_ctz(rest);
        const size_t block = position >> shift;
        const size_t anchor = axis->anchor >> shift;
        if (block == anchor)
            return;
        axis->periods[shift] =
            common_divisor(axis->periods[shift], max_size(block, anchor) - min_size(block, anchor));
        axis->open_sizes &= ~((uint32_t)(axis->periods[shift] == 1) << shift);
    }
}

ALWAYS_INLINE void add_position(axis_spread *axis, size_t position)
{
    axis->lowest = min_size(axis->lowest, position);
    axis->highest = max_size(axis->highest, position);
    if (axis->open_sizes)
        lower_periods(axis, position);
}

static axis_spread axis_of(size_t position)
{
    return (axis_spread){position, position, position, {0}, BIT(BLOCK_SIZES) - 1};
}

void add_to_spread(error_spread *spread, int rank, size_t index)
{
    const size_t columns = spread->view.columns;
    spread->ranks[rank / 64] |= UINT64_C(1) << (rank % 64);
    if (spread->count++ == 0) {
        spread->rows = axis_of(index / columns);
        spread->columns = axis_of(index % columns);
        spread->elements = axis_of(index);
        spread->row_start = index - index % columns;
    }
    if (index - spread->row_start >= columns) {
        add_position(&spread->rows, index / columns);
        spread->row_start = index - index % columns;
    }
    add_position(&spread->columns, index - spread->row_start);
    add_position(&spread->elements, index);
}

static void merge_axes(axis_spread *all, const axis_spread *part)
{
    add_position(all, part->lowest);
    add_position(all, part->highest);
    for (int shift = 0; shift < BLOCK_SIZES; shift++)
        all->periods[shift] = common_divisor(all->periods[shift], part->periods[shift]);
}

void merge_spreads(error_spread *all, const error_spread *part)
{
    if (all->count == 0) {
        *all = *part;
        return;
    }
    all->count += part->count;
    merge_axes(&all->rows, &part->rows);
    merge_axes(&all->columns, &part->columns);
    merge_axes(&all->elements, &part->elements);
    for (size_t i = 0; i < COUNT_OF(all->ranks); i++)
        all->ranks[i] |= part->ranks[i];
}

void append_ranks(text *to, const uint8_t *flags, int count, bool wanted)
{
    const char *separator = "";
    for (int first = 0; first < count; first++) {
        if ((flags[first] != 0) != wanted)
            continue;
        int last = first;
        while (last + 1 < count && (flags[last + 1] != 0) == wanted)
            last++;
        text_append(to, "%s%d", separator, first);
        if (last > first)
            text_append(to, "-%d", last);
        separator = ", ";
        first = last;
    }
}

static const char *separator_after(const text *words)
{
    return *words->chars ? ", " : "";
}

static bool append_period(text *to, const axis_spread *axis, const char *noun)
{
    for (int shift = BLOCK_SIZES - 1; shift >= 0; shift--) {
        const size_t period = axis->periods[shift];
        const size_t first = axis->lowest >> shift;
        if (period < 2 || (axis->highest >> shift) - first < PERIOD_MIN_REPEATS * period)
            continue;
        if (shift)
            text_append(to, "%sin 1 of every %zu blocks of %d %ss, from block %zu",
                        separator_after(to), period, 1 << shift, noun, first);
        else
            text_append(to, "%sin 1 of every %zu %ss, from %s %zu", separator_after(to), period,
                        noun, noun, first);
        return true;
    }
    return false;
}

/* Says nothing of errors that span most of the axis. */
static bool append_axis(text *to, const error_spread *spread, const axis_spread *axis, size_t size,
                        const char *noun)
{
    const size_t extent = axis->highest - axis->lowest + 1;
    const bool is_tail = axis->highest + 1 == size;
    const char *separator = separator_after(to);
    if (spread->count >= PERIOD_MIN_ERRORS && append_period(to, axis, noun))
        return true;
    if (4 * extent > 3 * size)
        return false;
    if (extent == 1)
        text_append(to, "%sin %s %zu%s", separator, noun, axis->lowest,
                    is_tail ? " (the last)" : "");
    else if (is_tail)
        text_append(to, "%sin a tail: the last %zu %ss", separator, extent, noun);
    else
        text_append(to, "%sin %ss %zu to %zu", separator, noun, axis->lowest, axis->highest);
    return true;
}

text spread_text(const error_spread *spread, int checked_ranks)
{
    text words = {""};
    const matrix_view view = spread->view;
    if (view.rows > 1 && view.columns > 1) {
        append_axis(&words, spread, &spread->rows, view.rows, "row");
        append_axis(&words, spread, &spread->columns, view.columns, "column");
    }
    if (!*words.chars &&
        !append_axis(&words, spread, &spread->elements, view.rows * view.columns, "element"))
        text_append(&words, "throughout");

    uint8_t flags[ASCQ_MAX_RANKS];
    int ranks = 0;
    for (int rank = 0; rank < ASCQ_MAX_RANKS; rank++)
        ranks += flags[rank] = has_errors_on(spread, rank);
    if (ranks < checked_ranks) {
        text_append(&words, ", only on rank%s ", ranks > 1 ? "s" : "");
        append_ranks(&words, flags, ASCQ_MAX_RANKS, true);
    } else if (ranks > 1) {
        text_append(&words, ", on all %d ranks", ranks);
    }
    return words;
}
