#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static test_case test;
    ascq_error error = {0};
    if (is_accepted(parse_case((const char *)data, size, &test, &error), &error))
        plan_and_read_back(&test);
    return 0;
}
