/* From a caller's arguments to a kernel's model: the checks that all operators share. */
#include "call/agree.h"
#include "call/attrs.h"
#include "call/job.h"
#include "comm/comm.h"
#include "core/float_env.h"

static ascq_status resolve_soc(job *job)
{
    const op_internals *internals = job->op->internals;
    if (job->options.soc == ASCQ_DEFAULT_SOC || job->op->default_soc == ASCQ_DEFAULT_SOC)
        job->options.soc = job->op->default_soc;
    uint32_t socs = 0;
    for (size_t i = 0; i < internals->key_count; i++)
        socs |= internals->keys[i].listed.socs;
    if (!runs_on(job, socs))
        return refuse(job->error, "soc is %s, but it must be %s", ascq_soc_name(job->options.soc),
                      soc_set_text(socs).chars);
    return ASCQ_OK;
}

static ascq_status resolve_overflow_mode(job *job)
{
    ascq_options *options = &job->options;
    if (options->overflow_mode == ASCQ_DEFAULT_OVERFLOW_MODE)
        options->overflow_mode = ascq_soc_overflow_mode(options->soc);
    if (saturates(job) && options->soc == ASCQ_DEFAULT_SOC)
        return refuse(job->error, "overflow_mode is saturation, but this operator has no chip, and "
                                  "so no mode: use its attribute saturate");
    if (saturates(job) && runs_on(job, SOC_950))
        return refuse(job->error,
                      "overflow_mode is saturation, but %s lacks that mode: it must be inf_nan",
                      ascq_soc_name(options->soc));
    return ASCQ_OK;
}

static ascq_status check_own_rank(const job *job)
{
    const ascq_transport *transport = job->options.transport;
    const int only_rank = job->options.only_rank;
    TRY(check_transport(transport, job->error));
    if (job->ranks != transport->ranks)
        return refuse(job->error, "ranks is %d, but it must be the number of processes, %d",
                      job->ranks, transport->ranks);
    if (only_rank != ASCQ_ALL_RANKS && only_rank != transport->rank)
        return refuse(job->error, "only_rank is %d, but this process has rank %d alone", only_rank,
                      transport->rank);
    return ASCQ_OK;
}

static ascq_status check_ranks(const job *job)
{
    const int only_rank = job->options.only_rank;
    if (!job->op->collective && (job->ranks != 1 || job->options.transport))
        return refuse(job->error, "ranks is %d%s, but this operator is no collective and has one",
                      job->ranks, job->options.transport ? " with a transport" : "");
    if (job->ranks < 1 || job->ranks > ASCQ_MAX_RANKS)
        return refuse(job->error, "ranks is %d, but it must be from 1 to %d", job->ranks,
                      ASCQ_MAX_RANKS);
    if (only_rank != ASCQ_ALL_RANKS && (only_rank < 0 || only_rank >= job->ranks))
        return refuse(job->error, "rank is %d, but it must be from 0 to %d", only_rank,
                      job->ranks - 1);
    return job->options.transport ? check_own_rank(job) : ASCQ_OK;
}

static ascq_status take_inputs(job *job, const ascq_call *call)
{
    for (int i = 0; i < job->op->input_count; i++) {
        const ascq_tensor_info *info = &job->op->inputs[i];
        job->in[i] = call->inputs[i];
        if (!job->in[i] && info->optional)
            continue;
        TRY(check_tensor(info->name, job->in[i], job->error));
        if (job->in[i] && job->in[i]->layout != ASCQ_ND &&
            !(signature_of(job->op)->nz_inputs & BIT(i)))
            return refuse(job->error, "%s is in FRACTAL_NZ, but its layout must be ND", info->name);
    }
    for (int i = job->op->input_count; i < ASCQ_MAX_INPUTS; i++)
        if (call->inputs[i])
            return refuse(job->error, "inputs[%d] is set, but there are only %d inputs", i,
                          job->op->input_count);
    return ASCQ_OK;
}

/* The first row of the chip that fits; with a forced key, the first such row that has the key. */
static const key_row *find_row(const job *job, int key)
{
    const op_internals *internals = job->op->internals;
    for (size_t i = 0; i < internals->key_count; i++) {
        const key_row *row = &internals->keys[i];
        if (runs_on(job, row->listed.socs) && (key == ASCQ_ANY_KEY || key == row->listed.key) &&
            row->fits(job, row->listed.key))
            return row;
    }
    return NULL;
}

static ascq_status refuse_forced_key(const job *job)
{
    const op_internals *internals = job->op->internals;
    const int key = job->options.key;
    text cause = {""};
    for (size_t i = 0; i < internals->key_count; i++) {
        const ascq_key_row *row = &internals->keys[i].listed;
        if (runs_on(job, row->socs) && row->key == key)
            text_append(&cause, "%s%s", *cause.chars ? "; or " : "it is for: ", row->condition);
    }
    const key_row *usual = find_row(job, ASCQ_ANY_KEY);
    text instead = {""};
    if (usual && usual->listed.key != ASCQ_ANY_KEY)
        text_append(&instead, "; the call's own key is %d", usual->listed.key);
    return refuse(job->error, "key %d cannot serve this call (%s)%s", key,
                  *cause.chars ? cause.chars : "there is no such key here", instead.chars);
}

static ascq_status finish_plan(job *job)
{
    const key_row *row = find_row(job, job->options.key);
    if (!row)
        return refuse_forced_key(job);
    ascq_plan *plan = &job->plan;
    plan->soc = job->options.soc;
    plan->key = row->listed.key;
    plan->key_row = (int)(row - job->op->internals->keys);
    plan->kernel = row->listed.kernel;
    for (int i = 0; i < plan->output_count; i++) {
        TRY(check_tensor(job->op->outputs[i].name, &plan->outputs[i], job->error));
        plan->outputs[i].bytes = storage_bytes(&plan->outputs[i]);
    }
    return ASCQ_OK;
}

ascq_status plan_job(const ascq_call *call, const ascq_options *options, job *job,
                     ascq_error *error)
{
    *job = (struct job){.error = error};
    job->op = call ? call->op : NULL;
    /* First, so that the other ranks can be told of any refusal that follows. */
    TRY(read_options(options, &job->options, &job->runner, error));
    REQUIRE_POINTER(error, call);
    REQUIRE_POINTER(error, call->op);
    job->ranks = call->ranks;
    TRY(resolve_soc(job));
    TRY(resolve_overflow_mode(job));
    TRY(check_ranks(job));
    TRY(read_attrs(job->op, call->attrs, &job->attrs, error));
    TRY(take_inputs(job, call));
    TRY(job->op->internals->plan(job));
    return finish_plan(job);
}

static ascq_status name_rank(const job *job, int rank, ascq_status status)
{
    if (local_ranks(job) > 1)
        add_error_context(job->error, status, "rank %d", rank);
    return status;
}

ascq_status check_input_tensor(const job *job, int input, int rank)
{
    const char *name = job->op->inputs[input].name;
    const ascq_tensor *tensor = &job->in[input][rank];
    TRY(name_rank(job, rank, check_same_form(name, tensor, job->in[input], job->error)));
    return name_rank(job, rank, check_buffer(name, tensor, input_bytes(job, input), job->error));
}

ascq_status check_job_inputs(const job *job)
{
    for (int i = 0; i < job->op->input_count; i++)
        for (int rank = 0; job->in[i] && rank < local_ranks(job); rank++)
            TRY(check_input_tensor(job, i, rank));
    job_function *check_values = job->op->internals->check_values;
    return check_values ? check_values(job) : ASCQ_OK;
}

static bool has_output(const job *job, int local_rank)
{
    return job->options.transport || wants_rank(job, local_rank);
}

/* The name of an input, or of an earlier output, that shares bytes with this output; or NULL. */
static const char *overlapping_tensor(const job *job, int output, int rank)
{
    const void *data = job->out[output][rank].data;
    const size_t bytes = job->plan.outputs[output].bytes;
    for (int i = 0; i < job->op->input_count; i++) {
        const size_t other_bytes = input_bytes(job, i);
        for (int other = 0; other_bytes && other < local_ranks(job); other++)
            if (ranges_overlap(data, bytes, job->in[i][other].data, other_bytes))
                return job->op->inputs[i].name;
    }
    for (int i = 0; i <= output; i++)
        for (int other = 0; other < (i < output ? local_ranks(job) : rank); other++)
            if (has_output(job, other) &&
                ranges_overlap(data, bytes, job->out[i][other].data, job->plan.outputs[i].bytes))
                return job->op->outputs[i].name;
    return NULL;
}

static ascq_status take_outputs(job *job, const ascq_tensor *const outputs[])
{
    REQUIRE_POINTER(job->error, outputs);
    for (int i = 0; i < job->plan.output_count; i++) {
        const char *name = job->op->outputs[i].name;
        job->out[i] = outputs[i];
        for (int rank = 0; rank < local_ranks(job); rank++) {
            if (!has_output(job, rank))
                continue;
            if (!outputs[i])
                return name_rank(job, rank, check_tensor(name, NULL, job->error));
            const ascq_tensor *given = &outputs[i][rank];
            TRY(name_rank(job, rank,
                          check_tensor_like(name, given, &job->plan.outputs[i], job->error)));
            const char *other = overlapping_tensor(job, i, rank);
            if (other)
                return refuse(job->error, "%s overlaps %s, but each output needs its own memory",
                              name, other);
        }
    }
    return ASCQ_OK;
}

void clear_from(const ascq_tensor *output, size_t element)
{
    const size_t start = element * (size_t)ascq_dtype_bits(output->dtype) / 8;
    const size_t end = storage_bytes(output);
    if (start < end)
        memset((char *)output->data + start, 0, end - start);
}

static ascq_status name_operator(const job *job, ascq_status status)
{
    return job->op ? in_context(job->error, job->op->name, status) : status;
}

ascq_status ascq_plan_call(const ascq_call *call, const ascq_options *options, ascq_plan *plan,
                           ascq_error *error)
{
    REQUIRE_POINTER(error, plan);
    fenv_t callers;
    enter_float_env(&callers);
    job job;
    const ascq_status status = plan_job(call, options, &job, error);
    leave_float_env(&callers);
    if (status == ASCQ_OK)
        *plan = job.plan;
    return name_operator(&job, status);
}

static ascq_status find_storage(const job *job, int input, size_t *bytes, int *strip)
{
    if (input < 0 || input >= job->op->input_count || !job->in[input])
        return refuse(job->error, "input is %d, but it must be the index of one that the call has",
                      input);
    const size_t bits =
        input_strip(job, input) * (size_t)ascq_dtype_bits(unpacked_input(job, input).dtype);
    *bytes = input_bytes(job, input);
    *strip = (int)bits / ascq_dtype_bits(job->in[input]->dtype);
    return ASCQ_OK;
}

ascq_status ascq_input_storage(const ascq_call *call, const ascq_options *options, int input,
                               size_t *bytes, int *strip, ascq_error *error)
{
    REQUIRE_POINTER(error, bytes);
    REQUIRE_POINTER(error, strip);
    fenv_t callers;
    enter_float_env(&callers);
    job job;
    ascq_status status = plan_job(call, options, &job, error);
    if (status == ASCQ_OK)
        status = find_storage(&job, input, bytes, strip);
    leave_float_env(&callers);
    return name_operator(&job, status);
}

void find_input_warning(const job *job, ascq_warning *warning)
{
    *warning = (ascq_warning){"", ""};
    if (job->op->internals->warn_of_values)
        job->op->internals->warn_of_values(job, warning);
}

ascq_status ascq_input_warning(const ascq_call *call, const ascq_options *options,
                               ascq_warning *warning, ascq_error *error)
{
    REQUIRE_POINTER(error, warning);
    fenv_t callers;
    enter_float_env(&callers);
    job job;
    ascq_status status = plan_job(call, options, &job, error);
    if (status == ASCQ_OK)
        status = check_job_inputs(&job);
    if (status == ASCQ_OK)
        find_input_warning(&job, warning);
    leave_float_env(&callers);
    return name_operator(&job, status);
}

static ascq_status prepare_run(const ascq_call *call, const ascq_tensor *const outputs[],
                               const ascq_options *options, job *job, ascq_error *error)
{
    TRY(plan_job(call, options, job, error));
    TRY(check_job_inputs(job));
    return take_outputs(job, outputs);
}

ascq_status ascq_run(const ascq_call *call, const ascq_tensor *const outputs[],
                     const ascq_options *options, ascq_error *error)
{
    fenv_t callers;
    enter_float_env(&callers);
    job job;
    ascq_error for_other_ranks;
    ascq_status status =
        prepare_run(call, outputs, options, &job, error ? error : &for_other_ranks);
    status = agree_on_job(&job, "ascq_run", status);
    if (status == ASCQ_OK)
        status = run_job(&job);
    leave_float_env(&callers);
    return name_operator(&job, status);
}

static ascq_status run_with_warning(job *job, const ascq_tensor *const outputs[],
                                    const ascq_options *options, ascq_warning *warning)
{
    /* A fork since the plan changes the threads. */
    TRY(read_options(options, &(ascq_options){0}, &job->runner, job->error));
    TRY(check_job_inputs(job));
    TRY(take_outputs(job, outputs));
    find_input_warning(job, warning);
    return run_job(job);
}

ascq_status run_as_planned(const job *planned, const ascq_tensor *const inputs[ASCQ_MAX_INPUTS],
                           const ascq_tensor *const outputs[], const ascq_options *options,
                           ascq_warning *warning, ascq_error *error)
{
    fenv_t callers;
    enter_float_env(&callers);
    job job = *planned;
    job.error = error;
    memcpy(job.in, inputs, sizeof job.in);
    const ascq_status status = run_with_warning(&job, outputs, options, warning);
    leave_float_env(&callers);
    return name_operator(&job, status);
}
