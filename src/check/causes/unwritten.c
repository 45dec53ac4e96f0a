/* Memory that a kernel never wrote still holds the harness's filling. */
#include "check/causes/inquiry.h"

enum {
    SURE_RUN = 8
};

/* One byte repeated, a NaN, or the 1 and -1 that frameworks fill with. */
static bool is_filling(const format *format, uint32_t code)
{
    const float value = decode(format, code);
    /* Neighbouring scales of this format are often alike. */
    if (format->kind == FORMAT_EXPONENT)
        return code - 96 > 48;
    return format->bits <= 8 || code == (code & 0xFF) * (0x01010101U >> (32 - format->bits)) ||
           isnan(value) || fabsf(value) == 1.0f;
}

/* Whether the run of equal elements, `step` apart, is long or else reaches the output's end. */
static bool is_in_run(const checker *checker, position at, size_t step, size_t shortest_tail)
{
    const size_t count = element_count(output_shape(checker, at.output));
    const uint32_t code = actual_code(checker, at);
    size_t length = 1;
    position next = at;
    for (next.index += step; next.index < count && length < SURE_RUN; next.index += step, length++)
        if (actual_code(checker, next) != code)
            break;
    const bool reaches_end = next.index >= count;
    for (next = at; next.index >= step && length < SURE_RUN; length++) {
        next.index -= step;
        if (actual_code(checker, next) != code)
            break;
    }
    return length >= SURE_RUN || (reaches_end && length >= shortest_tail);
}

static bool is_filled(const checker *checker, position at, bool counts_tails)
{
    const ascq_tensor *shape = output_shape(checker, at.output);
    const format *target = format_of(shape->dtype);
    const matrix_view view = matrix_view_of(shape);
    const uint32_t code = actual_code(checker, at);
    if (!is_filling(target, code))
        return false;
    /* A byte of filling is two 4-bit elements, which may differ. */
    const size_t step = target->bits == 4 ? 2 : 1;
    const size_t shortest_tail = !counts_tails ? SURE_RUN : code == 0 || target->bits > 8 ? 1 : 3;
    return is_in_run(checker, at, step, shortest_tail) ||
           is_in_run(checker, at, view.columns, counts_tails ? max_size(view.rows, 2) : SURE_RUN);
}

bool looks_unwritten(const checker *checker, position at)
{
    return is_filled(checker, at, true);
}

bool is_in_filled_run(const checker *checker, position at)
{
    return is_filled(checker, at, false);
}
