#include "check/scaled.h"

/* Finite peaks, by their codes, which order as the values do. */
typedef struct {
    uint32_t begin;
    uint32_t end;
} peak_codes;

static scaling scaling_at(scale_rule rule, uint32_t code)
{
    return rule.of_peak(rule.call, decode(format_of(rule.peak_dtype), code));
}

static scaling joined(scaling a, scaling b)
{
    return (scaling){hull(a.scale, b.scale), hull(a.multiplier, b.multiplier)};
}

static peak_codes finite_peaks(scale_rule rule, range peaks)
{
    const format *peak = format_of(rule.peak_dtype);
    if (!has_numbers(peaks) || isinf(peaks.low))
        return (peak_codes){0, 0};
    return (peak_codes){encode(peak, peaks.low, ASCQ_RINT, false),
                        min_size(encode(peak, peaks.high, ASCQ_RINT, false), peak->largest) + 1};
}

/* A peak of zero, or a subnormal one, has a multiplier of its own, so the next ones are tried. */
static scaling scaling_of_codes(scale_rule rule, peak_codes codes)
{
    scaling all = {NO_VALUE, NO_VALUE};
    if (codes.begin >= codes.end)
        return all;
    all = scaling_at(rule, codes.begin);
    const uint32_t others[] = {1, BIT(format_of(rule.peak_dtype)->fraction_bits), codes.end - 1};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i] > codes.begin && others[i] < codes.end)
            all = joined(all, scaling_at(rule, others[i]));
    return all;
}

/* Adds the peaks infinity and NaN, if they are among `peaks` and can give `*scale`. */
static scaling with_special_peaks(scale_rule rule, range peaks, const float *scale, scaling all)
{
    const float specials[] = {INFINITY, NAN};
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (!holds(peaks, specials[i]))
            continue;
        const scaling special = rule.of_peak(rule.call, specials[i]);
        if (!scale || holds(special.scale, *scale))
            all = joined(all, special);
    }
    return all;
}

scaling scaling_of_peaks(scale_rule rule, range peaks)
{
    return with_special_peaks(rule, peaks, NULL, scaling_of_codes(rule, finite_peaks(rule, peaks)));
}

/* The first peak whose highest scale reaches `scale`, or else whose lowest one exceeds it. */
static uint32_t first_peak(scale_rule rule, peak_codes codes, float scale, bool exceeding)
{
    while (codes.begin < codes.end) {
        const uint32_t middle = codes.begin + (codes.end - codes.begin) / 2;
        const range scales = scaling_at(rule, middle).scale;
        if (exceeding ? order_of(scales.low) > order_of(scale)
                      : order_of(scales.high) >= order_of(scale))
            codes.end = middle;
        else
            codes.begin = middle + 1;
    }
    return codes.begin;
}

scaling scaling_under(scale_rule rule, range peaks, float scale, bool *is_admissible)
{
    peak_codes codes = isnan(scale) ? (peak_codes){0, 0} : finite_peaks(rule, peaks);
    codes.begin = first_peak(rule, codes, scale, false);
    codes.end = first_peak(rule, codes, scale, true);
    const scaling found = with_special_peaks(rule, peaks, &scale, scaling_of_codes(rule, codes));
    *is_admissible = holds(found.scale, scale);
    return *is_admissible ? (scaling){only(scale), found.multiplier}
                          : scaling_of_peaks(rule, peaks);
}
