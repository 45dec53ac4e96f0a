/* What a matrix unit may make of each element of a product. docs/appendix/ranges.md derives it. */
#ifndef ASCQ_RANGE_SUMS_H
#define ASCQ_RANGE_SUMS_H

#include "gemm/kernels.h"
#include "range/range.h"

/* a [rows, depth] * b [depth, columns], and what one pass over them learns of each element's
 * terms. The arrays are row-major. */
typedef struct {
    code_matrix a;
    code_matrix b;
    size_t rows;
    size_t columns;
    size_t depth;
    const float *bias; /* One more term for each column; may be NULL. */
    ascq_dtype stored;
    const span *task;   /* Asked between panels whether to go on; may be NULL. */
    double growth;      /* All additions together are off by this part of the largest sum. */
    double spread;      /* The statistical scale of that, for terms of norm 1. */
    double *sums;       /* Of the finite terms. */
    double *magnitudes; /* The sum of their magnitudes, and of their squares; both rounded up. */
    double *squares;
    float *goldens; /* Their stored values are the golden's. */
    float *highest; /* Of the running sum, at the ends of panels. */
    float *lowest;
    /* The greatest power of two that divides a whole line; NaN if it is not all finite. */
    float *row_units;
    float *column_units;
    void *scratch;
} product_facts;

/* Takes the memory for any product up to this size. */
product_facts take_product_facts(arena *memory, size_t rows, size_t columns, size_t depth);

/* Fills in the rest, once the fields down to `task` are set. For use inside a task. */
ascq_status learn_product(ascq_isa isa, product_facts *facts);

/* The same without the goldens, and so for any `stored`. */
ascq_status learn_sums(ascq_isa isa, product_facts *facts);

/* What find_least_radii needs, from as few of the first terms as show that no sum is exact. */
ascq_status learn_first_terms(ascq_isa isa, product_facts *facts, size_t *taken);

/* For a row: radii that the likely ones are sure to reach, beside their drift. Where a sum may be
 * exact, that is 0. */
void find_least_radii(const product_facts *facts, size_t taken, size_t row, double spreads,
                      float *radii);

/* The `growth` of a sum of so many terms. */
double growth_of(size_t terms);

/* Fills in only the magnitudes and the units. */
ascq_status learn_magnitudes(ascq_isa isa, product_facts *facts);

/* One element, before it is stored in 16 bits. */
typedef struct {
    float golden;      /* Its stored value is the golden's. */
    bool may_overflow; /* Some order of its finite terms leaves float32's range. */
    double sum;
    double proven; /* No order strays farther from the sum. */
    double drift;  /* The parts of the statistical bound: see likely_radius. */
    double spread;
    double walk;
} dot_bound;

/* For terms that may together lie `moved` from those that were learnt. */
dot_bound moved_dot_bound_at(const product_facts *facts, size_t row, size_t column, double moved);

static inline dot_bound dot_bound_at(const product_facts *facts, size_t row, size_t column)
{
    return moved_dot_bound_at(facts, row, column, 0.0);
}

/* The number of spreads that none of `count` sums, each over `ranks`, exceeds but for 2^-32. */
double spreads_allowed(size_t count, int ranks);

static inline double larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double smaller(double a, double b)
{
    return a < b ? a : b;
}

static inline double likely_radius(const dot_bound *dot, double spreads)
{
    return smaller(dot->proven, larger(dot->drift + spreads * dot->spread, dot->walk));
}

/* Half the spacing of a 16-bit dtype's values at a magnitude. */
static inline double half_spacing(ascq_dtype dtype, double magnitude)
{
    const double binade = bits_double(double_bits(magnitude) & UINT64_C(0x7FF) << 52);
    return dtype == ASCQ_FLOAT16 ? larger(binade, 0x1p-14) * 0x1p-11
                                 : larger(binade, 0x1p-126) * 0x1p-8;
}

/* round_to for the two 16-bit dtypes, inline, since it is the innermost step. */
ALWAYS_INLINE float round_to_half(ascq_dtype dtype, float value)
{
    const bool is_float16 = dtype == ASCQ_FLOAT16;
    const float magnitude = fabsf(value);
    if (is_float16 && !(magnitude >= 0x1p-14f && magnitude < 65520.0f))
        return magnitude >= 65520.0f ? value * INFINITY
                                     : copysignf((magnitude + 0.5f) - 0.5f, value);
    const uint32_t bits = float_bits(value);
    const uint32_t step = is_float16 ? BIT(13) : BIT(16);
    return isnan(value) ? value : bits_float((bits + step / 2 - !(bits & step)) & ~(step - 1));
}

/* The code of a value that a 16-bit dtype holds. */
static inline uint16_t half_code(ascq_dtype dtype, float value)
{
    const uint32_t bits = float_bits(value);
    if (dtype == ASCQ_BFLOAT16 && !isnan(value))
        return (uint16_t)(bits >> 16);
    if (fabsf(value) >= 0x1p-14f && fabsf(value) < INFINITY)
        return (uint16_t)((bits >> 16 & 0x8000) |
                          (((bits & F32_MAGNITUDE) >> 13) - ((F32_BIAS - 15) << 10)));
    return (uint16_t)encode(format_of(dtype), value, ASCQ_RINT, false);
}

/* The stored values of the float32s between two numbers. A sum of zero may have either sign. */
ALWAYS_INLINE range stored_range(ascq_dtype dtype, double low, double high)
{
    return (range){low == 0 ? -0.0f : round_to_half(dtype, (float)low),
                   high == 0 ? 0.0f : round_to_half(dtype, (float)high), false};
}

ALWAYS_INLINE range dot_range(ascq_dtype dtype, const dot_bound *dot, double radius)
{
    if (isnan(dot->golden))
        return ONLY_NAN;
    if (dot->may_overflow)
        return ANY_VALUE;
    return isinf(dot->golden) ? only(dot->golden)
                              : stored_range(dtype, dot->sum - radius, dot->sum + radius);
}

/* The greatest power of two that divides a number; infinity for zero. */
static inline float unit_of(float value)
{
    const uint32_t bits = float_bits(value) & F32_MAGNITUDE;
    const uint32_t rest = bits & (bits - 1) & -(uint32_t)((bits & F32_FRACTION) != 0);
    return bits ? bits_float(bits) - bits_float(rest) : INFINITY;
}

#endif
