/* What the libFuzzer targets share. Beside the sanitizers, each asserts what its parser promises.
 */
#ifndef ASCQ_TESTS_FUZZ_H
#define ASCQ_TESTS_FUZZ_H

#include "cli/case.h"
#include "cli/files/reading.h"
#include "support/sample.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MUST(claim) ((claim) ? (void)0 : give_up("it is not so that %s", #claim))

/* Whether the status is ASCQ_OK. Any other must come with its message. */
static inline bool is_accepted(ascq_status status, const ascq_error *error)
{
    MUST(status == ASCQ_OK || (error->status == status && *error->message));
    return status == ASCQ_OK;
}

static inline void require_data_inside(const tensor_header *header, size_t file_bytes)
{
    MUST(header->offset <= file_bytes && header->bytes <= file_bytes - header->offset);
    size_t needed = 0;
    if (header->stored.dtype != ASCQ_NO_DTYPE)
        MUST(ascq_tensor_bytes(&header->stored, &needed, NULL) == ASCQ_OK);
    MUST(needed <= header->bytes);
    for (int i = 0; ascq_dtype_at(i) != ASCQ_NO_DTYPE; i++) {
        tensor_file file = {.tensor = unknown_tensor()};
        file.tensor.dtype = ascq_dtype_at(i);
        if (reconcile(header, AS_DUMPED, &file, NULL) == ASCQ_OK)
            MUST(storage_bytes(&file.tensor) <= header->bytes);
    }
}

/* Plans a case without opening a file. What is then written of it must read back to that plan. */
static inline void plan_and_read_back(test_case *test)
{
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        if (test->inputs[i].given && !is_described(&test->inputs[i].tensor))
            return;
    ascq_error error = {0};
    if (!is_accepted(plan_case(test, NULL, &error), &error))
        return;
    static test_case again;
    char *written = case_text(test);
    MUST(written);
    if (parse_case(written, strlen(written), &again, &error) || plan_case(&again, NULL, &error))
        give_up("%s\ndoes not read back: %s", written, error.message);
    MUST(again.plan.key_row == test->plan.key_row);
    free(written);
}

#endif
