#include "support/sample.h"

#include "core/tensor.h"
#include "formats/element.h"

#include <stdarg.h>
#include <stdlib.h>

enum {
    GUARD_BYTES = 80,
    GUARD = 0xC3,
    WIDEST_ALIGNMENT = 64
};

struct pool_block {
    struct pool_block *previous;
    uint8_t bytes[];
};

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

static void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        give_up("the test is out of memory");
    return memory;
}

/* The address at `aligned_at` is a multiple of 64 half of the time, for the paths that need it. */
static uint8_t *take_placed(pool *memory, size_t bytes, size_t aligned_at)
{
    const size_t aligned = WIDEST_ALIGNMENT - sizeof(struct pool_block) +
                           (round_up(aligned_at, WIDEST_ALIGNMENT) - aligned_at);
    const size_t skipped =
        aligned + (one_in(&memory->rng, 2) ? roll(&memory->rng) % WIDEST_ALIGNMENT : 0);
    struct pool_block *block = NULL;
    if (posix_memalign((void **)&block, WIDEST_ALIGNMENT, sizeof *block + skipped + bytes))
        give_up("the test is out of memory");
    block->previous = memory->last;
    memory->last = block;
    return block->bytes + skipped;
}

void *pool_take(pool *memory, size_t bytes)
{
    return memset(take_placed(memory, bytes, 0), 0, bytes);
}

static void pool_free(pool *memory)
{
    while (memory->last) {
        struct pool_block *previous = memory->last->previous;
        free(memory->last);
        memory->last = previous;
    }
}

sample *sample_new(const ascq_op *op, uint64_t seed)
{
    sample *made = zeroed(sizeof *made);
    made->op = op;
    made->ranks = 1;
    made->attrs = ascq_attrs_default(op);
    made->options = (ascq_options)ASCQ_OPTIONS_INIT;
    made->memory.rng.state = ~seed;
    return made;
}

void sample_free(sample *sample)
{
    pool_free(&sample->memory);
    free(sample);
}

void sample_add_input(sample *sample, int input, ascq_tensor model)
{
    model.bytes = storage_bytes(&model);
    sample->has_input[input] = true;
    for (int rank = 0; rank < sample->ranks; rank++) {
        model.data = pool_take(&sample->memory, model.bytes);
        sample->inputs[input][rank] = model;
    }
}

ascq_call sample_call(const sample *sample)
{
    ascq_call call = {.op = sample->op, .ranks = sample->ranks, .attrs = &sample->attrs};
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        call.inputs[i] = sample->has_input[i] ? sample->inputs[i] : NULL;
    return call;
}

static void *take_guarded(pool *memory, size_t bytes)
{
    uint8_t *start = take_placed(memory, bytes + 2 * GUARD_BYTES, GUARD_BYTES);
    memset(start, GUARD, bytes + 2 * GUARD_BYTES);
    return memset(start + GUARD_BYTES, roll_between(&memory->rng, 1, 255), bytes);
}

outcome *outcome_new(const sample *sample, const ascq_options *options, uint64_t seed)
{
    outcome *made = zeroed(sizeof *made);
    const ascq_call call = sample_call(sample);
    made->memory.rng.state = seed;
    made->ranks = sample->ranks;
    made->status = ascq_plan_call(&call, options, &made->plan, &made->error);
    for (int i = 0; i < made->plan.output_count; i++) {
        made->outputs[i] = made->tensors[i];
        for (int rank = 0; rank < sample->ranks; rank++) {
            made->tensors[i][rank] = made->plan.outputs[i];
            if (options->only_rank == ASCQ_ALL_RANKS || options->only_rank == rank)
                made->tensors[i][rank].data =
                    take_guarded(&made->memory, made->plan.outputs[i].bytes);
        }
    }
    return made;
}

void outcome_free(outcome *outcome)
{
    pool_free(&outcome->memory);
    free(outcome);
}

static bool guards_hold(const ascq_tensor *tensor)
{
    const uint8_t *data = tensor->data;
    for (size_t i = 0; data && i < GUARD_BYTES; i++)
        if (*(data - 1 - i) != GUARD || data[tensor->bytes + i] != GUARD)
            return false;
    return true;
}

outcome *sample_run(const sample *sample, const ascq_options *options)
{
    const uint64_t variant = (uint64_t)options->threads * 8 + options->isa;
    outcome *made = outcome_new(sample, options, sample->memory.rng.state ^ variant);
    const ascq_call call = sample_call(sample);
    if (made->status == ASCQ_OK)
        made->status = ascq_run(&call, made->outputs, options, &made->error);
    for (int i = 0; i < made->plan.output_count; i++) {
        for (int rank = 0; rank < sample->ranks; rank++) {
            if (guards_hold(&made->tensors[i][rank]))
                continue;
            print_call(stderr, sample, options);
            give_up("the call wrote outside %s of rank %d", sample->op->outputs[i].name, rank);
        }
    }
    return made;
}

text tensor_difference(const ascq_tensor *expected, const ascq_tensor *actual)
{
    text found = {""};
    const size_t bytes = storage_bytes(expected);
    if (bytes == 0 || !memcmp(expected->data, actual->data, bytes))
        return found;
    const int bits = (int)min_size(ascq_dtype_bits(expected->dtype), 32); /* Words go by halves. */
    size_t first = 0;
    size_t count = 0;
    for (size_t i = 0; i < bytes * 8 / (size_t)bits; i++)
        if (load_code(expected->data, bits, i) != load_code(actual->data, bits, i) && !count++)
            first = i;
    const uint32_t wanted = load_code(expected->data, bits, first);
    const uint32_t got = load_code(actual->data, bits, first);
    text_append(&found, "%zu of %s differ; element %zu is #%X (%.9g), not #%X (%.9g)", count,
                tensor_text(expected).chars, first, got, ascq_decode(actual->dtype, got), wanted,
                ascq_decode(expected->dtype, wanted));
    return found;
}

text outcome_difference(const outcome *expected, const outcome *actual)
{
    text found = {""};
    if (expected->status != ASCQ_OK || actual->status != ASCQ_OK) {
        text_append(&found, "failed: %.200s", (actual->status ? actual : expected)->error.message);
        return found;
    }
    for (int i = 0; i < actual->plan.output_count; i++) {
        for (int rank = 0; rank < actual->ranks && !*found.chars; rank++) {
            if (!actual->tensors[i][rank].data)
                continue;
            const text here =
                tensor_difference(&expected->tensors[i][rank], &actual->tensors[i][rank]);
            if (*here.chars)
                text_append(&found, "output %d, rank %d: %.200s", i, rank, here.chars);
        }
    }
    return found;
}

uint64_t digest_of(uint64_t digest, const ascq_tensor tensors[], int count)
{
    for (const ascq_tensor *tensor = tensors; tensor < tensors + count; tensor++)
        for (size_t i = 0; i < tensor->bytes; i++)
            digest = (digest ^ ((const uint8_t *)tensor->data)[i]) * UINT64_C(0x100000001B3) + 1;
    return digest;
}
