/* All ranks in one process. What they have in common is computed once. */
#include "ops/mc2/panels.h"

#include "core/memory.h"
#include "gemm/kernels.h"
#include "ops/mc2/sums.h"

#include <stdlib.h>

enum {
    PANEL = 1 << 25, /* Elements of 16 bits. */
    COPY_GRAIN = 1 << 20
};

/* Whether two ranks have the same bytes in each of these inputs. */
static bool are_twins(const job *job, uint32_t inputs, int a, int b)
{
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++) {
        const ascq_tensor *tensors = inputs & BIT(i) ? job->in[i] : NULL;
        if (tensors && tensors[a].data != tensors[b].data &&
            memcmp(tensors[a].data, tensors[b].data, storage_bytes(tensors)) != 0)
            return false;
    }
    return true;
}

/* The ranks that must be computed: all, or the first for all. */
static int distinct_ranks(const job *job, uint32_t inputs)
{
    for (int rank = 1; rank < job->ranks; rank++)
        if (!are_twins(job, inputs, 0, rank))
            return job->ranks;
    return 1;
}

static runner share_of(const runner *whole, int done, int all)
{
    return runner_part(whole, (double)done / all, (double)(done + 1) / all);
}

static ascq_status reduce_panels(const mc2_call *call, window whole, window size, int distinct,
                                 char *scratch)
{
    const size_t bytes = window_size(size) * PART_BYTES;
    const void *parts[ASCQ_MAX_RANKS];
    for (int rank = 0; rank < call->ranks; rank++)
        parts[rank] = scratch + (size_t)(rank % distinct) * bytes;
    for (window at = {0}; mc2_next_panel(&at, whole, size);) {
        const runner panel = runner_for_window(&call->job->runner, at, whole);
        for (int rank = 0; rank < distinct; rank++)
            TRY(mc2_part(call, rank, NULL, at, share_of(&panel, rank, distinct),
                         scratch + (size_t)rank * bytes));
        mc2_store_sums(call, parts, at, 0, window_size(at));
    }
    return ASCQ_OK;
}

/* A panel holds a window of every rank's part, with no more than a tile or two for each thread. */
static ascq_status reduce(const mc2_call *call, size_t panel)
{
    const job *job = call->job;
    const size_t band_rows = mc2_band_rows(call);
    window whole = {0, call->m, 0, call->n};
    if (call->collective == REDUCE_SCATTER && job->options.only_rank != ASCQ_ALL_RANKS)
        whole = (window){(size_t)job->options.only_rank * band_rows, band_rows, 0, call->n};
    const int distinct = distinct_ranks(job, UINT32_MAX);
    const size_t enough = (size_t)2 * TILE_SIDE * TILE_SIDE * (size_t)job->runner.threads;
    const window size =
        mc2_panel(whole.rows, whole.columns, min_size(panel / (size_t)distinct, enough));
    char *scratch = allocate((size_t)distinct * window_size(size) * PART_BYTES, job->error);
    const ascq_status status =
        scratch ? reduce_panels(call, whole, size, distinct, scratch) : ASCQ_NO_MEMORY;
    free(scratch);
    return status;
}

typedef struct {
    const mc2_call *call;
    int twins[ASCQ_MAX_RANKS]; /* The first wanted rank with the same weights; -1 if not wanted. */
    int products;              /* How many ranks are their own twins. */
    int sources;               /* Ranks whose tokens are multiplied: all, or the first for all. */
    int together;              /* How many of them are stacked into one matrix. */
    char *stack;
} gathering;

static void find_twins(gathering *gather, uint32_t weights)
{
    const job *job = gather->call->job;
    for (int rank = 0; rank < job->ranks; rank++) {
        int twin = wants_rank(job, rank) ? 0 : -1;
        while (twin >= 0 && twin < rank &&
               !(gather->twins[twin] == twin && are_twins(job, weights, twin, rank)))
            twin++;
        gather->twins[rank] = twin;
        gather->products += twin == rank;
    }
}

static token_rows stack_tokens(const gathering *gather, int first, int count)
{
    const mc2_call *call = gather->call;
    if (count == 1)
        return mc2_tokens(call, first, 0, call->m);
    const size_t bytes = call->m * mc2_token_bytes(call);
    const size_t scale_bytes = call->m * mc2_scale_bytes(call);
    char *scales = gather->stack + (size_t)count * bytes;
    for (int i = 0; i < count; i++) {
        const token_rows own = mc2_tokens(call, first + i, 0, call->m);
        memcpy(gather->stack + (size_t)i * bytes, own.a, bytes);
        if (own.scales)
            memcpy(scales + (size_t)i * scale_bytes, own.scales, scale_bytes);
    }
    return (token_rows){gather->stack, scales, (size_t)count * call->m};
}

static char *band_of(const mc2_call *call, int rank, int source)
{
    return (char *)call->c[rank].data + (size_t)source * call->m * call->n * PART_BYTES;
}

static ascq_status multiply_sources(const gathering *gather)
{
    const mc2_call *call = gather->call;
    for (int first = 0, count = 0; first < gather->sources; first += count) {
        count = (int)min_size((size_t)(gather->sources - first), (size_t)gather->together);
        const token_rows tokens = stack_tokens(gather, first, count);
        const runner round = runner_part(&call->job->runner, (double)first / gather->sources,
                                         (double)(first + count) / gather->sources);
        for (int rank = 0, done = 0; rank < call->ranks; rank++)
            if (gather->twins[rank] == rank)
                TRY(mc2_part(call, rank, &tokens, (window){0, tokens.count, 0, call->n},
                             share_of(&round, done++, gather->products),
                             band_of(call, rank, first)));
    }
    return ASCQ_OK;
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

/* Fills in the bands that equal one that was computed, and gather_a. */
static ascq_status copy_bands(const gathering *gather, int rank)
{
    const mc2_call *call = gather->call;
    const runner at_the_end = runner_part(&call->job->runner, 1.0, 1.0);
    const size_t bytes = storage_bytes(call->a);
    for (int source = 0; source < call->ranks; source++) {
        copy band = {band_of(call, rank, source),
                     band_of(call, gather->twins[rank], source % gather->sources)};
        if (band.to != band.from)
            TRY(parallel_for(&at_the_end, call->m * call->n * PART_BYTES, COPY_GRAIN, 0, copy_piece,
                             &band));
        if (call->gather_a)
            memcpy((char *)call->gather_a[rank].data + (size_t)source * bytes, call->a[source].data,
                   bytes);
    }
    return ASCQ_OK;
}

static ascq_status gather(const mc2_call *call, size_t panel)
{
    const uint32_t tokens =
        BIT(MC2_A) | (call->at.token_scale == ABSENT ? 0 : BIT(call->at.token_scale));
    gathering gather = {.call = call, .sources = distinct_ranks(call->job, tokens)};
    find_twins(&gather, ~tokens);
    /* A product with few rows spends its time on reading b, so short matrices are stacked. */
    const size_t bytes = call->m * (mc2_token_bytes(call) + mc2_scale_bytes(call));
    const size_t fitting = call->m < TILE_SIDE ? panel * PART_BYTES / bytes : 1;
    gather.together = (int)min_size(max_size(fitting, 1), (size_t)gather.sources);
    if (gather.together > 1) {
        gather.stack = allocate((size_t)gather.together * bytes, call->job->error);
        if (!gather.stack)
            return ASCQ_NO_MEMORY;
    }
    ascq_status status = multiply_sources(&gather);
    free(gather.stack);
    for (int rank = 0; rank < call->ranks && status == ASCQ_OK; rank++)
        if (gather.twins[rank] >= 0)
            status = copy_bands(&gather, rank);
    return status;
}

ascq_status mc2_run_in_panels(const job *job, size_t panel)
{
    const mc2_call call = mc2_call_of(job);
    return (call.collective == ALL_GATHER ? gather : reduce)(&call, panel);
}

ascq_status mc2_run(const job *job)
{
    return mc2_run_in_panels(job, PANEL);
}
