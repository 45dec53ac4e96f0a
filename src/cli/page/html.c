#include "cli/page/html.h"

#include "cli/xml_text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

html start_html(void)
{
    html page = {.buffer = xmlBufferCreate()};
    xmlBufferSetAllocationScheme(page.buffer, XML_BUFFER_ALLOC_DOUBLEIT);
    page.writer = xmlNewTextWriterMemory(page.buffer, 0);
    return page;
}

/* libxml2 takes a NULL writer or string, and fails. */
static void note_result(html *page, int written)
{
    page->lacked_memory |= written < 0;
}

ascq_status finish_html(html *page, char **bytes, ascq_error *error)
{
    note_result(page, xmlTextWriterFlush(page->writer));
    xmlFreeTextWriter(page->writer);
    *bytes = page->lacked_memory ? NULL : strdup((const char *)xmlBufferContent(page->buffer));
    xmlBufferFree(page->buffer);
    return *bytes ? ASCQ_OK : fail(error, ASCQ_NO_MEMORY, "out of memory for the page");
}

static void write_text(html *page, const char *format, va_list arguments)
{
    char *string = NULL;
    if (vasprintf(&string, format, arguments) < 0) {
        page->lacked_memory = true;
        return;
    }
    xmlChar *legal = legal_text(string, &page->lacked_memory);
    note_result(page, xmlTextWriterWriteString(page->writer, legal));
    free(legal);
    free(string);
}

#define WRITE_TEXT(page, format)                                                                   \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        write_text(page, format, arguments);                                                       \
        va_end(arguments);                                                                         \
    } while (0)

void open_tag(html *page, const char *tag, const char *classes)
{
    note_result(page, xmlTextWriterStartElement(page->writer, BAD_CAST tag));
    if (classes)
        add_attribute(page, "class", "%s", classes);
}

void add_attribute(html *page, const char *name, const char *format, ...)
{
    note_result(page, xmlTextWriterStartAttribute(page->writer, BAD_CAST name));
    WRITE_TEXT(page, format);
    note_result(page, xmlTextWriterEndAttribute(page->writer));
}

void add_text(html *page, const char *format, ...)
{
    WRITE_TEXT(page, format);
}

/* HTML has no <p/>. */
void close_tag(html *page)
{
    note_result(page, xmlTextWriterFullEndElement(page->writer));
}

void add_element(html *page, const char *tag, const char *classes, const char *format, ...)
{
    open_tag(page, tag, classes);
    WRITE_TEXT(page, format);
    close_tag(page);
}

void add_png_attribute(html *page, const char *name, const uint8_t *png, size_t bytes)
{
    note_result(page, xmlTextWriterStartAttribute(page->writer, BAD_CAST name));
    add_text(page, "data:image/png;base64,");
    note_result(page, xmlTextWriterWriteBase64(page->writer, (const char *)png, 0, (int)bytes));
    note_result(page, xmlTextWriterEndAttribute(page->writer));
}

void add_markup(html *page, const char *markup)
{
    note_result(page, xmlTextWriterWriteRaw(page->writer, BAD_CAST markup));
}
