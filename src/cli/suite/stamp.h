/* The hidden file that marks a case folder as finished, and says what it was made from. */
#ifndef ASCQ_CLI_SUITE_STAMP_H
#define ASCQ_CLI_SUITE_STAMP_H

#include "cli/case.h"
#include "cli/suite/row.h"

#define STAMP_NAME ".finished"

/* All that decides a row's case, but for the seed and --data. Call it before the files are named.
 */
json_t *row_definition(const list_row *row, const test_case *test);

/* NULL if the folder has none. Its "recipe" is the one that write_stamp got. */
json_t *read_stamp(const char *folder);

/* Whether each file that the stamp lists is there, whole, and no newer than the stamp. */
bool files_are_untouched(const char *folder, const json_t *stamp);

/* Adds the stamp's warnings of the data. */
void recall_warnings(const json_t *stamp, test_case *test);

/* Stamps a folder that `test` has just been written to. */
ascq_status write_stamp(const char *folder, json_t *recipe, const test_case *test,
                        ascq_error *error);

#endif
