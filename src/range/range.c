/* Rounding is monotonic, so a step's extremes lie where its operands have theirs. */
#include "range/range.h"

static bool has_zero(range set)
{
    return has_numbers(set) && set.low <= 0.0f && set.high >= 0.0f;
}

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

range range_product(range a, range b)
{
    if (b.low == b.high && is_plain(b) && is_finite_range(a)) {
        const float ends[] = {a.low * b.low, a.high * b.low};
        return (range){ends[b.low < 0], ends[b.low > 0], false};
    }
    range product = NO_VALUE;
    if (has_numbers(a) && has_numbers(b))
        product = corners(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
    product.has_nan |= a.has_nan || b.has_nan || (has_zero(a) && has_infinity(b)) ||
                       (has_zero(b) && has_infinity(a));
    return product;
}

range range_plus(range a, float addend)
{
    return (range){a.low + addend, a.high + addend, a.has_nan};
}

static float ulp_of(float value)
{
    const int field = (int)exponent_field(value);
    return power_of_two((field ? field : 1) - F32_BIAS - F32_FRACTION_BITS);
}

range within_one_ulp(range a)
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

range range_unflushed_quotient(range a, range b)
{
    if (a.low == a.high && is_plain(a) && is_plain(b)) {
        const float ends[] = {a.low / b.high, a.low / b.low};
        const range quotient = {ends[a.low < 0], ends[a.low > 0], false};
        if (is_plain(quotient))
            return within_one_ulp(quotient);
    }
    if (!has_numbers(a) || !has_numbers(b))
        return ONLY_NAN;
    if (signbit(b.low) && !signbit(b.high))
        return ANY_VALUE;
    range quotient = corners(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high);
    quotient.has_nan |= a.has_nan || b.has_nan || (has_zero(a) && has_zero(b));
    if (a.low == 0 && a.high == 0) /* Nothing is rounded. */
        return quotient;
    if (has_numbers(quotient) && is_finite_range(a) && !has_zero(b)) {
        /* An overflow may be the largest number, 1 ulp up. */
        quotient.low = lower_of(quotient.low, FLT_MAX);
        quotient.high = higher_of(quotient.high, -FLT_MAX);
    }
    return within_one_ulp(quotient);
}

range range_quotient(range a, range b)
{
    return or_flushed(range_unflushed_quotient(or_flushed(a), or_flushed(b)));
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

static float cast_value(float value, encoding to)
{
    return decode(to.format, encode(to.format, value, to.rounding, to.saturate));
}

range range_cast(range a, encoding to)
{
    range cast = a.has_nan ? only(cast_value(NAN, to)) : NO_VALUE;
    if (!has_numbers(a))
        return cast;
    const float low = cast_value(a.low, to);
    const float high = cast_value(a.high, to);
    cast = hull(cast, hull(only(low), only(high)));
    /* e4m3fn overflows into NaN, and what lies between the ends may still fit. */
    if (isnan(low) != isnan(high) || (isnan(low) && signbit(a.low) != signbit(a.high))) {
        to.saturate = true;
        cast = hull(cast, hull(only(cast_value(a.low, to)), only(cast_value(a.high, to))));
    }
    return cast;
}

double distance_from(range set, float value)
{
    if (isnan(value) || !has_numbers(set))
        return INFINITY;
    return value < set.low    ? (double)set.low - value
           : value > set.high ? (double)value - set.high
                              : 0.0;
}
