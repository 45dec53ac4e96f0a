#include "cli/page/figures.h"

#include "cli/page/plot.h"
#include "core/text.h"
#include "core/util.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    VALUE_BINS = 5,
    MOST_BINS = VALUE_BINS + 1 /* With one for what is not finite. */
};

static const plot area = {52, 8, 260, 120};

/* Two series side by side, as shares. */
typedef struct {
    const char *title;
    const char *across;
    const char *classes[2];
    const char *keys[2];
    int count;
    double shares[MOST_BINS][2];
} bar_chart;

static text short_number(double value)
{
    text number = {""};
    text_append(&number,
                fabs(value) >= 100 && fabs(value) < 1e6   ? "%.0f"
                : fabs(value) >= 0.1 && fabs(value) < 100 ? "%.3g"
                                                          : "%.2g",
                value);
    return number;
}

/* Leaves the plot open, for the ticks below it. */
static void open_bars(html *page, const bar_chart *chart)
{
    double highest = 0.01;
    for (int i = 0; i < chart->count; i++)
        highest = fmax(highest, fmax(chart->shares[i][0], chart->shares[i][1]));
    const double step = round_step(highest, 5);
    const int steps = (int)ceil(highest / step - 1e-9);
    open_tag(page, "figure", NULL);
    add_element(page, "figcaption", NULL, "%s", chart->title);
    open_plot(page, area, chart->title, chart->across, "share");
    for (int i = 0; i <= steps; i++) {
        const double part = 1 - (double)i / steps;
        const double y = area.top + part * area.height;
        text percent = {""};
        text_append(&percent, "%g %%", 100 * step * i);
        add_line(page, i ? "rule" : "axis", area.left, y, area.left + area.width, y);
        tick_left(page, area, part, percent.chars);
    }
    const double slot = area.width / chart->count;
    const double width = fmin(0.4 * slot, 24);
    for (int i = 0; i < 2 * chart->count; i++) {
        const int bin = i / 2;
        const double share = chart->shares[bin][i % 2];
        const double height = share / (step * steps) * area.height;
        const double left = area.left + (bin + 0.5) * slot + (i % 2 - 1) * width;
        open_box(page, "rect", chart->classes[i % 2],
                 (plot){left, area.top + area.height - height, width, height});
        add_element(page, "title", NULL, "%s: %.1f %%", chart->keys[i % 2], 100 * share);
        close_tag(page);
    }
}

static void close_bars(html *page, const bar_chart *chart)
{
    close_tag(page);
    open_tag(page, "div", "legend");
    for (int i = 0; i < 2; i++)
        add_key(page, chart->classes[i], chart->keys[i]);
    close_tag(page);
    close_tag(page);
}

static void draw_by_size(html *page, const ascq_output_evidence *sample)
{
    static const struct {
        float most;
        const char *label;
    } bins[] = {{1, "≤ 1"},   {2, "2"},          {8, "3–8"},
                {64, "9–64"}, {0x1p33f, "more"}, {INFINITY, "NaN"}};
    bar_chart chart = {"Errors by size",  "steps of the format from the golden",
                       {"wrong", "pale"}, {"nearer to zero", "not nearer"},
                       COUNT_OF(bins),    {{0}}};
    for (int i = 0; i < sample->error_count; i++) {
        const ascq_sampled_error *error = &sample->errors[i];
        size_t bin = 0;
        while (bin + 1 < COUNT_OF(bins) && error->ulps > bins[bin].most)
            bin++;
        chart.shares[bin][!(fabsf(error->value) < fabsf(error->golden))] +=
            1.0 / sample->error_count;
    }
    open_bars(page, &chart);
    for (int i = 0; i < chart.count; i++)
        tick_below(page, area, (i + 0.5) / chart.count, bins[i].label);
    close_bars(page, &chart);
}

static int by_value(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The least golden of each bin, such that the two samples fill them about evenly. A value that
 * fills one by itself starts one. */
static int find_edges(const ascq_output_evidence *sample, float edges[VALUE_BINS])
{
    float values[2 * ASCQ_MAX_SAMPLED];
    size_t count = 0;
    for (int i = 0; i < sample->error_count + sample->golden_count; i++) {
        values[count] = i < sample->error_count ? sample->errors[i].golden
                                                : sample->goldens[i - sample->error_count];
        count += isfinite(values[count]) != 0;
    }
    qsort(values, count, sizeof *values, by_value);
    int bins = 0;
    for (size_t at = 0; at < count; bins++) {
        edges[bins] = values[at];
        const size_t due = ceil_div(count - at, (size_t)(VALUE_BINS - bins));
        size_t first = at + due - 1;
        size_t end = first;
        while (first > at && values[first - 1] == values[end])
            first--;
        while (end < count && values[end] == values[first])
            end++;
        at = first > at && end - first >= due ? first : end;
    }
    return bins;
}

static void count_value(bar_chart *chart, const float *edges, int bins, int series, float golden,
                        int of)
{
    int bin = isfinite(golden) ? 0 : bins;
    while (bin + 1 < bins && golden >= edges[bin + 1])
        bin++;
    chart->shares[bin][series] += 1.0 / of;
    chart->count = bin == bins ? bins + 1 : chart->count;
}

static void draw_by_value(html *page, const ascq_output_evidence *sample)
{
    float edges[VALUE_BINS];
    const int bins = find_edges(sample, edges);
    bar_chart chart = {"Errors by value",
                       "the golden, from each mark on",
                       {"wrong", "all"},
                       {"of the wrong elements", "of all"},
                       bins,
                       {{0}}};
    for (int i = 0; i < sample->error_count; i++)
        count_value(&chart, edges, bins, 0, sample->errors[i].golden, sample->error_count);
    for (int i = 0; i < sample->golden_count; i++)
        count_value(&chart, edges, bins, 1, sample->goldens[i], sample->golden_count);
    open_bars(page, &chart);
    for (int i = 0; i < bins; i++)
        tick_below(page, area, (double)i / chart.count, short_number(edges[i]).chars);
    if (chart.count > bins)
        tick_below(page, area, (bins + 0.5) / chart.count, "inf, NaN");
    close_bars(page, &chart);
}

static bool can_be_plotted(const ascq_sampled_error *error)
{
    return isfinite(error->golden) && isfinite(error->value);
}

static void draw_against_golden(html *page, const ascq_output_evidence *sample)
{
    double low = INFINITY;
    double high = -INFINITY;
    int plotted = 0;
    for (const ascq_sampled_error *at = sample->errors; at < sample->errors + sample->error_count;
         at++)
        if (can_be_plotted(at)) {
            low = fmin(low, fminf(at->golden, at->value));
            high = fmax(high, fmaxf(at->golden, at->value));
            plotted++;
        }
    if (!(low < high))
        return;
    const double margin = (high - low) / 20;
    const double span = high - low + 2 * margin;
    const double step = round_step(span, 5);
    low -= margin;
    open_tag(page, "figure", NULL);
    add_element(page, "figcaption", NULL, "The device against the golden");
    open_plot(page, area, "The device against the golden", "the golden", "the device");
    open_box(page, "rect", "axis", area);
    close_tag(page);
    add_line(page, "axis", area.left, area.top + area.height, area.left + area.width, area.top);
    for (int64_t i = (int64_t)ceil(low / step); (double)i * step <= low + span; i++) {
        const double at = (double)i * step;
        text label = {""};
        text_append(&label, "%g", at);
        tick_below(page, area, (at - low) / span, label.chars);
        tick_left(page, area, 1 - (at - low) / span, label.chars);
    }
    for (const ascq_sampled_error *at = sample->errors; at < sample->errors + sample->error_count;
         at++)
        if (can_be_plotted(at))
            add_circle(page, "wrong", area.left + (at->golden - low) / span * area.width,
                       area.top + (1 - (at->value - low) / span) * area.height, 2);
    close_tag(page);
    open_tag(page, "div", "legend");
    add_key(page, "wrong", "a wrong element");
    if (plotted < sample->error_count)
        add_element(page, "span", NULL, "not finite, and left out: %d",
                    sample->error_count - plotted);
    close_tag(page);
    close_tag(page);
}

void draw_charts(html *page, const ascq_output_verdict *output, const ascq_output_evidence *sample)
{
    if (!sample->error_count)
        return;
    open_tag(page, "div", "beside charts");
    draw_by_size(page, sample);
    draw_by_value(page, sample);
    draw_against_golden(page, sample);
    close_tag(page);
    if (sample->error_count < output->wrong)
        add_element(page, "p", "legend", "The charts show a sample: %d of the %" PRId64 " errors.",
                    sample->error_count, output->wrong);
}
