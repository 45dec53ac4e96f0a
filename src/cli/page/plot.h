/* The parts of a figure in SVG. */
#ifndef ASCQ_CLI_PAGE_PLOT_H
#define ASCQ_CLI_PAGE_PLOT_H

#include "cli/page/html.h"

/* The area within the axes. */
typedef struct {
    double left;
    double top;
    double width;
    double height;
} plot;

/* Opens an <svg> with room for the ticks, and names its axes. */
void open_plot(html *page, plot area, const char *about, const char *across, const char *down);

/* Leaves the element open, for more attributes. */
void open_box(html *page, const char *tag, const char *classes, plot box);

void add_line(html *page, const char *classes, double x1, double y1, double x2, double y2);
void add_circle(html *page, const char *classes, double x, double y, double radius);

/* A mark on an axis, a part of the way from the left or from the top. */
void tick_below(html *page, plot area, double part, const char *words);
void tick_left(html *page, plot area, double part, const char *words);

/* An entry of a legend. */
void add_key(html *page, const char *classes, const char *words);

/* 1, 2 or 5 times a power of ten, which cuts `span` into no more than `most` pieces. */
double round_step(double span, int most);

#endif
