/* What the vendor's lists call our tensors, attributes and dtypes. */
#ifndef ASCQ_CLI_SUITE_VENDOR_NAMES_H
#define ASCQ_CLI_SUITE_VENDOR_NAMES_H

#include "ascq/registry.h"

/* Whether two names have the same letters and digits: sqrtMode is sqrt_mode. */
bool same_word(const char *a, const char *b);

/* What follows `prefix` in `word`, compared in that way; NULL if it does not start so. */
const char *after_word(const char *word, const char *prefix);

/* The index of the tensor that the vendor calls `name`, such as weightOptional or yOut; or -1. */
int find_tensor(const ascq_tensor_info *tensors, int count, const char *name);

/* The same for an attribute. */
int find_attr(const ascq_op *op, const char *name);

/* The attribute that gives the first output its dtype, or -1. */
int output_dtype_attr(const ascq_op *op);

/* Also reads the frameworks' spellings, such as fp16 and torch.bfloat16. */
ascq_status read_dtype(const char *name, ascq_dtype *dtype, ascq_error *error);

/* What follows "torch." where a kernel spells a dtype. */
const char *torch_name(ascq_dtype dtype);

#endif
