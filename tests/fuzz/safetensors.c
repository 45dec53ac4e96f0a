#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int is_named = 0; is_named < 2; is_named++) {
        tensor_header header = {0};
        ascq_error error = {0};
        const char *name = is_named ? "x" : NULL;
        if (is_accepted(parse_safetensors_header(data, size, name, &header, &error), &error))
            require_data_inside(&header, size);
    }
    return 0;
}
