#include "cli/files/signature.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tensor_header header = {0};
    ascq_error error = {0};
    if (is_accepted(parse_npy_header(data, size, &header, &error), &error))
        require_data_inside(&header, size);
    is_accepted(require_format(data, size, FILE_RAW, &error), &error);
    return 0;
}
