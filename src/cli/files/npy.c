/* NumPy's .npy, versions 1 to 3: a Python dict of descr, fortran_order and shape, then the data. */
#include "cli/files/header.h"

#include "cli/files/tensor_spec.h"
#include "core/util.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAGIC_BYTES = 6,
    LENGTH_OFFSET = 8,
    VERSION_1_PREFIX = 10
};

static const char magic[] = "\x93NUMPY";
static const char note_mark[] = "# ascq ";

/* bfloat16 is the only two-byte type of ml_dtypes, and e5m2 the only one that it calls a float. */
static const struct {
    const char *descr;
    ascq_dtype dtype;
} descrs[] = {
    {"f4", ASCQ_FLOAT32},  {"f2", ASCQ_FLOAT16},     {"V2", ASCQ_BFLOAT16}, {"i1", ASCQ_INT8},
    {"u1", ASCQ_UINT8},    {"i4", ASCQ_INT32},       {"i8", ASCQ_INT64},    {"u8", ASCQ_UINT64},
    {"V1", ASCQ_NO_DTYPE}, {"f1", ASCQ_FLOAT8_E5M2}, {"i2", ASCQ_NO_DTYPE}, {"u2", ASCQ_NO_DTYPE},
};

typedef struct {
    const char *at;
    const char *end;
} scanner;

static void skip_blanks(scanner *scan)
{
    while (scan->at < scan->end && *scan->at && strchr(" \t\r\n", *scan->at))
        scan->at++;
}

static bool take(scanner *scan, const char *token)
{
    skip_blanks(scan);
    const size_t length = strlen(token);
    if ((size_t)(scan->end - scan->at) < length || memcmp(scan->at, token, length) != 0)
        return false;
    scan->at += length;
    return true;
}

/* Takes all up to and with `closing`, and gives what came before that. */
static bool take_until(scanner *scan, char closing, text *taken)
{
    const char *found = memchr(scan->at, closing, (size_t)(scan->end - scan->at));
    if (!found || (size_t)(found - scan->at) >= sizeof *taken - 2)
        return false;
    text_append(taken, "%.*s", (int)(found - scan->at), scan->at);
    scan->at = found + 1;
    return true;
}

static bool take_string(scanner *scan, text *string)
{
    return (take(scan, "'") || take(scan, "\"")) && take_until(scan, scan->at[-1], string);
}

static ascq_status refuse_syntax(ascq_error *error)
{
    return refuse(error, "its .npy header is damaged: it must be a dict of descr, fortran_order "
                         "and shape");
}

static ascq_status read_descr(scanner *scan, tensor_header *header, ascq_error *error)
{
    text descr = {""};
    if (!take_string(scan, &descr))
        return refuse(error, "it holds a structured array, but it must hold plain numbers");
    const char *type = descr.chars + (*descr.chars && strchr("<>|=", *descr.chars));
    header->big_endian = *descr.chars == '>';
    for (size_t i = 0; i < COUNT_OF(descrs); i++) {
        if (strcmp(type, descrs[i].descr) == 0) {
            header->stored.dtype = descrs[i].dtype;
            header->has_16_bit_integers = descrs[i].dtype == ASCQ_NO_DTYPE && type[1] == '2';
            return ASCQ_OK;
        }
    }
    const bool is_float64 = strcmp(type, "f8") == 0;
    return refuse(error,
                  "its NumPy dtype is \"%.32s\"%s, but it must be float32, float16, int8, uint8, "
                  "int32, int64, uint64, or one of ml_dtypes or en_dtypes%s",
                  descr.chars, is_float64 ? " (float64)" : "",
                  is_float64 ? "; round it with astype"
                             : "; if it holds the bits of one of those, save its view as that");
}

static ascq_status read_shape(scanner *scan, tensor_header *header, ascq_error *error)
{
    text shape = {"("};
    if (!take(scan, "(") || !take_until(scan, ')', &shape))
        return refuse_syntax(error);
    /* Python 2 wrote an L after a long integer. */
    for (char *suffix; (suffix = strchr(shape.chars, 'L'));)
        *suffix = ' ';
    text_append(&shape, ")");
    return parse_shape(shape.chars, &header->stored, error);
}

static ascq_status read_order(scanner *scan, tensor_header *header, ascq_error *error)
{
    header->fortran_order = take(scan, "True");
    return header->fortran_order || take(scan, "False") ? ASCQ_OK : refuse_syntax(error);
}

static ascq_status read_dict(scanner *scan, tensor_header *header, ascq_error *error)
{
    static const struct {
        const char *name;
        ascq_status (*read)(scanner *scan, tensor_header *header, ascq_error *error);
    } fields[] = {{"descr", read_descr}, {"fortran_order", read_order}, {"shape", read_shape}};
    uint32_t seen = 0;
    if (!take(scan, "{"))
        return refuse_syntax(error);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        text key = {""};
        int index = 0;
        if (!take_string(scan, &key) || !take(scan, ":") ||
            find_name(NAMES_IN(fields, COUNT_OF(fields)), "", key.chars, &index, NULL) != ASCQ_OK ||
            seen & BIT(index))
            return refuse_syntax(error);
        seen |= BIT(index);
        TRY(fields[index].read(scan, header, error));
        take(scan, ",");
    }
    if (!take(scan, "}"))
        return refuse_syntax(error);
    text note = {""};
    if (take(scan, note_mark) && take_until(scan, ' ', &note))
        return parse_note(note.chars, header, error);
    return ASCQ_OK;
}

bool looks_like_npy(const uint8_t *file, size_t bytes)
{
    return bytes > VERSION_1_PREFIX + 2 && memcmp(file, magic, MAGIC_BYTES) == 0;
}

ascq_status parse_npy_header(const uint8_t *file, size_t bytes, tensor_header *header,
                             ascq_error *error)
{
    *header = (tensor_header){.tensor_count = 1};
    if (!looks_like_npy(file, bytes))
        return refuse(error,
                      "it does not start as a .npy file does; raw bytes need another extension");
    const int version = file[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return refuse(error, "its .npy version is %d, but it must be from 1 to 3", version);
    uint32_t length = 0;
    const size_t start = version == 1 ? VERSION_1_PREFIX : LENGTH_OFFSET + sizeof length;
    memcpy(&length, file + LENGTH_OFFSET, start - LENGTH_OFFSET);
    if (length > MAX_NPY_HEADER || length > bytes - start)
        return refuse(error, "its header claims %u bytes, but the file has %zu and the limit is %d",
                      length, bytes, MAX_NPY_HEADER);
    header->offset = start + length;
    scanner scan = {(const char *)file + start, (const char *)file + header->offset};
    TRY(read_dict(&scan, header, error));

    header->bytes = element_count(&header->stored) * (stored_bits(header) / 8);
    if (bytes - header->offset != header->bytes)
        return refuse(error, "it has %zu bytes of data, but its header's shape %s needs %zu",
                      bytes - header->offset, shape_text(&header->stored).chars, header->bytes);
    return ASCQ_OK;
}

/* Not "f1" for e5m2, which NumPy cannot load. */
static const char *descr_of(ascq_dtype dtype)
{
    for (size_t i = 0; descrs[i].dtype != ASCQ_NO_DTYPE; i++)
        if (descrs[i].dtype == dtype)
            return descrs[i].descr;
    return "V1";
}

written_header make_npy_header(const ascq_tensor *tensor)
{
    const ascq_tensor stored = as_stored(tensor);
    const char *descr = descr_of(tensor->dtype);
    text shape = {""};
    for (int i = 0; i < stored.ndim; i++)
        text_append(&shape, "%s%" PRId64, i ? ", " : "", stored.shape[i]);
    text note = {""};
    if (strcmp(descr, "V1") == 0 || tensor->layout != ASCQ_ND)
        text_append(&note, " %s%s ", note_mark, tensor_spec_text(tensor).chars);

    written_header header;
    memset(header.chars, ' ', sizeof header.chars);
    const size_t end =
        VERSION_1_PREFIX +
        (size_t)snprintf(header.chars + VERSION_1_PREFIX, sizeof header.chars - VERSION_1_PREFIX,
                         "{'descr': '%c%s', 'fortran_order': False, 'shape': (%s%s), }%s",
                         descr[1] == '1' ? '|' : '<', descr, shape.chars,
                         stored.ndim == 1 ? "," : "", note.chars);
    header.length = round_up(end + 1, HEADER_ALIGNMENT);
    header.chars[end] = ' ';
    header.chars[header.length - 1] = '\n';
    const uint16_t version_and_length[] = {1, (uint16_t)(header.length - VERSION_1_PREFIX)};
    memcpy(header.chars, magic, MAGIC_BYTES);
    memcpy(header.chars + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return header;
}
