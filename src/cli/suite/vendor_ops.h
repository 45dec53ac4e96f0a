/* The vendor's kernels and aclnn calls, as forms of our operators. */
#ifndef ASCQ_CLI_SUITE_VENDOR_OPS_H
#define ASCQ_CLI_SUITE_VENDOR_OPS_H

#include "call/samples.h"
#include "cli/suite/vendor_names.h"
#include "core/text.h"

enum {
    MAX_VENDOR_INPUTS = 12
};

/* A kernel or an aclnn call that is not just one of our operators under its own name. */
typedef struct {
    const char *name;
    const char *op;
    /* Its inputs in its own order, apart by spaces: by our names, or by the vendor's where we have
     * none. NULL if they are ours. */
    const char *inputs;
    /* Attributes with values that change no golden, such as "dtype=* block_size=0". May be NULL. */
    const char *idle_attrs;
    const char *default_attr; /* Has another default here, or is NULL. */
    const char *default_value;
    const char *default_needs; /* An output that the row must declare for that default, or NULL. */
    int outputs;               /* If it has only the operator's first ones; else 0. */
    int attrs;                 /* Likewise, for a kernel. */
    bool has_idle_output;      /* After ours, one that is never written. */
    bool spells_dtype;         /* As PyTorch does, and not by its number. */
    bool is_matmul;            /* Its lists give FRACTAL_NZ in fractals, and e8m0 any range. */
    const char *atk_refusal;   /* Why its lists for ATK cannot be read, or NULL. */
    bool (*makes)(const planned_call *call); /* For a kernel that has only some calls; or NULL. */
} vendor_op;

/* By the operator's own name, or that of a kernel or an aclnn call. */
ascq_status find_vendor_op(const char *name, const ascq_op **op, vendor_op *form,
                           ascq_error *error);

size_t vendor_input_count(const ascq_op *op, const vendor_op *form);

/* The name of the form's input at a place below that count. */
text vendor_input_name(const ascq_op *op, const vendor_op *form, size_t place);

bool is_idle_attr(const vendor_op *form, const char *name, const char *value);

/* Whether the call uses nothing that only this library has, such as scale_order. */
bool is_vendors_call(const planned_call *call);

/* Whether a kernel's rows leave the attribute to its name or to its output's dtype. */
bool is_implied_attr(const vendor_op *kernel, const char *name);

/* The first of the vendor's kernels that can make the call. */
vendor_op kernel_for(const planned_call *call);

/* The defaults of a kernel. */
ascq_attrs kernel_defaults(const ascq_op *op, const vendor_op *kernel);

#endif
