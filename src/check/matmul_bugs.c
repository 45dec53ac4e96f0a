#include "check/matmul_bugs.h"

#include "check/dot_bugs.h"
#include "range/sums.h"
#include "steps/edit.h"
#include "steps/matmul.h"
#include "steps/sources.h"

/* Which scale along K is taken in place of the right one. */
typedef enum {
    PREVIOUS_LINE,
    NEXT_LINE,
    FIRST_LINE,
    PREVIOUS_BLOCK,
    NEXT_BLOCK,
    PARTNER_BLOCK,
    FIRST_OF_PAIR,
    PREVIOUS_MATRIX,
    NEXT_MATRIX,
    FIRST_MATRIX,
    OTHER_ORIENTATION,
    UNPAIRED_BLOCKS /* Of both factors, where K is not last. */
} misreading;

/* Its variant is twice a misreading, plus 1 if the weight's scales are struck. */
static const bug misread_scales = {0};

static size_t matrix_count(const steps *s, const matmul_factor *factor)
{
    const ascq_tensor codes = unpacked_input(s->job, factor->input);
    return element_count(&codes) / factor->lines / s->matmul.depth;
}

static const char *const places[] = {"previous", "next", "first"};

/* To one of those. */
static size_t moved(size_t index, size_t count, int way)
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
    if (own->bug == &misread_scales && own->variant / 2 == UNPAIRED_BLOCKS) {
        const size_t place = block % 2 * factor.lines + line;
        line = factor.depth_is_last ? line : place / 2;
        block = factor.depth_is_last ? block : block / 2 * 2 + place % 2;
    } else if (own->bug == &misread_scales && own->variant % 2 == of_weight) {
        const int way = own->variant / 2;
        const size_t lines = ceil_div(factor.lines, factor.lines_per_scale);
        line = moved(line / factor.lines_per_scale, lines, way - PREVIOUS_LINE) *
               factor.lines_per_scale;
        matrix = moved(matrix, matrix_count(s, &factor), way - PREVIOUS_MATRIX);
        block = way == PARTNER_BLOCK   ? block ^ 1
                : way == FIRST_OF_PAIR ? block / 2 * 2
                                       : moved(block, ceil_div(s->matmul.depth, scaled_terms(s)),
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

/* Of floats. `column` is the product's. */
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
        decode_line(s->job->runner.isa, &product.a, line, first, false, count, left);
        decode_line(s->job->runner.isa, &product.b, first, column, true, count, right);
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
        sum += factor * narrow_dot(fault, &a, line, &b, column,
                                   min_size(SCALED_BLOCK, product.depth - first), 0.0f);
    }
    return sum;
}

static bool goes_by_terms(const step *own)
{
    return own->bug == &misread_scales || own->bug == &accumulator_16bit;
}

static ascq_status read_faulty(const steps *s, const step *own, void *memory, window part,
                               float *values)
{
    if (!goes_by_terms(own))
        return matmul_source.read(s, own, memory, part, values);
    for (size_t i = 0; i < part.columns; i++) {
        const size_t column = offset_read(&own->reading, part.column + i);
        values[i] = own->bug == &misread_scales
                        ? (float)(sum_element(s, own, part.row, column).sum + 0.0)
                        : narrow_element(s, own, part.row, column);
    }
    return ASCQ_OK;
}

/* About a third of what the statistical test allows, which holds a device that truncates. */
static ascq_status usual_range(const steps *s, const step *own, void *memory, size_t row,
                               size_t column, sum_test test, range *found)
{
    (void)test;
    float point = NAN;
    TRY(read_faulty(s, own, memory, (window){row, 1, column, 1}, &point));
    const term_sums terms = sum_element(s, own, row, offset_read(&own->reading, column));
    const bool is_exact = (terms.magnitude + fabs(terms.sum)) / 2 <= 0x1p24 * terms.unit;
    const double radius =
        is_exact ? 0.0
                 : growth_of(s->matmul.depth) * (fabs(terms.sum) / 2 + 1.5 * sqrt(terms.squares));
    *found = !isfinite(point) || !isfinite(radius) ? only(point)
             : point == 0 && is_exact
                 ? ANY_ZERO
                 : (range){(float)(point - radius), (float)(point + radius), false};
    return ASCQ_OK;
}

static size_t memory_bytes(const steps *s)
{
    return matmul_source.memory_bytes(s);
}

static void open_memory(void *memory)
{
    matmul_source.open(memory);
}

static size_t work(const steps *s, size_t columns)
{
    return goes_by_terms(&s->list[s->product]) ? columns * matmul_source.work(s, 1)
                                               : matmul_source.work(s, columns);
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

void consider_sum_faults(diagnosis *diagnosis, const steps *s)
{
    if (!has_matmul(s))
        return;
    consider_lost_tails(diagnosis, s->matmul.depth, 0, "");
    const bool likes_bfloat16 = s->job->plan.outputs[0].dtype == ASCQ_BFLOAT16;
    const size_t longest = has_block_scales(s) ? SCALED_BLOCK + 1 : SIZE_MAX;
    /* Under a row's scale, each element that is tried would cost all sums of its row. */
    if (has_free_product(s) && (s->units.kind == NO_UNITS || s->units.block <= MX_BLOCK))
        consider_narrow_accumulators(diagnosis, min_size(s->matmul.depth, longest),
                                     likes_bfloat16 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16);
}

/* ---- The edits. */

static const char *name_of(const steps *s, int input)
{
    return s->job->op->inputs[input].name;
}

static bool misread(steps *s, int variant, text *words)
{
    const misreading way = variant / 2;
    const matmul_factor *factor = variant % 2 ? &s->matmul.weight : &s->matmul.x;
    const bool needs_pairs = way == PARTNER_BLOCK || way == FIRST_OF_PAIR;
    if (!has_matmul(s) || factor->scales == ABSENT ||
        ((needs_pairs || way == UNPAIRED_BLOCKS) && has_block_scales(s)))
        return false;
    give_fault(s, (fault){&misread_scales, variant, 0});
    const char *const lines[] = {"row", "column"};
    text_append(words, "the %s ", name_of(s, factor->scales));
    if (way <= FIRST_LINE)
        text_append(words, "is that of the %s %s%s", places[way], lines[variant % 2],
                    factor->lines_per_scale > 1 ? " of blocks" : "");
    else if (way <= NEXT_BLOCK)
        text_append(words, "is that of the %s block along K", places[way - PREVIOUS_BLOCK]);
    else if (needs_pairs)
        text_append(words, "is that of the %s block of each pair along K",
                    way == PARTNER_BLOCK ? "other" : "first");
    else if (way <= FIRST_MATRIX)
        text_append(words, "is that of the %s %s", places[way - PREVIOUS_MATRIX],
                    s->matmul.has_experts ? "expert" : "batch");
    else
        text_append(words, way == OTHER_ORIENTATION
                               ? "is read in the other orientation"
                               : "is read as a row for each block of K, not in pairs");
    return true;
}

static bool transpose_scales(steps *s, int of_weight, text *words)
{
    return misread(s, 2 * OTHER_ORIENTATION + of_weight, words);
}

static bool unpair_scales(steps *s, int variant, text *words)
{
    (void)variant;
    const bool of_weight = !s->matmul.weight.depth_is_last;
    return (of_weight || !s->matmul.x.depth_is_last) &&
           misread(s, 2 * UNPAIRED_BLOCKS + of_weight, words);
}

static size_t previous_weight(const steps *s, size_t matrix)
{
    return moved(matrix, matrix_count(s, &s->matmul.weight), 0);
}

static size_t next_weight(const steps *s, size_t matrix)
{
    return moved(matrix, matrix_count(s, &s->matmul.weight), 1);
}

static size_t first_weight(const steps *s, size_t matrix)
{
    return moved(matrix, matrix_count(s, &s->matmul.weight), 2);
}

static bool take_other_weight(steps *s, int way, text *words)
{
    if (!has_matmul(s) || matrix_count(s, &s->matmul.weight) == 1)
        return false;
    s->matmul.weight_taken = way == 0 ? previous_weight : way == 1 ? next_weight : first_weight;
    text_append(words, "%s is that of the %s %s, under the right scales",
                name_of(s, s->matmul.weight.input), places[way],
                s->matmul.has_experts ? "expert" : "batch");
    return true;
}

/* Variants 2 and 3 leave its scales as they lie. */
static bool transpose_operand(steps *s, int variant, text *words)
{
    matmul_factor *factor = variant % 2 ? &s->matmul.weight : &s->matmul.x;
    if (variant >= 2 && factor->scales == ABSENT)
        return false;
    const bool has_nibbles = ascq_dtype_bits(unpacked_input(s->job, factor->input).dtype) == 4;
    if (!has_matmul(s) || factor->strip || (has_nibbles && (factor->lines | s->matmul.depth) % 2))
        return false;
    factor->depth_is_last = !factor->depth_is_last;
    factor->scales_lie_crosswise = variant >= 2;
    text_append(words, "%s is read in the other orientation", name_of(s, factor->input));
    return true;
}

static bool read_nz_as_nd(steps *s, int variant, text *words)
{
    (void)variant;
    if (!s->matmul.weight.strip)
        return false;
    s->matmul.weight.strip = 0;
    text_append(words, "%s is in FRACTAL_NZ, but is read as ND",
                name_of(s, s->matmul.weight.input));
    return true;
}

/* Only where that needs no padding. */
static bool read_nd_as_nz(steps *s, int variant, text *words)
{
    (void)variant;
    matmul_factor *weight = &s->matmul.weight;
    const size_t strip =
        NZ_STRIP_BITS / (size_t)ascq_dtype_bits(unpacked_input(s->job, weight->input).dtype);
    const size_t sides[] = {s->matmul.depth, weight->lines};
    if (!has_matmul(s) || weight->strip || sides[weight->depth_is_last] % NZ_ROW_MULTIPLE ||
        sides[!weight->depth_is_last] % strip)
        return false;
    weight->strip = strip;
    text_append(words, "%s is in ND, but is read as FRACTAL_NZ", name_of(s, weight->input));
    return true;
}

/* Variants 0 and 1 round the sum, and 2 and 3 its product with the first scale. */
static bool narrow_early(steps *s, int variant, text *words)
{
    const bool likes_bfloat16 = s->job->plan.outputs[0].dtype == ASCQ_BFLOAT16;
    const ascq_dtype dtype = variant % 2 == likes_bfloat16 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16;
    step rounding = step_of(ROUND, ABSENT, ABSENT, ABSENT);
    rounding.to = (encoding){format_of(dtype), ASCQ_RINT, false};
    bool has_narrowed = false;
    for (value at = s->count - 1; has_matmul(s) && at >= 0; at--) {
        const step *own = &s->list[at];
        if (variant < 2 ? own->kind == PRODUCT
                        : own->kind == MULTIPLY && s->list[own->operands[0]].kind == PRODUCT) {
            follow_with(s, at, rounding);
            has_narrowed = true;
        }
    }
    text_append(words, "the sum is rounded to %s %s", ascq_dtype_name(dtype),
                variant < 2 ? "as it leaves the cube" : "after its first scale");
    return has_narrowed;
}

/* clang-format off */
const bug matmul_bugs[] = {
    {"nz_as_nd",                  read_nz_as_nd,     1,                     NULL},
    {"nd_as_nz",                  read_nd_as_nz,     1,                     NULL},
    {"transposed_operand",        transpose_operand, 4,                     NULL},
    {"wrong_scale_axis",          transpose_scales,  2,                     NULL},
    {"shifted_scale",             misread,           2 * OTHER_ORIENTATION, NULL},
    {"unpaired_scales",           unpair_scales,     1,                     NULL},
    {"wrong_weight",              take_other_weight, 3,                     NULL},
    {"half_precision_arithmetic", narrow_early,      4,                     NULL},
    {0}};
/* clang-format on */
