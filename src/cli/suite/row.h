/* One row of a case list, whatever its kind, and the fields that the kinds share. */
#ifndef ASCQ_CLI_SUITE_ROW_H
#define ASCQ_CLI_SUITE_ROW_H

#include "ascq/generate.h"
#include "cli/suite/literal.h"
#include "cli/suite/vendor_ops.h"

typedef struct {
    bool is_given;
    ascq_tensor tensor; /* Without data. */
    ascq_distribution distribution;
    json_t *planted;  /* Values that must appear among the random ones, or NULL. */
    json_t *elements; /* Every element's value, or NULL. */
} row_input;

typedef struct {
    char *name; /* The list's own bytes. */
    size_t line;
    const char *case_file; /* In a folder of cases; the row then has only its name. */
    bool takes_defaults;   /* Its operator and dtype are the command line's. */
    bool is_disabled;      /* The list switches the row off. */
    ascq_error refusal;    /* Unless this is ASCQ_OK, what follows may be incomplete. */
    json_t *notes;         /* Strings: where the case is not quite what the row says. */
    const ascq_op *op;
    vendor_op form;
    uint32_t named_socs; /* The chips that the row asks for, and those that it rules out. */
    uint32_t barred_socs;
    int ranks; /* 0 if the row does not say. */
    row_input inputs[ASCQ_MAX_INPUTS];
    ascq_attrs attrs;
    uint32_t given_attrs;
    json_t *attr_ranges[MAX_ATTRS]; /* What to draw an attribute from, or NULL. */
    uint32_t declared_outputs;
    ascq_tensor outputs[ASCQ_MAX_OUTPUTS]; /* `ndim` is -1 where only the dtype is declared. */
} list_row;

list_row new_row(size_t line);
void free_row(list_row *row);

void name_row(list_row *row, const char *format, ...) PRINTF_LIKE(2);
void note_row(list_row *row, const char *format, ...) PRINTF_LIKE(2);

/* The functions below leave the cause of a failure in `row->refusal`. */

ascq_status set_row_op(list_row *row, const char *name);

ascq_status read_row_dtype(list_row *row, const json_t *name, ascq_dtype *dtype);

/* An array of the range's ends, and then of values to plant; or one value. */
ascq_status read_range(list_row *row, json_t *range, row_input *input);

/* False for a number that an integer dtype does not hold. A float dtype takes the nearest. */
bool takes_value(ascq_dtype dtype, const json_t *value);

/* Sets an attribute, or the elements of the input of that name. None leaves the default. */
ascq_status set_row_attr(list_row *row, const char *name, json_t *value);

#endif
