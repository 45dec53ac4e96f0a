/* The headers of .npy and safetensors files. The parsers take a whole file in memory, and check
 * that the data is all there. */
#ifndef ASCQ_CLI_FILES_HEADER_H
#define ASCQ_CLI_FILES_HEADER_H

#include "core/tensor.h"

enum {
    MAX_NPY_HEADER = 1 << 16,
    MAX_SAFETENSORS_HEADER = 16 << 20,
    LONGEST_WRITTEN_HEADER = 2048,
    HEADER_ALIGNMENT = 64
};

typedef struct {
    /* The header's dtype and shape. ASCQ_NO_DTYPE is NumPy's one-byte void, which is all that it
     * records of most of ml_dtypes and en_dtypes; or else 16-bit integers. */
    ascq_tensor stored;
    bool has_16_bit_integers;
    size_t offset;
    size_t bytes;
    bool big_endian;
    bool fortran_order;
    bool has_note; /* Where the format cannot say what a tensor is, ascq writes that in a note. */
    ascq_tensor note;
    size_t tensor_count;
} tensor_header;

/* The width of one of the header's elements. */
size_t stored_bits(const tensor_header *header);

bool looks_like_npy(const uint8_t *file, size_t bytes);

ascq_status parse_npy_header(const uint8_t *file, size_t bytes, tensor_header *header,
                             ascq_error *error);

/* `name` may be NULL if the file has one tensor. */
ascq_status parse_safetensors_header(const uint8_t *file, size_t bytes, const char *name,
                                     tensor_header *header, ascq_error *error);

typedef struct {
    char chars[LONGEST_WRITTEN_HEADER];
    size_t length;
} written_header;

/* For 4-bit dtypes, the data is to follow with one element a byte. */
written_header make_npy_header(const ascq_tensor *tensor);

ascq_status make_safetensors_header(const ascq_tensor *tensor, const char *name,
                                    written_header *header, ascq_error *error);

/* Reads the text of a note into the header. */
ascq_status parse_note(const char *note, tensor_header *header, ascq_error *error);

/* A tensor as a row-major one. FRACTAL_NZ keeps its shape if that has no padding. */
ascq_tensor as_stored(const ascq_tensor *tensor);

/* Files know only the usual strip. With another, FRACTAL_NZ goes as its row-major storage: when
 * read, if its size differs; when written, also if its padded shape would tell of the wrong strip.
 */
ascq_tensor form_to_read(const ascq_tensor *tensor, size_t strip);
ascq_tensor form_to_write(const ascq_tensor *tensor, size_t strip);

#endif
