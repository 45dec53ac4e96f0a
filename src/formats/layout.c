#include "ascq/layout.h"

#include "core/tensor.h"
#include "formats/element.h"

enum {
    WIDEST_STRIP = 256
};

static ascq_status check_packing(const void *codes, size_t count, const void *packed,
                                 ascq_error *error)
{
    if (count == 0)
        return ASCQ_OK;
    REQUIRE_POINTER(error, codes);
    REQUIRE_POINTER(error, packed);
    if (count > ASCQ_MAX_ELEMENTS)
        return refuse(error, "count is %zu, but at most 2^48 elements are allowed", count);
    if (ranges_overlap(codes, count, packed, ceil_div(count, 2)))
        return refuse(error, "codes and packed overlap, but they must be apart");
    return ASCQ_OK;
}

ascq_status ascq_pack4(const void *codes, size_t count, void *packed, ascq_error *error)
{
    TRY(check_packing(codes, count, packed, error));
    const uint8_t *restrict from = codes;
    uint8_t *restrict to = packed;
    for (size_t i = 0; i < count / 2; i++)
        to[i] = (uint8_t)((from[2 * i] & 0xF) | from[2 * i + 1] << 4);
    if (count % 2)
        to[count / 2] = from[count - 1] & 0xF;
    return ASCQ_OK;
}

ascq_status ascq_unpack4(const void *packed, size_t count, void *codes, ascq_error *error)
{
    TRY(check_packing(codes, count, packed, error));
    const uint8_t *restrict from = packed;
    uint8_t *restrict to = codes;
    for (size_t i = 0; i < count / 2; i++) {
        to[2 * i] = from[i] & 0xF;
        to[2 * i + 1] = from[i] >> 4;
    }
    if (count % 2)
        to[count - 1] = from[count / 2] & 0xF;
    return ASCQ_OK;
}

ascq_status ascq_nz_bytes(const ascq_tensor *tensor, int strip, size_t *bytes, ascq_error *error)
{
    REQUIRE_POINTER(error, tensor);
    REQUIRE_POINTER(error, bytes);
    ascq_tensor as_nz = *tensor;
    as_nz.layout = ASCQ_FRACTAL_NZ;
    TRY(check_tensor("the tensor", &as_nz, error));
    if (strip < 0 || strip > WIDEST_STRIP || strip * ascq_dtype_bits(tensor->dtype) % 8)
        return refuse(error, "strip is %d, but it must be 0, or whole bytes of at most %d elements",
                      strip, WIDEST_STRIP);
    *bytes = bytes_with_strip(&as_nz, (size_t)strip);
    return ASCQ_OK;
}

static void copy_elements(void *to, size_t to_index, const void *from, size_t from_index,
                          size_t count, size_t bits)
{
    if (bits != 4) {
        memcpy((char *)to + to_index * bits / 8, (const char *)from + from_index * bits / 8,
               count * bits / 8);
        return;
    }
    for (size_t i = 0; i < count; i++)
        store_code(to, 4, to_index + i, load_code(from, 4, from_index + i));
}

static void copy_strips(const ascq_tensor *from, const ascq_tensor *to, size_t strip)
{
    const size_t bits = (size_t)ascq_dtype_bits(from->dtype);
    const size_t width = strip ? strip : usual_strip(from->dtype);
    const size_t height = (size_t)from->shape[from->ndim - 2];
    const size_t columns = last_dim(from);
    const size_t strip_size = round_up(height, NZ_ROW_MULTIPLE) * width;
    const size_t matrix_size = ceil_div(columns, width) * strip_size;

    for (size_t row = 0, rows = row_count(from); row < rows; row++) {
        for (size_t column = 0; column < columns; column += width) {
            const size_t nd = row * columns + column;
            const size_t nz =
                row / height * matrix_size + column / width * strip_size + row % height * width;
            const bool to_nz = to->layout == ASCQ_FRACTAL_NZ;
            copy_elements(to->data, to_nz ? nz : nd, from->data, to_nz ? nd : nz,
                          min_size(width, columns - column), bits);
        }
    }
}

ascq_status ascq_convert_layout(const ascq_tensor *from, const ascq_tensor *to, int strip,
                                ascq_error *error)
{
    TRY(check_tensor("from", from, error));
    TRY(check_tensor("to", to, error));
    if (from->dtype != to->dtype || !same_shape(from, to) || from->layout == to->layout)
        return refuse(error, "from is %s and to is %s, but they must differ in layout alone",
                      tensor_text(from).chars, tensor_text(to).chars);
    size_t nz_bytes = 0;
    TRY(ascq_nz_bytes(from, strip, &nz_bytes, error));
    const size_t from_bytes = from->layout == ASCQ_ND ? storage_bytes(from) : nz_bytes;
    const size_t to_bytes = to->layout == ASCQ_ND ? storage_bytes(to) : nz_bytes;
    TRY(check_buffer("from", from, from_bytes, error));
    TRY(check_buffer("to", to, to_bytes, error));
    if (ranges_overlap(from->data, from_bytes, to->data, to_bytes))
        return refuse(error, "from and to overlap, but they must be apart");
    if (to_bytes == 0)
        return ASCQ_OK;
    if (to->layout == ASCQ_FRACTAL_NZ)
        memset(to->data, 0, to_bytes);
    copy_strips(from, to, (size_t)strip);
    return ASCQ_OK;
}
