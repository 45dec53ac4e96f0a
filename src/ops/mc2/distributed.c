/* One rank of MC2 as a process. Each rank adds one slice of the result, and so receives one slice
 * of each other rank's part. The ranks agree after every step that one can fail alone. */
#include "ops/mc2/panels.h"

#include "comm/comm.h"
#include "core/memory.h"
#include "ops/mc2/sums.h"

#include <stdlib.h>

enum {
    PANEL = 1 << 24
};

typedef struct {
    mc2_call call;
    const ascq_transport *transport;
    ascq_error *error;
    size_t ranks;
    size_t panel;
    char *scratch;
} process;

static char *element_at(const void *data, size_t index)
{
    return (char *)data + index * PART_BYTES;
}

static runner share_of(const process *self, size_t done, size_t next, size_t total)
{
    return runner_part(&self->call.job->runner, (double)done / (double)total,
                       (double)(done + next) / (double)total);
}

typedef struct {
    size_t first;
    size_t count;
} slice;

static slice slice_of(const process *self, slice whole, int rank)
{
    const size_t start = whole.count * (size_t)rank / self->ranks;
    return (slice){whole.first + start, whole.count * ((size_t)rank + 1) / self->ranks - start};
}

/* Replaces a stretch of every rank's part, which lies in its c, with their sum. */
static ascq_status reduce_in_place(const process *self, slice stretch)
{
    const ascq_transport *transport = self->transport;
    const mc2_call *call = &self->call;
    const slice own = slice_of(self, stretch, transport->rank);
    const void *parts[ASCQ_MAX_RANKS];
    for (int steps = 0; steps < transport->ranks; steps++) {
        const slice sent = slice_of(self, stretch, rank_after(transport, -steps));
        char *received = element_at(self->scratch, (size_t)steps * own.count);
        parts[rank_after(transport, steps)] = received;
        TRY(comm_shift(transport, steps, element_at(call->c->data, sent.first),
                       sent.count * PART_BYTES, received, own.count * PART_BYTES, self->error));
    }
    mc2_store_sums(call, parts, (window){0, call->m, 0, call->n}, own.first, own.count);
    for (int steps = 1; steps < transport->ranks; steps++) {
        const slice other = slice_of(self, stretch, rank_after(transport, steps));
        TRY(comm_shift(transport, steps, element_at(call->c->data, own.first),
                       own.count * PART_BYTES, element_at(call->c->data, other.first),
                       other.count * PART_BYTES, self->error));
    }
    return ASCQ_OK;
}

static size_t reduce_step(const process *self)
{
    return round_up(min_size(self->panel, self->call.m * self->call.n), self->ranks);
}

/* c has room for the whole part, so the product needs no panels. */
static ascq_status all_reduce(const process *self)
{
    const mc2_call *call = &self->call;
    const size_t count = call->m * call->n;
    const ascq_status status =
        mc2_part(call, 0, NULL, (window){0, call->m, 0, call->n}, call->job->runner, call->c->data);
    TRY(comm_agree(self->transport, status, self->error));
    for (size_t first = 0; first < count; first += reduce_step(self))
        TRY(reduce_in_place(self, (slice){first, min_size(reduce_step(self), count - first)}));
    return ASCQ_OK;
}

/* A panel of the reduce-scatter is a window of this size of every band, and a spare one. */
static window band_step(const process *self)
{
    const size_t budget = self->panel / (self->ranks + 1);
    window size = mc2_panel(self->call.m, self->call.n, budget * self->ranks);
    size.columns = max_size(min_size(size.columns, budget), 1);
    size.rows = min_size(max_size(budget / size.columns, 1), mc2_band_rows(&self->call));
    return size;
}

static ascq_status multiply_bands(const process *self, window at)
{
    const mc2_call *call = &self->call;
    const size_t band_rows = mc2_band_rows(call);
    const size_t size = window_size(at);
    const size_t done = (at.row * call->n + at.rows * at.column) * self->ranks;
    const size_t bands = at.rows == band_rows ? self->ranks : 1; /* Whole ones adjoin. */
    for (size_t band = 0; band < self->ranks; band += bands)
        TRY(mc2_part(call, 0, NULL,
                     (window){band * band_rows + at.row, bands * at.rows, at.column, at.columns},
                     share_of(self, done + band * size, bands * size, call->m * call->n),
                     element_at(self->scratch, band * size)));
    return ASCQ_OK;
}

/* Each part arrives where the one that was sent before it lay. */
static ascq_status scatter_panel(const process *self, window at)
{
    const ascq_transport *transport = self->transport;
    const size_t size = window_size(at);
    TRY(comm_agree(transport, multiply_bands(self, at), self->error));
    const void *parts[ASCQ_MAX_RANKS];
    parts[transport->rank] = element_at(self->scratch, (size_t)transport->rank * size);
    char *spare = element_at(self->scratch, self->ranks * size);
    for (int steps = 1; steps < transport->ranks; steps++) {
        char *sent = element_at(self->scratch, (size_t)rank_after(transport, -steps) * size);
        TRY(comm_shift(transport, steps, sent, size * PART_BYTES, spare, size * PART_BYTES,
                       self->error));
        parts[rank_after(transport, steps)] = spare;
        spare = sent;
    }
    at.row += (size_t)transport->rank * mc2_band_rows(&self->call);
    mc2_store_sums(&self->call, parts, at, 0, size);
    return ASCQ_OK;
}

static ascq_status reduce_scatter(const process *self)
{
    const window band = {0, mc2_band_rows(&self->call), 0, self->call.n};
    for (window at = {0}; mc2_next_panel(&at, band, band_step(self));)
        TRY(scatter_panel(self, at));
    return ASCQ_OK;
}

/* A panel of the all-gather is some rows of one rank's a, or all rows of several ranks'. The rows
 * themselves need no room if they are an output. */
static size_t held_row_bytes(const process *self)
{
    return (self->call.gather_a ? 0 : mc2_token_bytes(&self->call)) + mc2_scale_bytes(&self->call);
}

static size_t held_rows(const process *self)
{
    return max_size(self->panel * PART_BYTES / max_size(held_row_bytes(self), 1), 1);
}

static size_t gathered_rows(const process *self)
{
    return min_size(held_rows(self), self->call.m);
}

static size_t gathered_ranks(const process *self)
{
    return min_size(max_size(held_rows(self) / self->call.m, 1), self->ranks);
}

/* Where `rows` rows from `row` on of a rank's a, and then those of the next ranks, are put. */
static token_rows gathered_at(const process *self, size_t slot, size_t source, slice rows)
{
    const mc2_call *call = &self->call;
    const size_t bytes = mc2_token_bytes(call);
    const char *stack =
        self->scratch + gathered_ranks(self) * gathered_rows(self) * mc2_scale_bytes(call);
    return (token_rows){call->gather_a
                            ? (char *)call->gather_a->data + (source * call->m + rows.first) * bytes
                            : stack + slot * rows.count * bytes,
                        self->scratch + slot * rows.count * mc2_scale_bytes(call), rows.count};
}

static ascq_status gather_panel(const process *self, slice rows, slice steps)
{
    const mc2_call *call = &self->call;
    const token_rows own = mc2_tokens(call, 0, rows.first, rows.count);
    for (size_t i = 0; i < steps.count; i++) {
        const int step = (int)(steps.first + i);
        const token_rows place =
            gathered_at(self, i, (size_t)rank_after(self->transport, step), rows);
        TRY(mc2_shift_tokens(call, step, own, place));
    }

    /* The ranks adjoin in the stack, but for where the ring comes round to rank 0. */
    ascq_status status = ASCQ_OK;
    for (size_t i = 0, count = 0; i < steps.count && status == ASCQ_OK; i += count) {
        const size_t source = (size_t)rank_after(self->transport, (int)(steps.first + i));
        count = min_size(steps.count - i, self->ranks - source);
        token_rows tokens = gathered_at(self, i, source, rows);
        tokens.count *= count;
        status = mc2_part(call, 0, &tokens, (window){0, tokens.count, 0, call->n},
                          share_of(self, rows.first * self->ranks + (steps.first + i) * rows.count,
                                   tokens.count, self->ranks * call->m),
                          element_at(call->c->data, (source * call->m + rows.first) * call->n));
    }
    return comm_agree(self->transport, status, self->error);
}

static ascq_status all_gather(const process *self)
{
    const size_t rows = gathered_rows(self);
    const size_t steps = gathered_ranks(self);
    for (size_t row = 0; row < self->call.m; row += rows)
        for (size_t step = 0; step < self->ranks; step += steps)
            TRY(gather_panel(self, (slice){row, min_size(rows, self->call.m - row)},
                             (slice){step, min_size(steps, self->ranks - step)}));
    return ASCQ_OK;
}

static ascq_status with_scratch(process *self, size_t bytes,
                                ascq_status (*collective)(const process *))
{
    self->scratch = allocate(bytes, self->error);
    ascq_status status =
        comm_agree(self->transport, self->scratch ? ASCQ_OK : ASCQ_NO_MEMORY, self->error);
    if (self->scratch && status == ASCQ_OK)
        status = collective(self);
    free(self->scratch);
    return status;
}

ascq_status mc2_distribute_in_panels(const job *job, size_t panel)
{
    process self = {
        mc2_call_of(job), job->options.transport, job->error, (size_t)job->ranks, panel, NULL};
    TRY(mc2_agree_on_scales(&self.call));
    if (self.call.collective == ALL_REDUCE)
        return with_scratch(&self, reduce_step(&self) * PART_BYTES, all_reduce);
    if (self.call.collective == REDUCE_SCATTER)
        return with_scratch(&self, (self.ranks + 1) * window_size(band_step(&self)) * PART_BYTES,
                            reduce_scatter);
    return with_scratch(&self, gathered_ranks(&self) * gathered_rows(&self) * held_row_bytes(&self),
                        all_gather);
}

ascq_status mc2_distributed(const job *job)
{
    return mc2_distribute_in_panels(job, PANEL);
}
