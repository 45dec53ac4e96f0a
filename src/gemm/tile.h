/* One tile of the tuned matmul: its memory, and its steps. */
#ifndef ASCQ_GEMM_TILE_H
#define ASCQ_GEMM_TILE_H

#include "formats/element.h"
#include "gemm/kernels.h"

/* Open elements are settled a band of rows at a time. Those of one strip are redone together,
 * REDO_DEPTH products at a time. */
enum {
    STRIP = 64, /* Columns in one word of `pending`. */
    BAND_ROWS = 128,
    REDO_DEPTH = 512,
    REDO_STEP = 2 * WIDEST_LANES,
    THIN_ROWS = 8,            /* Up to this many, decoding b is most of the work. */
    MOST_LEVELS = 22,         /* Enough for products from 2^-300 to 2^286, */
    REDO_MOST_DEPTH = 1 << 22 /* up to this depth. Past it, exact_dot does the work. */
};

/* What is known of each row of a, or of each column of b. */
typedef struct {
    double *norms;    /* Euclidean. */
    double *units;    /* A power of two that divides every element. */
    uint32_t *lowest; /* The unit while it is being found; see lowest_bit. */
} line_facts;

typedef struct {
    size_t stride; /* Of the next two. */
    double *sums;
    double *magnitudes; /* |a| * |b|, for one band. */
    size_t strips;
    uint64_t *pending; /* By row and strip: the elements whose stored value is not yet known. */
    line_facts rows;
    line_facts columns;
    double *bias;
    void *a_panel;
    void *b_panel;
    void *panel_scratch;
    double *redo_rows; /* These share the panels' memory. */
    double *redo_columns;
    double *redo_levels;
} tile_memory;

static inline void store_result(const matmul *product, void *out, size_t index, float value)
{
    store_code(out, product->result == ASCQ_FLOAT32 ? 32 : 16, index,
               encode(format_of(product->result), value, ASCQ_RINT, false));
}

/* Whole vectors, and a little more, so that rows do not meet in one set of the cache. */
static inline size_t padded_stride(size_t count)
{
    return round_up(count, WIDEST_LANES) | WIDEST_LANES;
}

static inline line_facts take_line_facts(arena *memory, size_t lines)
{
    line_facts facts;
    facts.norms = arena_take(memory, padded_stride(lines) * sizeof(double));
    facts.units = arena_take(memory, padded_stride(lines) * sizeof(double));
    facts.lowest = arena_take(memory, padded_stride(lines) * sizeof(uint32_t));
    return facts;
}

static inline size_t redo_stride(size_t depth)
{
    return round_up(min_size(depth, REDO_DEPTH), REDO_STEP) + WIDEST_LANES / 2;
}

static inline tile_memory take_tile_memory(arena *memory, size_t rows, size_t columns, size_t depth)
{
    tile_memory tile = {.stride = padded_stride(columns), .strips = ceil_div(columns, STRIP)};
    tile.pending = arena_take(memory, rows * tile.strips * sizeof(uint64_t));
    tile.rows = take_line_facts(memory, rows);
    tile.columns = take_line_facts(memory, columns);
    tile.bias = arena_take(memory, tile.stride * sizeof(double));
    tile.sums = arena_take(memory, rows * tile.stride * sizeof(double));

    arena redo = *memory;
    const size_t batch_rows = min_size(rows, BAND_ROWS);
    const size_t batch_columns = min_size(columns, STRIP);
    tile.redo_rows = arena_take(&redo, batch_rows * redo_stride(depth) * sizeof(double));
    tile.redo_columns = arena_take(&redo, batch_columns * redo_stride(depth) * sizeof(double));
    tile.redo_levels = arena_take(&redo, batch_rows * batch_columns * MOST_LEVELS * sizeof(double));

    const size_t step = min_size(depth, TILE_DEPTH);
    const size_t line_bytes = padded_stride(step) * sizeof(double);
    tile.a_panel = arena_take(memory, padded_stride(rows) * line_bytes);
    tile.b_panel = arena_take(memory, padded_stride(columns) * line_bytes);
    tile.panel_scratch =
        arena_take(memory, panel_scratch_bytes(rows, columns, min_size(depth, 2 * step)));
    tile.magnitudes = arena_take(memory, batch_rows * tile.stride * sizeof(double));
    memory->used = max_size(memory->used, redo.used);
    return tile;
}

#ifdef TUNED_FOR

#define decode_panel TUNED(decode_panel)
#define decode_rows TUNED(decode_rows)
#define sum_thin_products TUNED(sum_thin_products)
#define levels_needed TUNED(levels_needed)
#define redo_pending TUNED(redo_pending)

typedef struct {
    ascq_isa isa;
    const matmul *product;
    tile_memory memory;
    char *out;
    size_t out_stride;
    double strip_spans[TILE_SIDE / STRIP]; /* The greatest ratio of a column's norm to its unit. */
} tile_work;

typedef enum {
    DECODE_FLOATS,
    DECODE_DOUBLES, /* And adds to the facts: the squares to `norms`, and `lowest`. */
    DECODE_MAGNITUDES
} decoding;

/* Decodes [lines, depth] of `from` into `to`, in the order in which it is stored. */
panel decode_panel(decoding kind, code_matrix from, size_t lines, size_t depth, line_facts facts,
                   void *to);

/* Decodes the listed rows of `from`, each filled up with zeros to a multiple of REDO_STEP. */
void decode_rows(code_matrix from, const size_t *rows, size_t count, size_t depth, double *to,
                 size_t stride);

/* The sums and the facts of a tile of at most THIN_ROWS rows. */
void sum_thin_products(const tile_work *tile);

/* How many levels the exact sum of this element takes. */
size_t levels_needed(const tile_work *tile, size_t row, size_t column);

/* Stores the exact value of every pending element of a band. */
void redo_pending(const tile_work *tile);

#endif

#endif
