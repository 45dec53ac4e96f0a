#include "call/job.h"

const char *const accumulate_names[] = {"exact", "float32", NULL};

const op_signature *signature_of(const ascq_op *op)
{
    return op->internals->signature;
}

ascq_tensor unpacked_output(const ascq_op *op, int output, const ascq_tensor *stored)
{
    ascq_tensor unpacked = *stored;
    if (stored->dtype == ASCQ_INT32 && signature_of(op)->outputs[output] == ROLE_PACKED_INT4) {
        unpacked.dtype = ASCQ_INT4;
        unpacked.shape[unpacked.ndim - 1] *= 8;
    }
    return unpacked;
}
