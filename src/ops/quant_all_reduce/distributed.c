/* One rank of quant_all_reduce as a process. Every rank's output has its own order, but needs no
 * copy of all inputs: the owner of a tile gets that tile from each rank, runs the one-process model
 * on those, and sends each rank its result. In quant_reduce_scatter a rank owns the tiles of its
 * band, and keeps its result. */
#include "ops/quant_all_reduce/distributed.h"

#include "comm/comm.h"
#include "core/memory.h"
#include "ops/quant_all_reduce/op.h"

#include <stdlib.h>

enum {
    PANEL = 1 << 22
};

/* The tensors of a tile, of which its owner has one a rank. */
enum {
    TILE_X,
    TILE_SCALES,
    TILE_OUTPUT,
    TILE_PARTS
};

/* The ranks share out units, which are rows or, where those are long or few, pieces of rows. */
typedef struct {
    reduce_call call;
    const ascq_transport *transport;
    size_t unit_width;
    size_t units_per_row;
    size_t units_per_tile;
    size_t units;
    size_t sharers;       /* Of the units: all ranks, or just one where each has a band. */
    ascq_tensor *tensors; /* [TILE_PARTS][ranks] */
    void *realigned;      /* For a tile of 4-bit codes that starts within a byte. */
} process;

typedef struct {
    size_t first; /* Element of the output. */
    ascq_tensor parts[TILE_PARTS];
} tile;

static tile tile_of_size(const process *self, size_t first, size_t rows, size_t width)
{
    const reduce_call *call = &self->call;
    const ascq_tensor x = ascq_matrix(call->x->dtype, (int64_t)rows, (int64_t)width, NULL, 0);
    tile tile = {first,
                 {x,
                  call->scales->dtype == ASCQ_FLOAT32
                      ? with_last_dim(&x, ASCQ_FLOAT32, ceil_div(width, call->block))
                      : mx_scales_shape(&x, 1, width),
                  with_last_dim(&x, call->output->dtype, width)}};
    if (has_one_scale(call))
        tile.parts[TILE_SCALES] = *call->scales;
    for (int i = 0; i < TILE_PARTS; i++)
        tile.parts[i].bytes = storage_bytes(&tile.parts[i]);
    return tile;
}

/* Empty once the owner has done its share. */
static tile tile_of(const process *self, int owner, size_t round)
{
    const size_t share = (size_t)owner % self->sharers;
    const size_t unit = self->units * share / self->sharers + round * self->units_per_tile;
    const size_t end = self->units * (share + 1) / self->sharers;
    if (unit >= end)
        return tile_of_size(
            self, self->call.window.row * self->call.hidden + self->call.window.column, 0, 0);
    const size_t column = unit % self->units_per_row * self->unit_width;
    const window part = self->call.window;
    return tile_of_size(
        self, (part.row + unit / self->units_per_row) * self->call.hidden + part.column + column,
        min_size(self->units_per_tile, end - unit),
        min_size(self->unit_width, part.columns - column));
}

static char *element_at(const ascq_tensor *tensor, size_t index)
{
    return (char *)tensor->data + index * (size_t)ascq_dtype_bits(tensor->dtype) / 8;
}

static ascq_tensor *owned(const process *self, int part, int rank)
{
    return &self->tensors[part * self->call.ranks + rank];
}

static const void *codes_of(const process *self, const tile *tile)
{
    const ascq_tensor *x = self->call.x;
    if (ascq_dtype_bits(x->dtype) != 4 || tile->first % 2 == 0)
        return element_at(x, tile->first);
    const size_t count = element_count(&tile->parts[TILE_X]);
    for (size_t i = 0; i < count; i++)
        store_code(self->realigned, 4, i, load_code(x->data, 4, tile->first + i));
    return self->realigned;
}

static ascq_status send_inputs(const process *self, size_t round, int steps)
{
    const reduce_call *call = &self->call;
    const int owner = rank_after(self->transport, -steps);
    tile sent = tile_of(self, owner, round);
    sent.first = reduce_source(call, owner, sent.first);
    const void *sources[] = {codes_of(self, &sent),
                             element_at(call->scales, reduce_scale_index(call, sent.first))};
    for (int part = TILE_X; part <= TILE_SCALES; part++) {
        const ascq_tensor *received = owned(self, part, rank_after(self->transport, steps));
        TRY(comm_shift(self->transport, steps, sources[part], sent.parts[part].bytes,
                       received->data, received->bytes, call->job->error));
    }
    return ASCQ_OK;
}

static ascq_status return_output(const process *self, size_t round, int steps)
{
    const ascq_tensor *sent = owned(self, TILE_OUTPUT, rank_after(self->transport, -steps));
    const tile received = tile_of(self, rank_after(self->transport, steps), round);
    return comm_shift(
        self->transport, steps, sent->data, sent->bytes,
        element_at(self->call.output, reduce_output_index(&self->call, received.first)),
        received.parts[TILE_OUTPUT].bytes, self->call.job->error);
}

static ascq_status reduce_owned_tile(const process *self, runner runner)
{
    if (!owned(self, TILE_OUTPUT, 0)->bytes)
        return ASCQ_OK;
    reduce_call local =
        reduce_call_on(self->call.job, owned(self, TILE_X, 0), owned(self, TILE_SCALES, 0));
    local.output = owned(self, TILE_OUTPUT, 0);
    local.runner = runner;
    if (self->call.band)
        local.only_rank = self->transport->rank;
    return reduce_window(&local);
}

static ascq_status reduce_round(const process *self, size_t round, size_t rounds)
{
    const job *job = self->call.job;
    const tile own = tile_of(self, self->transport->rank, round);
    for (int i = 0; i < TILE_PARTS * job->ranks; i++) {
        void *data = self->tensors[i].data;
        self->tensors[i] = own.parts[i / job->ranks];
        self->tensors[i].data = data;
    }
    for (int steps = 0; steps < job->ranks; steps++)
        TRY(send_inputs(self, round, steps));
    const runner runner = runner_part(&self->call.runner, (double)round / (double)rounds,
                                      (double)(round + 1) / (double)rounds);
    TRY(comm_agree(self->transport, reduce_owned_tile(self, runner), job->error));
    for (int steps = 0; steps < (int)self->sharers; steps++)
        TRY(return_output(self, round, steps));
    return ASCQ_OK;
}

static process share_out(reduce_call call, size_t panel)
{
    const size_t ranks = (size_t)call.ranks;
    const size_t sharers = call.band ? 1 : ranks;
    const size_t largest =
        min_size(ceil_div(panel, ranks), ceil_div(window_size(call.window), sharers));
    /* A piece of a row has whole blocks of either kind of scale, and whole pairs of MX scales. */
    const size_t width = min_size(call.window.columns, round_up(largest, REDUCE_FLOAT_BLOCK));
    const size_t per_row = ceil_div(call.window.columns, width);
    return (process){.call = call,
                     .transport = call.job->options.transport,
                     .unit_width = width,
                     .units_per_row = per_row,
                     .units_per_tile = per_row > 1 ? 1 : ceil_div(largest, width),
                     .units = call.window.rows * per_row,
                     .sharers = sharers};
}

/* One block holds the tensors, their data, and room to realign a tile. */
static ascq_status allocate_tiles(process *self)
{
    const tile largest = tile_of_size(self, 0, self->units_per_tile, self->unit_width);
    const int ranks = self->call.ranks;
    const size_t header = round_up(TILE_PARTS * (size_t)ranks * sizeof(ascq_tensor), CACHE_LINE);
    size_t bytes = header + largest.parts[TILE_X].bytes;
    for (int part = 0; part < TILE_PARTS; part++)
        bytes += (size_t)ranks * round_up(largest.parts[part].bytes, CACHE_LINE);
    self->tensors = allocate(bytes, self->call.job->error);
    if (!self->tensors)
        return ASCQ_NO_MEMORY;
    char *next = (char *)self->tensors + header;
    for (int i = 0; i < TILE_PARTS * ranks; i++) {
        self->tensors[i].data = next;
        next += round_up(largest.parts[i / ranks].bytes, CACHE_LINE);
    }
    self->realigned = next;
    return ASCQ_OK;
}

static ascq_status reduce_panels(reduce_call call, size_t panel)
{
    const job *job = call.job;
    process self = share_out(call, panel);
    const size_t rounds = ceil_div(ceil_div(self.units, self.sharers), self.units_per_tile);
    ascq_status status = comm_agree(self.transport, allocate_tiles(&self), job->error);
    for (size_t round = 0; self.tensors && status == ASCQ_OK && round < rounds; round++)
        status = reduce_round(&self, round, rounds);
    free(self.tensors);
    return status;
}

ascq_status reduce_window_distributed(const reduce_call *call)
{
    return reduce_panels(*call, PANEL);
}

ascq_status reduce_in_panels(const job *job, size_t panel)
{
    return reduce_panels(reduce_call_of(job), panel);
}

ascq_status reduce_distributed(const job *job)
{
    return reduce_in_panels(job, PANEL);
}
