/* Sets of float32 values, and the steps of a kernel on them. Each step gives a set that holds its
 * result for every choice of operands. */
#ifndef ASCQ_RANGE_RANGE_H
#define ASCQ_RANGE_RANGE_H

#include "formats/element.h"

#include <float.h>

/* The numbers from `low` to `high`, with -0 just below +0; none if `low` is the higher. */
typedef struct {
    float low;
    float high;
    bool has_nan;
} range;

#define NO_VALUE ((range){INFINITY, -INFINITY, false})
#define ONLY_NAN ((range){INFINITY, -INFINITY, true})
#define ANY_ZERO ((range){-0.0f, 0.0f, false})
#define ANY_VALUE ((range){-INFINITY, INFINITY, true})

/* Orders numbers as ranges do. Neighbours differ by 1. */
static inline int32_t order_of(float value)
{
    const int32_t bits = (int32_t)float_bits(value);
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

static inline float lower_of(float a, float b)
{
    return order_of(a) < order_of(b) ? a : b;
}

static inline float higher_of(float a, float b)
{
    return order_of(a) > order_of(b) ? a : b;
}

static inline range only(float value)
{
    return isnan(value) ? ONLY_NAN : (range){value, value, false};
}

static inline bool has_numbers(range set)
{
    return order_of(set.low) <= order_of(set.high);
}

static inline bool holds(range set, float value)
{
    return isnan(value)
               ? set.has_nan
               : order_of(set.low) <= order_of(value) && order_of(value) <= order_of(set.high);
}

static inline bool is_finite_range(range set)
{
    return !set.has_nan && isfinite(set.low) && isfinite(set.high);
}

static inline range hull(range a, range b)
{
    return (range){lower_of(a.low, b.low), higher_of(a.high, b.high), a.has_nan || b.has_nan};
}

static inline bool has_any(range set)
{
    return has_numbers(set) || set.has_nan;
}

static inline bool has_zero(range set)
{
    return has_numbers(set) && set.low <= 0.0f && set.high >= 0.0f;
}

static inline bool has_nonzero(range set)
{
    return set.has_nan || (has_numbers(set) && (set.low != 0 || set.high != 0));
}

static inline range range_negated(range a)
{
    return (range){-a.high, -a.low, a.has_nan};
}

range finite_part(range a);

/* Of the larger or the smaller of two values, by a comparison. */
range range_of_choice(float (*choice)(float, float), range a, range b);

/* These four are correctly rounded. */
range range_sum(range a, range b);
range range_product(range a, range b);
range range_fused_sum(range a, range b, range addend);
range range_exact_quotient(range a, range b);

/* Within 1 ulp, and subnormal operands and results may be flushed. */
range range_exp(range a);
range range_quotient(range a, range b);

/* The ways to such a quotient, which can lie far apart, with no legal value between. */
typedef enum {
    NOT_FLUSHED,
    FLUSHED_TO_ZERO, /* The result or the dividend; with the divisor too, that gives NaN. */
    FLUSHED_DIVISOR, /* Alone. */
    FLUSH_WAYS
} flush_way;

/* A way that meets no subnormal gives what NOT_FLUSHED does. */
range range_quotient_by(flush_way way, range a, range b);

static inline bool has_subnormal(range a)
{
    return a.low < FLT_MIN && a.high > -FLT_MIN && (a.low != 0 || a.high != 0);
}

range range_magnitude(range a);

/* Of the larger of two values; NaN if either is. */
range range_max(range a, range b);

/* The values of the codes that a cast gives. */
range range_cast(range a, encoding to);

/* To nearest even, without saturation. */
static inline range range_round(range a, ascq_dtype dtype)
{
    return range_cast(a, (encoding){format_of(dtype), ASCQ_RINT, false});
}

/* What a saturating cast gives in place of one that gave the values of `a`. */
static inline range saturated_if(bool saturates, ascq_dtype dtype, range a)
{
    return saturates && !is_finite_range(a)
               ? range_cast(a, (encoding){format_of(dtype), ASCQ_RINT, true})
               : a;
}

/* How far a value outside the set lies from it; infinite if only one of the two is a number. */
static inline double distance_from(range set, float value)
{
    if (isnan(value) || !has_numbers(set))
        return INFINITY;
    /* Not by branches, since errors lie on either side at random. Inf - Inf is passed over. */
    const double below = (double)set.low - value;
    const double above = (double)value - set.high;
    const double outside = below > 0 ? below : 0;
    return above > outside ? above : outside;
}

#endif
