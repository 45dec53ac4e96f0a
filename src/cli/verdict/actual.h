/* Finding and mapping the files of a device's outputs. */
#ifndef ASCQ_CLI_VERDICT_ACTUAL_H
#define ASCQ_CLI_VERDICT_ACTUAL_H

#include "cli/verdict/judge.h"

typedef struct {
    rank_range ranks;
    /* For ascq_check: NULL, or a tensor for each of `ranks`, without data if it is not given. */
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS];
    ascq_tensor *tensors;
    tensor_file *files;
} actual_data;

/* Puts the name of each output's file in `found`. Close `data` whatever the status. */
ascq_status open_actual_data(const test_case *test, const check_request *request, rank_range ranks,
                             actual_data *data, path found[ASCQ_MAX_OUTPUTS], ascq_error *error);

/* Takes one that is zeroed. */
void close_actual_data(actual_data *data);

#endif
