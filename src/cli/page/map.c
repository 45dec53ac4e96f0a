#include "cli/page/figures.h"

#include "ascq/explain.h"
#include "check/where.h"
#include "cli/page/plot.h"
#include "cli/verdict/picture.h"
#include "core/tensor.h"
#include "core/util.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_TICKS = 8,
    MOST_RANK_LINES = 16
};

/* A power of two, as the sizes of tiles are. */
static size_t tick_step(size_t count, size_t most)
{
    size_t step = 1;
    while (ceil_div(count, step) > most)
        step *= 2;
    return step;
}

typedef void tick_function(html *page, plot area, double part, const char *words);

static void add_ticks(html *page, plot area, size_t count, size_t most, tick_function *tick)
{
    for (size_t at = 0; at < count; at += tick_step(count, most)) {
        text number = {""};
        text_append(&number, "%zu", at);
        tick(page, area, ((double)at + 0.5) / (double)count, number.chars);
    }
}

/* Names the dimensions from `first` to before `end`, where the map lays several out as one. */
static text axis_name(const char *noun, int first, int end, int ndim)
{
    text name = {""};
    text_append(&name, "%s", noun);
    if (end - first > 1)
        text_append(&name, " (dimensions %d to %d)", first, end - 1);
    else if (end > first && ndim > 2)
        text_append(&name, " (dimension %d)", first);
    return name;
}

/* A ring, at the cell that has the first wrong element. */
static void ring_first(html *page, plot area, const ascq_output_verdict *output, int ranks)
{
    const matrix_view view = matrix_view_of(&output->shape);
    size_t index = 0;
    for (int dim = 0; dim < output->shape.ndim; dim++)
        index = index * (size_t)output->shape.shape[dim] + (size_t)output->first.index[dim];
    const size_t row = (size_t)output->first.rank * view.rows + index / view.columns;
    const double down = floor((double)row * output->map_rows / (double)view.rows / ranks);
    const double across =
        floor((double)(index % view.columns) * output->map_columns / (double)view.columns);
    add_circle(page, "ring", area.left + (across + 0.5) / output->map_columns * area.width,
               area.top + (down + 0.5) / output->map_rows * area.height, 7);
}

static void add_legend(html *page, const ascq_output_verdict *output, int ranks)
{
    const int64_t counts[] = {output->not_judged, output->identical, output->admissible,
                              output->wrong};
    open_tag(page, "div", "legend");
    for (ascq_mark mark = ASCQ_IDENTICAL; mark <= ASCQ_WRONG; mark++) {
        text words = {""};
        text_append(&words, "%" PRId64 " %s", counts[mark], ascq_mark_name(mark));
        add_key(page, ascq_mark_name(mark), words.chars);
    }
    text left_out = {""};
    if (output->not_judged)
        text_append(&left_out, "%" PRId64 " not judged", output->not_judged);
    else if (output->checked_ranks < ranks)
        text_append(&left_out, "unchecked");
    if (*left_out.chars)
        add_key(page, ascq_mark_name(ASCQ_NOT_JUDGED), left_out.chars);
    if (output->wrong)
        add_key(page, "ring", "the first");
    const matrix_view view = matrix_view_of(&output->shape);
    const size_t rows = ceil_div(view.rows * (size_t)ranks, (size_t)output->map_rows);
    const size_t columns = ceil_div(view.columns, (size_t)output->map_columns);
    if (rows * columns > 1)
        add_element(page, "span", NULL, "a cell shows the worst of up to %zu × %zu elements", rows,
                    columns);
    close_tag(page);
}

static void add_image(html *page, plot area, const ascq_output_verdict *output)
{
    size_t bytes = 0;
    uint8_t *png = map_png(output, &bytes);
    open_box(page, "image", NULL, area);
    add_attribute(page, "preserveAspectRatio", "none");
    add_png_attribute(page, "href", png, bytes);
    close_tag(page);
    free(png);
    open_box(page, "rect", "axis", area);
    close_tag(page);
}

void draw_map(html *page, const ascq_output_verdict *output, int ranks)
{
    const ascq_tensor *shape = &output->shape;
    const matrix_view view = matrix_view_of(shape);
    const bool is_line = output->map_rows == 1;
    const double height = is_line ? 28 : fmin(fmax(16.0 * output->map_rows, 128), 256);
    const plot area = {66, 10, 560, height};
    const int split = shape->ndim - (shape->ndim && view.columns != last_dim(shape) ? 2 : 1);
    text down = is_line ? (text){""} : axis_name("row", 0, split, shape->ndim);
    if (ranks > 1) {
        down = (text){""};
        text_append(&down, "rank, each with %zu row%s", view.rows, view.rows > 1 ? "s" : "");
    }
    text about = {""};
    text_append(&about, "map of %s", output->name);

    open_tag(page, "figure", "map");
    open_plot(
        page, area, about.chars,
        axis_name(shape->ndim > 1 ? "column" : "element", split, shape->ndim, shape->ndim).chars,
        down.chars);
    add_image(page, area, output);
    add_ticks(page, area, view.columns, view.columns < 1000000 ? MOST_TICKS : MOST_TICKS / 2,
              tick_below);
    if (!is_line)
        add_ticks(page, area, ranks > 1 ? (size_t)ranks : view.rows, MOST_TICKS, tick_left);
    for (int rank = 1; rank < ranks && ranks <= MOST_RANK_LINES; rank++) {
        const double y = area.top + area.height * rank / ranks;
        add_line(page, "axis", area.left, y, area.left + area.width, y);
    }
    if (output->wrong)
        ring_first(page, area, output, ranks);
    close_tag(page);
    add_legend(page, output, ranks);
    close_tag(page);
}
