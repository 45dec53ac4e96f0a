/* The values of a row's inputs. */
#ifndef ASCQ_CLI_SUITE_INPUTS_H
#define ASCQ_CLI_SUITE_INPUTS_H

#include "cli/golden.h"
#include "cli/suite/row.h"

typedef struct {
    const list_row *row;
    ascq_recipe recipe;
    bool uses_ranges;
} row_data;

/* `kind`, unless it is NULL, replaces the row's ranges. */
row_data data_of_row(list_row *row, uint64_t seed, const ascq_data_kind *kind);

/* Its context is a row_data. */
input_maker make_row_inputs;

/* Adds the warnings of a golden that tests nothing, from a few of its rows computed in memory. Adds
 * none if the row has no ranges, or cannot be made small. */
void foresee_degenerate(const row_data *data, test_case *test);

#endif
