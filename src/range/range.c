/* Rounding is monotonic, so a step's extremes lie where its operands have theirs. */
#include "range/range.h"

#include "formats/exp.h"

static bool has_infinity(range set)
{
    return has_numbers(set) && (isinf(set.low) || isinf(set.high));
}

static range corners(float a, float b, float c, float d)
{
    return hull(hull(only(a), only(b)), hull(only(c), only(d)));
}

/* Normal numbers of one sign, and nothing else: the usual case, in which nothing special happens.
 */
static bool is_plain(range set)
{
    return is_finite_range(set) && (set.low > FLT_MIN || set.high < -FLT_MIN);
}

range finite_part(range a)
{
    const range finite = {higher_of(a.low, -FLT_MAX), lower_of(a.high, FLT_MAX), false};
    return has_numbers(finite) ? finite : NO_VALUE;
}

range range_product(range a, range b)
{
    if (b.low == b.high && is_plain(b) && is_finite_range(a)) {
        const float ends[] = {a.low * b.low, a.high * b.low};
        return (range){ends[b.low < 0], ends[b.low > 0], false};
    }
    range product = NO_VALUE;
    if (has_numbers(a) && has_numbers(b))
        product = corners(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
    /* 0 * Inf at a corner hides the zero that the numbers next to Inf give. */
    if ((has_zero(a) && has_infinity(b)) || (has_zero(b) && has_infinity(a)))
        product = hull(hull(product, ONLY_NAN), range_product(finite_part(a), finite_part(b)));
    product.has_nan |= a.has_nan || b.has_nan;
    return product;
}

/* Puts the ends, and NaN, in `ends` as far as the set has them, and returns how many. */
static int ends_of(range set, float ends[3])
{
    int count = 0;
    if (has_numbers(set)) {
        ends[count++] = set.low;
        if (order_of(set.high) != order_of(set.low))
            ends[count++] = set.high;
    }
    if (set.has_nan)
        ends[count++] = NAN;
    return count;
}

/* Of a function that keeps order in each operand. */
static range range_at_ends(float (*function)(float, float), range a, range b)
{
    float firsts[3];
    float seconds[3];
    const int count = ends_of(b, seconds);
    range all = NO_VALUE;
    for (int i = ends_of(a, firsts) - 1; i >= 0; i--)
        for (int j = 0; j < count; j++)
            all = hull(all, only(function(firsts[i], seconds[j])));
    return all;
}

/* Such a choice takes the two zeros for equal, and so keeps order only up to them. */
range range_of_choice(float (*choice)(float, float), range a, range b)
{
    const range all = range_at_ends(choice, a, b);
    if (!has_zero(a) || !has_zero(b))
        return all;
    const range a_zeros = {higher_of(a.low, -0.0f), lower_of(a.high, 0.0f), false};
    const range b_zeros = {higher_of(b.low, -0.0f), lower_of(b.high, 0.0f), false};
    return hull(all, hull(range_at_ends(choice, a_zeros, b), range_at_ends(choice, a, b_zeros)));
}

static float sum_of(float a, float b)
{
    return a + b;
}

range range_sum(range a, range b)
{
    if (is_finite_range(a) && is_finite_range(b))
        return (range){a.low + b.low, a.high + b.high, false};
    return range_at_ends(sum_of, a, b);
}

range range_fused_sum(range a, range b, range addend)
{
    const bool is_finite = is_finite_range(a) && is_finite_range(b) && is_finite_range(addend);
    range all = is_finite ? NO_VALUE : range_sum(range_product(a, b), addend);
    if (!has_numbers(a) || !has_numbers(b) || !has_numbers(addend))
        return all;
    for (int i = 0; i < 8; i++)
        all = hull(all, only(fmaf(i & 1 ? a.high : a.low, i & 2 ? b.high : b.low,
                                  i & 4 ? addend.high : addend.low)));
    return all;
}

static float ulp_of(float value)
{
    const int field = (int)exponent_field(value);
    return power_of_two((field ? field : 1) - F32_BIAS - F32_FRACTION_BITS);
}

/* Adds the values 1 ulp away from each finite one. */
static range within_one_ulp(range a)
{
    if (isfinite(a.low))
        a.low = a.low == FLT_TRUE_MIN ? 0.0f : a.low - ulp_of(a.low);
    if (isfinite(a.high))
        a.high = a.high == -FLT_TRUE_MIN ? -0.0f : a.high + ulp_of(a.high);
    return a;
}

static range or_flushed(range a)
{
    return has_subnormal(a) ? hull(a, ANY_ZERO) : a;
}

/* Flushing the operand changes nothing. */
range range_exp(range a)
{
    if (!has_numbers(a))
        return a;
    const float low = exp_rounded(a.low);
    return or_flushed(
        within_one_ulp((range){low, a.high == a.low ? low : exp_rounded(a.high), a.has_nan}));
}

range range_exact_quotient(range a, range b)
{
    if (!has_numbers(a) || !has_numbers(b))
        return ONLY_NAN;
    if (signbit(b.low) && !signbit(b.high))
        return ANY_VALUE;
    range quotient = corners(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high);
    /* So does Inf / Inf. */
    if (has_infinity(a) && has_infinity(b) && has_numbers(finite_part(a)))
        quotient = hull(quotient, range_exact_quotient(finite_part(a), b));
    quotient.has_nan |= a.has_nan || b.has_nan || (has_zero(a) && has_zero(b));
    return quotient;
}

static range unflushed_quotient(range a, range b)
{
    if (a.low == a.high && is_plain(a) && is_plain(b)) {
        const float ends[] = {a.low / b.high, a.low / b.low};
        const range quotient = {ends[a.low < 0], ends[a.low > 0], false};
        if (is_plain(quotient))
            return within_one_ulp(quotient);
    }
    range quotient = range_exact_quotient(a, b);
    if ((a.low == 0 && a.high == 0) || (isinf(b.low) && b.low == b.high)) /* Nothing is rounded. */
        return quotient;
    if (has_numbers(quotient) && is_finite_range(a) && !has_zero(b)) {
        /* An overflow may be the largest number, 1 ulp up. */
        quotient.low = lower_of(quotient.low, FLT_MAX);
        quotient.high = higher_of(quotient.high, -FLT_MAX);
    }
    return within_one_ulp(quotient);
}

/* A positive divisor is never flushed to -0. */
static range flushed_divisor(range b)
{
    return signbit(b.low) ? ANY_ZERO : only(0.0f);
}

range range_quotient(range a, range b)
{
    const range divisors = has_subnormal(b) ? hull(b, flushed_divisor(b)) : b;
    return or_flushed(unflushed_quotient(or_flushed(a), divisors));
}

range range_quotient_by(flush_way way, range a, range b)
{
    const range kept = unflushed_quotient(a, b);
    if (way == FLUSHED_TO_ZERO && (has_subnormal(a) || has_subnormal(kept)))
        return has_subnormal(a) && has_zero(or_flushed(b)) ? hull(ANY_ZERO, ONLY_NAN) : ANY_ZERO;
    if (way == FLUSHED_DIVISOR && has_subnormal(b))
        return range_exact_quotient(a, flushed_divisor(b));
    return kept;
}

range range_magnitude(range a)
{
    if (!has_numbers(a))
        return a;
    const float low = fabsf(a.low);
    const float high = fabsf(a.high);
    return (range){has_zero(a) ? 0.0f : lower_of(low, high), higher_of(low, high), a.has_nan};
}

range range_max(range a, range b)
{
    if (!has_numbers(a) || !has_numbers(b))
        return ONLY_NAN;
    return (range){higher_of(a.low, b.low), higher_of(a.high, b.high), a.has_nan || b.has_nan};
}

range range_cast(range a, encoding to)
{
    if (to.format->dtype == ASCQ_FLOAT32)
        return a;
    range cast = a.has_nan ? only(cast_value(to, NAN)) : NO_VALUE;
    if (!has_numbers(a))
        return cast;
    const float low = cast_value(to, a.low);
    const float high = cast_value(to, a.high);
    cast = hull(cast, hull(only(low), only(high)));
    /* e4m3fn overflows into NaN, and what lies between the ends may still fit. */
    if (isnan(low) != isnan(high) || (isnan(low) && signbit(a.low) != signbit(a.high))) {
        to.saturate = true;
        cast = hull(cast, hull(only(cast_value(to, a.low)), only(cast_value(to, a.high))));
    }
    return cast;
}
