#include "cli/print.h"

#include "core/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void add_warning(warning_list *list, warning_kind kind, const char *format, ...)
{
    if (list->count == MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    list->items[list->count].kind = kind;
    vsnprintf(list->items[list->count++].message.chars, sizeof(text), format, arguments);
    va_end(arguments);
}

void print_warnings(const warning_list *list)
{
    for (int i = 0; i < list->count; i++)
        print_notice("warning: %s", list->items[i].message.chars);
}

json_t *warnings_json(const warning_list *list)
{
    json_t *messages = json_array();
    for (int i = 0; i < list->count; i++)
        json_array_append_new(messages, json_text(list->items[i].message.chars));
    return messages;
}

void print_notice(const char *format, ...)
{
    char line[4 * ASCQ_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *letter = line; *letter; letter++)
        if ((unsigned char)*letter < ' ' && *letter != '\n')
            *letter = '?';
    fprintf(stderr, "ascq: %s\n", line);
}

json_t *json_text(const char *string)
{
    json_t *value = json_string(string);
    char *copy = value || !string ? NULL : strdup(string);
    if (!copy)
        return value;
    for (char *letter = copy; *letter; letter++)
        if ((unsigned char)*letter > '~')
            *letter = '?';
    value = json_string(copy);
    free(copy);
    return value;
}

void print_json(json_t *report)
{
    json_dumpf(report, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(report);
}

text bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    double amount = (double)bytes;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    text result = {""};
    text_append(&result, "%.*f %s", unit > 0, amount, units[unit]);
    return result;
}

enum {
    BAR_WIDTH = 24,
    DRAWS_A_SECOND = 5
};

static const char wipe_line[] = "\r\033[K";

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

progress_bar progress_begin(const char *label)
{
    return (progress_bar){label, isatty(STDERR_FILENO), seconds_now(), .share = 1};
}

bool progress_update(void *context, double done)
{
    progress_bar *bar = context;
    const double now = seconds_now();
    const double whole = bar->start + done * bar->share;
    if (!bar->on_terminal || now < bar->started + 1 || now < bar->drawn + 1.0 / DRAWS_A_SECOND ||
        whole <= 0)
        return true;
    bar->drawn = now;
    char filled[BAR_WIDTH + 1] = "";
    memset(filled, '#', min_size((size_t)(whole * BAR_WIDTH), BAR_WIDTH));
    const long left = (long)((now - bar->started) * (1 - whole) / whole + 0.5);
    fprintf(stderr, "%s%.24s [%-*s] %3.0f%%  %ld:%02ld:%02ld left", wipe_line, bar->label,
            BAR_WIDTH, filled, 100 * whole, left / 3600, left / 60 % 60, left % 60);
    return true;
}

ascq_options with_progress(const ascq_options *options, progress_bar *bar, double start, double end)
{
    ascq_options shown = *options;
    if (bar && bar->on_terminal) {
        bar->start = start;
        bar->share = end - start;
        shown.progress = progress_update;
        shown.progress_context = bar;
    }
    return shown;
}

void progress_end(progress_bar *bar)
{
    if (bar->drawn > 0)
        fputs(wipe_line, stderr);
    bar->drawn = 0;
}
