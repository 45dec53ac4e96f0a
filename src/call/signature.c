#include "call/job.h"

const char *const accumulate_names[] = {"exact", "float32", NULL};

const op_signature *signature_of(const ascq_op *op)
{
    return op->internals->signature;
}

static ascq_tensor unpacked(tensor_role role, ascq_tensor tensor)
{
    if (tensor.dtype == ASCQ_INT32 && role == ROLE_PACKED_INT4 && tensor.ndim > 0) {
        tensor.dtype = ASCQ_INT4;
        tensor.shape[tensor.ndim - 1] *= 8;
    }
    return tensor;
}

ascq_tensor unpacked_output(const ascq_op *op, int output, const ascq_tensor *stored)
{
    return unpacked(signature_of(op)->outputs[output], *stored);
}

ascq_tensor judged_output(const ascq_op *op, int output, const ascq_tensor *stored)
{
    ascq_tensor judged = unpacked_output(op, output, stored);
    if (signature_of(op)->outputs[output] == ROLE_PACKED_SCALES) {
        judged.dtype = ASCQ_INT32;
        judged.shape[judged.ndim++] = 2;
    }
    return judged;
}

ascq_tensor unpacked_input(const job *job, int input)
{
    return unpacked(signature_of(job->op)->inputs[input], *job->in[input]);
}

size_t input_strip(const job *job, int input)
{
    const op_internals *internals = job->op->internals;
    if (job->in[input]->layout == ASCQ_ND)
        return 0;
    const size_t own = internals->nz_strip ? internals->nz_strip(job, input) : 0;
    return own ? own : usual_strip(unpacked_input(job, input).dtype);
}

size_t input_bytes(const job *job, int input)
{
    if (!job->in[input])
        return 0;
    const ascq_tensor elements = unpacked_input(job, input);
    return bytes_with_strip(&elements, input_strip(job, input));
}
