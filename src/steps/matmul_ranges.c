/* What a device may make of a matmul's sums of floats: a radius around each golden sum. */
#include "steps/matmul_tiles.h"

enum {
    /* A patch that is asked little is worked out in short runs of a row. */
    RUN_COLUMNS = 8,
    STREAK_RUNS = 3,
    MOST_RUNS = 32,
    WHOLE_PATCH = MOST_RUNS + 1
};

#define UNKNOWN (-1.0f)
#define BY_TERMS (-2.0f) /* A line's scaled values are not all finite floats. */

typedef struct {
    const steps *s;
    matmul_memory *memory;
    sum_tile *tile;
    window part; /* Of the tile's. */
    double spreads;
} range_work;

static float rounded_up(double radius)
{
    return radius == 0 ? 0.0f : (float)(radius * (1 + 0x1p-23) + 0x1p-149);
}

static float *radius_at(const range_work *work, sum_test test, size_t row, size_t column)
{
    return work->tile->radii[test - SURE_SUMS] +
           index_in(work->tile->held, work->part.row + row, work->part.column + column);
}

static float golden_at(const sum_tile *tile, size_t row, size_t column)
{
    return ((const float *)tile->sums)[index_in(tile->held, row, column)];
}

/* Of the terms from `first` on. */
static product_facts *aim_facts(const range_work *work, size_t first, size_t depth)
{
    const slab *own = &work->tile->slab;
    const matmul whole = slab_product(work->s, own);
    product_facts *facts = &work->memory->facts;
    facts->a = matrix_from(whole.a, work->part.row - own->first_row, first);
    facts->b = matrix_from(whole.b, first, work->part.column);
    facts->rows = work->part.rows;
    facts->columns = work->part.columns;
    facts->depth = min_size(depth, whole.depth - first);
    facts->bias = NULL;
    if (work->s->matmul.bias != ABSENT) {
        read_bias(work->s, own, work->part.column, work->part.columns, work->memory->line);
        facts->bias = work->memory->line;
    }
    return facts;
}

static const float *block_factors(const range_work *work, size_t row, size_t block)
{
    const slab *own = &work->tile->slab;
    const window part = {work->part.row + row - own->first_row, 1, work->part.column,
                         work->part.columns};
    read_block_scales(work->s, own, part, block, work->memory->line);
    return work->memory->line;
}

static ascq_status find_sure_radii(const range_work *work)
{
    product_facts *facts = aim_facts(work, 0, SIZE_MAX);
    size_t taken = 0;
    TRY(learn_first_terms(work->s->job->runner.isa, facts, &taken));
    const float drift = (float)(facts->growth / 2 * (1 - 0x1p-10));
    for (size_t row = 0; row < facts->rows; row++) {
        float *radii = radius_at(work, SURE_SUMS, row, 0);
        find_least_radii(facts, taken, row, work->spreads, radii);
        for (size_t i = 0; i < facts->columns; i++)
            if (radii[i] != 0)
                radii[i] += drift * fabsf(golden_at(work->tile, work->part.row + row,
                                                    work->part.column + i));
    }
    return ASCQ_OK;
}

/* From as few blocks as show that no sum is exact. */
static ascq_status find_sure_block_radii(const range_work *work)
{
    bool is_open = true;
    for (size_t block = 0; is_open && block * SCALED_BLOCK < work->s->matmul.depth; block++) {
        product_facts *facts = aim_facts(work, block * SCALED_BLOCK, SCALED_BLOCK);
        size_t taken = 0;
        TRY(learn_first_terms(work->s->job->runner.isa, facts, &taken));
        is_open = false;
        for (size_t row = 0; row < facts->rows; row++) {
            float own[PATCH_SIDE];
            find_least_radii(facts, taken, row, work->spreads, own);
            const float *factors = block_factors(work, row, block);
            float *radii = radius_at(work, SURE_SUMS, row, 0);
            for (size_t i = 0; i < facts->columns; i++) {
                const float moved = own[i] * fabsf(factors[i]);
                radii[i] = (block ? radii[i] : 0.0f) + (moved < INFINITY ? moved : 0.0f);
                is_open |= radii[i] == 0;
            }
        }
    }
    return ASCQ_OK;
}

static ascq_status find_radii(const range_work *work)
{
    product_facts *facts = aim_facts(work, 0, SIZE_MAX);
    TRY(learn_sums(work->s->job->runner.isa, facts));
    for (size_t row = 0; row < facts->rows; row++)
        for (size_t i = 0; i < facts->columns; i++) {
            const dot_bound dot = dot_bound_at(facts, row, i);
            const float golden = golden_at(work->tile, work->part.row + row, work->part.column + i);
            const double off = isfinite(golden) ? fabs(golden - dot.sum) : 0.0;
            const bool is_known =
                !facts->a.scales.codes || !isnan(facts->row_units[row] * facts->column_units[i]);
            const double radii[] = {likely_radius(&dot, work->spreads), dot.proven};
            for (sum_test test = LIKELY_SUMS; test <= PROVEN_SUMS; test++)
                *radius_at(work, test, row, i) = !is_known ? BY_TERMS
                                                 : dot.may_overflow
                                                     ? INFINITY
                                                     : rounded_up(radii[test - LIKELY_SUMS] + off);
        }
    return ASCQ_OK;
}

/* How far two results can lie apart, if their exact values lie `apart`, around `size`. */
static double after_rounding(double apart, double size)
{
    if (apart == 0)
        return 0.0;
    return fabs(size) + apart < FLT_MAX ? apart + (fabs(size) + apart) * 0x1p-23 + 0x1p-149
                                        : INFINITY;
}

/* A block's sum strays, and then its product and the running sum may each round otherwise. */
static ascq_status add_block_radii(const range_work *work, size_t block)
{
    product_facts *facts = aim_facts(work, block * SCALED_BLOCK, SCALED_BLOCK);
    TRY(learn_sums(work->s->job->runner.isa, facts));
    for (size_t row = 0; row < facts->rows; row++) {
        const float *factors = block_factors(work, row, block);
        float *running = work->memory->running + row * facts->columns;
        for (size_t i = 0; i < facts->columns; i++) {
            const dot_bound dot = dot_bound_at(facts, row, i);
            const float term = (float)dot.sum * factors[i];
            const double off = fabs((float)dot.sum - dot.sum);
            const double radii[] = {likely_radius(&dot, work->spreads), dot.proven};
            const bool was_nan = block && isnan(running[i]);
            running[i] = block ? running[i] + term : term;
            for (sum_test test = LIKELY_SUMS; test <= PROVEN_SUMS; test++) {
                float *radius = radius_at(work, test, row, i);
                const double own = radii[test - LIKELY_SUMS] + off;
                const double moved = after_rounding(own == 0 ? 0 : own * fabsf(factors[i]), term);
                const double before = block ? *radius : 0;
                const bool stays_nan = isnan(factors[i]) || (was_nan && before == 0);
                *radius = stays_nan ? 0.0f : rounded_up(after_rounding(before + moved, running[i]));
            }
        }
    }
    return ASCQ_OK;
}

static ascq_status find_for_test(const range_work *work, sum_test test)
{
    if (test == SURE_SUMS)
        return (has_block_scales(work->s) ? find_sure_block_radii : find_sure_radii)(work);
    if (!has_block_scales(work->s))
        return find_radii(work);
    for (size_t block = 0; block * SCALED_BLOCK < work->s->matmul.depth; block++)
        TRY(add_block_radii(work, block));
    return ASCQ_OK;
}

/* The square of `rows` by `columns` that has an element, cut to the tile. */
static window square_around(window held, window at, size_t rows, size_t columns)
{
    const size_t row = (at.row - held.row) / rows * rows;
    const size_t column = (at.column - held.column) / columns * columns;
    return (window){held.row + row, min_size(rows, held.rows - row), held.column + column,
                    min_size(columns, held.columns - column)};
}

static ascq_status find_radius(range_work work, window at, sum_test test, float *radius)
{
    const window held = work.tile->held;
    const size_t patch = (at.row - held.row) / PATCH_SIDE * ceil_div(held.columns, PATCH_SIDE) +
                         (at.column - held.column) / PATCH_SIDE;
    uint8_t *requests = &work.tile->requests[test != SURE_SUMS][patch];
    const float *own = work.tile->radii[test - SURE_SUMS] + index_in(held, at.row, at.column);
    if (*requests == 0 || *own == UNKNOWN) {
        const steps *s = work.s;
        const size_t blocks = has_block_scales(s) ? ceil_div(s->matmul.depth, SCALED_BLOCK) : 1;
        work.spreads = spreads_allowed(s->rows * s->matmul.weight.lines * blocks, 1);
        work.part = square_around(held, at, PATCH_SIDE, PATCH_SIDE);
        for (size_t row = 0; *requests == 0 && row < work.part.rows; row++)
            for (size_t i = 0; i < work.part.columns; i++)
                *radius_at(&work, test == SURE_SUMS ? test : LIKELY_SUMS, row, i) =
                    *radius_at(&work, test == SURE_SUMS ? test : PROVEN_SUMS, row, i) = UNKNOWN;
        /* After a few runs in a row, the rest of the row costs less at once. */
        const bool is_streak = *requests >= STREAK_RUNS && *requests < MOST_RUNS &&
                               at.column >= work.part.column + STREAK_RUNS * RUN_COLUMNS &&
                               own[-1] != UNKNOWN && own[-STREAK_RUNS * RUN_COLUMNS] != UNKNOWN;
        *requests = is_streak ? MOST_RUNS : *requests + 1;
        if (*requests < WHOLE_PATCH)
            work.part = square_around(held, at, 1, is_streak ? PATCH_SIDE : RUN_COLUMNS);
        TRY(find_for_test(&work, test));
    }
    *radius = *own;
    return ASCQ_OK;
}

/* The worst case, for an MX sum whose lines have an infinity, a NaN or a value past float32. The
 * docs of MX give an infinity for the sum of opposite ones. */
static float radius_by_terms(const steps *s, const sum_tile *tile, window at, bool *is_nan)
{
    const matmul product = slab_product(s, &tile->slab);
    float bias = 0.0f;
    if (s->matmul.bias != ABSENT)
        read_bias(s, &tile->slab, at.column, 1, &bias);
    double magnitude = 0;
    double infinite = 0;
    *is_nan = false;
    for (size_t k = 0; k <= product.depth && !*is_nan; k++) {
        const double term = k == product.depth
                                ? bias
                                : scaled_value_at(&product.a, at.row - tile->slab.first_row, k) *
                                      scaled_value_at(&product.b, k, at.column);
        *is_nan = isnan(term);
        *(isinf(term) ? &infinite : &magnitude) += isinf(term) ? term : fabs(term);
    }
    const double growth = growth_of(product.depth + 1);
    return isnan(infinite) || magnitude * (1 + growth) > FLT_MAX
               ? INFINITY
               : rounded_up(growth * (magnitude + 0x1p-126));
}

/* A NaN in the spare scale of a last pair may reach the sum. */
static bool has_spare_nan(const steps *s, const slab *own, window at)
{
    const size_t blocks = ceil_div(s->matmul.depth, MX_BLOCK);
    if (s->matmul.x.scales == ABSENT || has_block_scales(s) || blocks % 2 == 0)
        return false;
    const matmul product = slab_product(s, own);
    return scale_code_at(&product.a, at.row - own->first_row, blocks * MX_BLOCK) == MX_NAN_CODE ||
           scale_code_at(&product.b, blocks * MX_BLOCK, at.column) == MX_NAN_CODE;
}

ascq_status matmul_range_at(const steps *s, const step *own, void *memory, size_t row,
                            size_t column, sum_test test, range *found)
{
    window at = {row, 1, column, 1};
    sum_tile *tile = NULL;
    TRY(hold_sums(s, own, memory, &at, &tile));
    const float golden = golden_at(tile, at.row, at.column);
    float radius = 0.0f;
    TRY(find_radius((range_work){s, memory, .tile = tile}, at, test, &radius));
    /* Under block scales, a NaN may also come from a sum that a device need not give. */
    bool is_nan = isnan(golden) && !has_block_scales(s);
    if (radius == BY_TERMS)
        radius = radius_by_terms(s, tile, at, &is_nan);
    if (isinf(radius) && !is_nan && test != SURE_SUMS)
        *found = ANY_VALUE;
    else if (!isfinite(golden) || isinf(radius))
        *found = only(golden);
    else
        *found = (range){golden - radius == 0 ? -0.0f : golden - radius,
                         golden + radius == 0 ? 0.0f : golden + radius, false};
    found->has_nan |= test != SURE_SUMS && has_spare_nan(s, &tile->slab, at);
    return ASCQ_OK;
}
