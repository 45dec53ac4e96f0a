#include "ops/mc2/bounds_ranks.h"

enum {
    MAY_RISE = 1, /* To infinity. */
    MUST_RISE = 2,
    MAY_FALL = 4,
    MUST_FALL = 8,
    MAY_BE_NAN = 16,
    MUST_BE_NAN = 32
};

sum_settings settings_of(const mc2_call *call)
{
    /* A newer scatter leaves even that sum to HCCL, one of whose ways it is. */
    const bool may_use_hccl = call->sum == WIDE_SUM && call->collective == REDUCE_SCATTER;
    return (sum_settings){call->dtype,
                          call->saturates,
                          call->ranks,
                          call->sum,
                          may_use_hccl ? HCCL_SUM : call->sum,
                          .depth = call->k};
}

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

ALWAYS_INLINE void add_finite_partial(order_bounds *sum, const sum_settings *settings,
                                      range partial)
{
    sum->low += partial.low;
    sum->high += partial.high;
    if (settings->freedom == WIDE_SUM) { /* Its one order takes ends to ends. */
        sum->low = (float)sum->low;
        sum->high = (float)sum->high;
    }
    sum->positive += partial.high / 2 + fabsf(partial.high) / 2; /* Without a branch on the sign. */
    sum->negative += fabsf(partial.low) / 2 - partial.low / 2;
    sum->count += (partial.low != 0) | (partial.high != 0);
    const uint32_t unit =
        float_bits(unit_of(partial.low)) & -(uint32_t)(partial.low == partial.high);
    sum->fineness = (uint32_t)max_size(sum->fineness, F32_INFINITY - unit);
}

void add_partial_range(order_bounds *sum, const sum_settings *settings, range partial)
{
    add_finite_partial(sum, settings,
                       is_finite_range(partial) ? partial
                                                : note_specials(sum, settings->dtype, partial));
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

ALWAYS_INLINE sum_range range_between(const order_bounds *sum, const sum_settings *settings,
                                      double low, double high)
{
    const ascq_dtype dtype = settings->dtype;
    const bool is_wide = settings->freedom == WIDE_SUM;
    double reach = 0.0; /* float32 does not overflow where T does. */
    const double slack = is_wide ? 0.0 : early_roundings(sum, dtype, &reach);
    const unsigned specials = sum->specials;
    sum_range all = {
        stored_range(dtype, low - slack, high + slack),
        specials & MAY_RISE || (sum->count > 2 && sum->positive * reach > largest_of(dtype)),
        specials & MAY_FALL || (sum->count > 2 && sum->negative * reach > largest_of(dtype))};
    if (settings->saturates) {
        /* After an order's last stop at one end, only terms of the other sign can bring it back. */
        const double top = largest_of(dtype);
        low = all.may_rise ? smaller(low, top - sum->negative * reach) : low;
        high = all.may_fall ? larger(high, sum->positive * reach - top) : high;
        all = (sum_range){
            .rest = saturated_if(true, dtype, stored_range(dtype, low - slack, high + slack))};
    }
    if (starts_from_zero(settings->freedom))
        all.rest = (range){all.rest.low + 0.0f, all.rest.high + 0.0f, false};
    /* Two groups of parts can overflow in opposite ways. */
    all.rest.has_nan =
        settings->freedom == HCCL_SUM && sum->count > 3 && all.may_rise && all.may_fall;
    if (!specials)
        return all;
    if (specials & MUST_BE_NAN || (specials & MUST_RISE && specials & MUST_FALL))
        return (sum_range){.rest = ONLY_NAN};
    /* In one running sum, the other infinity must be a partial. */
    const bool has_nan = specials & MAY_BE_NAN || all.rest.has_nan ||
                         (specials & MAY_RISE && (all.may_fall || sum->low == -INFINITY)) ||
                         (specials & MAY_FALL && (all.may_rise || sum->high == INFINITY));
    if (specials & (MUST_RISE | MUST_FALL))
        all = (sum_range){.rest = only(specials & MUST_RISE ? INFINITY : -INFINITY)};
    all.rest.has_nan = has_nan;
    return all;
}

sum_range range_of_orders(const order_bounds *sum, const sum_settings *settings)
{
    return range_between(sum, settings, sum->low, sum->high);
}

/* T(part + addend), before it saturates. */
ALWAYS_INLINE range plus_addend(ascq_dtype dtype, range part, float addend)
{
    if (!is_finite_range(part) || !isfinite(addend))
        return range_round(range_sum(part, only(addend)), dtype);
    return (range){round_to_half(dtype, part.low + addend),
                   round_to_half(dtype, part.high + addend), false};
}

ALWAYS_INLINE double rounding_of(ascq_dtype dtype, range stored)
{
    return half_spacing(dtype, larger(-stored.low, stored.high));
}

ALWAYS_INLINE void add_golden(rank_sum *sum, const sum_settings *settings, float part)
{
    const float total = sum->ranks || starts_from_zero(settings->sum) ? sum->golden + part : part;
    const bool is_last = ++sum->ranks == settings->ranks;
    sum->golden = settings->sum == WIDE_SUM && !is_last ? total : stored_value(settings, total);
}

ALWAYS_INLINE void add_rank_as(rank_sum *restrict sum, const sum_settings *settings,
                               const dot_bound *dot, const addends *more)
{
    const ascq_dtype dtype = settings->dtype;
    range proven = dot_range(dtype, dot, dot->proven);
    range likely = likely_range(dot, settings);
    float golden = stored_value(settings, dot->golden);
    double rounding = rounding_of(dtype, likely);
    bool is_finite = is_finite_range(proven);
    for (int i = 0; i < more->count; i++) {
        const float addend = more->late[i];
        proven = plus_addend(dtype, saturated_if(settings->saturates, dtype, proven), addend);
        likely = saturated_if(settings->saturates, dtype, plus_addend(dtype, likely, addend));
        golden = stored_value(settings, golden + addend);
        rounding += rounding_of(dtype, likely);
        is_finite &= is_finite_range(proven);
        sum->centre += addend;
        sum->addends += addend;
    }
    if (is_finite) {
        add_finite_partial(&sum->proven, settings, proven);
        add_finite_partial(&sum->likely, settings, likely);
    } else {
        add_partial_range(&sum->proven, settings, saturated_if(settings->saturates, dtype, proven));
        add_partial_range(&sum->likely, settings, likely);
        sum->is_saturated = settings->saturates;
    }
    const float product = (float)(dot->sum - more->bias);
    sum->has_twins |= sum->ranks && dot->spread != 0 && sum->last_partial == product;
    sum->last_partial = product;
    sum->worst_case += (float)dot->proven;
    sum->addends += more->bias;
    add_golden(sum, settings, golden);

    sum->centre += dot->sum;
    sum->drift += dot->drift + rounding;
    sum->walk += dot->walk + rounding;
    sum->variance += dot->spread * dot->spread;
}

ALWAYS_INLINE sum_settings plain_settings(sum_settings settings, ascq_dtype dtype)
{
    settings.dtype = dtype;
    settings.saturates = false;
    return settings;
}

/* This is the innermost step, so the usual calls get it with their dtype as a constant. */
void add_rank(rank_sum *sum, const sum_settings *settings, const dot_bound *dot,
              const addends *more)
{
    if (settings->saturates)
        add_rank_as(sum, settings, dot, more);
    else if (settings->dtype == ASCQ_FLOAT16)
        add_rank_as(sum, (sum_settings[]){plain_settings(*settings, ASCQ_FLOAT16)}, dot, more);
    else
        add_rank_as(sum, (sum_settings[]){plain_settings(*settings, ASCQ_BFLOAT16)}, dot, more);
}

element_bounds bounds_of_sum(const rank_sum *sum, const sum_settings *settings)
{
    const order_bounds *likely = &sum->likely;
    double low = likely->low;
    double high = likely->high;
    if (!settings->proof_only && !likely->specials && !sum->has_twins && !sum->is_saturated) {
        double radius =
            larger(sum->drift + settings->joint_spreads * sqrt(sum->variance), sum->walk);
        if (settings->freedom == WIDE_SUM) /* Its ends have the float32 roundings in them. */
            radius += sum->ranks * 0x1p-23 * ((double)likely->positive + likely->negative);
        low = larger(low, sum->centre - radius);
        high = smaller(high, sum->centre + radius);
    }
    return (element_bounds){sum->golden, range_of_orders(&sum->proven, settings),
                            range_between(likely, settings, low, high)};
}

bool may_saturate(const rank_sum *sum, const sum_settings *settings)
{
    const float reach = fmaxf(sum->proven.positive, sum->proven.negative);
    return settings->saturates && (sum->is_saturated || reach > largest_of(settings->dtype) / 2);
}
