/* The first byte chooses the operator, and the rest is an element such as y[3,17]. */
#include "ascq/explain.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const ascq_op *op = size ? ascq_op_at(data[0]) : NULL;
    char *words = op ? strndup((const char *)data + 1, size - 1) : NULL;
    ascq_element element;
    ascq_error error = {0};
    if (words && is_accepted(ascq_element_parse(op, words, &element, &error), &error)) {
        MUST(element.output >= 0 && element.output < op->output_count);
        MUST(element.ndim >= 0 && element.ndim <= ASCQ_MAX_DIMS);
    }
    free(words);
    return 0;
}
