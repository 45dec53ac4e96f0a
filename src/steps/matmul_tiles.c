#include "steps/matmul_tiles.h"

#include "steps/formulas.h"
#include "steps/sources.h"
#include "steps/tile_forms.h"
#include "steps/units.h"

enum {
    MOST_HELD = 1 << 20,
    TUNED_GAIN = 32 /* Of a whole row's multiplications over a single element's. */
};

static bool has_halves(const steps *s)
{
    return s->columns < s->matmul.weight.lines;
}

static size_t capacity_of(const steps *s)
{
    const size_t most = MOST_HELD / (has_halves(s) || has_block_scales(s) ? 2 : 1);
    return min_size(most, max_size(min_size(s->rows, most) * s->columns, 2 * TILE));
}

static void take_ranges(arena *memory, size_t capacity, sum_tile *tile)
{
    for (size_t i = 0; i < COUNT_OF(tile->radii); i++)
        tile->radii[i] = arena_take(memory, capacity * sizeof(float));
    for (size_t i = 0; i < COUNT_OF(tile->requests); i++)
        tile->requests[i] = arena_take(memory, capacity / (PATCH_SIDE / 4) + 1);
}

static void lay_out(arena *memory, const steps *s, matmul_memory *self)
{
    const matmul_layout *layout = &s->matmul;
    const size_t capacity = capacity_of(s);
    const size_t columns = min_size(layout->weight.lines, capacity);
    const bool has_ranges = s->job->is_check && !sums_integers(s);
    arena_take(memory, sizeof *self);
    *self = (matmul_memory){true, .capacity = capacity};
    for (int i = 0; i < 1 + (has_halves(s) || has_block_scales(s)); i++) {
        self->tiles[i].sums = arena_take(memory, capacity * sizeof(float));
        if (has_ranges && (i == 0 || has_halves(s)))
            take_ranges(memory, capacity, &self->tiles[i]);
    }
    self->line = arena_take(memory, columns * sizeof(float));

    arena shared = *memory;
    if (has_ranges) {
        const size_t rows = min_size(s->rows, PATCH_SIDE);
        self->running = arena_take(&shared, rows * min_size(columns, PATCH_SIDE) * sizeof(float));
        self->facts =
            take_product_facts(&shared, rows, min_size(columns, PATCH_SIDE), layout->depth);
    }
    const ascq_dtype dtype = unpacked_input(s->job, layout->x.input).dtype;
    self->scratch =
        arena_take(memory, matmul_scratch_bytes(dtype, s->rows, columns, layout->depth));
    memory->used = max_size(memory->used, shared.used);
}

static size_t memory_bytes(const steps *s)
{
    arena counter = {0};
    lay_out(&counter, s, &(matmul_memory){0});
    return counter.used;
}

static void open_memory(void *memory)
{
    ((matmul_memory *)memory)->is_laid_out = false;
}

static matmul_memory *laid_out(const steps *s, void *memory)
{
    matmul_memory *self = memory;
    if (!self->is_laid_out)
        lay_out(&(arena){memory, 0}, s, self);
    return self;
}

static bool has_row_units(const steps *s)
{
    return s->units.kind == ALONG_ROWS && s->units.block >= s->columns;
}

size_t widest_block(const steps *s)
{
    return has_row_units(s) ? s->columns : min_size(s->columns, capacity_of(s));
}

window best_block(const steps *s, const runner *runner, window whole)
{
    const slab first = slab_of_row(s, whole.row);
    matmul product = slab_product(s, &first);
    size_t slabs = s->matmul.has_experts ? 0 : ceil_div(whole.rows, product.rows);
    for (size_t group = 0; s->matmul.has_experts && group < s->groups; group++) {
        const size_t rows = group_end(s, group) - (group ? group_end(s, group - 1) : 0);
        product.rows = max_size(product.rows, rows);
        slabs += rows > 0;
    }
    product.rows = min_size(product.rows, whole.rows);
    product.columns = whole.columns;
    const size_t threads = (size_t)runner->threads;
    const bool takes_rows = has_row_units(s);
    const bool has_enough = takes_rows || slabs >= 4 * threads;
    const matmul_tile tile = best_tile(runner->isa, &product, has_enough ? 1 : runner->threads);
    window block = {0, tile.rows, 0, takes_rows ? whole.columns : tile.columns};
    /* A byte of 4-bit codes, and a pair of MX scales, belong to one thread. */
    if (s->units.kind != NO_UNITS)
        block.columns = min_size(round_up(block.columns, MX_PAIR), whole.columns);
    block.columns = min_size(block.columns, widest_block(s));
    if (takes_rows && slabs < threads)
        block.rows = min_size(block.rows, max_size(ceil_div(whole.rows, threads), 16));
    const size_t fitting = max_size(capacity_of(s) / block.columns, 1);
    if (block.rows > fitting)
        block.rows = ceil_div(block.rows, ceil_div(block.rows, fitting));
    return block;
}

void expect_block(const steps *s, void *memory, window block)
{
    matmul_memory *self = laid_out(s, memory);
    self->expected = window_size(block) <= self->capacity ? block : (window){0};
}

static ascq_status add_blocks(const steps *s, matmul_memory *self, const matmul *product)
{
    const sum_tile *tile = &self->tiles[0];
    const window held = tile->held;
    for (size_t first = 0; first < product->depth; first += SCALED_BLOCK) {
        matmul block = *product;
        block.a = matrix_from(block.a, 0, first);
        block.b = matrix_from(block.b, first, 0);
        block.depth = min_size(SCALED_BLOCK, product->depth - first);
        TRY(matmul_in_task(s->job->runner.isa, &block, self->tiles[1].sums, held.columns,
                           self->scratch));
        for (size_t i = 0; i < held.rows; i++) {
            const window row = {held.row - tile->slab.first_row + i, 1, held.column, held.columns};
            const float *restrict terms = (float *)self->tiles[1].sums + i * held.columns;
            float *restrict sums = (float *)tile->sums + i * held.columns;
            read_block_scales(s, &tile->slab, row, first / SCALED_BLOCK, self->line);
            for (size_t j = 0; j < held.columns; j++)
                sums[j] = (first ? sums[j] : -0.0f) + terms[j] * self->line[j];
        }
    }
    return ASCQ_OK;
}

static ascq_status load_tile(const steps *s, matmul_memory *self, sum_tile *tile, window held)
{
    tile->slab = slab_of_row(s, held.row);
    tile->held = held;
    for (size_t i = 0; tile->requests[0] && i < COUNT_OF(tile->requests); i++)
        memset(tile->requests[i], 0, patch_count(held));
    const matmul whole = slab_product(s, &tile->slab);
    matmul part = matmul_window(&whole, (matmul_tile){held.row - tile->slab.first_row, held.column,
                                                      held.rows, held.columns});
    if (has_block_scales(s))
        return add_blocks(s, self, &part);
    if (s->matmul.bias != ABSENT && !sums_integers(s)) {
        read_bias(s, &tile->slab, held.column, held.columns, self->line);
        part.bias = self->line;
    }
    return matmul_in_task(s->job->runner.isa, &part, tile->sums, held.columns, self->scratch);
}

static bool contains(window outer, window row)
{
    return row.row - outer.row < outer.rows && row.column >= outer.column &&
           row.column + row.columns <= outer.column + outer.columns;
}

/* From the matrix's columns to the product's. */
static window in_product(const step *own, window part)
{
    const size_t last = offset_read(&own->reading, part.column + part.columns - 1);
    part.column = offset_read(&own->reading, part.column);
    part.columns = last + 1 - part.column;
    return part;
}

ascq_status hold_sums(const steps *s, const step *own, void *memory, window *part, sum_tile **tile)
{
    matmul_memory *self = laid_out(s, memory);
    const line_part half = own->reading.part;
    const window wanted = *part;
    *part = in_product(own, wanted);
    *tile = &self->tiles[half == SECOND_HALF || half == ODD_ELEMENTS];
    if (contains((*tile)->held, *part))
        return ASCQ_OK;
    return load_tile(s, self, *tile,
                     contains(self->expected, wanted) ? in_product(own, self->expected) : *part);
}

/* `part` is in the product's columns. */
static void add_integer_bias(const steps *s, const sum_tile *tile, window part,
                             void *restrict codes)
{
    const uint32_t *restrict sums =
        (uint32_t *)tile->sums + index_in(tile->held, part.row, part.column);
    if (s->matmul.bias == ABSENT) {
        memcpy(codes, sums, part.columns * sizeof *sums);
        return;
    }
    const void *bias = s->job->in[s->matmul.bias]->data;
    const size_t first = bias_start(s, &tile->slab) + part.column;
    for (size_t i = 0; i < part.columns; i++)
        store_code(codes, 32, i, sums[i] + load_code(bias, 32, first + i));
}

ascq_status read_integers(const steps *s, const step *own, void *memory, window part, void *codes)
{
    sum_tile *tile = NULL;
    TRY(hold_sums(s, own, memory, &part, &tile));
    add_integer_bias(s, tile, part, codes);
    return ASCQ_OK;
}

static ascq_status read_sums(const steps *s, const step *own, void *memory, window part,
                             float *values)
{
    const size_t count = part.columns;
    sum_tile *tile = NULL;
    TRY(hold_sums(s, own, memory, &part, &tile));
    const size_t step = part.columns > count ? 2 : 1;
    if (sums_integers(s)) {
        int32_t sums[2 * TILE];
        add_integer_bias(s, tile, part, sums);
        for (size_t i = 0; i < count; i++)
            values[i] = (float)sums[i * step];
        return ASCQ_OK;
    }
    const float *sums = (float *)tile->sums + index_in(tile->held, part.row, part.column);
    for (size_t i = 0; i < count; i++)
        values[i] = sums[i * step];
    return ASCQ_OK;
}

static size_t period(const steps *s)
{
    return s->columns;
}

static size_t work(const steps *s, size_t columns)
{
    const size_t gain = s->job->runner.isa == ASCQ_SCALAR ? 1 : TUNED_GAIN;
    return (1 + has_halves(s)) * ceil_div(columns, gain) * s->matmul.depth;
}

const product_source matmul_source = {memory_bytes, open_memory, read_sums,     matmul_range_at,
                                      period,       work,        matmul_formula};
