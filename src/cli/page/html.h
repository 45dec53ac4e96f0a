/* HTML, written by libxml2. All text and all attributes may be any bytes, and stay text. */
#ifndef ASCQ_CLI_PAGE_HTML_H
#define ASCQ_CLI_PAGE_HTML_H

#include "core/status.h"

#include <libxml/xmlwriter.h>

typedef struct {
    xmlBuffer *buffer;
    xmlTextWriter *writer;
    bool lacked_memory;
} html;

html start_html(void);

/* Ends it, and gives its bytes to free(). */
ascq_status finish_html(html *page, char **bytes, ascq_error *error);

/* `classes` may be NULL. Attributes come before any content. */
void open_tag(html *page, const char *tag, const char *classes);
void add_attribute(html *page, const char *name, const char *format, ...) PRINTF_LIKE(3);
void add_text(html *page, const char *format, ...) PRINTF_LIKE(2);
void close_tag(html *page);

/* A whole element that has only text. */
void add_element(html *page, const char *tag, const char *classes, const char *format, ...)
    PRINTF_LIKE(4);

/* An attribute that holds a PNG. */
void add_png_attribute(html *page, const char *name, const uint8_t *png, size_t bytes);

/* Only for what finish_html gave, or the program's own constants. */
void add_markup(html *page, const char *markup);

#endif
