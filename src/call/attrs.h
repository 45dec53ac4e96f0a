/* Attributes of any operator, through its table. */
#ifndef ASCQ_CALL_ATTRS_H
#define ASCQ_CALL_ATTRS_H

#include "ascq/registry.h"

/* Completes the caller's struct, which may be NULL, and refuses a choice that has no name. */
ascq_status read_attrs(const ascq_op *op, const void *given, ascq_attrs *attrs, ascq_error *error);

/* The bytes of an attribute, as a signed integer. */
int64_t attr_bits(const ascq_op *op, const ascq_attrs *attrs, int index);
void set_attr_bits(const ascq_op *op, ascq_attrs *attrs, int index, int64_t bits);

#endif
