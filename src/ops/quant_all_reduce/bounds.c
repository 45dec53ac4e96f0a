/* Every step and each rank's order are fixed, so only the golden's bits are right. */
#include "check/differences.h"
#include "comm/comm.h"
#include "core/memory.h"
#include "ops/quant_all_reduce/op.h"

#include <stdlib.h>

typedef struct {
    const checker *checker;
    reduce_call call;
} window_judge;

static ascq_status compare_elements(void *context, span elements)
{
    const window_judge *judge = context;
    const reduce_call *call = &judge->call;
    const size_t first = call->window.row * call->hidden + call->window.column + elements.begin;
    for (int rank = 0; rank < call->ranks; rank++)
        demand_golden(judge->checker, elements.worker,
                      (golden_run){{0, rank, first},
                                   elements.end - elements.begin,
                                   call->output[local_rank(call->job, rank)].data,
                                   elements.begin});
    return ASCQ_OK;
}

static ascq_status judge_windows(const checker *checker, ascq_tensor *goldens, size_t budget)
{
    const job *job = checker->job;
    const runner quiet = quiet_runner(job);
    window_judge judge = {checker, reduce_call_of(job)};
    reduce_call *call = &judge.call;
    const window whole = call->window;
    call->output = goldens;
    for (call->window = (window){0};
         next_window(&call->window, whole, budget, REDUCE_FLOAT_BLOCK);) {
        call->runner = runner_for_window(&job->runner, call->window, whole);
        TRY((job->options.transport ? reduce_window_distributed : reduce_window)(call));
        TRY(parallel_for(&quiet, window_size(call->window), FAST_GRAIN, 0, compare_elements,
                         &judge));
    }
    return ASCQ_OK;
}

ascq_status reduce_judge(const checker *checker)
{
    const job *job = checker->job;
    const size_t locals = (size_t)local_ranks(job);
    const size_t budget = round_up(
        min_size(WINDOW_ELEMENTS / locals, element_count(job->plan.outputs)), REDUCE_FLOAT_BLOCK);
    const size_t header = round_up(locals * sizeof(ascq_tensor), CACHE_LINE);
    const size_t bytes = budget * sizeof(float);
    ascq_tensor *goldens = allocate(header + locals * bytes, job->error);
    ascq_status status =
        comm_agree(job->options.transport, goldens ? ASCQ_OK : ASCQ_NO_MEMORY, job->error);
    for (size_t local = 0; goldens && local < locals; local++)
        goldens[local] =
            ascq_vector(job->plan.outputs[0].dtype, 0, (char *)goldens + header + local * bytes, 0);
    if (goldens && status == ASCQ_OK)
        status = judge_windows(checker, goldens, budget);
    free(goldens);
    return status;
}
