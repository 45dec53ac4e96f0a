/* With many ranks, the roundings of a 16-bit sum hide one lost term of a long K in every single
 * element. They do not hide it in a thousand, since they know nothing of that term. */
#include "ops/mc2/bounds_ranks.h"

#include "check/checker.h"

enum {
    MOST_SAMPLED = 2048,
    SEEN_BITS = 1 << 15
};

bool follows_lost_term(const rank_sum *sum, float value)
{
    const float error = value - sum->golden;
    return fabsf(error + sum->last_terms) < fabsf(error);
}

/* Elements whose sums differ only by a sign or a power of two round alike, and count once. */
static bool is_new(uint8_t *seen, double centre)
{
    const size_t bit = scrambled(double_bits(centre) << 12) % SEEN_BITS;
    const bool was_seen = seen[bit / 8] >> (bit % 8) & 1;
    seen[bit / 8] |= (uint8_t)BIT(bit % 8);
    return !was_seen;
}

/* Each gain is half of what the squared error falls by if the term is taken as lost. */
static bool gains_by_loss(const float *terms, double all_terms, const float *errors, size_t count,
                          const sum_settings *settings)
{
    double total = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double term = terms[i] - all_terms / (double)count;
        const double gain = -term * (errors[i] + term / 2);
        total += gain;
        squares += gain * gain;
    }
    return total > settings->tail_spreads * sqrt(squares);
}

bool lacks_last_term(const rank_sum *sums, size_t rows, size_t columns, code_matrix actual,
                     const sum_settings *settings)
{
    float errors[MOST_SAMPLED];
    float exact_errors[MOST_SAMPLED];
    float terms[MOST_SAMPLED];
    uint8_t seen[SEEN_BITS / 8] = {0};
    size_t count = 0;
    double all_terms = 0;
    const size_t step = ceil_div(rows * columns, MOST_SAMPLED) | 1;
    for (size_t i = 0; i < rows * columns; i += step) {
        const uint32_t code =
            load_code(actual.data, 16, i / columns * actual.row_stride + i % columns);
        const float value = decode(format_of(actual.dtype), code);
        const rank_sum *sum = &sums[i];
        /* A sum that drifts has a bias which its terms can follow. */
        const bool drifts = sum->walk > sum->drift + settings->joint_spreads * sqrt(sum->variance);
        /* Nor is it a bug to lose a term that one addition can absorb. */
        const bool is_large = fabsf(sum->last_terms) * (float)settings->depth > 4 * sum->worst_case;
        errors[count] = value - sum->golden;
        exact_errors[count] = (float)(value - sum->centre);
        terms[count] =
            sum->last_terms - (float)((sum->centre - sum->addends) / (double)settings->depth);
        if (isfinite(errors[count]) && isfinite(terms[count]) && !drifts && is_large &&
            !may_saturate(sum, settings) && is_new(seen, sum->centre))
            all_terms += terms[count++];
    }
    /* Data on ties can make either kind of error follow the term, but not both. */
    return gains_by_loss(terms, all_terms, errors, count, settings) &&
           gains_by_loss(terms, all_terms, exact_errors, count, settings);
}
