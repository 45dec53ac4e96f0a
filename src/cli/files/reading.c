#include "cli/files/reading.h"

#include "core/dtype.h"
#include "core/util.h"

#define NIBBLE_DTYPES (FP4_DTYPES | DTYPE(ASCQ_INT4))
#define BYTE_CODES (DTYPE(ASCQ_HIFLOAT8) | DTYPE(ASCQ_FLOAT8_E8M0))

enum {
    BLOCK_BYTES = 32,      /* A kernel writes whole blocks. */
    ALLOCATION_BYTES = 512 /* Frameworks allocate in multiples of this. */
};

/* The dtypes that a header's own can stand for, if one of them is wanted. */
static dtype_set carried_by(const tensor_header *header)
{
    const ascq_dtype stored = header->stored.dtype;
    const dtype_set small = FP8_DTYPES | BYTE_CODES | NIBBLE_DTYPES;
    if (stored == ASCQ_NO_DTYPE)
        return header->has_16_bit_integers ? HALF_DTYPES : small;
    if (stored == ASCQ_INT8 || stored == ASCQ_INT32)
        return DTYPE(stored) | DTYPE(ASCQ_INT4);
    if (stored == ASCQ_INT64)
        return PACKED_DTYPES;
    return DTYPE(stored) | (stored == ASCQ_UINT8 ? small : 0);
}

/* Those that it may stand for unasked: what frameworks have no other way to hold. */
static dtype_set implied_by(const tensor_header *header)
{
    if (header->stored.dtype == ASCQ_UINT8)
        return BYTE_CODES | NIBBLE_DTYPES;
    return header->stored.dtype == ASCQ_NO_DTYPE && !header->has_16_bit_integers
               ? carried_by(header)
               : 0;
}

static text header_text(const tensor_header *header)
{
    if (header->stored.dtype != ASCQ_NO_DTYPE)
        return tensor_text(&header->stored);
    text described = {""};
    text_append(&described, "%s, %s",
                header->has_16_bit_integers ? "16-bit integers"
                                            : "a one-byte dtype of ml_dtypes or en_dtypes",
                shape_text(&header->stored).chars);
    return described;
}

/* How many elements of `dtype` lie in one of the header's. */
static int64_t packing(const tensor_header *header, ascq_dtype dtype)
{
    const bool packs =
        dtype_in(header->stored.dtype, INTEGER_DTYPES) && dtype_in(dtype, NIBBLE_DTYPES);
    return packs ? (int64_t)stored_bits(header) / 4 : 1;
}

/* The header's shape, in elements of `dtype`. */
static ascq_tensor held_as(const tensor_header *header, ascq_dtype dtype)
{
    ascq_tensor held = header->stored;
    if (held.ndim == 0 && packing(header, dtype) > 2)
        held.shape[held.ndim++] = 1;
    if (held.ndim > 0)
        held.shape[held.ndim - 1] *= packing(header, dtype);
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
    if (!dtype_in(tensor->dtype, carried_by(header)))
        return false;
    if (tensor->layout == ASCQ_FRACTAL_NZ)
        return holds_nz(&held, tensor);
    const bool is_odd_run = packing(header, tensor->dtype) == 2 && header->stored.ndim == 1 &&
                            (tensor->ndim == 0 || last_dim(tensor) % 2);
    if (is_odd_run)
        return header->bytes == storage_bytes(tensor);
    return same_shape(&held, tensor) || flattens_to(&held, tensor) || flattens_to(tensor, &held);
}

static ascq_tensor squeezed(const ascq_tensor *tensor)
{
    ascq_tensor result = {.dtype = tensor->dtype};
    for (int i = 0; i < tensor->ndim; i++)
        if (tensor->shape[i] != 1)
            result.shape[result.ndim++] = tensor->shape[i];
    return result;
}

static int count_axes(const ascq_tensor *tensor, int64_t length)
{
    int count = 0;
    for (int i = 0; i < tensor->ndim; i++)
        count += tensor->shape[i] == length;
    return count;
}

static bool has_axes_in_another_order(const ascq_tensor *one, const ascq_tensor *other)
{
    const ascq_tensor a = squeezed(one);
    const ascq_tensor b = squeezed(other);
    for (int i = 0; i < a.ndim; i++)
        if (count_axes(&a, a.shape[i]) != count_axes(&b, a.shape[i]))
            return false;
    return a.ndim == b.ndim && !same_shape(&a, &b);
}

/* Packed elements may have been transposed before they were packed, or after. */
static bool holds_transposed(const tensor_header *header, const ascq_tensor *tensor)
{
    const ascq_tensor held = held_as(header, tensor->dtype);
    ascq_tensor packed = *tensor;
    if (packed.ndim > 0)
        packed.shape[packed.ndim - 1] /= packing(header, tensor->dtype);
    return has_axes_in_another_order(&held, tensor) ||
           has_axes_in_another_order(&header->stored, &packed);
}

/* In FRACTAL_NZ only a flat run will do, since any other shape speaks of another order. */
static bool holds_as_many(const tensor_header *header, const ascq_tensor *tensor)
{
    const ascq_tensor held = held_as(header, tensor->dtype);
    if (!dtype_in(tensor->dtype, carried_by(header)))
        return false;
    if (tensor->layout == ASCQ_FRACTAL_NZ)
        return held.ndim == 1 && storage_bytes(&held) == storage_bytes(tensor);
    return element_count(&held) == element_count(tensor);
}

static ascq_status apply_note(const tensor_header *header, ascq_tensor *tensor, ascq_error *error)
{
    const ascq_tensor *note = &header->note;
    if (tensor->dtype == header->stored.dtype && tensor->dtype != note->dtype &&
        tensor->dtype != ASCQ_NO_DTYPE)
        return ASCQ_OK; /* The packed tensor itself is wanted. */
    const bool was_described = is_described(tensor);
    const ascq_tensor wanted = *tensor;
    if (tensor->dtype == ASCQ_NO_DTYPE)
        tensor->dtype = note->dtype;
    if (tensor->ndim == UNKNOWN_NDIM)
        take_shape(tensor, note);
    if (!was_described && tensor->layout == ASCQ_ND)
        tensor->layout = note->layout;
    const bool is_storage = note->layout == ASCQ_ND && note->ndim > tensor->ndim;
    if (tensor->dtype != note->dtype || (tensor->layout != note->layout && !is_storage))
        return refuse(error, "it holds %s, but %s is expected", tensor_text(note).chars,
                      tensor_text(was_described ? &wanted : tensor).chars);
    return ASCQ_OK;
}

ascq_status reconcile(const tensor_header *header, leeway leeway, tensor_file *file,
                      ascq_error *error)
{
    ascq_tensor *tensor = &file->tensor;
    if (header->has_note)
        TRY(apply_note(header, tensor, error));
    if (tensor->dtype == ASCQ_NO_DTYPE)
        tensor->dtype = header->stored.dtype;
    if (tensor->dtype == ASCQ_NO_DTYPE && header->has_16_bit_integers)
        return refuse(error,
                      "it holds %s; if those are the bits of bfloat16 or float16, give that dtype, "
                      "as in bfloat16:FILE",
                      header_text(header).chars);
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
    if (holds(header, tensor))
        return ASCQ_OK;
    const bool has_as_many = leeway & MAY_BE_RESHAPED && holds_as_many(header, tensor);
    if (!has_as_many || holds_transposed(header, tensor))
        return refuse(error, "it holds %s, but %s is expected%s", header_text(header).chars,
                      tensor_text(tensor).chars,
                      has_as_many ? "; it looks transposed, so transpose it back, or save it flat "
                                    "if its elements are in order"
                                  : "");
    text_append(&file->remark, "it holds %s, which is read in row-major order as %s",
                header_text(header).chars, tensor_text(tensor).chars);
    return ASCQ_OK;
}

/* FRACTAL_NZ has padding of its own, and another size there means another strip. */
static bool is_padded(size_t bytes, const ascq_tensor *tensor)
{
    const size_t needed = storage_bytes(tensor);
    return tensor->layout == ASCQ_ND &&
           (bytes == round_up(needed, BLOCK_BYTES) || bytes == round_up(needed, ALLOCATION_BYTES));
}

ascq_status reconcile_raw(leeway leeway, tensor_file *file, ascq_error *error)
{
    ascq_tensor *tensor = &file->tensor;
    const size_t bytes = file->map.bytes;
    if (tensor->dtype == ASCQ_NO_DTYPE)
        return refuse(error, "a raw file does not say its dtype and shape; give them, as in "
                             "float16:4x32:FILE");
    if (tensor->ndim == UNKNOWN_NDIM) {
        tensor->ndim = 1;
        tensor->shape[0] = (int64_t)ceil_div(bytes * 8, (size_t)ascq_dtype_bits(tensor->dtype));
    }
    TRY(check_tensor("the tensor", tensor, error));
    const size_t needed = storage_bytes(tensor);
    if (bytes == needed)
        return ASCQ_OK;
    if (!(leeway & MAY_BE_PADDED && is_padded(bytes, tensor)))
        return refuse(error, "it has %zu bytes, but %s needs %zu", bytes, tensor_text(tensor).chars,
                      needed);
    text_append(&file->remark, "%s needs %zu of its %zu bytes; the rest is taken for padding",
                tensor_text(tensor).chars, needed, bytes);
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
    tensor_file reading = {.tensor = *wanted};
    const ascq_status literal = reconcile(header, EXACTLY, &reading, error);
    *readings = (reading_list){.has_literal = literal == ASCQ_OK};
    if (readings->has_literal)
        add_reading(readings, reading.tensor, shape_is_open);
    const bool dtype_is_open = wanted->dtype == ASCQ_NO_DTYPE && !header->has_note;
    for (int i = 0; dtype_is_open && ascq_dtype_at(i) != ASCQ_NO_DTYPE; i++) {
        reading.tensor = *wanted;
        reading.tensor.dtype = ascq_dtype_at(i);
        if (dtype_in(reading.tensor.dtype, implied_by(header)) &&
            reconcile(header, EXACTLY, &reading, NULL) == ASCQ_OK)
            add_reading(readings, reading.tensor, shape_is_open);
    }
    return readings->count ? ASCQ_OK : literal;
}
