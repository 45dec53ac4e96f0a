/* One rank of MC2 as a process. Each rank adds one slice of the result, and so receives one slice
 * of each other rank's partial. The ranks agree after every step that one can fail alone. */
#include "ops/mc2/distributed.h"

#include "comm/comm.h"
#include "core/memory.h"
#include "formats/bulk.h"
#include "gemm/matmul.h"
#include "ops/mc2/op.h"

#include <stdlib.h>

enum {
    HALF = 2,
    PANEL = 1 << 24,
    NARROWEST_PANEL = 768, /* Columns. The product slows down below that. */
    RUN = 1024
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
    return (char *)data + index * HALF;
}

/* Stores a window of a * b, where b is this rank's. */
static ascq_status multiply(const process *self, const runner *runner, code_matrix a,
                            matmul_tile part, void *product, size_t stride)
{
    const mc2_call *call = &self->call;
    const matmul whole = {
        a,       mc2_b(call, 0), part.row + part.rows,   call->n,
        call->k, call->dtype,    call->attrs.accumulate, .saturates = call->saturates};
    const matmul wanted = matmul_window(&whole, part);
    return matmul_run(runner, &wanted, product, stride);
}

typedef struct {
    const mc2_call *call;
    void *sum;
    size_t sum_stride;
    const void *addend; /* Dense. */
    size_t columns;
} addition;

static ascq_status add_span(void *context, span elements)
{
    const addition *add = context;
    const ascq_isa isa = add->call->job->runner.isa;
    const ascq_dtype dtype = add->call->dtype;
    for (size_t i = elements.begin, count = 0; i < elements.end; i += count) {
        const size_t column = i % add->columns;
        const size_t place = i / add->columns * add->sum_stride + column;
        count = min_size(RUN, min_size(elements.end - i, add->columns - column));
        float sum[RUN];
        float addend[RUN];
        decode_run(isa, dtype, add->sum, place, count, sum);
        decode_run(isa, dtype, add->addend, i, count, addend);
        for (size_t j = 0; j < count; j++)
            sum[j] += addend[j];
        encode_run(isa, (encoding){format_of(dtype), ASCQ_RINT, add->call->saturates}, sum, count,
                   add->sum, place);
    }
    return ASCQ_OK;
}

/* With no progress to cancel it and no scratch, it cannot fail. */
static void add_rows(addition add, size_t rows)
{
    runner silent = add.call->job->runner;
    silent.progress = NULL;
    parallel_for(&silent, rows * add.columns, FAST_GRAIN, 0, add_span, &add);
}

static runner share_of(const process *self, size_t done, size_t next, size_t total)
{
    return runner_part(&self->call.job->runner, (double)done / (double)total,
                       (double)(done + next) / (double)total);
}

static size_t slice_start(const process *self, size_t count, int rank)
{
    return count * (size_t)rank / self->ranks;
}

static size_t slice_size(const process *self, size_t count, int rank)
{
    return slice_start(self, count, rank + 1) - slice_start(self, count, rank);
}

/* Replaces `count` elements of every rank's partial with their sum from rank 0 upward. */
static ascq_status reduce_in_place(const process *self, char *partial, size_t count)
{
    const ascq_transport *transport = self->transport;
    const size_t own = slice_size(self, count, transport->rank);
    char *sum = self->scratch;
    for (int steps = 0; steps < transport->ranks; steps++) {
        const int to = rank_after(transport, -steps);
        TRY(comm_shift(transport, steps, element_at(partial, slice_start(self, count, to)),
                       slice_size(self, count, to) * HALF,
                       element_at(sum, (size_t)rank_after(transport, steps) * own), own * HALF,
                       self->error));
    }
    for (size_t rank = 1; rank < self->ranks; rank++)
        add_rows((addition){&self->call, sum, own, element_at(sum, rank * own), own}, 1);
    for (int steps = 0; steps < transport->ranks; steps++) {
        const int from = rank_after(transport, steps);
        TRY(comm_shift(transport, steps, sum, own * HALF,
                       element_at(partial, slice_start(self, count, from)),
                       slice_size(self, count, from) * HALF, self->error));
    }
    return ASCQ_OK;
}

static size_t reduce_step(const process *self)
{
    return round_up(min_size(self->panel, self->call.m * self->call.n), self->ranks);
}

/* c has room for the whole partial, so the product needs no panels. */
static ascq_status all_reduce(const process *self)
{
    const mc2_call *call = &self->call;
    const size_t count = call->m * call->n;
    const ascq_status status =
        multiply(self, &call->job->runner, mc2_a(call, 0), (matmul_tile){0, 0, call->m, call->n},
                 call->c->data, call->n);
    TRY(comm_agree(self->transport, status, self->error));
    for (size_t first = 0; first < count; first += reduce_step(self))
        TRY(reduce_in_place(self, element_at(call->c->data, first),
                            min_size(reduce_step(self), count - first)));
    return ASCQ_OK;
}

/* A panel of the reduce-scatter is this window of every band. */
static matmul_tile band_step(const process *self)
{
    const mc2_call *call = &self->call;
    const size_t narrowest = min_size(NARROWEST_PANEL, ceil_div(self->panel, self->ranks));
    const size_t columns = min_size(call->n, max_size(self->panel / call->m, narrowest));
    const size_t rows = max_size(self->panel / (self->ranks * columns), 1);
    return (matmul_tile){0, 0, min_size(rows, call->m / self->ranks), columns};
}

static ascq_status multiply_bands(const process *self, matmul_tile part)
{
    const mc2_call *call = &self->call;
    const size_t band_rows = call->m / self->ranks;
    const size_t size = part.rows * part.columns;
    const size_t done = (part.row * call->n + part.rows * part.column) * self->ranks;
    const size_t bands = part.rows == band_rows ? self->ranks : 1; /* Whole ones adjoin. */
    for (size_t band = 0; band < self->ranks; band += bands) {
        const runner runner = share_of(self, done + band * size, bands * size, call->m * call->n);
        const matmul_tile rows = {band * band_rows + part.row, part.column, bands * part.rows,
                                  part.columns};
        TRY(multiply(self, &runner, mc2_a(call, 0), rows, element_at(self->scratch, band * size),
                     part.columns));
    }
    return ASCQ_OK;
}

/* The shifts bring the partials in the order of the ring, in which they are added. */
static ascq_status scatter_panel(const process *self, matmul_tile part)
{
    const ascq_transport *transport = self->transport;
    const mc2_call *call = &self->call;
    const size_t size = part.rows * part.columns;
    char *sum = element_at(call->c->data, part.row * call->n + part.column);
    char *own = element_at(self->scratch, (size_t)transport->rank * size);
    TRY(comm_agree(transport, multiply_bands(self, part), self->error));
    for (size_t row = 0; row < part.rows; row++)
        memcpy(element_at(sum, row * call->n), element_at(own, row * part.columns),
               part.columns * HALF);
    for (int steps = 1; steps < transport->ranks; steps++) {
        const char *sent = element_at(self->scratch, (size_t)rank_after(transport, -steps) * size);
        TRY(comm_shift(transport, steps, sent, size * HALF, own, size * HALF, self->error));
        add_rows((addition){call, sum, call->n, own, part.columns}, part.rows);
    }
    return ASCQ_OK;
}

static ascq_status reduce_scatter(const process *self)
{
    const size_t band_rows = self->call.m / self->ranks;
    const size_t n = self->call.n;
    const matmul_tile step = band_step(self);
    for (size_t row = 0; row < band_rows; row += step.rows)
        for (size_t column = 0; column < n; column += step.columns)
            TRY(scatter_panel(self, (matmul_tile){row, column, min_size(step.rows, band_rows - row),
                                                  min_size(step.columns, n - column)}));
    return ASCQ_OK;
}

/* Multiplies rows of the stack of all ranks' a, from its row `first`, which lie at `rows`. */
static ascq_status multiply_stack(const process *self, const runner *runner, const void *rows,
                                  size_t first, size_t count)
{
    const mc2_call *call = &self->call;
    return multiply(self, runner, strided_matrix(rows, call->dtype, call->k, 1),
                    (matmul_tile){0, 0, count, call->n}, element_at(call->c->data, first * call->n),
                    call->n);
}

static ascq_status gather_whole(const process *self)
{
    const mc2_call *call = &self->call;
    void *stack = call->gather_a->data;
    TRY(comm_all_gather(self->transport, call->a->data, storage_bytes(call->a), stack,
                        self->error));
    return comm_agree(self->transport,
                      multiply_stack(self, &call->job->runner, stack, 0, self->ranks * call->m),
                      self->error);
}

/* A panel of the all-gather is some rows of one rank's a, or all rows of several ranks'. */
static size_t gathered_rows(const process *self)
{
    return min_size(max_size(self->panel / self->call.k, 1), self->call.m);
}

static size_t gathered_ranks(const process *self)
{
    return min_size(max_size(self->panel / (self->call.m * self->call.k), 1), self->ranks);
}

static ascq_status gather_panel(const process *self, size_t row, size_t rows, size_t first_step,
                                size_t steps)
{
    const mc2_call *call = &self->call;
    const size_t size = rows * call->k;
    for (size_t i = 0; i < steps; i++)
        TRY(comm_shift(self->transport, (int)(first_step + i),
                       element_at(call->a->data, row * call->k), size * HALF,
                       element_at(self->scratch, i * size), size * HALF, self->error));

    /* The ranks adjoin in the stack, but for where the ring comes round to rank 0. */
    ascq_status status = ASCQ_OK;
    for (size_t i = 0, count = 0; i < steps && status == ASCQ_OK; i += count) {
        const size_t source = (size_t)rank_after(self->transport, (int)(first_step + i));
        count = min_size(steps - i, self->ranks - source);
        const runner runner = share_of(self, row * self->ranks + (first_step + i) * rows,
                                       count * rows, self->ranks * call->m);
        status = multiply_stack(self, &runner, element_at(self->scratch, i * size),
                                source * call->m + row, count * rows);
    }
    return comm_agree(self->transport, status, self->error);
}

static ascq_status all_gather(const process *self)
{
    const size_t rows = gathered_rows(self);
    const size_t steps = gathered_ranks(self);
    for (size_t row = 0; row < self->call.m; row += rows)
        for (size_t step = 0; step < self->ranks; step += steps)
            TRY(gather_panel(self, row, min_size(rows, self->call.m - row), step,
                             min_size(steps, self->ranks - step)));
    return ASCQ_OK;
}

static ascq_status with_scratch(process *self, size_t elements,
                                ascq_status (*collective)(const process *))
{
    self->scratch = allocate(elements * HALF, self->error);
    ascq_status status =
        comm_agree(self->transport, self->scratch ? ASCQ_OK : ASCQ_NO_MEMORY, self->error);
    if (self->scratch && status == ASCQ_OK)
        status = collective(self);
    free(self->scratch);
    return status;
}

ascq_status mc2_in_panels(const job *job, size_t panel)
{
    process self = {
        mc2_call_of(job), job->options.transport, job->error, (size_t)job->ranks, panel, NULL};
    if (self.call.collective == ALL_REDUCE)
        return with_scratch(&self, reduce_step(&self), all_reduce);
    if (self.call.collective == REDUCE_SCATTER) {
        const matmul_tile step = band_step(&self);
        return with_scratch(&self, self.ranks * step.rows * step.columns, reduce_scatter);
    }
    if (self.call.gather_a)
        return gather_whole(&self);
    return with_scratch(&self, gathered_ranks(&self) * gathered_rows(&self) * self.call.k,
                        all_gather);
}

ascq_status mc2_distributed(const job *job)
{
    return mc2_in_panels(job, PANEL);
}
