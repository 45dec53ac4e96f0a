#include "call/agree.h"

#include "comm/comm.h"

#include <stdio.h>

static void add_fact(char description[DESCRIPTION_SIZE], const char *name, const char *value)
{
    const size_t length = strlen(description);
    snprintf(description + length, DESCRIPTION_SIZE - length, "%s is %s\n", name,
             *value ? value : "unset");
}

static void describe(const job *job, const char *entry, char description[DESCRIPTION_SIZE])
{
    const ascq_op *op = job->op;
    add_fact(description, "the call", entry);
    add_fact(description, "the operator", op->name);
    add_fact(description, "soc", ascq_soc_name(job->options.soc));
    add_fact(description, "overflow_mode", ascq_overflow_mode_name(job->options.overflow_mode));
    for (int i = 0; i < op->attr_count; i++) {
        char value[ASCQ_ATTR_TEXT_SIZE] = "";
        ascq_attrs_get(op, &job->attrs, op->attrs[i].name, value, NULL);
        add_fact(description, op->attrs[i].name, value);
    }
    for (int i = 0; i < op->input_count; i++)
        add_fact(description, op->inputs[i].name, job->in[i] ? tensor_text(job->in[i]).chars : "");
    add_fact(description, "the kernel", job->plan.kernel);
}

ascq_status agree_on_job(const job *job, const char *entry, ascq_status status)
{
    const ascq_transport *transport = job->options.transport;
    if (!transport || check_transport(transport, NULL) != ASCQ_OK)
        return status;
    char description[DESCRIPTION_SIZE] = "";
    if (status == ASCQ_OK)
        describe(job, entry, description);
    return comm_agree_on(transport, status, description, job->error);
}
