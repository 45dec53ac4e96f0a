/* The data of every operator that has no maker of its own. outline.h says what it can follow. */
#ifndef ASCQ_DATA_BY_ROLES_H
#define ASCQ_DATA_BY_ROLES_H

#include "data/batch.h"

extern const op_data data_by_roles;

static inline bool always_has_ties(const batch *batch)
{
    (void)batch;
    return true;
}

static inline const op_data *data_of(const ascq_op *op)
{
    return op->internals->data ? op->internals->data : &data_by_roles;
}

#endif
