#include "cli/files/tensor_file.h"

#include "cli/files/reading.h"
#include "formats/element.h"

#include <stdio.h>
#include <strings.h>

const char *const file_format_names[FILE_FORMAT_COUNT] = {"bin", "npy", "safetensors"};

path file_part(const char *name, const char **tensor_name)
{
    static const char mark[] = ".safetensors:";
    const char *found = strcasestr(name, mark);
    const char *after = found ? found + strlen(mark) : NULL;
    if (tensor_name)
        *tensor_name = after && *after ? after : NULL;
    path file;
    snprintf(file.chars, sizeof file.chars, "%.*s", after ? (int)(after - name) - 1 : PATH_MAX,
             name);
    return file;
}

file_format format_of_file(const char *name)
{
    const path file = file_part(name, NULL);
    const char *dot = strrchr(file.chars, '.');
    for (file_format format = FILE_NPY; dot && format < FILE_FORMAT_COUNT; format++)
        if (strcasecmp(dot + 1, file_format_names[format]) == 0)
            return format;
    return FILE_RAW;
}

static ascq_status read_header(const char *name, mapping map, tensor_header *header,
                               ascq_error *error)
{
    if (format_of_file(name) == FILE_NPY)
        return parse_npy_header(map.data, map.bytes, header, error);
    const char *tensor_name = NULL;
    file_part(name, &tensor_name);
    return parse_safetensors_header(map.data, map.bytes, tensor_name, header, error);
}

static ascq_status read_raw(mapping map, ascq_tensor *tensor, ascq_error *error)
{
    tensor_header header;
    if (parse_npy_header(map.data, map.bytes, &header, NULL) == ASCQ_OK)
        return refuse(error, "it is a NumPy file, so its name must end in .npy");
    return reconcile_raw(map.bytes, tensor, error);
}

/* Walks the file's elements in row-major order, whichever order they are stored in. */
typedef struct {
    const ascq_tensor *stored;
    size_t strides[ASCQ_MAX_DIMS];
    int64_t index[ASCQ_MAX_DIMS];
    size_t position;
} walk;

static walk start_walk(const tensor_header *header)
{
    walk walk = {.stored = &header->stored};
    size_t stride = 1;
    for (int i = 0; i < walk.stored->ndim; i++) {
        const int axis = header->fortran_order ? i : walk.stored->ndim - 1 - i;
        walk.strides[axis] = stride;
        stride *= (size_t)walk.stored->shape[axis];
    }
    return walk;
}

static void advance(walk *walk)
{
    for (int axis = walk->stored->ndim - 1; axis >= 0; axis--) {
        walk->position += walk->strides[axis];
        if (++walk->index[axis] < walk->stored->shape[axis])
            return;
        walk->position -= walk->strides[axis] * (size_t)walk->index[axis];
        walk->index[axis] = 0;
    }
}

static bool needs_packing(const tensor_header *header, ascq_dtype dtype)
{
    return header->stored.dtype == ASCQ_NO_DTYPE && ascq_dtype_bits(dtype) == 4;
}

/* Makes the data row-major, little-endian and packed. */
static ascq_status convert(const tensor_header *header, const uint8_t *from, ascq_dtype dtype,
                           uint8_t *to, ascq_error *error)
{
    const size_t count = element_count(&header->stored);
    const size_t width = header->bytes / count;
    const size_t flip = header->big_endian ? width - 1 : 0;
    const bool packs = needs_packing(header, dtype);
    walk walk = start_walk(header);
    for (size_t i = 0; i < count; i++, advance(&walk)) {
        const uint8_t *element = from + walk.position * width;
        /* Older ml_dtypes extend the sign of an int4 through its byte. */
        if (packs && *element > 0xF && !(dtype == ASCQ_INT4 && *element >= 0xF8))
            return refuse(error, "element %zu is the byte 0x%02x, which is no %s", i, *element,
                          ascq_dtype_name(dtype));
        if (packs)
            store_code(to, 4, i, *element & 0xFU);
        for (size_t byte = 0; !packs && byte < width; byte++)
            to[i * width + byte] = element[byte ^ flip];
    }
    return ASCQ_OK;
}

static ascq_status read_data(const char *name, tensor_file *file, ascq_error *error)
{
    ascq_tensor *tensor = &file->tensor;
    tensor_header header = {0};
    if (format_of_file(name) == FILE_RAW) {
        TRY(read_raw(file->map, tensor, error));
    } else {
        TRY(read_header(name, file->map, &header, error));
        TRY(reconcile(&header, tensor, error));
    }
    tensor->bytes = storage_bytes(tensor);
    tensor->data = tensor->bytes ? file->map.data + header.offset : NULL;
    if (!tensor->bytes ||
        !(header.big_endian || header.fortran_order || needs_packing(&header, tensor->dtype)))
        return ASCQ_OK;
    mapping converted;
    TRY(map_scratch(tensor->bytes, &converted, error));
    const ascq_status status = convert(&header, tensor->data, tensor->dtype, converted.data, error);
    unmap(&file->map);
    file->map = converted;
    tensor->data = converted.data;
    return status;
}

ascq_status open_tensor_file(const char *name, const ascq_tensor *wanted, tensor_file *file,
                             ascq_error *error)
{
    *file = (tensor_file){.tensor = *wanted};
    TRY(map_file(file_part(name, NULL).chars, &file->map, error));
    const ascq_status status = read_data(name, file, error);
    if (status != ASCQ_OK)
        close_tensor_file(file);
    return in_context(error, name, status);
}

void close_tensor_file(tensor_file *file)
{
    unmap(&file->map);
    file->tensor.data = NULL;
}

static ascq_status mapped_readings(const char *name, mapping map, const ascq_tensor *wanted,
                                   reading_list *readings, ascq_error *error)
{
    if (format_of_file(name) == FILE_RAW) {
        *readings = (reading_list){1, true, {*wanted}};
        return read_raw(map, &readings->items[0], error);
    }
    tensor_header header;
    TRY(read_header(name, map, &header, error));
    return header_readings(&header, wanted, readings, error);
}

ascq_status list_readings(const char *name, const ascq_tensor *wanted, reading_list *readings,
                          ascq_error *error)
{
    mapping map;
    TRY(map_file(file_part(name, NULL).chars, &map, error));
    const ascq_status status = mapped_readings(name, map, wanted, readings, error);
    unmap(&map);
    return in_context(error, name, status);
}

static bool is_written_unpacked(file_format format, const ascq_tensor *tensor)
{
    return format == FILE_NPY && ascq_dtype_bits(tensor->dtype) == 4;
}

static size_t data_bytes(file_format format, const ascq_tensor *tensor)
{
    const ascq_tensor stored = as_stored(tensor);
    return is_written_unpacked(format, tensor) ? element_count(&stored) : storage_bytes(tensor);
}

uint64_t tensor_file_bytes(const char *name, const ascq_tensor *tensor)
{
    const file_format format = format_of_file(name);
    return data_bytes(format, tensor) + (format == FILE_RAW ? 0 : LONGEST_WRITTEN_HEADER);
}

/* To write one tensor of a file that has others would lose them. */
static ascq_status require_no_others(const char *file, const char *tensor_name, ascq_error *error)
{
    mapping map;
    if (map_file(file, &map, NULL) != ASCQ_OK)
        return ASCQ_OK;
    tensor_header header;
    const bool has_it =
        parse_safetensors_header(map.data, map.bytes, tensor_name, &header, NULL) == ASCQ_OK;
    unmap(&map);
    if (header.tensor_count > (has_it ? 1 : 0))
        return refuse(error,
                      "%s holds other tensors than %s, which writing it would lose; "
                      "choose another file",
                      file, tensor_name);
    return ASCQ_OK;
}

ascq_status stage_tensor(staging *stage, const char *name, const char *role, ascq_tensor *tensor,
                         ascq_error *error)
{
    const char *own_name = NULL;
    const path file = file_part(name, &own_name);
    const file_format format = format_of_file(name);
    written_header header = {.length = 0};
    if (format == FILE_NPY)
        header = make_npy_header(tensor);
    if (format == FILE_SAFETENSORS) {
        path target;
        TRY(join_path(staging_folder(stage), file.chars, &target, error));
        TRY(require_no_others(target.chars, own_name ? own_name : role, error));
        TRY(make_safetensors_header(tensor, own_name ? own_name : role, &header, error));
    }
    uint8_t *content = NULL;
    TRY(staging_add(stage, file.chars, header.length + data_bytes(format, tensor), &content,
                    error));
    if (header.length)
        memcpy(content, header.chars, header.length);
    tensor->bytes = storage_bytes(tensor);
    tensor->data = tensor->bytes ? content + header.length : NULL;
    if (is_written_unpacked(format, tensor))
        staging_unpack_later(stage, tensor->data, data_bytes(format, tensor));
    return ASCQ_OK;
}
