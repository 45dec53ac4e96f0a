/* Tensor files: raw bytes, "x.npy", and "x.safetensors" or "x.safetensors:name". */
#ifndef ASCQ_CLI_FILES_TENSOR_FILE_H
#define ASCQ_CLI_FILES_TENSOR_FILE_H

#include "cli/files/staging.h"
#include "core/tensor.h"
#include "core/util.h"

typedef enum {
    FILE_RAW,
    FILE_NPY,
    FILE_SAFETENSORS,
    FILE_FORMAT_COUNT
} file_format;

/* "bin", "npy" and "safetensors", which are also the extensions. */
extern const char *const file_format_names[FILE_FORMAT_COUNT];

file_format format_of_file(const char *name);

/* The file's own path. `*tensor_name`, if asked for, is what follows the colon, or NULL. */
path file_part(const char *name, const char **tensor_name);

bool tensor_file_exists(const char *name);

enum {
    UNKNOWN_NDIM = -1
};

/* What is wanted of a file of which nothing is known yet. */
static inline ascq_tensor unknown_tensor(void)
{
    return (ascq_tensor){.dtype = ASCQ_NO_DTYPE, .ndim = UNKNOWN_NDIM};
}

static inline bool is_described(const ascq_tensor *tensor)
{
    return tensor->dtype != ASCQ_NO_DTYPE && tensor->ndim != UNKNOWN_NDIM;
}

static inline void take_shape(ascq_tensor *tensor, const ascq_tensor *from)
{
    tensor->ndim = from->ndim;
    memcpy(tensor->shape, from->shape, sizeof tensor->shape);
}

typedef struct {
    ascq_tensor tensor; /* Its data is read-only. */
    mapping map;
    text remark; /* The leeway that reading it took, or "". */
} tensor_file;

/* How a device's output may differ from the tensor that is wanted. An input gets no leeway, since
 * there a mistyped shape would give a wrong golden. */
typedef enum {
    EXACTLY = 0,
    MAY_BE_PADDED = 1,   /* A raw file may be filled up to a multiple of 32 or 512 bytes. */
    MAY_BE_RESHAPED = 2, /* A header may have any shape of as many elements but a transposed one. */
    AS_DUMPED = MAY_BE_PADDED | MAY_BE_RESHAPED
} leeway;

/* Maps a file as the dtype, shape and layout of `wanted`. An unknown dtype or shape comes from the
 * header; a raw file without a shape is a vector. Refuses a conflict, but for the usual packings.
 */
ascq_status open_tensor_file(const char *name, const ascq_tensor *wanted, tensor_file *file,
                             ascq_error *error);

/* The same for a device's output. */
ascq_status open_with_leeway(const char *name, const ascq_tensor *wanted, leeway leeway,
                             tensor_file *file, ascq_error *error);

/* To standard error, as a note, if the file has one. */
void print_remark(const char *name, const tensor_file *file);

/* Takes one that is zeroed, or that failed to open. */
void close_tensor_file(tensor_file *file);

enum {
    MAX_READINGS = 12
};

/* What a file may hold, given what is `wanted`: the literal reading first, if it has one. */
typedef struct {
    int count;
    bool has_literal;
    ascq_tensor items[MAX_READINGS];
} reading_list;

/* Refuses a file that is named as raw but starts as an archive or another format does. One that
 * cannot be opened passes. */
ascq_status require_raw_start(const char *name, ascq_error *error);

/* Reads only the header. */
ascq_status list_readings(const char *name, const ascq_tensor *wanted, reading_list *readings,
                          ascq_error *error);

/* The most bytes that stage_tensor gives the file. */
uint64_t tensor_file_bytes(const char *name, const ascq_tensor *tensor);

/* Adds a file in the format that `name` says, and points `tensor` at its data, to be filled. A
 * safetensors entry is called `role`, unless `name` has its own. */
ascq_status stage_tensor(staging *stage, const char *name, const char *role, ascq_tensor *tensor,
                         ascq_error *error);

#endif
