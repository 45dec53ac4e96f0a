/* What the vendor's kernels, aclnn calls and lists call our operators, tensors and dtypes. */
#ifndef ASCQ_CLI_SUITE_VENDOR_NAMES_H
#define ASCQ_CLI_SUITE_VENDOR_NAMES_H

#include "call/samples.h"

/* A kernel or an aclnn call that is not just one of our operators under its own name. */
typedef struct {
    const char *name;
    const char *op;
    const char *default_attr; /* Has another default here, or is NULL. */
    const char *default_value;
    const char *default_needs; /* An output that the row must declare for that default, or NULL. */
    int outputs;               /* If it has only the operator's first ones; else 0. */
    int attrs;                 /* Likewise, for a kernel. */
    bool spells_dtype;         /* As PyTorch does, and not by its number. */
    const char *atk_refusal;   /* Why its lists for ATK cannot be read, or NULL. */
} vendor_op;

/* Whether two names have the same letters and digits: sqrtMode is sqrt_mode. */
bool same_word(const char *a, const char *b);

/* By the operator's own name, or that of a kernel or an aclnn call. */
ascq_status find_vendor_op(const char *name, const ascq_op **op, vendor_op *form,
                           ascq_error *error);

/* The first of the vendor's kernels that can make the call. */
vendor_op kernel_for(const planned_call *call);

/* The defaults of a kernel. */
ascq_attrs kernel_defaults(const ascq_op *op, const vendor_op *kernel);

/* The index of the tensor that the vendor calls `name`, such as weightOptional or yOut; or -1. */
int find_tensor(const ascq_tensor_info *tensors, int count, const char *name);

/* The same for an attribute. */
int find_attr(const ascq_op *op, const char *name);

/* Also reads the frameworks' spellings, such as fp16 and torch.bfloat16. */
ascq_status read_dtype(const char *name, ascq_dtype *dtype, ascq_error *error);

/* What follows "torch." where a kernel spells a dtype. */
const char *torch_name(ascq_dtype dtype);

#endif
