#include "call/window.h"

#include "core/util.h"

bool next_window(window *at, window whole, size_t budget, size_t block)
{
    at->column += at->columns;
    if (at->rows == 0 || at->column >= whole.column + whole.columns) {
        at->row = at->rows ? at->row + at->rows : whole.row;
        at->column = whole.column;
    }
    if (at->row >= whole.row + whole.rows || whole.columns == 0)
        return false;
    const size_t widest =
        whole.columns <= budget ? whole.columns : max_size(budget / block, 1) * block;
    at->columns = min_size(widest, whole.column + whole.columns - at->column);
    at->rows = min_size(max_size(budget / whole.columns, 1), whole.row + whole.rows - at->row);
    return true;
}

runner runner_for_window(const runner *runner, window part, window whole)
{
    const size_t done =
        (part.row - whole.row) * whole.columns + (part.column - whole.column) * part.rows;
    const double all = (double)window_size(whole);
    return runner_part(runner, (double)done / all, (double)(done + window_size(part)) / all);
}
