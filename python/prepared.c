/* Runs a call that Python has planned once. Only the addresses are new each time, and the call is
 * left as it is, so that threads can share it. */
#include "ascq/registry.h"
#include "ascq/transport.h"

/* `addresses` has those of the given inputs, and then of the outputs. They are this process's.
 */
ASCQ_API ascq_status ascq_python_run(const ascq_call *planned, const ascq_plan *plan,
                                     const ascq_options *given, void *const addresses[],
                                     const ascq_transport *transport, ascq_progress progress,
                                     void *progress_context, ascq_warning *warning,
                                     ascq_error *error)
{
    ascq_call call = *planned;
    ascq_tensor tensors[ASCQ_MAX_INPUTS + ASCQ_MAX_OUTPUTS];
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS] = {NULL};
    int count = 0;
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        if (call.inputs[i]) {
            tensors[count] = *call.inputs[i];
            call.inputs[i] = &tensors[count++];
        }
    for (int i = 0; i < plan->output_count; i++) {
        tensors[count] = plan->outputs[i];
        outputs[i] = &tensors[count++];
    }
    for (int i = 0; i < count; i++)
        tensors[i].data = addresses[i];

    ascq_options options = *given;
    options.transport = transport;
    options.progress = progress;
    options.progress_context = progress_context;
    const ascq_status status = ascq_run(&call, outputs, &options, error);
    *warning->id = '\0';
    return status != ASCQ_OK || transport ? status
                                          : ascq_input_warning(&call, &options, warning, error);
}
