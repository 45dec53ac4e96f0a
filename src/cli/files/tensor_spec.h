/* A tensor as it is typed: [DTYPE:][SHAPE:][nz:][FILE], such as "float16:4x32:x.bin". */
#ifndef ASCQ_CLI_FILES_TENSOR_SPEC_H
#define ASCQ_CLI_FILES_TENSOR_SPEC_H

#include "core/tensor.h"

/* Sets `tensor` from unknown_tensor() on. `*file` points into `spec`, and is "" if there is none.
 * Goes by the text alone. */
ascq_status parse_tensor_fields(const char *spec, ascq_tensor *tensor, const char **file,
                                ascq_error *error);

/* The same, but where that finds no file, a colon may belong to the path of one that exists. */
ascq_status parse_tensor_spec(const char *spec, ascq_tensor *tensor, const char **file,
                              ascq_error *error);

/* "4x32", "4,32" or "[4, 32]"; "[]" is a scalar. Sets `ndim` and `shape`. */
ascq_status parse_shape(const char *typed, ascq_tensor *tensor, ascq_error *error);

/* "ND", "FRACTAL_NZ" or "NZ", in any letter case. */
ascq_status parse_layout(const char *typed, ascq_layout *layout, ascq_error *error);

/* What parse_tensor_spec reads back. */
text tensor_spec_text(const ascq_tensor *tensor);

#endif
