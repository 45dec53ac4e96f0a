/* Whether a golden would test anything. A sample decides, so the cost does not grow with the size.
 */
#include "cli/golden.h"

#include "formats/element.h"

enum {
    SAMPLE_SIZE = 4096
};

typedef enum {
    ZERO,
    NON_FINITE,
    SATURATED,
    TELLING
} value_kind;

static value_kind kind_of(const format *format, uint32_t code)
{
    const float value = decode(format, code);
    /* e8m0 has no zero; its code 0 is the scale of a block of zeros, or one left unwritten. */
    if (value == 0 || code == 0)
        return ZERO;
    if (!isfinite(value))
        return NON_FINITE;
    const float top = decode(format, format->largest);
    const bool is_end = format->kind == FORMAT_INTEGER ? value == top || value == (float)format->min
                                                       : fabsf(value) == top;
    return is_end ? SATURATED : TELLING;
}

/* One place in each stretch, scattered so that no period of the tensor lines up with them. */
static size_t sample_place(size_t index, size_t samples, size_t total)
{
    const size_t stretch = total / samples;
    return index * stretch + index * (total % samples) / samples +
           (size_t)(index * UINT64_C(0x9E3779B97F4A7C15) >> 16) % stretch;
}

void warn_if_degenerate(test_case *test, int output, const ascq_tensor *ranks, int rank_count)
{
    static const char *const words[] = {"zero", "non-finite (NaN or infinite)", "saturated",
                                        "zero, non-finite or saturated"};
    const bool is_packed_int4 = ranks->dtype == ASCQ_INT32 && test->plan.key != ASCQ_ANY_KEY;
    const format *format = format_of(is_packed_int4 ? ASCQ_INT4 : ranks->dtype);
    const size_t count = element_count(ranks) * (is_packed_int4 ? 8 : 1);
    const size_t total = count * (size_t)rank_count;
    const size_t samples = min_size(total, SAMPLE_SIZE);
    size_t found[TELLING + 1] = {0};
    for (size_t i = 0; i < samples; i++) {
        const size_t place = sample_place(i, samples, total);
        found[kind_of(format, load_code(ranks[place / count].data, format->bits, place % count))]++;
    }
    size_t kind = ZERO;
    while (kind < TELLING && 2 * found[kind] <= samples)
        kind++;
    const size_t bad = kind < TELLING ? found[kind] : samples - found[TELLING];
    if (kind < TELLING || 4 * bad > 3 * samples)
        add_warning(&test->warnings, WARNING_DEGENERATE,
                    "the golden %s is mostly %s: %s%zu%% of its elements, so it tests little",
                    test->op->outputs[output].name, words[kind], samples < total ? "about " : "",
                    100 * bad / samples);
}
