#include "ops/mc2/bounds_ranks.h"

enum {
    MAY_RISE = 1, /* To infinity. */
    MUST_RISE = 2,
    MAY_FALL = 4,
    MUST_FALL = 8,
    MAY_BE_NAN = 16,
    MUST_BE_NAN = 32
};

static float largest_of(ascq_dtype dtype)
{
    return dtype == ASCQ_FLOAT16 ? 65504.0f : 0x1.fep127f;
}

static range note_specials(order_bounds *sum, ascq_dtype dtype, range partial)
{
    if (!has_numbers(partial)) {
        sum->specials |= MUST_BE_NAN;
        return only(0.0f);
    }
    sum->specials |=
        (partial.high == INFINITY ? MAY_RISE : 0) | (partial.low == INFINITY ? MUST_RISE : 0) |
        (partial.low == -INFINITY ? MAY_FALL : 0) | (partial.high == -INFINITY ? MUST_FALL : 0) |
        (partial.has_nan ? MAY_BE_NAN : 0);
    const float top = largest_of(dtype);
    return (range){lower_of(higher_of(partial.low, -top), top),
                   lower_of(higher_of(partial.high, -top), top), false};
}

ALWAYS_INLINE void add_finite_partial(order_bounds *sum, range partial)
{
    sum->low += partial.low;
    sum->high += partial.high;
    sum->positive += partial.high / 2 + fabsf(partial.high) / 2; /* Without a branch on the sign. */
    sum->negative += fabsf(partial.low) / 2 - partial.low / 2;
    sum->count += (partial.low != 0) | (partial.high != 0);
    const uint32_t unit =
        float_bits(unit_of(partial.low)) & -(uint32_t)(partial.low == partial.high);
    sum->fineness = (uint32_t)max_size(sum->fineness, F32_INFINITY - unit);
}

void add_partial_range(order_bounds *sum, ascq_dtype dtype, range partial)
{
    add_finite_partial(sum,
                       is_finite_range(partial) ? partial : note_specials(sum, dtype, partial));
}

/* How far all additions but the last can move the sum. `reach` becomes the factor by which the
 * terms of one sign can grow on the way. */
ALWAYS_INLINE double early_roundings(const order_bounds *sum, ascq_dtype dtype, double *reach)
{
    const double unit_roundoff = half_spacing(dtype, 1.0);
    const double top = largest_of(dtype);
    const double total = smaller(larger(sum->positive, sum->negative), sum->count * top);
    const double largest = smaller(total, top); /* In an order that does not overflow. */
    *reach = 1.0;
    /* Multiples of one unit that fit the significand add exactly. */
    if (sum->count <= 2 || largest * unit_roundoff <= bits_float(F32_INFINITY - sum->fineness))
        return 0.0;
    /* One factor more than there are roundings covers the float32 sums in `largest`. */
    double power = 1 + unit_roundoff;
    for (unsigned rest = sum->count; rest; rest /= 2, power *= power)
        *reach *= rest % 2 ? power : 1;
    return (sum->count - 2) * half_spacing(dtype, smaller(largest * *reach, top)) + 0x1p-40 * total;
}

ALWAYS_INLINE sum_range range_between(const order_bounds *sum, ascq_dtype dtype, bool saturates,
                                      double low, double high)
{
    double reach;
    const double slack = early_roundings(sum, dtype, &reach);
    const unsigned specials = sum->specials;
    sum_range all = {
        stored_range(dtype, low - slack, high + slack),
        specials & MAY_RISE || (sum->count > 2 && sum->positive * reach > largest_of(dtype)),
        specials & MAY_FALL || (sum->count > 2 && sum->negative * reach > largest_of(dtype))};
    if (saturates) {
        /* After an order's last stop at one end, only terms of the other sign can bring it back. */
        const double top = largest_of(dtype);
        low = all.may_rise ? smaller(low, top - sum->negative * reach) : low;
        high = all.may_fall ? larger(high, sum->positive * reach - top) : high;
        return (sum_range){
            .rest = saturated_if(true, dtype, stored_range(dtype, low - slack, high + slack))};
    }
    if (!specials)
        return all;
    if (specials & MUST_BE_NAN || (specials & MUST_RISE && specials & MUST_FALL))
        return (sum_range){.rest = ONLY_NAN};
    /* There is one running sum, so the other infinity must be a partial. */
    const bool has_nan = specials & MAY_BE_NAN || (specials & MAY_RISE && all.may_fall) ||
                         (specials & MAY_FALL && all.may_rise);
    if (specials & (MUST_RISE | MUST_FALL))
        all = (sum_range){.rest = only(specials & MUST_RISE ? INFINITY : -INFINITY)};
    all.rest.has_nan = has_nan;
    return all;
}

sum_range range_of_orders(const order_bounds *sum, ascq_dtype dtype, bool saturates)
{
    return range_between(sum, dtype, saturates, sum->low, sum->high);
}

void add_rank(rank_sum *sum, const sum_settings *settings, const dot_bound *dot)
{
    const ascq_dtype dtype = settings->dtype;
    const range proven = dot_range(dtype, dot, dot->proven);
    const range likely = likely_range(dot, settings);
    const float golden = stored_value(settings, dot->golden);
    if (is_finite_range(proven)) {
        add_finite_partial(&sum->proven, proven);
        add_finite_partial(&sum->likely, likely);
    } else {
        add_partial_range(&sum->proven, dtype, saturated_if(settings->saturates, dtype, proven));
        add_partial_range(&sum->likely, dtype, likely);
        sum->is_saturated = settings->saturates;
    }
    sum->golden = sum->ranks ? stored_value(settings, sum->golden + golden) : golden;
    sum->has_twins |= sum->ranks && dot->spread != 0 && sum->last_partial == (float)dot->sum;
    sum->last_partial = (float)dot->sum;
    sum->worst_case += (float)dot->proven;
    sum->ranks++;

    const double rounding = half_spacing(dtype, larger(-likely.low, likely.high));
    sum->centre += dot->sum;
    sum->drift += dot->drift + rounding;
    sum->walk += dot->walk + rounding;
    sum->variance += dot->spread * dot->spread;
}

element_bounds bounds_of_sum(const rank_sum *sum, const sum_settings *settings)
{
    const order_bounds *likely = &sum->likely;
    double low = likely->low;
    double high = likely->high;
    if (!settings->proof_only && !likely->specials && !sum->has_twins && !sum->is_saturated) {
        const double radius =
            larger(sum->drift + settings->joint_spreads * sqrt(sum->variance), sum->walk);
        low = larger(low, sum->centre - radius);
        high = smaller(high, sum->centre + radius);
    }
    return (element_bounds){sum->golden,
                            range_of_orders(&sum->proven, settings->dtype, settings->saturates),
                            range_between(likely, settings->dtype, settings->saturates, low, high)};
}

bool may_saturate(const rank_sum *sum, const sum_settings *settings)
{
    const float reach = fmaxf(sum->proven.positive, sum->proven.negative);
    return settings->saturates && (sum->is_saturated || reach > largest_of(settings->dtype) / 2);
}
