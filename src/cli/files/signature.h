/* Files that are not what their names say, told by their first bytes. */
#ifndef ASCQ_CLI_FILES_SIGNATURE_H
#define ASCQ_CLI_FILES_SIGNATURE_H

#include "cli/files/tensor_file.h"

/* Refuses an archive, and a file of another format than `named`, as what it is. */
ascq_status require_format(const uint8_t *file, size_t bytes, file_format named, ascq_error *error);

#endif
