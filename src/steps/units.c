#include "steps/units.h"

size_t row_group(const steps *s, size_t row)
{
    size_t low = 0;
    size_t high = s->groups;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (group_end(s, middle) > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static size_t blocks_per_slab(const steps *s)
{
    return ceil_div(s->units.slab, s->units.block);
}

size_t strip_of_row(const steps *s, size_t row)
{
    switch (s->units.kind) {
    case DOWN_COLUMNS:
        return row / s->units.slab * blocks_per_slab(s) + row % s->units.slab / s->units.block;
    case BY_GROUP:
        return row_group(s, row);
    case ALL_ROWS:
        return 0;
    default:
        return row;
    }
}

window strip_rows(const steps *s, size_t strip)
{
    window rows = {strip, 1, 0, s->columns};
    if (s->units.kind == DOWN_COLUMNS) {
        const size_t within = strip % blocks_per_slab(s) * s->units.block;
        rows.row = strip / blocks_per_slab(s) * s->units.slab + within;
        rows.rows = min_size(s->units.block, s->units.slab - within);
    } else if (s->units.kind == BY_GROUP) {
        rows.row = strip ? group_end(s, strip - 1) : 0;
        rows.rows = (strip < s->groups ? group_end(s, strip) : s->rows) - rows.row;
    } else if (s->units.kind == ALL_ROWS) {
        rows = live_window(s);
    }
    return rows;
}

/* Down the columns, the scales of a pair of blocks are interleaved column by column. */
static size_t column_scale(const steps *s, size_t slab, size_t block, size_t column)
{
    const size_t pair = s->has_pairs ? 2 : 1;
    return ((slab * s->scales_per_line + block) / pair * s->columns + column) * pair + block % pair;
}

static unit row_block(const steps *s, size_t row, size_t block)
{
    const size_t column = min_size(block * s->units.block, s->columns);
    return (unit){{row, 1, column, min_size(s->units.block, s->columns - column)},
                  row * s->scales_per_line + block};
}

unit unit_at(const steps *s, size_t row, size_t column)
{
    if (s->units.kind == ALONG_ROWS)
        return row_block(s, row, column / s->units.block);
    const size_t strip = strip_of_row(s, row);
    unit found = {strip_rows(s, strip), strip};
    if (s->units.kind == DOWN_COLUMNS) {
        found.elements.column = column;
        found.elements.columns = 1;
        found.scale = column_scale(s, row / s->units.slab, strip % blocks_per_slab(s), column);
    }
    return found;
}

unit unit_of_scale(const steps *s, size_t scale)
{
    if (s->units.kind == ALONG_ROWS)
        return row_block(s, scale / s->scales_per_line, scale % s->scales_per_line);
    if (s->units.kind != DOWN_COLUMNS)
        return (unit){strip_rows(s, scale), scale};
    const size_t pair = s->has_pairs ? 2 : 1;
    const size_t line = scale / pair / s->columns * pair + scale % pair;
    const size_t slab_start = line / s->scales_per_line * s->units.slab;
    const size_t block = line % s->scales_per_line;
    return block < blocks_per_slab(s)
               ? unit_at(s, slab_start + block * s->units.block, scale / pair % s->columns)
               : (unit){{slab_start, 0, 0, 0}, scale};
}

bool next_units(const steps *s, window *at, size_t budget)
{
    if (s->units.kind == NO_UNITS || s->units.kind == ALONG_ROWS)
        return next_window(at, live_window(s), budget, s->units.block ? s->units.block : 2);
    at->column += at->columns;
    if (at->column >= s->columns) {
        at->column = 0;
        at->row += at->rows;
    }
    if (at->row >= s->live_rows || s->columns == 0)
        return false;
    const size_t reach = at->row + budget / s->columns;
    const size_t end =
        reach < s->live_rows ? strip_rows(s, strip_of_row(s, reach)).row : s->live_rows;
    at->rows = end > at->row ? end - at->row : strip_rows(s, strip_of_row(s, at->row)).rows;
    at->columns = s->columns - at->column;
    if (s->units.kind == DOWN_COLUMNS && end == at->row)
        at->columns = min_size(at->columns, max_size(budget / at->rows / 2 * 2, 1));
    return true;
}

size_t written_count(const steps *s, int output)
{
    if (s->stores[output] == ABSENT || window_size(live_window(s)) == 0)
        return 0;
    if (!is_scale_output(s, output))
        return window_size(live_window(s));
    return s->units.kind == ALONG_ROWS ? s->live_rows * s->scales_per_line
                                       : element_count(&s->job->plan.outputs[output]);
}

size_t spare_count(const steps *s)
{
    if (!s->has_pairs || window_size(live_window(s)) == 0)
        return 0;
    if (s->units.kind == ALONG_ROWS)
        return ceil_div(s->columns, s->units.block) % 2 * s->live_rows;
    return blocks_per_slab(s) % 2 * s->rows / s->units.slab * s->columns;
}

size_t spare_scale(const steps *s, size_t number)
{
    return s->units.kind == ALONG_ROWS
               ? (number + 1) * s->scales_per_line - 1
               : column_scale(s, number / s->columns, s->scales_per_line - 1, number % s->columns);
}
