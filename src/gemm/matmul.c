/* Cuts a product into tiles, and shares them among threads. */
#include "gemm/matmul.h"

#include "formats/bulk.h"
#include "gemm/blas.h"
#include "gemm/integers/kernel.h"
#include "gemm/tile.h"

/* The products in one tile: at most a fraction of a second's, so that a call can be cancelled, and
 * at least enough to pay for waking a thread. */
#define MOST_TUNED_WORK 0x1p33
#define MOST_SCALAR_WORK 0x1p18
#define LEAST_WORK 0x1p20
#define LEAST_INTEGER_WORK 0x1p22
#define READING_WORK 15 /* Reading an integer of b costs as much as so many products. */

static tile_function *const tuned[ISA_COUNT] = {TUNED_ENTRIES(multiply_tile)};
static integer_kernel *const widening[ISA_COUNT] = {TUNED_ENTRIES(multiply_integers)};
static integer_kernel *const with_byte_dots[ISA_COUNT] = {DOTS_ENTRIES(multiply_integers)};

matmul matmul_window(const matmul *whole, matmul_tile window)
{
    matmul part = *whole;
    if (whole->depth) {
        part.a = matrix_from(whole->a, window.row, 0);
        part.b = matrix_from(whole->b, 0, window.column);
    }
    part.bias = whole->bias ? whole->bias + window.column : NULL;
    part.rows = window.rows;
    part.columns = window.columns;
    return part;
}

static bool is_tuned(ascq_isa isa, const matmul *product)
{
    return tuned[isa] && product->depth && !dtype_in(product->a.dtype, INTEGER_DTYPES);
}

static bool has_tuned_integers(ascq_isa isa, const matmul *product)
{
    return widening[isa] && product->depth && product->result == ASCQ_INT32;
}

static bool may_fit_integers(ascq_isa isa, const matmul *product)
{
    return widening[isa] && product->depth && product->a.dtype == ASCQ_FLOAT4_E2M1 &&
           product->b.dtype == ASCQ_FLOAT4_E2M1;
}

static ascq_status multiply_unsaturated(ascq_isa isa, const matmul *tile, void *out, size_t stride,
                                        void *scratch)
{
    if ((has_tuned_integers(isa, tile) || may_fit_integers(isa, tile)) &&
        (cpu_has_byte_dots(isa) ? with_byte_dots : widening)[isa](isa, tile, out, stride, scratch))
        return ASCQ_OK;
    if (is_tuned(isa, tile))
        return tuned[isa](isa, tile, out, stride, scratch);
    for (size_t i = 0; i < tile->rows; i++)
        for (size_t j = 0; j < tile->columns; j++)
            if (tile->result == ASCQ_INT32)
                store_code(out, 32, i * stride + j,
                           (uint32_t)integer_dot(&tile->a, i, &tile->b, j, tile->depth));
            else
                store_result(tile, out, i * stride + j, exact_element(tile, i, j));
    return ASCQ_OK;
}

static ascq_status multiply_tile(ascq_isa isa, const matmul *tile, void *out, size_t stride,
                                 void *scratch)
{
    TRY(multiply_unsaturated(isa, tile, out, stride, scratch));
    for (size_t i = 0; tile->saturates && i < tile->rows; i++)
        saturate_run(tile->result, (char *)out + i * stride * sizeof(uint16_t), tile->columns);
    return ASCQ_OK;
}

typedef struct {
    ascq_isa isa;
    const matmul *product;
    size_t tile_rows;
    size_t tile_columns;
    void *out;
    size_t stride;
} tiling;

static size_t tile_count(const tiling *tiles)
{
    return ceil_div(tiles->product->rows, tiles->tile_rows) *
           ceil_div(tiles->product->columns, tiles->tile_columns);
}

/* The longest side below `side` that cuts `length` evenly, in whole multiples while it can. */
static size_t shorter_side(size_t length, size_t side, size_t multiple)
{
    const size_t even = ceil_div(length, ceil_div(length, side - 1));
    return round_up(even, multiple) < side ? round_up(even, multiple) : even;
}

static size_t longest_side(size_t length, size_t limit, size_t multiple)
{
    return length <= limit ? length : shorter_side(length, limit + 1, multiple);
}

/* Large tiles decode least. They shrink until no thread is idle for over a tenth of the time. */
static void choose_tiles(tiling *tiles, int threads)
{
    const matmul *product = tiles->product;
    const bool has_integers = has_tuned_integers(tiles->isa, product);
    const double most_work =
        has_integers || is_tuned(tiles->isa, product) ? MOST_TUNED_WORK : MOST_SCALAR_WORK;
    const double least_work = has_integers ? LEAST_INTEGER_WORK : LEAST_WORK;
    const size_t multiple =
        has_integers || may_fit_integers(tiles->isa, product) ? WIDEST_PANEL : WIDEST_LANES;
    tiles->tile_rows = longest_side(product->rows, TILE_SIDE, WIDEST_LANES);
    tiles->tile_columns = longest_side(
        product->columns, has_integers && product->rows <= FEW_ROWS ? THIN_TILE_COLUMNS : TILE_SIDE,
        multiple);
    while (tiles->tile_rows * tiles->tile_columns > 1) {
        const size_t height = tiles->tile_rows + (has_integers ? READING_WORK : 0);
        const double work = (double)(height * tiles->tile_columns) * (double)product->depth;
        const size_t count = tile_count(tiles);
        const bool is_shared_well = round_up(count, (size_t)threads) - count <= count / 10;
        if (work <= most_work && (is_shared_well || work < 2 * least_work))
            return;
        if (tiles->tile_rows >= tiles->tile_columns)
            tiles->tile_rows = shorter_side(product->rows, tiles->tile_rows, WIDEST_LANES);
        else
            tiles->tile_columns = shorter_side(product->columns, tiles->tile_columns, multiple);
    }
}

matmul_tile best_tile(ascq_isa isa, const matmul *product, int threads)
{
    tiling tiles = {isa, .product = product};
    choose_tiles(&tiles, threads);
    return (matmul_tile){0, 0, tiles.tile_rows, tiles.tile_columns};
}

static size_t result_bytes(const matmul *product, size_t count)
{
    return count * (size_t)format_of(product->result)->bits / 8;
}

static ascq_status run_tile(const tiling *tiles, size_t index, char *scratch)
{
    const matmul *product = tiles->product;
    const size_t across = ceil_div(product->columns, tiles->tile_columns);
    const size_t row = index / across * tiles->tile_rows;
    const size_t column = index % across * tiles->tile_columns;
    const matmul_tile tile = {row, column, min_size(tiles->tile_rows, product->rows - row),
                              min_size(tiles->tile_columns, product->columns - column)};
    const matmul part = matmul_window(product, tile);
    char *out = (char *)tiles->out + result_bytes(product, row * tiles->stride + column);
    return multiply_tile(tiles->isa, &part, out, tiles->stride, scratch);
}

static ascq_status run_tiles(void *context, span indices)
{
    for (size_t i = indices.begin; i < indices.end; i++)
        TRY(run_tile(context, i, indices.scratch));
    return ASCQ_OK;
}

size_t matmul_scratch_bytes(ascq_dtype operand, size_t rows, size_t columns, size_t depth)
{
    arena integers = {0};
    arena floats = {0};
    if (operand == ASCQ_FLOAT4_E2M1 || dtype_in(operand, INTEGER_DTYPES))
        take_integer_memory(&integers, min_size(rows, TILE_SIDE),
                            min_size(columns, THIN_TILE_COLUMNS), depth);
    if (!dtype_in(operand, INTEGER_DTYPES))
        take_tile_memory(&floats, min_size(rows, TILE_SIDE), min_size(columns, TILE_SIDE), depth);
    return max_size(integers.used, floats.used);
}

ascq_status matmul_run(const runner *runner, const matmul *product, void *out, size_t stride)
{
    if (product->rows == 0 || product->columns == 0)
        return ASCQ_OK;
    tiling tiles = {runner->isa, product, .out = out, .stride = stride};
    choose_tiles(&tiles, runner->threads);
    const size_t scratch = tuned[tiles.isa]
                               ? matmul_scratch_bytes(product->a.dtype, tiles.tile_rows,
                                                      tiles.tile_columns, product->depth)
                               : 0;
    return explain_blas_fault(
        runner->error, parallel_for(runner, tile_count(&tiles), 1, scratch, run_tiles, &tiles));
}

ascq_status matmul_in_task(ascq_isa isa, const matmul *product, void *out, size_t stride,
                           void *scratch)
{
    if (product->rows == 0 || product->columns == 0)
        return ASCQ_OK;
    tiling tiles = {isa, product, .out = out, .stride = stride};
    choose_tiles(&tiles, 1);
    return run_tiles(&tiles, (span){.end = tile_count(&tiles), .scratch = scratch});
}
