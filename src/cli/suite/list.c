#include "cli/suite/list.h"

#include "core/util.h"

#include <ctype.h>

ascq_status deliver_row(list_reader *reader, list_row *row, ascq_error *error)
{
    ascq_status status = ASCQ_OK;
    if (++reader->row_count > MAX_LIST_ROWS)
        status = refuse(error, "there are more than %d rows, which is the limit", MAX_LIST_ROWS);
    const list_defaults *defaults = &reader->defaults;
    if (!row->takes_defaults &&
        (defaults->op || defaults->dtype != ASCQ_NO_DTYPE || json_object_size(defaults->attrs)))
        note_row(row, "--op, --dtype and ATTR=VALUE are not used: they are for MC2 shapes");
    if (!row->name || !*row->name)
        name_row(row, "row%zu", reader->row_count);
    if (!row->name || !row->notes)
        status = fail(error, ASCQ_NO_MEMORY, "out of memory");
    if (status == ASCQ_OK)
        status = reader->visit(reader->context, row, error);
    free_row(row);
    return status;
}

ascq_status read_switch(table *table, const char *column, list_row *row, bool *value)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "0.0", "1.0"};
    const char *typed = cell(table, column);
    int index = *value;
    if (*typed && find_name(NAMES(words, COUNT_OF(words)), "", typed, &index, NULL) != ASCQ_OK)
        return refuse(&row->refusal, "%s is \"%.64s\", but it must be 0, 1, true or false", column,
                      typed);
    *value = index % 2;
    return ASCQ_OK;
}

/* Columns that have no bearing on a golden. */
static const char *const remarks[] = {
    "network_name",
    "remark",
    "priority",
    "precision_tolerances",
    "dump_file_prefix",
    "absolute_precision",
    "input_ori_formats",
    "output_ori_formats",
    "output_shape_unknown_indexes",
};

static void note_unused_cells(table *table, list_row *row)
{
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        cell(table, remarks[i]);
    text unused = {""};
    for (size_t i = 0; i < min_size(table->row.count, table->header.count); i++) {
        const char *typed = table->row.cells[i];
        if (!table->is_used[i] && *typed && !same_word(typed, "()") && !same_word(typed, "None"))
            text_append(&unused, "%s\"%s\"", *unused.chars ? ", " : "", table->header.cells[i]);
    }
    if (*unused.chars)
        note_row(row, "columns that are not used: %s", unused.chars);
    if (table->row.count < table->header.count)
        note_row(row, "the row ends before the column \"%.64s\"",
                 table->header.cells[table->row.count]);
}

/* Cells past the header's last are the sign that the others have moved. */
static bool has_surplus_cells(const table *table)
{
    for (size_t i = table->header.count; i < table->row.count; i++)
        if (*table->row.cells[i])
            return true;
    return false;
}

static ascq_status read_table_rows(table *table, list_reader *reader, ascq_error *error)
{
    const bool is_ttk = is_ttk_header(table);
    if (!is_ttk)
        TRY(check_shapes_defaults(&reader->defaults, error));
    for (;;) {
        bool has_row = false;
        TRY(next_row(table, &has_row, error));
        if (!has_row)
            return ASCQ_OK;
        list_row row = new_row(table->line);
        const ascq_status status =
            is_ttk ? read_ttk_row(table, &row) : read_shapes_row(table, &reader->defaults, &row);
        if (has_surplus_cells(table))
            set_error(&row.refusal, ASCQ_INVALID,
                      "the row has %zu cells, but the header has %zu; a cell that holds the "
                      "separator must be in double quotes",
                      table->row.count, table->header.count);
        else if (status == ASCQ_OK)
            note_unused_cells(table, &row);
        TRY(deliver_row(reader, &row, error));
    }
}

static bool is_known_header(const table *table)
{
    return is_ttk_header(table) || is_shapes_header(table);
}

static bool starts_as_json(const char *bytes, size_t size)
{
    size_t at = 0;
    while (at < size && isspace((unsigned char)bytes[at]))
        at++;
    return at < size && (bytes[at] == '[' || bytes[at] == '{');
}

static ascq_status read_rows(const char *bytes, size_t size, list_reader *reader, ascq_error *error)
{
    table table;
    bool is_table = false;
    ascq_status status = open_table(&table, bytes, size, is_known_header, &is_table, error);
    if (status == ASCQ_OK && is_table)
        status = read_table_rows(&table, reader, error);
    close_table(&table);
    if (is_table)
        return status;
    if (starts_as_json(bytes, size))
        return read_atk_list(bytes, size, reader, error);
    if (table.oversized_line.status != ASCQ_OK)
        return refuse(error, "%s", table.oversized_line.message);
    return refuse(error,
                  "no line is the header of a case list: TTK's has op_name and "
                  "input_shapes, or api_name and tensor_view_shapes, and that of MC2 shapes "
                  "has M, K and N, within the first %d lines; ATK's list is a JSON array",
                  MAX_TITLE_LINES);
}

ascq_status read_list(const char *bytes, size_t size, list_reader *reader, ascq_error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (size > MAX_LIST_BYTES)
        return refuse(error, "it has %zu bytes, but the limit is %d", size, MAX_LIST_BYTES);
    if (size && memchr(bytes, 0, size))
        return refuse(error, "it has NUL bytes, as UTF-16 text and workbooks do, but it must be "
                             "CSV or JSON in UTF-8; save it as that");
    const size_t skipped = size >= 3 && memcmp(bytes, byte_order_mark, 3) == 0 ? 3 : 0;
    reader->row_count = 0;
    if (size > skipped)
        TRY(read_rows(bytes + skipped, size - skipped, reader, error));
    return reader->row_count ? ASCQ_OK : refuse(error, "the list has no rows");
}
