/* Reports, warnings and progress. */
#ifndef ASCQ_CLI_PRINT_H
#define ASCQ_CLI_PRINT_H

#include "ascq/options.h"
#include "core/text.h"

#include <jansson.h>

enum {
    MAX_WARNINGS = 32
};

typedef enum {
    WARNING_IGNORED,   /* The kernel ignores a given input or attribute. */
    WARNING_ASSUMED,   /* A file does not say what its bytes are. */
    WARNING_SUSPECT,   /* An input has values that seem a mistake. */
    WARNING_DEGENERATE /* A golden is mostly zero, non-finite or saturated. */
} warning_kind;

typedef struct {
    int count;
    struct {
        warning_kind kind;
        text message;
    } items[MAX_WARNINGS];
} warning_list;

void add_warning(warning_list *list, warning_kind kind, const char *format, ...) PRINTF_LIKE(3);

/* To standard error. */
void print_warnings(const warning_list *list);

/* An array of the messages. */
json_t *warnings_json(const warning_list *list);

/* One line to standard error, after "ascq: ", with control characters made harmless. */
void print_notice(const char *format, ...) PRINTF_LIKE(1);

/* json_string for any bytes: if they are not UTF-8, each past ASCII becomes '?'. */
json_t *json_text(const char *string);

/* Prints `report` to standard output, and releases it. */
void print_json(json_t *report);

/* "1.5 MiB" */
text bytes_text(uint64_t bytes);

/* A bar with the time left, on standard error if that is a terminal, once a second has passed. */
typedef struct {
    const char *label;
    bool on_terminal;
    double started;
    double drawn;
    double start; /* The part of the whole that progress_update's 0 to 1 stands for. */
    double share;
} progress_bar;

progress_bar progress_begin(const char *label);

/* An ascq_progress, whose context is the bar. */
bool progress_update(void *bar, double done);

/* `options`, with its progress shown as the part of the bar from `start` to `end`. With a NULL
 * bar, `options` as it is. */
ascq_options with_progress(const ascq_options *options, progress_bar *bar, double start,
                           double end);

/* Wipes the bar; a later update draws it again. */
void progress_end(progress_bar *bar);

#endif
