/* From a recipe to the bytes of each input. The families say what the values are. */
#include "ascq/layout.h"
#include "core/float_env.h"
#include "core/memory.h"
#include "data/by_roles.h"
#include "data/distribution.h"
#include "data/random.h"
#include "formats/bulk.h"

#include <stdlib.h>

enum {
    GRAIN = 32 * BATCH_SIZE
};

static const char *const kind_names[] = {"default", "edges", "exact", "llm"};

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
                      (int)order->recipe.kind, ASCQ_DATA_LLM);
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

typedef struct {
    batch model;
    ascq_distribution distribution;
    void *data;
} filling;

static void store_group_entries(const batch *batch, void *data)
{
    for (size_t i = batch->first; i < batch->first + batch->count; i++) {
        const size_t entry = data_of(batch->job->op)->group_entry(batch, i);
        const size_t bytes = (size_t)ascq_dtype_bits(batch->dtype) / 8;
        memcpy((char *)data + i * bytes, &entry, bytes);
    }
}

static void store_random_codes(const batch *batch, void *data)
{
    const size_t bits = (size_t)ascq_dtype_bits(batch->dtype);
    const size_t end = (batch->first + batch->count) * bits;
    const uint64_t stream = own_stream(batch);
    for (size_t at = batch->first * bits; at < end; at += 64) {
        const size_t used = min_size(end - at, 64);
        const uint64_t word = random_word(stream, at / 64) >> (64 - used);
        memcpy((char *)data + at / 8, &word, ceil_div(used, 8));
    }
}

static void store_values(const batch *batch, ascq_distribution distribution, void *data)
{
    const bool is_own = distribution.law == ASCQ_LAW_DEFAULT;
    const op_data *maker = data_of(batch->job->op);
    if (is_own && batch->dtype == ASCQ_INT32 && maker->make_int32) {
        int32_t integers[BATCH_SIZE];
        maker->make_int32(batch, integers);
        memcpy((char *)data + batch->first * sizeof *integers, integers,
               batch->count * sizeof *integers);
        return;
    }
    if (is_own)
        maker->make_values(batch);
    else
        draw_distribution(batch, distribution);
    const bool saturates =
        (is_own && batch->kind != ASCQ_DATA_EDGES) || dtype_in(batch->dtype, INTEGER_DTYPES);
    encoding to = {format_of(batch->dtype), ASCQ_DEFAULT_ROUNDING, saturates};
    resolve_rounding(to.format, &to.rounding, NULL);
    encode_run(batch->job->runner.isa, to, batch->values, batch->count, data, batch->first);
}

static ascq_status fill_span(void *context, span elements)
{
    const filling *filling = context;
    batch batch = filling->model;
    batch.values = elements.scratch;
    for (batch.first = elements.begin; batch.first < elements.end; batch.first += BATCH_SIZE) {
        batch.count = min_size(BATCH_SIZE, elements.end - batch.first);
        if (lists_groups(signature_of(batch.job->op)->inputs[batch.input]))
            store_group_entries(&batch, filling->data);
        else if (filling->distribution.law == ASCQ_LAW_BITS)
            store_random_codes(&batch, filling->data);
        else
            store_values(&batch, filling->distribution, filling->data);
    }
    return ASCQ_OK;
}

static ascq_status fill_tensor(const order *order, input_slot at, const runner *runner)
{
    const job *job = &order->job;
    const ascq_tensor *tensor = tensor_at(order, at);
    const int rank = job->options.transport ? job->options.transport->rank : at.slot;
    filling filling = {{.job = job,
                        .kind = order->recipe.kind,
                        .seed = order->recipe.seed,
                        .input = at.input,
                        .rank = order->recipe.shared_inputs & BIT(at.input) ? 0 : rank,
                        .dtype = tensor->dtype},
                       order->recipe.inputs[at.input],
                       tensor->data};
    ascq_tensor plain = unpacked_input(job, at.input);
    plain.layout = ASCQ_ND;
    plain.bytes = storage_bytes(&plain);
    /* FRACTAL_NZ without padding is a plain run too. */
    const bool is_padded = plain.bytes != input_bytes(job, at.input);
    if (is_padded && !(filling.data = plain.data = allocate(plain.bytes, job->error)))
        return ASCQ_NO_MEMORY;
    ascq_status status = parallel_for(runner, element_count(tensor), GRAIN,
                                      BATCH_SIZE * sizeof(float), fill_span, &filling);
    if (is_padded) {
        ascq_tensor strips = plain;
        strips.layout = tensor->layout;
        strips.data = tensor->data;
        strips.bytes = tensor->bytes;
        if (status == ASCQ_OK)
            status =
                ascq_convert_layout(&plain, &strips, (int)input_strip(job, at.input), job->error);
        free(plain.data);
    }
    return status;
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
