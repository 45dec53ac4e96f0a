/* safetensors: the length of a JSON header, the header, and the tensors' data. */
#include "cli/files/header.h"

#include "cli/files/tensor_spec.h"
#include "cli/json.h"
#include "core/util.h"

#include <inttypes.h>

enum {
    LENGTH_BYTES = 8,
    NAMES_LISTED = 64,
    LONGEST_TENSOR_NAME = 200
};

static const char metadata_key[] = "__metadata__";

static const struct {
    const char *name;
    ascq_dtype dtype;
} types[] = {
    {"F32", ASCQ_FLOAT32},
    {"F16", ASCQ_FLOAT16},
    {"BF16", ASCQ_BFLOAT16},
    {"F8_E4M3", ASCQ_FLOAT8_E4M3FN},
    {"F8_E5M2", ASCQ_FLOAT8_E5M2},
    {"F8_E8M0", ASCQ_FLOAT8_E8M0},
    {"F4", ASCQ_FLOAT4_E2M1},
    {"I8", ASCQ_INT8},
    {"U8", ASCQ_UINT8},
    {"I32", ASCQ_INT32},
    {"I64", ASCQ_INT64},
    {"U64", ASCQ_UINT64},
    {"I16", ASCQ_NO_DTYPE},
    {"U16", ASCQ_NO_DTYPE},
};

static text note_key(const char *name)
{
    text key = {""};
    text_append(&key, "ascq.%s", name);
    return key;
}

static ascq_status find_entry(json_t *entries, const char **name, ascq_error *error)
{
    if (*name && json_object_get(entries, *name))
        return ASCQ_OK;
    const char *names[NAMES_LISTED];
    size_t count = 0;
    for (void *at = json_object_iter(entries); at && count < NAMES_LISTED;
         at = json_object_iter_next(entries, at))
        names[count++] = json_object_iter_key(at);
    if (count == 0)
        return refuse(error, "it holds no tensor");
    if (!*name && count > 1)
        return refuse(error, "it holds %zu tensors; name one after a colon, such as :%.100s",
                      json_object_size(entries), names[0]);
    int index = 0;
    if (*name) {
        TRY(find_name(NAMES(names, count), "tensor", *name, &index, error));
        return refuse(error, "no tensor \"%s\"; did you mean \"%s\"?", *name, names[index]);
    }
    *name = names[0];
    return ASCQ_OK;
}

static ascq_status read_entry(json_t *entry, size_t data_bytes, tensor_header *header,
                              ascq_error *error)
{
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0;
    json_int_t end = 0;
    json_error_t cause;
    if (json_unpack_ex(entry, &cause, 0, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape,
                       "data_offsets", &begin, &end) != 0)
        return refuse(error, "its safetensors header is damaged: %s", cause.text);
    int index = 0;
    TRY(find_name(NAMES_IN(types, COUNT_OF(types)), "supported dtype", type, &index, error));
    header->stored.dtype = types[index].dtype;
    header->has_16_bit_integers = header->stored.dtype == ASCQ_NO_DTYPE;
    TRY(read_json_shape(shape, &header->stored, error));
    header->bytes = ceil_div(element_count(&header->stored) * stored_bits(header), 8);
    if (begin < 0 || end < begin || (uint64_t)end > data_bytes ||
        (size_t)(end - begin) != header->bytes)
        return refuse(
            error, "its tensor lies from byte %lld to %lld of %zu, but %s %s needs %zu bytes",
            begin, end, data_bytes, type, shape_text(&header->stored).chars, header->bytes);
    header->offset += (size_t)begin;
    return ASCQ_OK;
}

static ascq_status read_entries(json_t *entries, const json_t *metadata, const char *name,
                                size_t data_bytes, tensor_header *header, ascq_error *error)
{
    header->tensor_count = json_object_size(entries);
    TRY(find_entry(entries, &name, error));
    TRY(read_entry(json_object_get(entries, name), data_bytes, header, error));
    const char *note = json_string_value(json_object_get(metadata, note_key(name).chars));
    return note ? parse_note(note, header, error) : ASCQ_OK;
}

ascq_status parse_safetensors_header(const uint8_t *file, size_t bytes, const char *name,
                                     tensor_header *header, ascq_error *error)
{
    *header = (tensor_header){0};
    uint64_t length = 0;
    if (bytes <= LENGTH_BYTES || file[LENGTH_BYTES] != '{')
        return refuse(error, "it does not start as a safetensors file does");
    memcpy(&length, file, sizeof length);
    if (length > MAX_SAFETENSORS_HEADER || length > bytes - LENGTH_BYTES)
        return refuse(
            error, "its header claims %" PRIu64 " bytes, but the file has %zu and the limit is %d",
            length, bytes, MAX_SAFETENSORS_HEADER);
    header->offset = LENGTH_BYTES + length;
    json_t *entries = NULL;
    TRY(parse_json_object((const char *)file + LENGTH_BYTES, length, &entries, error));
    json_t *metadata = json_incref(json_object_get(entries, metadata_key));
    json_object_del(entries, metadata_key);
    const ascq_status status =
        read_entries(entries, metadata, name, bytes - header->offset, header, error);
    json_decref(metadata);
    json_decref(entries);
    return status;
}

static const char *type_of(ascq_dtype dtype)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].dtype == dtype)
            return types[i].name;
    return NULL;
}

/* What the format lacks travels as uint8, and so do 4-bit rows that are not whole bytes. */
static ascq_tensor as_packed(const ascq_tensor *tensor)
{
    const ascq_tensor stored = as_stored(tensor);
    const bool is_packed = ascq_dtype_bits(stored.dtype) == 4;
    if (is_packed && (stored.ndim == 0 || last_dim(&stored) % 2))
        return ascq_vector(ASCQ_UINT8, (int64_t)storage_bytes(&stored), NULL, 0);
    if (type_of(stored.dtype))
        return stored;
    return is_packed ? with_last_dim(&stored, ASCQ_UINT8, last_dim(&stored) / 2)
                     : ascq_tensor_of(ASCQ_UINT8, stored.ndim, stored.shape, NULL, 0);
}

ascq_status make_safetensors_header(const ascq_tensor *tensor, const char *name,
                                    written_header *header, ascq_error *error)
{
    const ascq_tensor packed = as_packed(tensor);
    json_t *entries =
        json_pack("{s:{s:s, s:o, s:[iI]}}", name, "dtype", type_of(packed.dtype), "shape",
                  shape_json(&packed), "data_offsets", 0, (json_int_t)storage_bytes(tensor));
    if (packed.dtype != tensor->dtype || tensor->layout != ASCQ_ND)
        json_object_set_new(
            entries, metadata_key,
            json_pack("{s:s}", note_key(name).chars, tensor_spec_text(tensor).chars));
    const size_t room = sizeof header->chars - LENGTH_BYTES;
    memset(header->chars, ' ', sizeof header->chars);
    const size_t used = json_dumpb(entries, header->chars + LENGTH_BYTES, room, JSON_COMPACT);
    json_decref(entries);
    if (used == 0 || used > room || strlen(name) > LONGEST_TENSOR_NAME ||
        strcmp(name, metadata_key) == 0)
        return refuse(error,
                      "a tensor cannot be named \"%.64s\": use at most %d bytes of UTF-8 text",
                      name, LONGEST_TENSOR_NAME);
    header->length = round_up(LENGTH_BYTES + used, HEADER_ALIGNMENT);
    const uint64_t length = header->length - LENGTH_BYTES;
    memcpy(header->chars, &length, sizeof length);
    return ASCQ_OK;
}
