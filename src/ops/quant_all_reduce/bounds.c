/* Every step and each rank's order are fixed, so only the golden's bits are right. */
#include "check/bounds.h"

#include "check/bands.h"
#include "comm/comm.h"
#include "core/memory.h"
#include "ops/quant_all_reduce/op.h"

#include <stdlib.h>

/* The tensors of one band, each by local rank. */
typedef struct {
    ascq_tensor *x;
    ascq_tensor *scales;
    ascq_tensor *golden;
    char *realigned; /* For 4-bit data that starts inside a byte. */
    size_t budget;
} band_tensors;

static ascq_tensor aligned_slice(const ascq_tensor *x, size_t first, band at, void *spare)
{
    ascq_tensor slice = slice_of(x, first, at.rows, at.columns);
    if (ascq_dtype_bits(x->dtype) == 4 && first % 2) {
        for (size_t i = 0; i < at.rows * at.columns; i++)
            store_code(spare, 4, i, load_code(x->data, 4, first + i));
        slice.data = spare;
    }
    return slice;
}

static ascq_status judge_band(const checker *checker, const reduce_call *call, band_tensors tensors,
                              band at)
{
    const job *whole = checker->job;
    const size_t first = at.row * call->hidden + at.column;
    const size_t count = at.rows * at.columns;
    const bool is_mx = call->block == MX_BLOCK;
    const size_t scales = is_mx ? mx_scale_count(at.columns) : ceil_div(at.columns, call->block);
    for (int local = 0; local < local_ranks(whole); local++) {
        tensors.x[local] = aligned_slice(&call->x[local], first, at,
                                         tensors.realigned + (size_t)local * tensors.budget);
        ascq_tensor *scale = &tensors.scales[local];
        *scale = slice_of(&call->scales[local], reduce_scale_index(call, first), at.rows, scales);
        if (is_mx)
            *scale = ascq_tensor_of(scale->dtype, 3, (int64_t[]){at.rows, scales / 2, 2},
                                    scale->data, scale->bytes);
        tensors.golden[local] = slice_of(&tensors.golden[local], 0, at.rows, at.columns);
    }
    job part = part_of_job(whole, first, count, call->rows * call->hidden);
    part.in[REDUCE_X] = tensors.x;
    part.in[REDUCE_SCALES] = tensors.scales;
    part.out[0] = tensors.golden;
    part.plan.outputs[0] = tensors.golden[0];
    TRY(run_job(&part));
    for (int rank = 0; rank < call->ranks; rank++)
        TRY(judge_run(
            checker,
            (golden_run){{0, rank, first}, count, tensors.golden[local_rank(whole, rank)].data},
            NULL, NULL));
    return ASCQ_OK;
}

static ascq_status judge(const checker *checker)
{
    const job *job = checker->job;
    const reduce_call call = reduce_call_of(job);
    const size_t locals = (size_t)local_ranks(job);
    const size_t budget =
        round_up(min_size(BAND_ELEMENTS / locals, call.rows * call.hidden), BAND_ALIGNMENT);
    const size_t header = round_up(3 * locals * sizeof(ascq_tensor), CACHE_LINE);
    ascq_tensor *memory = allocate(header + locals * budget * (sizeof(float) + 1), job->error);
    ascq_status status =
        comm_agree(job->options.transport, memory ? ASCQ_OK : ASCQ_NO_MEMORY, job->error);
    if (memory) {
        char *goldens = (char *)memory + header;
        const band_tensors tensors = {memory, memory + locals, memory + 2 * locals,
                                      goldens + locals * budget * sizeof(float), budget};
        for (size_t local = 0; local < locals; local++)
            tensors.golden[local] = ascq_vector(job->plan.outputs[0].dtype, 0,
                                                goldens + local * budget * sizeof(float), 0);
        for (band at = {0}; status == ASCQ_OK && next_band(&at, call.rows, call.hidden, budget);)
            status = judge_band(checker, &call, tensors, at);
    }
    free(memory);
    return status;
}

static void describe(const job *job, place at, text *inputs)
{
    const reduce_call call = reduce_call_of(job);
    text_append(inputs, "x * scale from rank %d on:", at.rank);
    for (int step = 0; step < local_ranks(job); step++) {
        const int local = local_rank(job, (at.rank + step) % call.ranks);
        text_append(
            inputs, "%s %s * %s", step ? "," : "",
            float_text(load_value(&call.x[local], at.index)).chars,
            float_text(reduce_scale(&call.scales[local], reduce_scale_index(&call, at.index)))
                .chars);
    }
}

const struct op_bounds quant_all_reduce_bounds = {judge, describe, inferred_saturation};
