#include "check/faulty_matmul.h"

#include "check/dot_bugs.h"
#include "core/memory.h"
#include "range/sums.h"
#include "steps/matmul.h"
#include "steps/sources.h"
#include "steps/tile_forms.h"

enum {
    /* Times a source's `work`: a single sum misses the cache at each term, and a row streams. */
    SINGLE_COST = 16,
    ROW_COST = 6
};

const bug misread_operand = {0};

size_t matrix_count(const steps *s, const matmul_factor *factor)
{
    const ascq_tensor codes = unpacked_input(s->job, factor->input);
    return element_count(&codes) / factor->lines / s->matmul.depth;
}

size_t moved_index(size_t index, size_t count, int way)
{
    return way == 0   ? (index + count - 1) % count
           : way == 1 ? (index + 1) % count
           : way == 2 ? 0
                      : index;
}

static double scale_taken(const steps *s, const step *own, bool of_weight, size_t matrix,
                          size_t line, size_t block)
{
    matmul_factor factor = of_weight ? s->matmul.weight : s->matmul.x;
    if (factor.scales == ABSENT)
        return 1.0;
    if (own->bug == &misread_operand && own->variant / 2 == UNPAIRED_BLOCKS) {
        const size_t place = block % 2 * factor.lines + line;
        line = factor.depth_is_last ? line : place / 2;
        block = factor.depth_is_last ? block : block / 2 * 2 + place % 2;
    } else if (own->bug == &misread_operand && own->variant % 2 == of_weight) {
        const int way = own->variant / 2;
        const size_t lines = ceil_div(factor.lines, factor.lines_per_scale);
        line = moved_index(line / factor.lines_per_scale, lines, way - PREVIOUS_LINE) *
               factor.lines_per_scale;
        matrix = moved_index(matrix, matrix_count(s, &factor), way - PREVIOUS_MATRIX);
        block = way == PARTNER_BLOCK ? block ^ 1
                : way == FIRST_OF_PAIR
                    ? block / 2 * 2
                    : moved_index(block, ceil_div(s->matmul.depth, scaled_terms(s)),
                                  way - PREVIOUS_BLOCK);
        factor.depth_is_last ^= way == OTHER_ORIENTATION;
    }
    return (double)load_value(s->job->in[factor.scales],
                              scale_index(s, &factor, matrix, line, block)) *
           power_of_two(factor.shift);
}

typedef struct {
    double sum;
    double magnitude;
    double squares;
    double unit; /* A power of two that divides all terms. */
} term_sums;

static void add_terms(term_sums *all, const float *left, const float *right, size_t count,
                      double scale)
{
    term_sums own = {.unit = INFINITY};
    for (size_t k = 0; k < count; k++) {
        const double term = (double)left[k] * right[k];
        own.sum += term;
        own.magnitude += fabs(term);
        own.squares += term * term;
        own.unit = smaller(own.unit, (double)unit_of(left[k]) * unit_of(right[k]));
    }
    all->sum += own.sum * scale;
    all->magnitude += own.magnitude * fabs(scale);
    all->squares += own.squares * scale * scale;
    const bool is_power = double_bits(scale) << 12 == 0;
    all->unit = smaller(all->unit, own.unit * (is_power ? fabs(scale) : unit_of((float)scale)));
}

static float bias_of(const steps *s, const slab *at, size_t column)
{
    float bias = 0.0f;
    if (s->matmul.bias != ABSENT)
        read_bias(s, at, column, 1, &bias);
    return bias;
}

static bool misreads(const step *own, misreading way, bool of_weight)
{
    return own->bug == &misread_operand && own->variant == 2 * (int)way + of_weight;
}

static void decode_factor(const steps *s, const step *own, bool of_weight, const code_matrix *codes,
                          size_t line, size_t first, size_t count, float *values)
{
    const bool swaps = misreads(own, NIBBLES_SWAPPED, of_weight);
    const bool depth_is_last = (of_weight ? s->matmul.weight : s->matmul.x).depth_is_last;
    line ^= swaps && !depth_is_last;
    decode_line(s->job->runner.isa, codes, of_weight ? first : line, of_weight ? line : first,
                of_weight, count, values);
    for (size_t k = 0; swaps && depth_is_last && k + 1 < count; k += 2) {
        const float even = values[k];
        values[k] = values[k + 1];
        values[k + 1] = even;
    }
    for (size_t k = 0; misreads(own, AS_UNSIGNED, of_weight) && k < count; k++)
        values[k] += values[k] < 0 ? (float)BIT(ascq_dtype_bits(codes->dtype)) : 0.0f;
}

/* `column` is the product's. */
static term_sums sum_element(const steps *s, const step *own, size_t row, size_t column)
{
    const slab at = slab_of_row(s, row);
    matmul product = slab_product(s, &at);
    product.a.scales = product.b.scales = (depth_scales){0};
    const size_t line = row - at.first_row;
    const size_t block = s->matmul.x.scales == ABSENT ? SCALED_BLOCK : scaled_terms(s);
    term_sums all = {.unit = INFINITY};
    add_terms(&all, &(float){bias_of(s, &at, column)}, &(float){1.0f}, 1, 1.0);
    for (size_t first = 0; first < product.depth; first += SCALED_BLOCK) {
        float left[SCALED_BLOCK];
        float right[SCALED_BLOCK];
        const size_t count = min_size(SCALED_BLOCK, product.depth - first);
        decode_factor(s, own, false, &product.a, line, first, count, left);
        decode_factor(s, own, true, &product.b, column, first, count, right);
        for (size_t k = 0; k < count; k += block)
            add_terms(
                &all, left + k, right + k, min_size(block, count - k),
                scale_taken(s, own, false, at.x_matrix, at.first_line + line, (first + k) / block) *
                    scale_taken(s, own, true, at.weight_matrix, column, (first + k) / block));
    }
    return all;
}

static float narrow_element(const steps *s, const step *own, size_t row, size_t column)
{
    const slab at = slab_of_row(s, row);
    const matmul product = slab_product(s, &at);
    const fault fault = {own->bug, own->variant, own->amount};
    const size_t line = row - at.first_row;
    if (!has_block_scales(s))
        return narrow_dot(fault, &product.a, line, &product.b, column, product.depth,
                          bias_of(s, &at, column));
    float sum = -0.0f;
    for (size_t first = 0; first < product.depth; first += SCALED_BLOCK) {
        const code_matrix a = matrix_from(product.a, 0, first);
        const code_matrix b = matrix_from(product.b, first, 0);
        float factor = 0.0f;
        read_block_scales(s, &at, (window){line, 1, column, 1}, first / SCALED_BLOCK, &factor);
        const size_t count = min_size(SCALED_BLOCK, product.depth - first);
        if (own->amount == SCALED_BLOCK) /* Only the sum of the blocks is narrow. */
            sum =
                round_to_half((ascq_dtype)own->variant,
                              sum + factor * (float)sum_terms(&a, line, &b, column, 0, count).sum);
        else
            sum += factor * narrow_dot(fault, &a, line, &b, column, count, 0.0f);
    }
    return sum;
}

static bool goes_by_terms(const step *own)
{
    return own->bug == &misread_operand || own->bug == &accumulator_16bit;
}

static size_t work(const steps *s, size_t columns)
{
    return goes_by_terms(&s->list[s->product]) || columns == 1
               ? SINGLE_COST * columns * s->matmul.depth
               : ROW_COST * columns * matmul_source.work(s, TILE) / TILE;
}

/* Its place among the kept sums, whichever it holds; or NULL. */
static kept_sum *slot_of(const steps *s, const step *own, const sum_ledger *ledger, size_t row,
                         size_t column, size_t *element)
{
    *element = row * s->matmul.weight.lines + offset_read(&own->reading, column) + 1;
    return ledger->kept ? &ledger->kept[(scrambled(row) + *element) % KEPT_SUMS] : NULL;
}

static ascq_status read_faulty(const steps *s, const step *own, void *memory, window part,
                               float *values)
{
    sum_ledger *ledger = memory;
    part.row = (part.row + s->matmul.rows_moved) % s->rows;
    size_t element = 0;
    size_t known = 0;
    for (const kept_sum *kept;
         known < part.columns &&
         (kept = slot_of(s, own, ledger, part.row, part.column + known, &element)) &&
         kept->element == element;)
        values[known++] = kept->sum;
    if (known == part.columns)
        return ASCQ_OK;
    ledger->work += (double)work(s, part.columns);
    if (!goes_by_terms(own))
        TRY(matmul_source.read(s, own, (char *)memory + CACHE_LINE, part, values));
    for (size_t i = 0; i < part.columns; i++) {
        const size_t column = offset_read(&own->reading, part.column + i);
        if (goes_by_terms(own))
            values[i] = own->bug == &misread_operand
                            ? (float)(sum_element(s, own, part.row, column).sum + 0.0)
                            : narrow_element(s, own, part.row, column);
        kept_sum *kept = slot_of(s, own, ledger, part.row, part.column + i, &element);
        if (kept && kept->element != element)
            *kept = (kept_sum){element, values[i], -1.0f};
    }
    return ASCQ_OK;
}

/* About a third of what the statistical test allows, which holds a device that truncates. */
static float usual_radius(const steps *s, const step *own, size_t row, size_t column)
{
    const term_sums terms = sum_element(s, own, row, offset_read(&own->reading, column));
    if ((terms.magnitude + fabs(terms.sum)) / 2 <= 0x1p24 * terms.unit)
        return 0.0f;
    return (float)(growth_of(s->matmul.depth) * (fabs(terms.sum) / 2 + 1.5 * sqrt(terms.squares)));
}

static ascq_status usual_range(const steps *s, const step *own, void *memory, size_t row,
                               size_t column, sum_test test, range *found)
{
    (void)test;
    sum_ledger *ledger = memory;
    float point = NAN;
    TRY(read_faulty(s, own, memory, (window){row, 1, column, 1}, &point));
    kept_sum *kept = slot_of(s, own, ledger, row, column, &(size_t){0});
    float radius = kept ? kept->radius : -1.0f;
    if (radius < 0) {
        ledger->work += (double)work(s, 1);
        radius = usual_radius(s, own, (row + s->matmul.rows_moved) % s->rows, column);
    }
    if (kept)
        kept->radius = radius;
    *found = !isfinite(point) || !isfinite(radius) ? only(point)
             : point == 0 && radius == 0           ? ANY_ZERO
                                                   : (range){point - radius, point + radius, false};
    return ASCQ_OK;
}

static size_t memory_bytes(const steps *s)
{
    return CACHE_LINE + matmul_source.memory_bytes(s);
}

static void open_memory(void *memory)
{
    *(sum_ledger *)memory = (sum_ledger){0};
    matmul_source.open((char *)memory + CACHE_LINE);
}

void take_usual_matmul(steps *s)
{
    static const product_source usual = {memory_bytes, open_memory, read_faulty, usual_range,
                                         NULL,         work,        NULL};
    for (step *own = s->list; has_matmul(s) && own < s->list + s->count; own++)
        if (own->kind == PRODUCT)
            own->product = &usual;
}

void give_fault(steps *s, fault fault)
{
    for (step *own = s->list; own < s->list + s->count; own++)
        if (own->kind == PRODUCT) {
            own->bug = fault.bug;
            own->variant = fault.variant;
            own->amount = fault.amount;
        }
    s->matmul.lost_terms = has_matmul(s) && fault.bug == &lost_k_tail ? (size_t)fault.amount : 0;
}
