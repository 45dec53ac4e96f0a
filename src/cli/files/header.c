#include "cli/files/header.h"

#include "cli/files/tensor_file.h"
#include "cli/files/tensor_spec.h"
#include "core/util.h"

ascq_status parse_note(const char *note, tensor_header *header, ascq_error *error)
{
    const char *rest = NULL;
    if (parse_tensor_fields(note, &header->note, &rest, NULL) != ASCQ_OK || *rest ||
        check_tensor("", &header->note, NULL) != ASCQ_OK)
        return refuse(error, "its ascq note is \"%.64s\", but it must be DTYPE:SHAPE", note);
    header->has_note = true;
    return ASCQ_OK;
}

size_t stored_bits(const tensor_header *header)
{
    if (header->stored.dtype != ASCQ_NO_DTYPE)
        return (size_t)ascq_dtype_bits(header->stored.dtype);
    return header->has_16_bit_integers ? 16 : 8;
}

/* FRACTAL_NZ as the row-major [..., strips, padded rows, strip]; 0 is the usual strip. */
static ascq_tensor nz_storage_shape(const ascq_tensor *tensor, size_t strip)
{
    const size_t width = strip ? strip : usual_strip(tensor->dtype);
    const size_t rows = round_up((size_t)tensor->shape[tensor->ndim - 2], NZ_ROW_MULTIPLE);
    ascq_tensor stored = with_last_dim(tensor, tensor->dtype, rows);
    stored.shape[stored.ndim - 2] = (int64_t)ceil_div(last_dim(tensor), width);
    if (stored.ndim == ASCQ_MAX_DIMS)
        stored.shape[stored.ndim - 1] *= (int64_t)width;
    else
        stored.shape[stored.ndim++] = (int64_t)width;
    return stored;
}

ascq_tensor as_stored(const ascq_tensor *tensor)
{
    const ascq_tensor plain = ascq_tensor_of(tensor->dtype, tensor->ndim, tensor->shape, NULL, 0);
    return storage_bytes(&plain) == storage_bytes(tensor) ? plain : nz_storage_shape(tensor, 0);
}

ascq_tensor form_to_read(const ascq_tensor *tensor, size_t strip)
{
    return bytes_with_strip(tensor, strip) == storage_bytes(tensor)
               ? *tensor
               : nz_storage_shape(tensor, strip);
}

ascq_tensor form_to_write(const ascq_tensor *tensor, size_t strip)
{
    const bool is_padded = as_stored(tensor).ndim != tensor->ndim;
    return is_padded && strip && strip != usual_strip(tensor->dtype)
               ? nz_storage_shape(tensor, strip)
               : form_to_read(tensor, strip);
}
