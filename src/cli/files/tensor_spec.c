#include "cli/files/tensor_spec.h"

#include "cli/files/tensor_file.h"
#include "core/util.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

ascq_status parse_layout(const char *typed, ascq_layout *layout, ascq_error *error)
{
    static const char *const names[] = {"ND", "FRACTAL_NZ", "NZ"};
    int index = 0;
    TRY(find_name(NAMES(names, COUNT_OF(names)), "layout", typed, &index, error));
    *layout = index ? ASCQ_FRACTAL_NZ : ASCQ_ND;
    return ASCQ_OK;
}

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " ");
}

ascq_status parse_shape(const char *typed, ascq_tensor *tensor, ascq_error *error)
{
    const char *at = skip_spaces(typed);
    const char *closing = *at == '[' ? "]" : *at == '(' ? ")" : "";
    at = skip_spaces(at + strlen(closing));
    ascq_tensor shaped = {.dtype = ASCQ_UINT8};
    bool expects_length = !*closing;
    while (isdigit((unsigned char)*at)) {
        if (shaped.ndim == ASCQ_MAX_DIMS)
            return refuse(error, "the shape \"%.64s\" has too many dimensions: the limit is %d",
                          typed, ASCQ_MAX_DIMS);
        char *end = NULL;
        shaped.shape[shaped.ndim++] = strtoll(at, &end, 10);
        at = skip_spaces(end);
        expects_length = *at == 'x' || *at == 'X';
        if (!expects_length && *at != ',')
            break;
        at = skip_spaces(at + 1);
    }
    if (expects_length || strcmp(at, closing) != 0)
        return refuse(error,
                      "the shape is \"%.64s\", but it must be like 2048x4096, or [] for a scalar",
                      typed);
    TRY(check_tensor("the shape", &shaped, error));
    take_shape(tensor, &shaped);
    return ASCQ_OK;
}

static text first_field(const char *spec)
{
    text field = {""};
    text_append(&field, "%.*s", (int)min_size(strcspn(spec, ":"), sizeof field), spec);
    return field;
}

static const char *after_field(const char *spec)
{
    const char *end = strchrnul(spec, ':');
    return end + (*end == ':');
}

/* A file's name has a dot or a slash, unless it stands alone. */
static bool is_plain_field(const char *spec)
{
    const size_t length = strcspn(spec, ":");
    return length > 0 && strcspn(spec, "./{") >= length;
}

static bool starts_like_shape(const char *spec)
{
    return is_plain_field(spec) && strchr("0123456789[(-", *spec);
}

static bool is_dtype_or_shape(const char *field)
{
    ascq_tensor tensor;
    return ascq_dtype_parse(field, &tensor.dtype, NULL) == ASCQ_OK ||
           parse_shape(field, &tensor, NULL) == ASCQ_OK;
}

/* A number is a shape, unless a shape follows it. */
static bool starts_like_dtype(const char *spec)
{
    const text field = first_field(spec);
    ascq_tensor tensor;
    if (starts_like_shape(spec))
        return starts_like_shape(after_field(spec));
    if (is_plain_field(spec))
        return parse_layout(field.chars, &tensor.layout, NULL) != ASCQ_OK;
    return strchr(spec, ':') && ascq_dtype_parse(field.chars, &tensor.dtype, NULL) == ASCQ_OK;
}

ascq_status parse_tensor_fields(const char *spec, ascq_tensor *tensor, const char **file,
                                ascq_error *error)
{
    *tensor = unknown_tensor();
    *file = spec;
    if (!strchr(spec, ':') && !is_dtype_or_shape(spec))
        return ASCQ_OK;
    if (starts_like_dtype(spec)) {
        TRY(ascq_dtype_parse(first_field(spec).chars, &tensor->dtype, error));
        spec = after_field(spec);
    }
    if (starts_like_shape(spec)) {
        TRY(parse_shape(first_field(spec).chars, tensor, error));
        spec = after_field(spec);
    }
    if (parse_layout(first_field(spec).chars, &tensor->layout, NULL) == ASCQ_OK)
        spec = after_field(spec);
    *file = spec;
    return ASCQ_OK;
}

static bool names_a_file(const char *pattern)
{
    path name;
    return expand_rank(pattern, 0, &name, NULL) == ASCQ_OK && tensor_file_exists(name.chars);
}

/* Whether the first `length` characters of `spec` are fields, and nothing else. */
static bool parse_leading_fields(const char *spec, size_t length, ascq_tensor *tensor)
{
    text fields = {""};
    text_append(&fields, "%.*s", (int)length, spec);
    const char *rest = NULL;
    return length < sizeof fields.chars &&
           parse_tensor_fields(fields.chars, tensor, &rest, NULL) == ASCQ_OK && !*rest;
}

ascq_status parse_tensor_spec(const char *spec, ascq_tensor *tensor, const char **file,
                              ascq_error *error)
{
    if (parse_tensor_fields(spec, tensor, file, NULL) == ASCQ_OK &&
        (!**file || names_a_file(*file)))
        return ASCQ_OK;
    for (*file = spec; **file; *file = after_field(*file))
        if (names_a_file(*file) && parse_leading_fields(spec, (size_t)(*file - spec), tensor))
            return ASCQ_OK;
    return parse_tensor_fields(spec, tensor, file, error);
}

text tensor_spec_text(const ascq_tensor *tensor)
{
    text spec = {""};
    text_append(&spec, "%s:%s", ascq_dtype_name(tensor->dtype), tensor->ndim ? "" : "[]");
    for (int i = 0; i < tensor->ndim; i++)
        text_append(&spec, "%s%" PRId64, i ? "x" : "", tensor->shape[i]);
    text_append(&spec, "%s", tensor->layout == ASCQ_FRACTAL_NZ ? ":nz" : "");
    return spec;
}
