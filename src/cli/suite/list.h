/* Reading a case list of any kind. */
#ifndef ASCQ_CLI_SUITE_LIST_H
#define ASCQ_CLI_SUITE_LIST_H

#include "cli/suite/row.h"
#include "cli/suite/table.h"

enum {
    MAX_LIST_BYTES = 64 << 20,
    MAX_LIST_ROWS = 100000
};

/* What a list of MC2 shapes leaves to the command line. */
typedef struct {
    const ascq_op *op;
    ascq_dtype dtype;
    int ranks;
    json_t *attrs; /* An object, or NULL. */
} list_defaults;

/* Gets each row in turn, also one that is refused. A failure ends the reading. */
typedef ascq_status row_visitor(void *context, list_row *row, ascq_error *error);

typedef struct {
    list_defaults defaults;
    row_visitor *visit;
    void *context;
    size_t row_count; /* So far. */
} list_reader;

/* Tells the kind from the content. Fails for what spoils the whole list. */
ascq_status read_list(const char *bytes, size_t size, list_reader *reader, ascq_error *error);

/* Each case.json under `folder` is a row, and so is any other JSON file that is not beside one.
 * Leaves out hidden folders, and those in `skipped`, which ends with NULL. */
ascq_status read_case_tree(const char *folder, const char *const skipped[], list_reader *reader,
                           ascq_error *error);

/* For the readers of each kind. */

/* Hands a row to the visitor, and frees it. */
ascq_status deliver_row(list_reader *reader, list_row *row, ascq_error *error);

/* TRUE, 1 or yes, and their opposites. An empty cell leaves `*value`. */
ascq_status read_switch(table *table, const char *column, list_row *row, bool *value);

header_test is_ttk_header;
ascq_status read_ttk_row(table *table, list_row *row);

header_test is_shapes_header;
ascq_status check_shapes_defaults(const list_defaults *defaults, ascq_error *error);
ascq_status read_shapes_row(table *table, const list_defaults *defaults, list_row *row);

ascq_status read_atk_list(const char *bytes, size_t size, list_reader *reader, ascq_error *error);

#endif
