#include "cli/suite/literal.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *value = NULL;
    ascq_error error = {0};
    if (!is_accepted(parse_literal((const char *)data, size, &value, &error), &error))
        return 0;
    MUST(value);
    literal_text(value);
    literal_number(value, &(double){0});
    json_decref(value);
    return 0;
}
