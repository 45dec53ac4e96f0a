#include "cli/suite/table.h"

#include "cli/suite/row.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_COLUMN_NAME = 64
};

static void clear_record(record *record)
{
    for (size_t i = 0; i < record->count; i++)
        free(record->cells[i]);
    record->count = 0;
}

static void take_cell(void *bytes, size_t size, void *context)
{
    table *table = context;
    record *row = &table->row;
    if (row->count == MAX_COLUMNS) {
        if (size)
            table->failure = ASCQ_INVALID;
        return;
    }
    const char *first = size ? bytes : "";
    while (size && strchr(" \t", *first))
        first++, size--;
    while (size && strchr(" \t", first[size - 1]))
        size--;
    char *copy = strndup(first, size);
    if (copy)
        row->cells[row->count++] = copy;
    else
        table->failure = ASCQ_NO_MEMORY;
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    ((table *)context)->has_record = true;
}

/* With its line end, which is CR, LF or both. */
static size_t line_length(const char *line, const char *end)
{
    const char *at = line;
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    at += at < end && *at == '\r';
    at += at < end && *at == '\n';
    return (size_t)(at - line);
}

/* Reads one record that ends before `end`, or an empty one if there is none. */
static ascq_status read_record(table *table, const char *end, ascq_error *error)
{
    clear_record(&table->row);
    table->has_record = false;
    table->failure = ASCQ_OK;
    table->line = table->next_line;
    const char *start = table->at;
    bool is_valid = true;
    while (is_valid && !table->has_record && table->at < end) {
        const size_t length = line_length(table->at, end);
        if ((size_t)(table->at - start) + length > MAX_ROW_BYTES) {
            table->failure = ASCQ_INVALID;
            return refuse(error, "line %zu starts a row of more than %d bytes, which is the limit",
                          table->line, MAX_ROW_BYTES);
        }
        is_valid =
            csv_parse(&table->parser, table->at, length, take_cell, end_record, table) == length;
        table->at += length;
        table->next_line++;
    }
    if (!is_valid || (!table->has_record && csv_fini(&table->parser, take_cell, NULL, table)))
        return refuse(error,
                      "line %zu has a stray or unclosed double quote; a cell with one must be "
                      "quoted whole, with its own quotes doubled",
                      table->line);
    if (table->failure == ASCQ_INVALID)
        return refuse(error, "line %zu has more than %d columns, which is the limit", table->line,
                      MAX_COLUMNS);
    return table->failure ? fail(error, ASCQ_NO_MEMORY, "out of memory") : ASCQ_OK;
}

static int is_blank(unsigned char character)
{
    return character == ' ';
}

/* Reads the line at `start` as the header. */
static bool try_header(table *table, const char *start, size_t line, char separator,
                       header_test *is_header)
{
    csv_free(&table->parser);
    csv_init(&table->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&table->parser, (unsigned char)separator);
    csv_set_space_func(&table->parser, is_blank);
    csv_set_blk_size(&table->parser, 1 << 16);
    table->at = start;
    table->next_line = line;
    ascq_error cause;
    if (read_record(table, start + line_length(start, table->end), &cause) != ASCQ_OK) {
        if (table->failure == ASCQ_INVALID && table->oversized_line.status == ASCQ_OK)
            table->oversized_line = cause;
        return false;
    }
    clear_record(&table->header);
    table->header = table->row;
    table->row.count = 0;
    /* Names are compared for every row, and none that means anything is longer. */
    for (size_t i = 0; i < table->header.count; i++)
        table->header.cells[i][strnlen(table->header.cells[i], MAX_COLUMN_NAME)] = '\0';
    return is_header(table);
}

static int find_column(const table *table, const char *name)
{
    for (size_t i = 0; i < table->header.count; i++)
        if (same_word(table->header.cells[i], name))
            return (int)i;
    return -1;
}

static ascq_status check_header(const table *table, ascq_error *error)
{
    for (size_t i = 0; i < table->header.count; i++) {
        const char *name = table->header.cells[i];
        if (!same_word(name, "") && find_column(table, name) != (int)i)
            return refuse(error, "line %zu has the column \"%.64s\" twice", table->line, name);
    }
    return ASCQ_OK;
}

ascq_status open_table(table *table, const char *bytes, size_t size, header_test *is_header,
                       bool *is_found, ascq_error *error)
{
    memset(table, 0, sizeof *table);
    csv_init(&table->parser, 0);
    table->end = bytes + size;
    *is_found = false;
    for (size_t line = 1; bytes < table->end && line <= MAX_TITLE_LINES; line++) {
        for (const char *separator = ",;\t|"; *separator && !*is_found; separator++)
            *is_found = try_header(table, bytes, line, *separator, is_header);
        if (*is_found)
            return check_header(table, error);
        bytes += line_length(bytes, table->end);
    }
    return ASCQ_OK;
}

void close_table(table *table)
{
    clear_record(&table->header);
    clear_record(&table->row);
    csv_free(&table->parser);
}

static bool holds_a_case(const table *table)
{
    bool is_empty = true;
    bool is_header = true;
    for (size_t i = 0; i < table->row.count; i++) {
        is_empty &= !*table->row.cells[i];
        is_header &=
            i < table->header.count && same_word(table->row.cells[i], table->header.cells[i]);
    }
    return !is_empty && !is_header;
}

ascq_status next_row(table *table, bool *has_row, ascq_error *error)
{
    memset(table->is_used, 0, sizeof table->is_used);
    *has_row = false;
    while (!*has_row && table->at < table->end) {
        TRY(read_record(table, table->end, error));
        *has_row = holds_a_case(table);
    }
    return ASCQ_OK;
}

bool has_column(const table *table, const char *name)
{
    return find_column(table, name) >= 0;
}

const char *cell(table *table, const char *column)
{
    const int index = find_column(table, column);
    if (index < 0 || (size_t)index >= table->row.count)
        return "";
    table->is_used[index] = true;
    return table->row.cells[index];
}
