/* Each rank's product is added into the output as it is made, so nothing else is held. What ranks
 * have in common is computed once. */
#include "formats/bulk.h"
#include "formats/vector_decode.h"
#include "formats/vector_encode.h"
#include "gemm/kernels.h"
#include "ops/mc2/op.h"

#include <stdlib.h>

enum {
    MOST_STACKED_BYTES = 64 << 20,
    COPY_GRAIN = 1 << 20
};

static bool is_same(const ascq_tensor *tensors, int a, int b)
{
    return tensors[a].data == tensors[b].data ||
           memcmp(tensors[a].data, tensors[b].data, storage_bytes(tensors)) == 0;
}

static bool is_shared(const mc2_call *call, const ascq_tensor *tensors)
{
    for (int rank = 1; rank < call->ranks; rank++)
        if (!is_same(tensors, 0, rank))
            return false;
    return true;
}

static matmul product_of(const mc2_call *call, int a_rank, int b_rank)
{
    return (matmul){
        mc2_a(call, a_rank),    mc2_b(call, b_rank),         call->m, call->n, call->k, call->dtype,
        call->attrs.accumulate, .saturates = call->saturates};
}

static char *row_of(const mc2_call *call, int rank, size_t row)
{
    return (char *)call->c[rank].data + row * call->n * sizeof(uint16_t);
}

typedef struct {
    char *to;
    const char *from;
} copy;

static ascq_status copy_piece(void *context, span bytes)
{
    const copy *ends = context;
    memcpy(ends->to + bytes.begin, ends->from + bytes.begin, bytes.end - bytes.begin);
    return ASCQ_OK;
}

/* Gives a rank, from `row` on, the first `rows` rows of a finished output. */
static ascq_status copy_result(const mc2_call *call, int rank, size_t row, int source, size_t rows)
{
    const runner at_the_end = runner_part(&call->job->runner, 1.0, 1.0);
    return parallel_for(&at_the_end, rows * call->n * sizeof(uint16_t), COPY_GRAIN, 0, copy_piece,
                        &(copy){row_of(call, rank, row), row_of(call, source, 0)});
}

ALWAYS_INLINE void add_quad(ascq_dtype dtype, void *sums, const void *terms, size_t index)
{
    quad values;
    FOR_QUAD (i)
        values.part[i] = load_values(dtype, sums, index + i * LANES) +
                         load_values(dtype, terms, index + i * LANES);
    store_quad((vector_target){dtype, ASCQ_RINT, false, false}, sums, index, values);
}

ALWAYS_INLINE void add_run_as(ascq_dtype dtype, char *sums, const char *terms, size_t count)
{
    const size_t whole = count / QUAD * QUAD;
    for (size_t i = 0; i < whole; i += QUAD)
        add_quad(dtype, sums, terms, i);
    if (whole == count)
        return;
    uint16_t rest[2][QUAD] = {{0}};
    const size_t bytes = (count - whole) * sizeof(uint16_t);
    memcpy(rest[0], sums + whole * sizeof(uint16_t), bytes);
    memcpy(rest[1], terms + whole * sizeof(uint16_t), bytes);
    add_quad(dtype, rest[0], rest[1], 0);
    memcpy(sums + whole * sizeof(uint16_t), rest[0], bytes);
}

static void add_run(const mc2_call *call, char *sums, const char *terms, size_t count)
{
    if (call->dtype == ASCQ_FLOAT16)
        add_run_as(ASCQ_FLOAT16, sums, terms, count);
    else
        add_run_as(ASCQ_BFLOAT16, sums, terms, count);
    if (call->saturates)
        saturate_run(call->dtype, sums, count);
}

/* Rows are summed in bands, each in ring order from its own rank. An all-reduce has one band. */
typedef struct {
    const mc2_call *call;
    size_t band_rows;
    int first_band; /* The wanted ones. */
    int band_count;
    int holder;       /* The rank in whose output band 0 is summed. */
    bool is_shared;   /* All ranks have the same product. */
    int rank;         /* Whose product is being added, */
    size_t first_row; /* from this row on. */
} reduction;

static void add_partial(void *context, matmul_tile tile, const void *values)
{
    const reduction *sum = context;
    const size_t bytes = tile.columns * sizeof(uint16_t);
    for (size_t i = 0; i < tile.rows; i++) {
        const size_t row = sum->first_row + tile.row + i;
        const int band = (int)(row / sum->band_rows);
        const char *terms = (const char *)values + i * bytes;
        char *sums = row_of(sum->call, sum->holder + band, row % sum->band_rows) +
                     tile.column * sizeof(uint16_t);
        const bool starts = sum->is_shared || band == sum->rank;
        if (starts)
            memcpy(sums, terms, bytes);
        const int additions = sum->is_shared ? sum->call->ranks - 1 : !starts;
        for (int step = 0; step < additions; step++)
            add_run(sum->call, sums, terms, tile.columns);
    }
}

/* Adds a rank's product to the wanted bands from `begin` to `end`. `done` counts bands so added. */
static ascq_status add_rank(reduction *sum, int rank, int begin, int end, double *done)
{
    begin = begin > sum->first_band ? begin : sum->first_band;
    end = end < sum->first_band + sum->band_count ? end : sum->first_band + sum->band_count;
    if (begin >= end)
        return ASCQ_OK;
    const mc2_call *call = sum->call;
    const double total = (double)sum->band_count * (sum->is_shared ? 1 : call->ranks);
    const runner part =
        runner_part(&call->job->runner, *done / total, (*done + end - begin) / total);
    *done += end - begin;
    sum->rank = rank;
    sum->first_row = (size_t)begin * sum->band_rows;
    const matmul whole = product_of(call, rank, rank);
    const matmul rows = matmul_window(
        &whole, (matmul_tile){sum->first_row, 0, (size_t)(end - begin) * sum->band_rows, call->n});
    return matmul_stream(&part, &rows, add_partial, sum);
}

/* Band r takes ranks r, r+1, ... and then 0, 1, ... So the ranks go round twice: first each adds to
 * the bands up to its own, and then to those after it. Either way the rows are one large product.
 */
static ascq_status sum_bands(reduction *sum)
{
    const int ranks = sum->call->ranks;
    double done = 0.0;
    if (sum->is_shared)
        return add_rank(sum, 0, 0, ranks, &done);
    for (int rank = 0; rank < ranks; rank++)
        TRY(add_rank(sum, rank, 0, rank + 1, &done));
    for (int rank = 0; rank < ranks; rank++)
        TRY(add_rank(sum, rank, rank + 1, ranks, &done));
    return ASCQ_OK;
}

ascq_status TUNED(mc2_reduce_fast)(const job *job)
{
    const mc2_call call = mc2_call_of(job);
    const bool wants_all = job->options.only_rank == ASCQ_ALL_RANKS;
    const int first_wanted = wants_all ? 0 : job->options.only_rank;
    const bool scatters = call.collective == REDUCE_SCATTER;
    reduction sum = {.call = &call,
                     .band_rows = (size_t)job->plan.outputs[MC2_C].shape[0],
                     .first_band = scatters ? first_wanted : 0,
                     .band_count = scatters && wants_all ? call.ranks : 1,
                     .holder = scatters ? 0 : first_wanted,
                     .is_shared = is_shared(&call, call.a) && is_shared(&call, call.b)};
    TRY(sum_bands(&sum));
    for (int rank = 1; !scatters && wants_all && rank < call.ranks; rank++)
        TRY(copy_result(&call, rank, 0, 0, call.m));
    return ASCQ_OK;
}

typedef struct {
    const mc2_call *call;
    int twins[ASCQ_MAX_RANKS]; /* The first wanted rank with the same b; -1 if not wanted. */
    int products;              /* How many ranks are their own twins. */
    int sources;               /* Ranks whose a is multiplied: all, or the first for all. */
    int together;              /* How many of them are stacked into one matrix. */
    char *stack;
} gathering;

static void find_twins(gathering *gather)
{
    const mc2_call *call = gather->call;
    for (int rank = 0; rank < call->ranks; rank++) {
        int twin = wants_rank(call->job, rank) ? 0 : -1;
        while (twin >= 0 && twin < rank &&
               !(gather->twins[twin] == twin && is_same(call->b, twin, rank)))
            twin++;
        gather->twins[rank] = twin;
        gather->products += twin == rank;
    }
}

static ascq_status multiply_sources(const gathering *gather, int first, int count)
{
    const mc2_call *call = gather->call;
    const size_t bytes = storage_bytes(call->a);
    for (int i = 0; gather->stack && i < count; i++)
        memcpy(gather->stack + i * bytes, call->a[first + i].data, bytes);
    const runner round = runner_part(&call->job->runner, (double)first / gather->sources,
                                     (double)(first + count) / gather->sources);
    double done = 0.0;
    for (int rank = 0; rank < call->ranks; rank++) {
        if (gather->twins[rank] != rank)
            continue;
        matmul product = product_of(call, first, rank);
        product.rows *= (size_t)count;
        if (gather->stack)
            product.a.data = gather->stack;
        const runner part =
            runner_part(&round, done / gather->products, (done + 1) / gather->products);
        done++;
        TRY(matmul_run(&part, &product, row_of(call, rank, (size_t)first * call->m), call->n));
    }
    return ASCQ_OK;
}

static ascq_status multiply_all_sources(const gathering *gather)
{
    for (int first = 0; first < gather->sources; first += gather->together) {
        const int left = gather->sources - first;
        TRY(multiply_sources(gather, first, left < gather->together ? left : gather->together));
    }
    return ASCQ_OK;
}

static ascq_status copy_shared_results(const gathering *gather)
{
    const mc2_call *call = gather->call;
    for (int rank = 0; rank < call->ranks; rank++) {
        const int twin = gather->twins[rank];
        if (twin == rank)
            for (int source = gather->sources; source < call->ranks; source++)
                TRY(copy_result(call, rank, source * call->m, rank, call->m));
        else if (twin >= 0)
            TRY(copy_result(call, rank, 0, twin, call->m * call->ranks));
    }
    return ASCQ_OK;
}

ascq_status TUNED(mc2_gather_fast)(const job *job)
{
    const mc2_call call = mc2_call_of(job);
    mc2_gather(&call);
    gathering gather = {.call = &call, .sources = is_shared(&call, call.a) ? 1 : call.ranks};
    find_twins(&gather);
    /* A product with few rows spends its time on decoding b, so short matrices are stacked. */
    const size_t fitting = call.m < TILE_SIDE ? MOST_STACKED_BYTES / storage_bytes(call.a) : 1;
    gather.together = (int)min_size(max_size(fitting, 1), (size_t)gather.sources);
    if (gather.together > 1) {
        gather.stack = allocate(gather.together * storage_bytes(call.a), job->error);
        if (!gather.stack)
            return ASCQ_NO_MEMORY;
    }
    const ascq_status status = multiply_all_sources(&gather);
    free(gather.stack);
    return status == ASCQ_OK ? copy_shared_results(&gather) : status;
}
