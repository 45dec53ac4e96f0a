/* A call that is planned once and run often. Only the addresses are new each time, and the plan is
 * left as it is, so that threads can share it. */
#include "call/job.h"
#include "core/float_env.h"

typedef struct {
    const ascq_call *call;
    ascq_options options;
    job job;
} prepared;

typedef struct {
    ascq_error error;
    ascq_warning warning;
} report;

ASCQ_API const size_t ascq_python_prepared_size = sizeof(prepared);

/* `call` must outlive `self`. */
ASCQ_API ascq_status ascq_python_prepare(prepared *self, const ascq_call *call,
                                         const ascq_options *options, ascq_error *error)
{
    self->call = call;
    self->options = *options;
    fenv_t callers;
    enter_float_env(&callers);
    const ascq_status status = plan_job(call, options, &self->job, error);
    leave_float_env(&callers);
    return status;
}

/* `addresses` has those of the given inputs, and then of the outputs. They are this process's. */
ASCQ_API ascq_status ascq_python_run(const prepared *self, void *const addresses[],
                                     const ascq_transport *transport, void *progress_context,
                                     report *found)
{
    ascq_call call = *self->call;
    ascq_tensor tensors[ASCQ_MAX_INPUTS + ASCQ_MAX_OUTPUTS];
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS] = {NULL};
    int count = 0;
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        if (call.inputs[i]) {
            tensors[count] = *call.inputs[i];
            call.inputs[i] = &tensors[count++];
        }
    for (int i = 0; i < self->job.plan.output_count; i++) {
        tensors[count] = self->job.plan.outputs[i];
        outputs[i] = &tensors[count++];
    }
    for (int i = 0; i < count; i++)
        tensors[i].data = addresses[i];

    ascq_options options = self->options;
    options.transport = transport;
    options.progress_context = progress_context;
    *found->warning.id = '\0';
    return transport ? ascq_run(&call, outputs, &options, &found->error)
                     : run_as_planned(&self->job, call.inputs, outputs, &options, &found->warning,
                                      &found->error);
}
