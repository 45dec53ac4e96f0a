/* Three products a panel: of the operands, of their magnitudes and of their squares. */
#include "range/sums_loops.h"

#include <float.h>

enum {
    PANEL_DEPTH = 256,
    RUNS_AHEAD = 4
};

#define ADDITION_ERROR 0x1p-23 /* 1 ulp is at most this part of a float32. */
/* A float32 sum of PANEL_DEPTH positive terms is at most 2^-16 too small. */
#define ROUNDED_UP (1 + 0x1p-15)
#define ROUNDED_DOWN (1 - 0x1p-10)

/* Each kind of fact needs those before it. */
typedef enum {
    UP_TO_MAGNITUDES,
    UP_TO_SQUARES,
    UP_TO_SUMS
} wanted_facts;

static const sum_loops plain_loops = {survey_terms, convert_terms, add_terms, follow_sums};
static const sum_loops *const tuned_loops[ISA_COUNT] = {TUNED_ENTRIES(sum_loops)};

/* A panel of a, or of b transposed: [lines, depth], in the order in which it is stored. */
typedef struct {
    float *values;
    void *terms;
    uint32_t *units;
    size_t count;
    panel layout;
} operand;

typedef struct {
    ascq_isa isa;
    const sum_loops *loops;
    operand a;
    operand b;
    void *product;
    void *panel_scratch;
} workspace;

static operand take_operand(arena *memory, size_t lines, size_t depth)
{
    operand taken = {0};
    taken.values = arena_take(memory, lines * depth * sizeof(float));
    taken.terms = arena_take(memory, lines * depth * sizeof(double));
    taken.units = arena_take(memory, lines * sizeof(uint32_t));
    return taken;
}

static workspace take_workspace(arena *memory, size_t rows, size_t columns, size_t depth)
{
    depth = min_size(depth, PANEL_DEPTH);
    workspace space = {0};
    space.a = take_operand(memory, rows, depth);
    space.b = take_operand(memory, columns, depth);
    space.product = arena_take(memory, rows * columns * sizeof(double));
    space.panel_scratch = arena_take(memory, panel_scratch_bytes(rows, columns, depth));
    return space;
}

product_facts take_product_facts(arena *memory, size_t rows, size_t columns, size_t depth)
{
    product_facts facts = {0};
    facts.sums = arena_take(memory, rows * columns * sizeof(double));
    facts.magnitudes = arena_take(memory, rows * columns * sizeof(double));
    facts.squares = arena_take(memory, rows * columns * sizeof(double));
    facts.goldens = arena_take(memory, rows * columns * sizeof(float));
    facts.highest = arena_take(memory, rows * columns * sizeof(float));
    facts.lowest = arena_take(memory, rows * columns * sizeof(float));
    facts.row_units = arena_take(memory, rows * sizeof(float));
    facts.column_units = arena_take(memory, columns * sizeof(float));
    facts.scratch = arena_take(memory, 0);
    arena panels = {0};
    take_workspace(&panels, rows, columns, depth);
    arena_take(memory,
               max_size(panels.used, matmul_scratch_bytes(ASCQ_FLOAT16, rows, columns, depth)));
    return facts;
}

static void decode_operand(const workspace *space, code_matrix from, size_t lines, size_t depth,
                           operand *to, extremes *seen)
{
    const bool by_lines = from.column_stride == 1 && (from.row_stride != 1 || lines == 1);
    const size_t runs = by_lines ? lines : depth;
    const size_t length = by_lines ? depth : lines;
    const code_matrix stored = by_lines ? from : matrix_transposed(from);
    for (size_t run = 0; run < runs; run++) {
        float *values = to->values + run * length;
        /* Runs are too short for the processor to foresee. */
        if (run + RUNS_AHEAD < runs && has_plain_halves(&from))
            fetch_early(matrix_from(stored, run + RUNS_AHEAD, 0).data, length * sizeof(uint16_t));
        decode_line(space->isa, &stored, run, 0, false, length, values);
        space->loops->survey(values, length, to->units + (by_lines ? run : 0), !by_lines, seen);
    }
    to->count = lines * depth;
    to->layout = (panel){to->terms, by_lines ? depth : 1, by_lines ? 1 : lines};
}

static ascq_status add_panel(const workspace *space, const product_facts *facts, size_t depth,
                             term_kind kind, panel_precision precision, double *totals)
{
    space->loops->convert(kind, precision, space->a.values, space->a.count, space->a.terms);
    space->loops->convert(kind, precision, space->b.values, space->b.count, space->b.terms);
    panel_sum sum = {.isa = space->isa,
                     .precision = precision,
                     .rows = facts->rows,
                     .columns = facts->columns,
                     .values = space->product,
                     .stride = facts->columns,
                     .scratch = space->panel_scratch};
    TRY(panel_sum_add(&sum, space->a.layout, panel_transposed(space->b.layout), depth));
    TRY(panel_sum_finish(&sum));
    space->loops->add(precision, space->product, facts->rows * facts->columns, totals);
    return ASCQ_OK;
}

static void finish_units(const uint32_t *bits, size_t count, float *units)
{
    for (size_t i = 0; i < count; i++)
        units[i] = bits[i] ? bits_float(bits[i]) : NAN;
}

static ascq_status learn_panel(workspace *space, product_facts *facts, size_t first,
                               wanted_facts wanted)
{
    TRY(check_in(facts->task));
    const size_t depth = min_size(PANEL_DEPTH, facts->depth - first);
    extremes seen = {0, UINT32_MAX};
    decode_operand(space, matrix_from(facts->a, 0, first), facts->rows, depth, &space->a, &seen);
    decode_operand(space, matrix_transposed(matrix_from(facts->b, first, 0)), facts->columns, depth,
                   &space->b, &seen);
    finish_units(space->a.units, facts->rows, facts->row_units);
    finish_units(space->b.units, facts->columns, facts->column_units);
    /* Fourth powers of these, and their sums, are normal float32s. */
    const bool fits_float =
        seen.largest < float_bits(0x1p26f) && seen.smallest >= float_bits(0x1p-31f);
    const panel_precision precision = fits_float ? PANEL_FLOAT : PANEL_DOUBLE;
    TRY(add_panel(space, facts, depth, TERM_MAGNITUDES, precision, facts->magnitudes));
    if (wanted >= UP_TO_SQUARES)
        TRY(add_panel(space, facts, depth, TERM_SQUARES, precision, facts->squares));
    if (wanted < UP_TO_SUMS)
        return ASCQ_OK;
    TRY(add_panel(space, facts, depth, TERM_VALUES, PANEL_DOUBLE, facts->sums));
    space->loops->follow(facts->sums, facts->rows * facts->columns, facts->highest, facts->lowest);
    return ASCQ_OK;
}

/* The sums start from the bias, if that is finite. */
static void start_sums(product_facts *facts, wanted_facts wanted)
{
    const size_t count = facts->rows * facts->columns;
    memset(facts->magnitudes, 0, count * sizeof(double));
    if (wanted >= UP_TO_SQUARES)
        memset(facts->squares, 0, count * sizeof(double));
    if (wanted < UP_TO_SUMS)
        return;
    memset(facts->sums, 0, count * sizeof(double));
    memset(facts->highest, 0, count * sizeof(float));
    memset(facts->lowest, 0, count * sizeof(float));
    for (size_t at = 0; facts->bias && at < count; at += facts->columns)
        for (size_t i = 0; i < facts->columns; i++) {
            const float bias = isfinite(facts->bias[i]) ? facts->bias[i] : 0.0f;
            facts->sums[at + i] = bias;
            facts->magnitudes[at + i] = fabsf(bias);
            facts->squares[at + i] = (double)bias * bias;
            *(bias > 0 ? &facts->highest[at + i] : &facts->lowest[at + i]) = bias;
        }
}

/* A power of two that divides all terms of an element; NaN if one may not be finite. */
ALWAYS_INLINE double term_unit(const product_facts *facts, size_t row, size_t column)
{
    const double unit = (double)facts->row_units[row] * facts->column_units[column];
    if (!facts->bias || isnan(unit))
        return unit;
    return isfinite(facts->bias[column]) ? smaller(unit, unit_of(facts->bias[column])) : NAN;
}

static workspace start_learning(ascq_isa isa, product_facts *facts, wanted_facts wanted)
{
    workspace space =
        take_workspace(&(arena){facts->scratch, 0}, facts->rows, facts->columns, facts->depth);
    space.isa = isa;
    space.loops = tuned_loops[isa] ? tuned_loops[isa] : &plain_loops;
    memset(space.a.units, 0xFF, facts->rows * sizeof(uint32_t));
    memset(space.b.units, 0xFF, facts->columns * sizeof(uint32_t));
    start_sums(facts, wanted);
    return space;
}

static ascq_status learn(ascq_isa isa, product_facts *facts, wanted_facts wanted)
{
    workspace space = start_learning(isa, facts, wanted);
    for (size_t first = 0; first < facts->depth; first += PANEL_DEPTH)
        TRY(learn_panel(&space, facts, first, wanted));
    for (size_t i = 0; i < facts->rows * facts->columns; i++)
        facts->magnitudes[i] *= ROUNDED_UP;
    return ASCQ_OK;
}

ascq_status learn_magnitudes(ascq_isa isa, product_facts *facts)
{
    return learn(isa, facts, UP_TO_MAGNITUDES);
}

static int bit_length(size_t count)
{
    return 64 - __builtin_clzll(count | 1);
}

/* How far the sum in doubles can lie from the true one. */
ALWAYS_INLINE double own_error_at(const product_facts *facts, size_t at, double unit)
{
    const double largest = (facts->magnitudes[at] + fabs(facts->sums[at])) / 2;
    return largest <= 0x1p52 * unit ? 0 : (double)facts->depth * 0x1p-52 * facts->magnitudes[at];
}

/* A sum settles the golden, unless a term is not finite or the stored value hangs on its error. */
static ascq_status settle_goldens(ascq_isa isa, product_facts *facts)
{
    const matmul whole = {facts->a,     facts->b,     facts->rows,        facts->columns,
                          facts->depth, ASCQ_FLOAT32, .bias = facts->bias};
    /* One exact element alone costs as much as dozens in a whole product. */
    size_t affordable = 8 + facts->rows * facts->columns / 64;
    for (size_t row = 0, at = 0; row < facts->rows; row++)
        for (size_t column = 0; column < facts->columns; column++, at++) {
            const double sum = facts->sums[at] + 0.0;
            const double unit = term_unit(facts, row, column);
            const double error = own_error_at(facts, at, unit);
            facts->goldens[at] = (float)sum;
            if (!isnan(unit) &&
                (error == 0 || float_bits(round_to_half(facts->stored, (float)(sum - error))) ==
                                   float_bits(round_to_half(facts->stored, (float)(sum + error)))))
                continue;
            if (!affordable--)
                return matmul_in_task(isa, &whole, facts->goldens, facts->columns, facts->scratch);
            facts->goldens[at] = exact_element(&whole, row, column);
        }
    return ASCQ_OK;
}

/* (K + 1) u (1 + u)^K. The spare u covers the rounding of the arithmetic here. */
double growth_of(size_t terms)
{
    double power = 1 + ADDITION_ERROR;
    double growth = ((double)terms + 1) * ADDITION_ERROR;
    for (size_t rest = terms; rest; rest /= 2, power *= power)
        growth *= rest % 2 ? power : 1;
    return growth;
}

static void set_growth(product_facts *facts)
{
    const size_t terms = facts->depth + (facts->bias != NULL);
    const double harmonic = smaller(bit_length(terms) / larger((double)terms - 1, 1), 1);
    facts->growth = growth_of(terms);
    facts->spread = facts->growth * sqrt((1 + harmonic) * ROUNDED_UP) / 2;
}

ascq_status learn_sums(ascq_isa isa, product_facts *facts)
{
    set_growth(facts);
    return learn(isa, facts, UP_TO_SUMS);
}

ascq_status learn_product(ascq_isa isa, product_facts *facts)
{
    TRY(learn_sums(isa, facts));
    return settle_goldens(isa, facts);
}

/* More terms only raise the magnitudes and the squares, and lower the unit. */
ALWAYS_INLINE bool may_be_exact(const product_facts *facts, size_t row, size_t column)
{
    return facts->magnitudes[row * facts->columns + column] / 2 * ROUNDED_DOWN <=
           0x1p24 * term_unit(facts, row, column);
}

static bool any_may_be_exact(const product_facts *facts)
{
    for (size_t row = 0; row < facts->rows; row++)
        for (size_t column = 0; column < facts->columns; column++)
            if (may_be_exact(facts, row, column))
                return true;
    return false;
}

ascq_status learn_first_terms(ascq_isa isa, product_facts *facts, size_t *taken)
{
    set_growth(facts);
    workspace space = start_learning(isa, facts, UP_TO_SQUARES);
    const bool is_short = facts->depth <= PANEL_DEPTH;
    TRY(learn_panel(&space, facts, 0, is_short ? UP_TO_MAGNITUDES : UP_TO_SQUARES));
    size_t first = PANEL_DEPTH;
    for (; first < facts->depth && any_may_be_exact(facts); first += PANEL_DEPTH)
        TRY(learn_panel(&space, facts, first, UP_TO_MAGNITUDES));
    *taken = min_size(first, facts->depth) + (facts->bias != NULL);
    return ASCQ_OK;
}

/* The norm of n terms is at least the sum of their magnitudes over the root of n. */
void find_least_radii(const product_facts *facts, size_t taken, size_t row, double spreads,
                      float *radii)
{
    const double norm_per_magnitude = 1 / sqrt((double)taken);
    for (size_t i = 0, at = row * facts->columns; i < facts->columns; i++, at++) {
        radii[i] = 0.0f;
        if (may_be_exact(facts, row, i) || isnan(term_unit(facts, row, i)))
            continue;
        const double magnitude = facts->magnitudes[at];
        const double norm = larger(sqrt(facts->squares[at]), magnitude * norm_per_magnitude);
        radii[i] = (float)(ROUNDED_DOWN *
                           smaller(facts->growth * magnitude / 2, spreads * facts->spread * norm));
    }
}

dot_bound moved_dot_bound_at(const product_facts *facts, size_t row, size_t column, double moved)
{
    const size_t at = row * facts->columns + column;
    const double sum = facts->sums[at] + 0.0;
    const double magnitude = facts->magnitudes[at];
    const double unit = term_unit(facts, row, column);
    const double largest = (magnitude + fabs(sum)) / 2; /* Of the terms of one sign. */

    dot_bound dot = {.golden = facts->goldens[at], .sum = sum};
    dot.may_overflow = (largest + moved) * (1 + facts->growth) > FLT_MAX;
    if (moved != 0 || (magnitude != 0 && !(largest <= 0x1p24 * unit && unit >= 0x1p-149))) {
        const double least =
            own_error_at(facts, at, unit) + facts->growth * 0x1p-126 + moved * (1 + facts->growth);
        dot.proven = facts->growth * largest + least;
        dot.drift = facts->growth * fabs(sum) / 2 + least;
        dot.spread = facts->spread * sqrt(facts->squares[at]);
        dot.walk = facts->growth * ((double)facts->highest[at] - facts->lowest[at]) + least;
    }
    return dot;
}

double spreads_allowed(size_t count, int ranks)
{
    return sqrt(2 * M_LN2 * (ranks + bit_length(count) + 32));
}
