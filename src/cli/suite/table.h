/* A CSV file, one record at a time, with its cells by column name. */
#ifndef ASCQ_CLI_SUITE_TABLE_H
#define ASCQ_CLI_SUITE_TABLE_H

#include "core/status.h"

#include <csv.h>

enum {
    MAX_COLUMNS = 256,
    MAX_TITLE_LINES = 100,
    MAX_ROW_BYTES = 1 << 20
};

typedef struct {
    char *cells[MAX_COLUMNS];
    size_t count;
} record;

typedef struct {
    struct csv_parser parser;
    const char *at;
    const char *end;
    size_t next_line;
    bool has_record;
    ascq_status failure;       /* ASCQ_INVALID if the record is past a limit. */
    ascq_error oversized_line; /* Of the first line that was too large to try as the header. */
    record header;
    record row;
    size_t line; /* Where `row` starts. */
    bool is_used[MAX_COLUMNS];
} table;

typedef bool header_test(const table *table);

/* Finds the header: the first line that passes `is_header`, split at commas, semicolons, tabs or
 * bars. Sets `*is_found`. Whatever the result, the table needs close_table. */
ascq_status open_table(table *table, const char *bytes, size_t size, header_test *is_header,
                       bool *is_found, ascq_error *error);
void close_table(table *table);

/* Moves to the next record that is neither empty nor the header again. */
ascq_status next_row(table *table, bool *has_row, ascq_error *error);

bool has_column(const table *table, const char *name);

/* The row's cell, and "" if there is none. Marks the column as used. */
const char *cell(table *table, const char *column);

#endif
