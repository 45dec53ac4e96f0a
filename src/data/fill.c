#include "data/fill.h"

#include "data/by_roles.h"
#include "data/distribution.h"
#include "data/random.h"
#include "formats/bulk.h"
#include "formats/packed_scale.h"
#include "gemm/code_matrix.h"

enum {
    GRAIN = 32 * BATCH_SIZE
};

typedef struct {
    batch model;
    ascq_distribution distribution;
    ascq_tensor tensor; /* Unpacked. */
    size_t strip;       /* 0 if it is one plain run. */
} filling;

typedef struct {
    float values[BATCH_SIZE];
    union {
        int32_t integers[BATCH_SIZE];
        uint64_t words[BATCH_SIZE];
    };
} batch_memory;

static size_t bytes_of(const batch *batch, size_t count)
{
    return ceil_div(count * (size_t)ascq_dtype_bits(batch->dtype), 8);
}

static void store_group_entries(const batch *batch, char *codes)
{
    for (size_t i = 0; i < batch->count; i++) {
        const size_t entry = data_of(batch->job->op)->group_entry(batch, batch->first + i);
        memcpy(codes + bytes_of(batch, i), &entry, bytes_of(batch, 1));
    }
}

static void store_random_codes(const batch *batch, char *codes)
{
    const size_t bits = (size_t)ascq_dtype_bits(batch->dtype);
    const size_t end = batch->count * bits;
    const uint64_t stream = own_stream(batch);
    for (size_t at = 0; at < end; at += 64) {
        const size_t used = min_size(end - at, 64);
        const uint64_t word = random_word(stream, (batch->first * bits + at) / 64) >> (64 - used);
        memcpy(codes + at / 8, &word, ceil_div(used, 8));
    }
}

static void store_values(const batch *batch, ascq_distribution distribution, char *codes)
{
    const bool is_own = distribution.law == ASCQ_LAW_DEFAULT;
    if (is_own)
        data_of(batch->job->op)->make_values(batch);
    else
        draw_distribution(batch, distribution);
    const bool saturates =
        (is_own && batch->kind != ASCQ_DATA_EDGES) || dtype_in(batch->dtype, INTEGER_DTYPES);
    encoding to = {format_of(batch->dtype), ASCQ_DEFAULT_ROUNDING, saturates};
    resolve_rounding(to.format, &to.rounding, NULL);
    encode_run(batch->job->runner.isa, to, batch->values, batch->count, codes, 0);
}

/* A distribution gives the multipliers. No word asks for the shift mode, which is refused. */
static void make_packed(batch batch, ascq_distribution distribution, uint64_t words[])
{
    if (distribution.law == ASCQ_LAW_DEFAULT) {
        data_of(batch.job->op)->make_packed(&batch, words);
    } else if (distribution.law == ASCQ_LAW_BITS) {
        store_random_codes(&batch, (char *)words);
        for (size_t i = 0; i < batch.count; i++)
            words[i] &= ~PACKED_SHIFT_MODE;
    } else {
        batch.dtype = ASCQ_FLOAT32;
        draw_distribution(&batch, distribution);
        for (size_t i = 0; i < batch.count; i++)
            words[i] = pack_scale(float_bits(batch.values[i]), 0);
    }
}

/* `codes` may be the memory's own. */
static void store_batch(const batch *batch, ascq_distribution distribution, batch_memory *memory,
                        char *codes)
{
    const op_data *maker = data_of(batch->job->op);
    if (lists_groups(signature_of(batch->job->op)->inputs[batch->input])) {
        store_group_entries(batch, codes);
    } else if (ascq_dtype_bits(batch->dtype) == 64) {
        make_packed(*batch, distribution, memory->words);
        memmove(codes, memory->words, bytes_of(batch, batch->count));
    } else if (distribution.law == ASCQ_LAW_BITS) {
        store_random_codes(batch, codes);
    } else if (distribution.law == ASCQ_LAW_DEFAULT && batch->dtype == ASCQ_INT32 &&
               maker->make_int32) {
        maker->make_int32(batch, memory->integers);
        memmove(codes, memory->integers, bytes_of(batch, batch->count));
    } else {
        store_values(batch, distribution, codes);
    }
}

/* Rows of 4-bit codes are of even length, so each run is whole bytes. */
static void copy_into_strips(const filling *filling, const batch *batch, const char *codes)
{
    const ascq_tensor *tensor = &filling->tensor;
    const size_t columns = last_dim(tensor);
    const size_t rows = (size_t)tensor->shape[tensor->ndim - 2];
    for (size_t done = 0; done < batch->count;) {
        const size_t line = (batch->first + done) / columns;
        const code_matrix matrix = stored_matrix(tensor, line / rows, filling->strip);
        size_t column = (batch->first + done) % columns;
        const size_t end = min_size(columns, column + batch->count - done);
        for (size_t run = 0; column < end; column += run, done += run) {
            run = min_size(end - column, filling->strip - (column & (filling->strip - 1)));
            memcpy((char *)matrix.data +
                       bytes_of(batch, stored_index(&matrix, line % rows, column)),
                   codes + bytes_of(batch, done), bytes_of(batch, run));
        }
    }
}

static ascq_status fill_span(void *context, span elements)
{
    const filling *filling = context;
    batch_memory *memory = elements.scratch;
    batch batch = filling->model;
    batch.values = memory->values;
    for (batch.first = elements.begin; batch.first < elements.end; batch.first += BATCH_SIZE) {
        batch.count = min_size(BATCH_SIZE, elements.end - batch.first);
        char *codes = filling->strip ? (char *)memory->words
                                     : (char *)filling->tensor.data + bytes_of(&batch, batch.first);
        store_batch(&batch, filling->distribution, memory, codes);
        if (filling->strip)
            copy_into_strips(filling, &batch, codes);
    }
    return ASCQ_OK;
}

ascq_status fill_input(const runner *runner, batch model, ascq_distribution distribution,
                       void *data)
{
    const job *job = model.job;
    const op_data *maker = data_of(job->op);
    if (model.kind == ASCQ_DATA_TIES && !(maker->has_ties && maker->has_ties(&model)))
        model.kind = ASCQ_DATA_EDGES;
    filling filling = {model, distribution, unpacked_input(job, model.input),
                       maker->fills_as_stored ? 0 : input_strip(job, model.input)};
    filling.tensor.data = data;
    filling.model.dtype = filling.tensor.dtype;
    const size_t count = element_count(&filling.tensor);
    if (input_bytes(job, model.input) > bytes_of(&filling.model, count))
        memset(data, 0, input_bytes(job, model.input));
    return parallel_for(runner, count, GRAIN, sizeof(batch_memory), fill_span, &filling);
}
