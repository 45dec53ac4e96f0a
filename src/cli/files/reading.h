/* From what a header says, and what the user says, to the tensor that a file holds. */
#ifndef ASCQ_CLI_FILES_READING_H
#define ASCQ_CLI_FILES_READING_H

#include "cli/files/header.h"
#include "cli/files/tensor_file.h"

/* Completes the tensor of `file`, which is what is wanted, from the header; or refuses a conflict.
 * Sets its remark if that takes `leeway`. */
ascq_status reconcile(const tensor_header *header, leeway leeway, tensor_file *file,
                      ascq_error *error);

/* The same for a raw file, which is mapped. */
ascq_status reconcile_raw(leeway leeway, tensor_file *file, ascq_error *error);

ascq_status header_readings(const tensor_header *header, const ascq_tensor *wanted,
                            reading_list *readings, ascq_error *error);

#endif
