/* A region takes two passes: the steps before the unit's, with the reductions; and then the steps
 * after. What the second needs of the first is kept, unless the region is too large for that. */
#include "steps/tiles.h"

#include "core/memory.h"
#include "formats/bulk.h"
#include "steps/element.h"
#include "steps/sources.h"
#include "steps/units.h"

enum {
    REGION_TILES = 16,
    KEPT_TILES = 128,
    NOT_KEPT = -1
};

typedef struct {
    size_t row;
    size_t column;
    size_t count;
    size_t unit;    /* The first one in it, among the region's. */
    size_t block;   /* Its columns to a unit. */
    ptrdiff_t slot; /* Where its values are kept, or NOT_KEPT. */
} tile;

static tiles *take_tiles(arena *memory, const steps *s)
{
    tiles *t = arena_take(memory, sizeof *t);
    for (value at = 0; at < s->count; at++) {
        /* A source's buffer has a spare tile, for alternate elements. */
        const size_t count = 1 + (s->list[at].kind == READ) +
                             (s->list[at].is_kept ? KEPT_TILES : 0) +
                             (s->list[at].keeps_line ? ceil_div(s->columns, TILE) + 1 : 0);
        float *buffer = arena_take(memory, count * TILE * sizeof(float));
        if (memory->memory)
            t->own[at] = t->values[at] = buffer;
    }
    void *product =
        arena_take(memory, s->product == ABSENT ? 0 : s->list[s->product].product->memory_bytes(s));
    if (memory->memory)
        t->product_memory = product;
    return t;
}

size_t tiles_bytes(const steps *s)
{
    arena counter = {0};
    take_tiles(&counter, s);
    return counter.used;
}

static void fill(tiles *t, value at, float number)
{
    if (t->values[at] == t->own[at] && t->is_filled[at] &&
        float_bits(*t->own[at]) == float_bits(number))
        return;
    t->forms->spread(&number, TILE, TILE, t->values[at]);
    t->is_filled[at] = true;
}

static void compute(tiles *t, value at, size_t count)
{
    const step *own = &t->s->list[at];
    const float *a = t->values[own->operands[0]];
    t->forms->compute[own->kind](&(tile_operation){
        own, a, own->operands[1] == ABSENT ? a : t->values[own->operands[1]],
        own->operands[2] == ABSENT ? a : t->values[own->operands[2]], t->values[at], count});
}

tiles *open_tiles(const steps *s, ascq_isa isa, void *memory)
{
    *(tiles *)memory =
        (tiles){.s = s, .isa = isa, .forms = tile_forms_for(isa), .scaling = find_scaling(s, isa)};
    tiles *t = take_tiles(&(arena){memory, 0}, s);
    /* Lanes past a tile's end are computed too, and a stray subnormal there would be slow. */
    for (value at = 0; at < s->count; at++)
        memset(t->own[at], 0, TILE * sizeof(float));
    for (const int8_t *at = s->order[PER_CALL]; *at != ABSENT; at++) {
        if (s->list[*at].kind == CONSTANT)
            fill(t, *at, s->list[*at].constant);
        else
            compute(t, *at, TILE);
    }
    if (s->product != ABSENT)
        s->list[s->product].product->open(t->product_memory);
    return t;
}

void start_run(tiles *t, const window_run *run)
{
    t->run = run;
    /* Rows that start inside a byte are stored step by step. */
    if (t->scaling.forms && run->window.columns * (size_t)t->scaling.store->to.format->bits % 8)
        t->scaling = (scaling){0};
}

static void read_product(tiles *t, value at, tile part)
{
    const step *own = &t->s->list[at];
    if (t->status == ASCQ_OK)
        t->status =
            own->product->read(t->s, own, t->product_memory,
                               (window){part.row, 1, part.column, part.count}, t->values[at]);
}

/* From the tile's first column on. */
static float *kept_line(tiles *t, value at, tile part)
{
    const step *own = &t->s->list[at];
    const size_t columns = t->s->columns;
    float *line = t->own[at] + 2 * TILE;
    const size_t wanted = line_read(t->s, &own->reading, part.row) + 1;
    if (t->kept_lines[at] != wanted) {
        for (size_t done = 0; done < columns; done += TILE)
            read_run(t->isa, t->s, own, part.row, done, min_size(TILE, columns - done),
                     line + done);
        memset(line + columns, 0, TILE * sizeof(float));
        t->kept_lines[at] = wanted;
    }
    return line + part.column;
}

static void spread_unit(tiles *t, value at, tile part)
{
    float *units = t->values[t->s->list[at].operands[0]] + part.unit;
    t->values[at] = part.block == 1 ? units : t->own[at];
    if (part.block >= part.count && part.block > 1) {
        fill(t, at, *units);
    } else if (part.block > 1) {
        t->forms->spread(units, part.count, part.block, t->own[at]);
        t->is_filled[at] = false;
    }
}

static void store_tile(const tiles *t, stage when, tile part)
{
    const steps *s = t->s;
    for (int output = 0; t->run && output < ASCQ_MAX_OUTPUTS; output++) {
        if (s->stores[output] == ABSENT || s->list[s->stores[output]].stage != when)
            continue;
        const step *own = &s->list[s->stores[output]];
        t->forms->store(own->to, t->values[own->operands[0]], part.count, t->run->outputs[output],
                        index_in(t->run->window, part.row, part.column),
                        window_size(t->run->window) * (size_t)own->to.format->bits / 8);
    }
}

static void point_at_slot(tiles *t, tile part)
{
    for (const int8_t *at = t->s->order[BEFORE_UNIT]; *at != ABSENT; at++)
        if (t->s->list[*at].is_kept)
            t->values[*at] = t->own[*at] + (part.slot + 1) * TILE;
}

static void run_stage(tiles *t, stage when, tile part)
{
    for (const int8_t *at = t->s->order[when]; *at != ABSENT; at++) {
        const step *own = &t->s->list[*at];
        if (own->kind < ARITHMETIC_KINDS)
            compute(t, *at, part.count);
        else if (own->kind == SPREAD)
            spread_unit(t, *at, part);
        else if (own->kind == PRODUCT)
            read_product(t, *at, part);
        else if (own->keeps_line)
            t->values[*at] = kept_line(t, *at, part);
        else if (is_uniform(own) && !own->is_kept)
            fill(t, *at, source_value(t->s, own, part.row, 0));
        else if (is_uniform(own))
            t->forms->spread(&(float){source_value(t->s, own, part.row, 0)}, TILE, TILE,
                             t->values[*at]);
        else
            read_run(t->isa, t->s, own, part.row, part.column, part.count, t->values[*at]);
    }
    store_tile(t, when, part);
}

static void run_before_unit(tiles *t, tile part)
{
    point_at_slot(t, part);
    if (t->run && t->scaling.forms && t->s->v_by_hand && part.count % BULK_STEP == 0)
        t->s->v_by_hand(t->s, part.row, part.column, part.count, t->values[t->scaling.v]);
    else
        run_stage(t, BEFORE_UNIT, part);
}

void evaluate_tile(tiles *t, size_t row, size_t column, size_t count)
{
    const tile part = {row, column, count, .slot = NOT_KEPT};
    point_at_slot(t, part);
    run_stage(t, BEFORE_UNIT, part);
}

static void move_by_ulps(float *values, size_t count, int ulps)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t field = exponent_field(values[i]);
        values[i] = bits_float(float_bits(values[i]) + (uint32_t)(field - 2 < 252 ? ulps : 0));
    }
}

void evaluate_gathered(tiles *t, const size_t *rows, const size_t *columns, size_t count,
                       int exp_ulps, int division_ulps)
{
    point_at_slot(t, (tile){.slot = NOT_KEPT});
    for (const int8_t *at = t->s->order[BEFORE_UNIT]; *at != ABSENT; at++) {
        const step *own = &t->s->list[*at];
        if (own->keeps_line)
            t->values[*at] = t->own[*at];
        if (own->kind < ARITHMETIC_KINDS)
            compute(t, *at, count);
        else if (rows)
            gather_source(t->s, own, rows, columns, count, t->values[*at]);
        t->is_filled[*at] = false;
        if (own->kind == EXP || own->kind == VECTOR_DIVIDE)
            move_by_ulps(t->values[*at], count, own->kind == EXP ? exp_ulps : division_ulps);
    }
}

void evaluate_units(tiles *t, size_t count)
{
    for (const int8_t *at = t->s->order[PER_UNIT]; *at != ABSENT; at++)
        compute(t, *at, count);
}

/* A tile has whole blocks, or lies within one unit. */
static size_t tile_width(const steps *s)
{
    const size_t block = s->units.block;
    return s->units.kind == ALONG_ROWS && block < min_size(TILE, s->columns) ? TILE / block * block
                                                                             : TILE;
}

size_t region_width(const steps *s)
{
    if (s->units.kind == DOWN_COLUMNS)
        return TILE;
    return s->units.kind == ALONG_ROWS && s->units.block > TILE ? s->units.block
                                                                : REGION_TILES * tile_width(s);
}

/* The tiles of a region, row by row. */
typedef struct {
    window region;
    size_t width;
    size_t units;
    size_t units_per_tile;
    tile at;
} tile_walk;

static tile_walk start_walk(const steps *s, window region, bool is_one_unit)
{
    const size_t width = tile_width(s);
    const size_t block = is_one_unit                     ? max_size(region.columns, TILE)
                         : s->units.kind == DOWN_COLUMNS ? 1
                                                         : s->units.block;
    const bool keeps = !is_one_unit && region.rows * ceil_div(region.columns, width) <= KEPT_TILES;
    return (tile_walk){region,
                       width,
                       ceil_div(region.columns, block),
                       width / block,
                       {region.row, region.column, min_size(width, region.columns), 0, block,
                        keeps ? 0 : NOT_KEPT}};
}

static bool next_tile(tile_walk *walk)
{
    tile *at = &walk->at;
    const size_t end = walk->region.column + walk->region.columns;
    at->column += at->count;
    at->unit += walk->units_per_tile;
    at->slot += at->slot != NOT_KEPT;
    if (at->column == end) {
        at->row++;
        at->column = walk->region.column;
        at->unit = 0;
    }
    at->count = min_size(walk->width, end - at->column);
    return at->row < walk->region.row + walk->region.rows;
}

static void join_chunk(tiles *t, int which, tile part)
{
    const value at = t->s->statistics[which];
    const step *own = &t->s->list[at];
    const size_t end = part.column + part.count;
    if (end % own->chunk && end != t->s->columns)
        return;
    const float chunk = value_of_key(own->kind, t->keys[which][0]);
    const float start = own->kind == LOWEST ? FLT_MAX : -FLT_MAX;
    const float so_far = end <= own->chunk ? start : *t->own[at];
    *t->own[at] = (so_far > chunk) == (own->kind == LOWEST) ? chunk : so_far;
    t->keys[which][0] = 0;
}

static const ascq_tensor *raw_input(const tiles *t)
{
    return t->s->job->in[t->s->list[t->scaling.v].tensor];
}

static const void *raw_codes(const tiles *t, size_t row, size_t column)
{
    const size_t bytes = (size_t)format_of(raw_input(t)->dtype)->bits / 8;
    return (const char *)raw_input(t)->data + (row * t->s->columns + column) * bytes;
}

static void find_raw_amaxes(tiles *t, tile_walk walk)
{
    const window region = walk.region;
    uint16_t amaxes[TILE];
    const size_t count = walk.units == 1 ? 1 : round_up(walk.units, BULK_STEP);
    memset(amaxes, 0, count * sizeof *amaxes);
    for (size_t row = region.row; row < region.row + region.rows; row++)
        t->scaling.forms->raise_amaxes(raw_codes(t, row, region.column), region.columns,
                                       walk.at.block, amaxes);
    decode_run(t->isa, raw_input(t)->dtype, amaxes, 0, count, t->own[t->s->statistics[0]]);
}

static void first_pass(tiles *t, tile_walk walk)
{
    const steps *s = t->s;
    if (t->scaling.is_raw) {
        find_raw_amaxes(t, walk);
        return;
    }
    const int count = (s->statistics[0] != ABSENT) + (s->statistics[1] != ABSENT);
    for (int which = 0; which < count; which++)
        memset(t->keys[which], 0, walk.units * sizeof(uint32_t));
    do {
        run_before_unit(t, walk.at);
        for (int which = 0; which < count; which++) {
            const step *own = &s->list[s->statistics[which]];
            t->forms->raise_keys(own->kind, t->values[own->operands[0]], walk.at.count,
                                 walk.at.block, t->keys[which] + walk.at.unit);
            if (own->chunk)
                join_chunk(t, which, walk.at);
        }
    } while (next_tile(&walk));
    for (int which = 0; which < count; which++) {
        const step *own = &s->list[s->statistics[which]];
        for (size_t i = 0; !own->chunk && i < walk.units; i++)
            t->own[s->statistics[which]][i] = value_of_key(own->kind, t->keys[which][i]);
    }
}

void reduce_unit(tiles *t, window elements, float statistics[MAX_STATISTICS])
{
    first_pass(t, start_walk(t->s, elements, true));
    for (int which = 0; which < MAX_STATISTICS; which++)
        statistics[which] =
            t->s->statistics[which] == ABSENT ? 0.0f : *t->own[t->s->statistics[which]];
}

static void compute_units(tiles *t, size_t count)
{
    const steps *s = t->s;
    for (int which = 0; t->run->statistics && which < MAX_STATISTICS; which++)
        if (s->statistics[which] != ABSENT)
            *t->own[s->statistics[which]] = t->run->statistics[which];
    evaluate_units(t, count);
}

static void store_scales(const tiles *t, window region, size_t count)
{
    const steps *s = t->s;
    const unit first = unit_at(s, region.row, region.column);
    const size_t index = first.scale - t->run->first_scale;
    for (int output = 0; has_scale(s, first) && output < ASCQ_MAX_OUTPUTS; output++) {
        if (!is_scale_output(s, output))
            continue;
        const encoding to = s->list[s->stores[output]].to;
        const float *scales = t->values[stored_value_of(s, output)];
        if (s->units.kind == DOWN_COLUMNS && s->has_pairs)
            for (size_t i = 0; i < count; i++)
                store_encoded(t->run->outputs[output], index + 2 * i, to, scales[i]);
        else
            t->forms->store(to, scales, count, t->run->outputs[output], index, 0);
    }
}

void store_known_scale(tiles *t)
{
    compute_units(t, 1);
    store_scales(t, t->run->window, 1);
}

static run_operand operand_of(tiles *t, value at, tile part)
{
    if (at == ABSENT)
        return (run_operand){NULL, ALL_ALIKE};
    const step *own = &t->s->list[at];
    if (own->keeps_line)
        return (run_operand){kept_line(t, at, part), 1};
    if (own->kind == SPREAD)
        return (run_operand){t->values[own->operands[0]] + part.unit,
                             part.block >= part.count ? ALL_ALIKE : part.block};
    *t->own[at] = source_value(t->s, own, part.row, 0);
    t->is_filled[at] = false;
    return (run_operand){t->own[at], ALL_ALIKE};
}

static void store_scaled(tiles *t, tile part)
{
    const scaling *how = &t->scaling;
    const format *target = how->store->to.format;
    const ascq_dtype dtype = how->is_raw ? raw_input(t)->dtype : ASCQ_FLOAT32;
    const size_t first = index_in(t->run->window, part.row, part.column);
    how->forms->store_scaled(&(scaled_run){
        dtype, how->is_raw ? raw_codes(t, part.row, part.column) : t->values[how->v], part.count,
        operand_of(t, how->factor, part), operand_of(t, how->addend, part), how->divides,
        target->dtype, (char *)t->run->outputs[0] + first * (size_t)target->bits / 8,
        window_size(t->run->window) * (size_t)target->bits / 8,
        how->is_raw ? part.count * (size_t)format_of(dtype)->bits / 8 : 0});
}

void run_region(tiles *t, window region)
{
    const bool is_known = t->run->statistics || t->s->units.kind == NO_UNITS;
    tile_walk walk = start_walk(t->s, region, is_known);
    if (!is_known)
        first_pass(t, walk);
    compute_units(t, walk.units);
    if (!is_known)
        store_scales(t, region, walk.units);
    if (t->scaling.is_raw)
        walk.at.count = walk.width = region.columns;
    do {
        if (!t->scaling.is_raw && walk.at.slot == NOT_KEPT)
            run_before_unit(t, walk.at);
        else if (!t->scaling.is_raw)
            point_at_slot(t, walk.at);
        if (t->scaling.forms)
            store_scaled(t, walk.at);
        else
            run_stage(t, AFTER_UNIT, walk.at);
    } while (next_tile(&walk));
}
