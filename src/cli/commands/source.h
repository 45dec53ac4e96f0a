/* The one tensor file that `cast` and `show` read. */
#ifndef ASCQ_CLI_COMMANDS_SOURCE_H
#define ASCQ_CLI_COMMANDS_SOURCE_H

#include "cli/command.h"
#include "cli/files/tensor_file.h"
#include "cli/print.h"

/* The options that open_source reads. */
#define SOURCE_OPTIONS                                                                             \
    {"dtype", "DTYPE", "of the file read, unless its header says"},                                \
        {"shape", "SHAPE", "such as 4x32; a raw file without one is a vector"},                    \
    {                                                                                              \
        "strip", "C", "the strip width of FRACTAL_NZ; by default 32 bytes of elements"             \
    }

typedef struct {
    const char *name;
    tensor_file file; /* Its tensor has the logical shape, and its buffer suits `strip`. */
    int strip;
    warning_list warnings;
} source;

/* Opens the command's first word, [DTYPE:][SHAPE:][nz:]FILE. Close `file` whatever the status. */
ascq_status open_source(const invocation *call, source *from);

/* The same for looking at a device's dump, which may be padded. */
ascq_status open_dump(const invocation *call, source *from);

/* What a file of `tensor` holds: the tensor, or its storage shape if the strip changes its size. */
ascq_status tensor_in_file(source *from, const ascq_tensor *tensor, ascq_tensor *in_file,
                           ascq_error *error);

/* Scratch memory for a row-major tensor with the shape of `model`. */
ascq_status open_scratch_tensor(const ascq_tensor *model, ascq_dtype dtype, tensor_file *scratch,
                                ascq_error *error);

/* Replaces a source in FRACTAL_NZ with its row-major copy. */
ascq_status make_row_major(source *from, ascq_error *error);

#endif
