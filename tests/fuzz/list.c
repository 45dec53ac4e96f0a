/* Case lists of every kind, as far as each row's plan. */
#include "cli/suite/list.h"
#include "cli/suite/settle.h"
#include "fuzz/fuzz.h"

static ascq_status plan_row(void *context, list_row *row, ascq_error *error)
{
    (void)context;
    static test_case test;
    const invocation call = {.options = ASCQ_OPTIONS_INIT, .error = error};
    if (is_accepted(row->refusal.status, &row->refusal) && !row->is_disabled)
        is_accepted(settle_row(row, &call, 0, &test), &row->refusal);
    return ASCQ_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    list_reader reader = {.defaults = {.dtype = ASCQ_FLOAT16, .ranks = 2}, .visit = plan_row};
    ascq_error error = {0};
    MUST(ascq_op_find("matmul_reduce_scatter", &reader.defaults.op, NULL) == ASCQ_OK);
    is_accepted(read_list((const char *)data, size, &reader, &error), &error);
    return 0;
}
