/* The operators by name, for programs that take them from text: tools and bindings. */
#ifndef ASCQ_REGISTRY_H
#define ASCQ_REGISTRY_H

#include "ascq/call.h"

typedef struct ascq_tensor_info {
    const char *name;
    const char *about;
    bool optional;
} ascq_tensor_info;

typedef enum ascq_attr_kind {
    ASCQ_ATTR_BOOL = 0,
    ASCQ_ATTR_INT = 1,
    ASCQ_ATTR_FLOAT = 2,
    ASCQ_ATTR_DTYPE = 3,
    ASCQ_ATTR_CHOICE = 4,
    ASCQ_ATTR_INT64 = 5
} ascq_attr_kind;

typedef struct ascq_attr_info {
    const char *name;
    const char *about;
    ascq_attr_kind kind;
    size_t
        offset; /* In the attribute struct, where a field has four bytes, or as an INT64 eight. */
    const char *const *choices; /* ASCQ_ATTR_CHOICE: the names of 0, 1, ..., and then NULL. */
} ascq_attr_info;

/* Constant, and owned by the library. */
typedef struct ascq_op {
    const char *name;
    const char *about;
    bool collective;
    ascq_soc default_soc;
    const ascq_tensor_info *inputs;
    int input_count;
    const ascq_tensor_info *outputs; /* A plan leaves out only the last ones. */
    int output_count;
    const ascq_attr_info *attrs;
    int attr_count;
    const struct ascq_op_internals *internals;
} ascq_op;

/* One branch of a kernel's entry point. */
typedef struct ascq_key_row {
    uint32_t socs; /* Bit s is set for each ascq_soc s that has the branch. */
    int key;
    const char *kernel;
    const char *condition; /* A call takes the first row of its chip whose condition holds. */
} ascq_key_row;

/* Room for the attribute struct of any operator. */
typedef struct ascq_attrs {
    uint32_t struct_size;
    uint32_t fields[31];
} ascq_attrs;

#define ASCQ_ATTR_TEXT_SIZE 32

/* The operators in turn, from index 0; NULL after the last. */
ASCQ_API const ascq_op *ascq_op_at(int index);

/* Finds an operator by its name, in any letter case. */
ASCQ_API ascq_status ascq_op_find(const char *name, const ascq_op **op, ascq_error *error);

/* The rows of the operator's tiling-key table in turn, from index 0; NULL after the last. */
ASCQ_API const ascq_key_row *ascq_op_key(const ascq_op *op, int index);

/* The index of the input called `name`. */
ASCQ_API ascq_status ascq_op_input(const ascq_op *op, const char *name, int *index,
                                   ascq_error *error);

/* The index of the output called `name`. */
ASCQ_API ascq_status ascq_op_output(const ascq_op *op, const char *name, int *index,
                                    ascq_error *error);

/* The index of the attribute called `name`. */
ASCQ_API ascq_status ascq_op_attr(const ascq_op *op, const char *name, int *index,
                                  ascq_error *error);

/* The operator's default attributes. */
ASCQ_API ascq_attrs ascq_attrs_default(const ascq_op *op);

/* Sets one attribute from text: true, false, 1 or 0; a number, whatever the locale; a dtype; or a
 * choice's name. Whether the operator takes the value is for the plan to say. */
ASCQ_API ascq_status ascq_attrs_set(const ascq_op *op, ascq_attrs *attrs, const char *name,
                                    const char *value, ascq_error *error);

/* Writes an attribute as text that ascq_attrs_set reads back exactly. The text is empty when the
 * attribute is unset: its default depends on the call, or it has none. */
ASCQ_API ascq_status ascq_attrs_get(const ascq_op *op, const ascq_attrs *attrs, const char *name,
                                    char value[ASCQ_ATTR_TEXT_SIZE], ascq_error *error);

#endif
