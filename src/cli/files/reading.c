#include "cli/files/reading.h"

#include "core/dtype.h"
#include "core/util.h"

#define PACKED_DTYPES (FP4_DTYPES | DTYPE(ASCQ_INT4))
#define BYTE_CODES (DTYPE(ASCQ_HIFLOAT8) | DTYPE(ASCQ_FLOAT8_E8M0))

/* The dtypes that a header's own can stand for. */
static dtype_set carried_by(ascq_dtype stored)
{
    if (stored == ASCQ_NO_DTYPE)
        return FP8_DTYPES | BYTE_CODES | PACKED_DTYPES;
    return DTYPE(stored) | (stored == ASCQ_UINT8 ? BYTE_CODES | PACKED_DTYPES : 0);
}

static text header_text(const tensor_header *header)
{
    if (header->stored.dtype != ASCQ_NO_DTYPE)
        return tensor_text(&header->stored);
    text described = {""};
    text_append(&described, "a one-byte dtype of ml_dtypes or en_dtypes, %s",
                shape_text(&header->stored).chars);
    return described;
}

/* The header's shape, in elements of `dtype`. */
static ascq_tensor held_as(const tensor_header *header, ascq_dtype dtype)
{
    ascq_tensor held = header->stored;
    if (held.dtype == ASCQ_UINT8 && dtype_in(dtype, PACKED_DTYPES) && held.ndim > 0)
        held.shape[held.ndim - 1] *= 2;
    held.dtype = dtype;
    return held;
}

/* Whether MX scales of the shape `pairs`, [..., G, 2], are `flat`, [..., 2G]. */
static bool flattens_to(const ascq_tensor *pairs, const ascq_tensor *flat)
{
    if (pairs->dtype != ASCQ_FLOAT8_E8M0 || pairs->ndim < 2 || last_dim(pairs) != 2)
        return false;
    ascq_tensor merged = *pairs;
    merged.shape[--merged.ndim - 1] *= 2;
    return same_shape(&merged, flat);
}

/* FRACTAL_NZ is saved in its logical shape, or in a storage shape with any strip. */
static bool holds_nz(const ascq_tensor *held, const ascq_tensor *tensor)
{
    const size_t leading = (size_t)tensor->ndim - 2;
    const bool is_storage = (held->ndim > tensor->ndim || held->ndim == ASCQ_MAX_DIMS) &&
                            memcmp(held->shape, tensor->shape, leading * sizeof *held->shape) == 0;
    return (is_storage || same_shape(held, tensor)) && storage_bytes(held) == storage_bytes(tensor);
}

static bool holds(const tensor_header *header, const ascq_tensor *tensor)
{
    const ascq_tensor held = held_as(header, tensor->dtype);
    if (!dtype_in(tensor->dtype, carried_by(header->stored.dtype)))
        return false;
    if (tensor->layout == ASCQ_FRACTAL_NZ)
        return holds_nz(&held, tensor);
    const bool is_odd_run = header->stored.dtype == ASCQ_UINT8 && header->stored.ndim == 1 &&
                            dtype_in(tensor->dtype, PACKED_DTYPES) &&
                            (tensor->ndim == 0 || last_dim(tensor) % 2);
    if (is_odd_run)
        return header->bytes == storage_bytes(tensor);
    return same_shape(&held, tensor) || flattens_to(&held, tensor) || flattens_to(tensor, &held);
}

static ascq_status apply_note(const tensor_header *header, ascq_tensor *tensor, ascq_error *error)
{
    const ascq_tensor *note = &header->note;
    if (tensor->dtype == header->stored.dtype && tensor->dtype != note->dtype &&
        tensor->dtype != ASCQ_NO_DTYPE)
        return ASCQ_OK; /* The carrier itself is wanted. */
    const bool was_described = is_described(tensor);
    const ascq_tensor wanted = *tensor;
    if (tensor->dtype == ASCQ_NO_DTYPE)
        tensor->dtype = note->dtype;
    if (tensor->ndim == UNKNOWN_NDIM)
        take_shape(tensor, note);
    if (!was_described && tensor->layout == ASCQ_ND)
        tensor->layout = note->layout;
    if (tensor->dtype != note->dtype || tensor->layout != note->layout)
        return refuse(error, "it holds %s, but %s is expected", tensor_text(note).chars,
                      tensor_text(was_described ? &wanted : tensor).chars);
    return ASCQ_OK;
}

ascq_status reconcile(const tensor_header *header, ascq_tensor *tensor, ascq_error *error)
{
    if (header->has_note)
        TRY(apply_note(header, tensor, error));
    if (tensor->dtype == ASCQ_NO_DTYPE)
        tensor->dtype = header->stored.dtype;
    if (tensor->dtype == ASCQ_NO_DTYPE)
        return refuse(error,
                      "it holds %s, and NumPy does not record which; give the dtype, as in "
                      "float8_e4m3fn:FILE",
                      header_text(header).chars);
    if (tensor->ndim == UNKNOWN_NDIM) {
        const ascq_tensor held = held_as(header, tensor->dtype);
        take_shape(tensor, &held);
    }
    TRY(check_tensor("the tensor", tensor, error));
    if (!holds(header, tensor))
        return refuse(error, "it holds %s, but %s is expected", header_text(header).chars,
                      tensor_text(tensor).chars);
    return ASCQ_OK;
}

ascq_status reconcile_raw(size_t bytes, ascq_tensor *tensor, ascq_error *error)
{
    if (tensor->dtype == ASCQ_NO_DTYPE)
        return refuse(error, "a raw file does not say its dtype and shape; give them, as in "
                             "float16:4x32:FILE");
    if (tensor->ndim == UNKNOWN_NDIM) {
        tensor->ndim = 1;
        tensor->shape[0] = (int64_t)ceil_div(bytes * 8, (size_t)ascq_dtype_bits(tensor->dtype));
    }
    TRY(check_tensor("the tensor", tensor, error));
    if (bytes != storage_bytes(tensor))
        return refuse(error, "it has %zu bytes, but %s needs %zu", bytes, tensor_text(tensor).chars,
                      storage_bytes(tensor));
    return ASCQ_OK;
}

static void add_reading(reading_list *readings, ascq_tensor tensor, bool shape_is_open)
{
    readings->items[readings->count++] = tensor;
    if (shape_is_open && tensor.dtype == ASCQ_FLOAT8_E8M0 && tensor.ndim > 0 &&
        tensor.ndim < ASCQ_MAX_DIMS && last_dim(&tensor) % 2 == 0) {
        tensor.shape[tensor.ndim - 1] /= 2;
        tensor.shape[tensor.ndim++] = 2;
        readings->items[readings->count++] = tensor;
    }
}

ascq_status header_readings(const tensor_header *header, const ascq_tensor *wanted,
                            reading_list *readings, ascq_error *error)
{
    const bool shape_is_open = wanted->ndim == UNKNOWN_NDIM;
    ascq_tensor reading = *wanted;
    const ascq_status literal = reconcile(header, &reading, error);
    *readings = (reading_list){.has_literal = literal == ASCQ_OK};
    if (readings->has_literal)
        add_reading(readings, reading, shape_is_open);
    const bool dtype_is_open = wanted->dtype == ASCQ_NO_DTYPE && !header->has_note;
    for (int i = 0; dtype_is_open && ascq_dtype_at(i) != ASCQ_NO_DTYPE; i++) {
        reading = *wanted;
        reading.dtype = ascq_dtype_at(i);
        if (reading.dtype != header->stored.dtype && reconcile(header, &reading, NULL) == ASCQ_OK)
            add_reading(readings, reading, shape_is_open);
    }
    return readings->count ? ASCQ_OK : literal;
}
