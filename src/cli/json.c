#include "cli/json.h"

#include "core/dtype.h"
#include "formats/element.h"

#include <inttypes.h>
#include <math.h>

enum {
    LONGEST_EXCERPT = 64
};

static bool starts_with(const char *data, size_t bytes, const char *prefix)
{
    return bytes >= strlen(prefix) && memcmp(data, prefix, strlen(prefix)) == 0;
}

ascq_status parse_json_object(const char *json, size_t bytes, json_t **object, ascq_error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (starts_with(json, bytes, "\xFF\xFE") || starts_with(json, bytes, "\xFE\xFF"))
        return refuse(error, "it is UTF-16, but JSON must be saved as UTF-8");
    const size_t skipped = starts_with(json, bytes, byte_order_mark) ? strlen(byte_order_mark) : 0;
    json_error_t cause;
    *object = json_loadb(json + skipped, bytes - skipped, JSON_REJECT_DUPLICATES, &cause);
    if (!*object)
        return refuse(error, "bad JSON at line %d, column %d: %s", cause.line, cause.column,
                      cause.text);
    if (json_is_object(*object))
        return ASCQ_OK;
    json_decref(*object);
    *object = NULL;
    return refuse(error, "it is a JSON array, but it must be one object");
}

static int append_piece(const char *piece, size_t bytes, void *excerpt)
{
    text *so_far = excerpt;
    const size_t room = LONGEST_EXCERPT - strlen(so_far->chars);
    text_append(so_far, "%.*s%s", (int)min_size(bytes, room), piece, bytes > room ? "..." : "");
    return bytes > room ? -1 : 0;
}

text json_excerpt(const json_t *value)
{
    text excerpt = {""};
    if (value)
        json_dump_callback(value, append_piece, &excerpt, JSON_ENCODE_ANY);
    return value ? excerpt : (text){"missing"};
}

bool read_json_integer(const json_t *value, int64_t *integer)
{
    const double real = json_real_value(value);
    const bool is_whole = json_is_real(value) && fabs(real) < 0x1p63 && real == trunc(real);
    *integer = is_whole ? (int64_t)real : json_integer_value(value);
    return is_whole || json_is_integer(value);
}

ascq_status read_json_shape(const json_t *shape, ascq_tensor *tensor, ascq_error *error)
{
    static const char expected[] = "a list of at most 8 integers, such as [4, 32]";
    if (!json_is_array(shape) || json_array_size(shape) > ASCQ_MAX_DIMS)
        return refuse_json(error, "shape", shape, expected);
    tensor->ndim = (int)json_array_size(shape);
    for (int i = 0; i < tensor->ndim; i++)
        if (!read_json_integer(json_array_get(shape, (size_t)i), &tensor->shape[i]))
            return refuse_json(error, "shape", shape, expected);
    const ascq_tensor shaped = ascq_tensor_of(ASCQ_UINT8, tensor->ndim, tensor->shape, NULL, 0);
    return check_tensor("shape", &shaped, error);
}

json_t *shape_json(const ascq_tensor *tensor)
{
    json_t *shape = json_array();
    for (int i = 0; i < tensor->ndim; i++)
        json_array_append_new(shape, json_integer(tensor->shape[i]));
    return shape;
}

text element_text(const ascq_tensor *tensor, size_t index)
{
    text shown = {""};
    if (tensor->dtype == ASCQ_INT64)
        text_append(&shown, "%" PRId64, load_int64(tensor, index));
    else if (tensor->dtype == ASCQ_UINT64)
        text_append(&shown, "%" PRIu64, load_uint64(tensor, index));
    else
        text_append(&shown, "%.10g", load_double(tensor, index));
    return shown;
}

json_t *element_value_json(const ascq_tensor *tensor, size_t index)
{
    const double value = load_double(tensor, index);
    const bool is_word = dtype_in(tensor->dtype, PACKED_DTYPES);
    if (!isfinite(value) || (tensor->dtype == ASCQ_UINT64 && load_int64(tensor, index) < 0))
        return json_string(element_text(tensor, index).chars);
    if (dtype_in(tensor->dtype, INTEGER_DTYPES))
        return json_integer(is_word ? load_int64(tensor, index) : (int64_t)value);
    return json_real(value);
}
