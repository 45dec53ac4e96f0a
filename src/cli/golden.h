/* Writing the goldens of a case, and making a whole case folder. */
#ifndef ASCQ_CLI_GOLDEN_H
#define ASCQ_CLI_GOLDEN_H

#include "cli/case.h"

typedef struct {
    const char *folder;
    file_format format; /* Of the files that the case does not name. */
    team *team;         /* team_alone(), or one rank a process. */
    progress_bar *bar;  /* May be NULL. */
    /* A suite's: stamps the new files before another run can replace them. May be NULL. */
    ascq_status (*seal)(void *context, ascq_error *error);
    void *seal_context;
} destination;

/* Fills the inputs of `call`, which have their buffers, one tensor for each of `ranks`. Where ranks
 * share an input (bit i of `shared`), their tensors have one buffer, to be filled as rank 0's. */
typedef ascq_status input_maker(void *context, const ascq_call *call, const ascq_options *options,
                                rank_range ranks, uint32_t shared, ascq_error *error);

/* Both take a planned case, name the files that it leaves unnamed, and add to its warnings. */

/* Computes the outputs from the case's input files. */
ascq_status write_goldens(test_case *test, const destination *to, ascq_error *error);

/* Writes inputs, outputs and case.json. An input whose `file` is set and lacks "{rank}" is shared
 * by all ranks. */
ascq_status write_case_folder(test_case *test, const destination *to, input_maker *make,
                              void *context, ascq_error *error);

/* Applies each --name TENSOR=FILE, and reads --out and --format. Inputs can be named only if they
 * are to be written. */
ascq_status read_destination(const invocation *call, bool writes_inputs, test_case *test,
                             destination *to);

/* The warnings, and what was written; on rank 0 only. */
void report_written(const invocation *call, const test_case *test, const destination *to);

/* The disk that write_case_folder needs for all ranks. */
uint64_t case_folder_bytes(const test_case *test, file_format format);

/* Warns if a sample of an output is mostly zero, non-finite or saturated. */
void warn_if_degenerate(test_case *test, int output, const ascq_tensor *ranks, int rank_count);

#endif
