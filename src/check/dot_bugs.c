#include "check/dot_bugs.h"

#include "range/sums.h"

enum {
    EVERY_TAIL_UP_TO = 16,
    LONGEST_STEP = 4096 /* Of a kernel's loop over K. */
};

const bug lost_k_tail = {.id = "lost_k_tail"};
const bug accumulator_16bit = {.id = "accumulator_16bit"};
const bug transposed_operand = {.id = "transposed_operand"};

void consider_lost_tails(diagnosis *diagnosis, size_t depth, int variant, const char *where)
{
    for (size_t lost = 1; lost < depth && lost <= LONGEST_STEP; lost++) {
        /* What is left over by a step that is a power of two, or one whole step. */
        size_t step = 1;
        while (step < lost)
            step *= 2;
        if (lost <= EVERY_TAIL_UP_TO || lost == step || lost == depth % step)
            consider(diagnosis, (fault){&lost_k_tail, variant, (int64_t)lost},
                     "the tail of K is lost%s: the last %zu of %zu terms", where, lost, depth);
    }
}

void consider_narrow_accumulators(diagnosis *diagnosis, size_t depth, ascq_dtype dtype)
{
    const ascq_dtype halves[] = {dtype, dtype == ASCQ_FLOAT16 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16};
    for (int i = 0; i < 4; i++)
        for (int64_t step = 1; step < (int64_t)depth && step <= LONGEST_STEP; step *= 2)
            consider(diagnosis, (fault){&accumulator_16bit, halves[i / 2], i % 2 ? -step : step},
                     "the accumulator is %s, not float32: it is rounded every %d terms",
                     ascq_dtype_name(halves[i / 2]), (int)step);
}

/* With decode inline, for the usual operands. */
static float element_at(const code_matrix *matrix, size_t row, size_t column)
{
    if (matrix->dtype == ASCQ_INT8)
        return ((const int8_t *)matrix->data)[stored_index(matrix, row, column)];
    if (!has_plain_halves(matrix))
        return (float)scaled_value_at(matrix, row, column);
    const uint32_t code =
        load_code(matrix->data, 16, row * matrix->row_stride + column * matrix->column_stride);
    if (matrix->dtype == ASCQ_BFLOAT16)
        return bits_float(code << 16);
    if ((code & 0x7C00) == 0x7C00 || (code & 0x7C00) == 0)
        return decode(format_of(ASCQ_FLOAT16), code);
    return bits_float((code & 0x8000) << 16 | (((code & 0x7FFF) << 13) + ((F32_BIAS - 15) << 23)));
}

dot_sums sum_terms(const code_matrix *a, size_t row, const code_matrix *b, size_t column,
                   size_t begin, size_t end)
{
    dot_sums sums = {0.0, 0.0};
    for (size_t k = begin; k < end; k++) {
        const double term = (double)element_at(a, row, k) * element_at(b, k, column);
        sums.sum += term;
        sums.squares += term * term;
    }
    return sums;
}

float narrow_dot(fault fault, const code_matrix *a, size_t row, const code_matrix *b, size_t column,
                 size_t depth, float bias)
{
    const ascq_dtype kept = (ascq_dtype)fault.variant;
    const size_t step = (size_t)(fault.amount < 0 ? -fault.amount : fault.amount);
    float sum = round_to_half(kept, bias);
    for (size_t k = 0; k < depth; k += step) {
        const float part = (float)sum_terms(a, row, b, column, k, min_size(k + step, depth)).sum;
        sum = round_to_half(kept, sum + (fault.amount < 0 ? round_to_half(kept, part) : part));
    }
    return sum;
}
