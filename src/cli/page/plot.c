#include "cli/page/plot.h"

#include <math.h>

enum {
    ROOM_RIGHT = 18,
    ROOM_BELOW = 36,
    TICK = 4
};

static void add_label(html *page, const char *classes, double x, double y, const char *words)
{
    open_tag(page, "text", classes);
    add_attribute(page, "x", "%.1f", x);
    add_attribute(page, "y", "%.1f", y);
    add_text(page, "%s", words);
    close_tag(page);
}

void open_plot(html *page, plot area, const char *about, const char *across, const char *down)
{
    const double bottom = area.top + area.height + ROOM_BELOW;
    open_tag(page, "svg", NULL);
    add_attribute(page, "viewBox", "0 0 %g %g", area.left + area.width + ROOM_RIGHT, bottom);
    add_attribute(page, "role", "img");
    add_attribute(page, "aria-label", "%s", about);
    add_label(page, "middle", area.left + area.width / 2, bottom - TICK, across);
    open_tag(page, "g", NULL);
    add_attribute(page, "transform", "rotate(-90)");
    add_label(page, "middle", -area.top - area.height / 2, 10, down);
    close_tag(page);
}

void open_box(html *page, const char *tag, const char *classes, plot box)
{
    open_tag(page, tag, classes);
    add_attribute(page, "x", "%.1f", box.left);
    add_attribute(page, "y", "%.1f", box.top);
    add_attribute(page, "width", "%.1f", box.width);
    add_attribute(page, "height", "%.1f", box.height);
}

void add_line(html *page, const char *classes, double x1, double y1, double x2, double y2)
{
    open_tag(page, "path", classes);
    add_attribute(page, "d", "M%.1f %.1fL%.1f %.1f", x1, y1, x2, y2);
    close_tag(page);
}

void add_circle(html *page, const char *classes, double x, double y, double radius)
{
    open_tag(page, "circle", classes);
    add_attribute(page, "cx", "%.1f", x);
    add_attribute(page, "cy", "%.1f", y);
    add_attribute(page, "r", "%g", radius);
    close_tag(page);
}

void tick_below(html *page, plot area, double part, const char *words)
{
    const double x = area.left + part * area.width;
    const double y = area.top + area.height;
    add_line(page, "axis", x, y, x, y + TICK);
    add_label(page, "middle", x, y + 4 * TICK, words);
}

void tick_left(html *page, plot area, double part, const char *words)
{
    const double y = area.top + part * area.height;
    add_line(page, "axis", area.left - TICK, y, area.left, y);
    add_label(page, "end", area.left - TICK - 2, y + TICK, words);
}

void add_key(html *page, const char *classes, const char *words)
{
    open_tag(page, "span", NULL);
    open_tag(page, "i", classes);
    close_tag(page);
    add_text(page, "%s", words);
    close_tag(page);
}

double round_step(double span, int most)
{
    const double least = span / most;
    const double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}
