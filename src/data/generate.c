/* Checks a recipe, and has each input filled. The families say what the values are. */
#include "core/float_env.h"
#include "data/distribution.h"
#include "data/fill.h"

static const char *const kind_names[] = {"default", "edges", "exact", "llm", "ties"};

const char *ascq_data_kind_name(ascq_data_kind kind)
{
    return (size_t)kind < COUNT_OF(kind_names) ? kind_names[kind] : NULL;
}

ascq_status ascq_data_kind_parse(const char *name, ascq_data_kind *kind, ascq_error *error)
{
    REQUIRE_POINTER(error, kind);
    int index = 0;
    TRY(find_name(NAMES(kind_names, COUNT_OF(kind_names)), "kind of data", name, &index, error));
    *kind = (ascq_data_kind)index;
    return ASCQ_OK;
}

typedef struct {
    job job;
    ascq_recipe recipe;
} order;

/* One of the tensors that an input has in this process. */
typedef struct {
    int input;
    int slot;
} input_slot;

static const ascq_tensor *tensor_at(const order *order, input_slot at)
{
    return &order->job.in[at.input][at.slot];
}

static bool is_asked_for(const order *order, input_slot at)
{
    const job *job = &order->job;
    return job->in[at.input] && order->recipe.inputs[at.input].law != ASCQ_LAW_KEEP &&
           (job->options.transport || wants_rank(job, at.slot));
}

/* A buffer that ranks share is filled once, for the lowest of them. */
static bool is_filled(const order *order, input_slot at)
{
    for (input_slot lower = {at.input, 0}; lower.slot < at.slot; lower.slot++)
        if (is_asked_for(order, lower) &&
            tensor_at(order, lower)->data == tensor_at(order, at)->data)
            return false;
    return is_asked_for(order, at);
}

static ascq_status check_recipe(const order *order)
{
    const job *job = &order->job;
    const ascq_transport *transport = job->options.transport;
    if (!ascq_data_kind_name(order->recipe.kind))
        return refuse(job->error, "kind is %d, but it must be from 0 to %d",
                      (int)order->recipe.kind, ASCQ_DATA_TIES);
    if (transport && (transport->rank < 0 || transport->rank >= job->ranks))
        return refuse(job->error, "the transport's rank is %d, but it must be from 0 to %d",
                      transport->rank, job->ranks - 1);
    for (int i = 0; i < job->op->input_count; i++) {
        const char *name = job->op->inputs[i].name;
        const ascq_law law = order->recipe.inputs[i].law;
        TRY(in_context(job->error, name, check_distribution(order->recipe.inputs[i], job->error)));
        if (law == ASCQ_LAW_DEFAULT || law == ASCQ_LAW_KEEP)
            continue;
        if (!job->in[i])
            return refuse(job->error, "%s has a distribution, but the call has no such input",
                          name);
        if (lists_groups(signature_of(job->op)->inputs[i]))
            return refuse(job->error,
                          "%s has a distribution, but group counts are always made valid, so it "
                          "must be the default",
                          name);
    }
    return ASCQ_OK;
}

/* Filling must spoil neither another input nor one that is kept. */
static ascq_status check_apart(const order *order, input_slot at)
{
    const job *job = &order->job;
    const void *data = tensor_at(order, at)->data;
    const size_t bytes = input_bytes(job, at.input);
    for (int input = 0; input < job->op->input_count; input++) {
        const size_t other_bytes = input_bytes(job, input);
        for (int slot = 0; other_bytes && slot < local_ranks(job); slot++) {
            const void *other = job->in[input][slot].data;
            const bool counts = other && (job->options.transport || wants_rank(job, slot));
            if (counts && (input != at.input || other != data) &&
                ranges_overlap(data, bytes, other, other_bytes))
                return refuse(job->error,
                              "%s overlaps %s, but only the ranks of one input may share memory, "
                              "and then all of it",
                              job->op->inputs[at.input].name, job->op->inputs[input].name);
        }
    }
    return ASCQ_OK;
}

/* Also counts the elements to be made. */
static ascq_status check_buffers(const order *order, double *elements)
{
    const job *job = &order->job;
    for (input_slot at = {0, 0}; at.input < job->op->input_count; at.input++) {
        for (at.slot = 0; at.slot < local_ranks(job); at.slot++) {
            if (!is_asked_for(order, at))
                continue;
            TRY(check_input_tensor(job, at.input, at.slot));
            TRY(check_apart(order, at));
            *elements += is_filled(order, at) ? (double)element_count(job->in[at.input]) : 0.0;
        }
    }
    return ASCQ_OK;
}

static ascq_status fill_tensor(const order *order, input_slot at, const runner *runner)
{
    const job *job = &order->job;
    const int rank = job->options.transport ? job->options.transport->rank : at.slot;
    const uint32_t shared = order->recipe.shared_inputs | signature_of(job->op)->common_inputs;
    const batch model = {job, order->recipe.kind, order->recipe.seed, at.input,
                         .rank = shared & BIT(at.input) ? 0 : rank};
    return fill_input(runner, model, order->recipe.inputs[at.input], tensor_at(order, at)->data);
}

static ascq_status fill_inputs(const order *order, double elements)
{
    const job *job = &order->job;
    double done = 0.0;
    for (input_slot at = {0, 0}; elements > 0.0 && at.input < job->op->input_count; at.input++) {
        for (at.slot = 0; at.slot < local_ranks(job); at.slot++) {
            if (!is_filled(order, at))
                continue;
            const double start = done;
            done += (double)element_count(job->in[at.input]);
            const runner part = runner_part(&job->runner, start / elements, done / elements);
            TRY(fill_tensor(order, at, &part));
        }
    }
    return ASCQ_OK;
}

static ascq_status generate(const ascq_call *call, const ascq_recipe *recipe,
                            const ascq_options *options, order *order, ascq_error *error)
{
    double elements = 0.0;
    TRY(plan_job(call, options, &order->job, error));
    TRY(overlay_struct("recipe", recipe, &order->recipe, sizeof order->recipe, error));
    TRY(check_recipe(order));
    TRY(check_buffers(order, &elements));
    return fill_inputs(order, elements);
}

ascq_status ascq_generate(const ascq_call *call, const ascq_recipe *recipe,
                          const ascq_options *options, ascq_error *error)
{
    fenv_t callers;
    enter_float_env(&callers);
    order order = {.recipe = ASCQ_RECIPE_INIT};
    const ascq_status status = generate(call, recipe, options, &order, error);
    leave_float_env(&callers);
    return order.job.op ? in_context(error, order.job.op->name, status) : status;
}
