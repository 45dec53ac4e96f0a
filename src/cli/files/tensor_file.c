#include "cli/files/tensor_file.h"

#include "cli/files/reading.h"
#include "cli/files/signature.h"
#include "cli/print.h"
#include "formats/element.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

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

bool tensor_file_exists(const char *name)
{
    return access(file_part(name, NULL).chars, F_OK) == 0;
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

static ascq_status parse_header(const char *name, mapping map, tensor_header *header,
                                ascq_error *error)
{
    if (format_of_file(name) == FILE_NPY)
        return parse_npy_header(map.data, map.bytes, header, error);
    const char *tensor_name = NULL;
    file_part(name, &tensor_name);
    return parse_safetensors_header(map.data, map.bytes, tensor_name, header, error);
}

/* Whether signed integers could be one int4 each, as well as several packed. */
static bool could_be_unpacked_int4(const tensor_header *header, const uint8_t *data)
{
    if (header->stored.dtype != ASCQ_INT8 && header->stored.dtype != ASCQ_INT32)
        return false;
    const size_t width = stored_bits(header) / 8;
    for (size_t at = 0; at < header->bytes; at++) {
        const size_t lowest = at - at % width + (header->big_endian ? width - 1 : 0);
        const uint8_t sign = data[lowest] & 8 ? 0xFF : 0;
        if ((data[at] ^ sign) & (at == lowest ? 0xF0 : 0xFF))
            return false;
    }
    return header->bytes > 0;
}

static ascq_status read_header(const char *name, mapping map, const ascq_tensor *wanted,
                               tensor_header *header, ascq_error *error)
{
    const ascq_status status = parse_header(name, map, header, error);
    if (status != ASCQ_OK) {
        TRY(require_format(map.data, map.bytes, format_of_file(name), error));
        return status;
    }
    if (wanted->dtype == ASCQ_INT4 && wanted->ndim == UNKNOWN_NDIM &&
        could_be_unpacked_int4(header, map.data + header->offset))
        return refuse(error,
                      "it holds %s, all from -8 to 7, so it may not be packed; if it is, give the "
                      "int4 shape too, and else save it as ml_dtypes.int4",
                      tensor_text(&header->stored).chars);
    return ASCQ_OK;
}

/* Data may start with any bytes, so a file of just the wanted size is data, unless it is a .npy
 * from end to end. */
static ascq_status read_raw(leeway leeway, tensor_file *file, ascq_error *error)
{
    const mapping map = file->map;
    tensor_header header;
    if (!is_described(&file->tensor) || reconcile_raw(EXACTLY, file, NULL) != ASCQ_OK ||
        parse_npy_header(map.data, map.bytes, &header, NULL) == ASCQ_OK)
        TRY(require_format(map.data, map.bytes, FILE_RAW, error));
    return reconcile_raw(leeway, file, error);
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

static ascq_status read_data(const char *name, leeway leeway, tensor_file *file, ascq_error *error)
{
    ascq_tensor *tensor = &file->tensor;
    tensor_header header = {0};
    if (format_of_file(name) == FILE_RAW) {
        TRY(read_raw(leeway, file, error));
    } else {
        TRY(read_header(name, file->map, tensor, &header, error));
        TRY(reconcile(&header, leeway, file, error));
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

ascq_status open_with_leeway(const char *name, const ascq_tensor *wanted, leeway leeway,
                             tensor_file *file, ascq_error *error)
{
    *file = (tensor_file){.tensor = *wanted};
    TRY(map_file(file_part(name, NULL).chars, &file->map, error));
    const ascq_status status = read_data(name, leeway, file, error);
    if (status != ASCQ_OK)
        close_tensor_file(file);
    return in_context(error, name, status);
}

ascq_status open_tensor_file(const char *name, const ascq_tensor *wanted, tensor_file *file,
                             ascq_error *error)
{
    return open_with_leeway(name, wanted, EXACTLY, file, error);
}

void print_remark(const char *name, const tensor_file *file)
{
    if (*file->remark.chars)
        print_notice("note: %s: %s", name, file->remark.chars);
}

void close_tensor_file(tensor_file *file)
{
    unmap(&file->map);
    file->tensor.data = NULL;
}

ascq_status require_raw_start(const char *name, ascq_error *error)
{
    mapping map = {0};
    const ascq_status status = map_file(name, &map, NULL) == ASCQ_OK
                                   ? require_format(map.data, map.bytes, FILE_RAW, error)
                                   : ASCQ_OK;
    unmap(&map);
    return in_context(error, name, status);
}

static ascq_status mapped_readings(const char *name, mapping map, const ascq_tensor *wanted,
                                   reading_list *readings, ascq_error *error)
{
    if (format_of_file(name) == FILE_RAW) {
        tensor_file file = {.tensor = *wanted, .map = map};
        TRY(read_raw(EXACTLY, &file, error));
        *readings = (reading_list){1, true, {file.tensor}};
        return ASCQ_OK;
    }
    tensor_header header;
    TRY(read_header(name, map, wanted, &header, error));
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
