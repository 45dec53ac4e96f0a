/* What a device may make of the sum of an element's parts, each of which lies in a range. */
#ifndef ASCQ_OPS_MC2_BOUNDS_RANKS_H
#define ASCQ_OPS_MC2_BOUNDS_RANKS_H

#include "ops/mc2/sums.h"

/* What is the same for all elements of a call. */
typedef struct {
    ascq_dtype dtype;
    bool saturates;
    int ranks;
    mc2_sum_kind sum;
    mc2_sum_kind freedom; /* The sum whose freedom a device has. */
    size_t depth;
    bool proof_only;
    double spreads;       /* For one rank's partial, */
    double joint_spreads; /* and for the sum of all. */
    double tail_spreads;  /* For lacks_last_term. */
} sum_settings;

/* Without those of the statistical tests. */
sum_settings settings_of(const mc2_call *call);

/* Bounds every order of adding some ranges. Starts zeroed. */
typedef struct {
    double low; /* The sums of the ends, each cut to the dtype's finite values. */
    double high;
    float positive; /* The most that those of one sign can add up to. */
    float negative;
    /* Infinity's bits less those of a power of two that divides all, or of 0 if none is known. */
    uint32_t fineness;
    uint16_t count; /* Of those that can be other than zero. */
    uint16_t specials;
} order_bounds;

void add_partial_range(order_bounds *sum, const sum_settings *settings, range partial);

/* What the orders give. One that overflows stays infinite, however far the others lie from that. */
typedef struct {
    range rest;
    bool may_rise; /* To infinity. */
    bool may_fall;
} sum_range;

/* The infinity `value` if an order can end there, else the rest. */
static inline range part_for(const sum_range *set, float value)
{
    const bool overflows = isinf(value) && (value > 0 ? set->may_rise : set->may_fall);
    return overflows ? only(value) : set->rest;
}

sum_range range_of_orders(const order_bounds *sum, const sum_settings *settings);

/* What a device may make of parts that are known, by rank: a range that holds `value` if that is
 * legal. */
range range_of_known_parts(const mc2_call *call, const sum_settings *settings, const float parts[],
                           int owner, size_t column, float value);

/* From the least legal value of those to the greatest. */
range span_of_known_parts(const mc2_call *call, const sum_settings *settings, const float parts[],
                          int owner, size_t column, float golden);

/* All that is known of an element after some ranks. Starts zeroed. */
typedef struct {
    order_bounds proven;
    order_bounds likely;
    /* The statistical test, on the sum over ranks, whose spreads add as squares. */
    double centre;
    double drift; /* With the roundings of the partials. */
    double walk;
    double variance;
    float last_terms; /* Each rank's last product, summed. */
    float addends;    /* The part of `centre` that is no product. */
    float worst_case; /* The partials' proven radii, summed. */
    float last_partial;
    float golden;
    uint16_t ranks;
    bool has_twins;    /* Two ranks seem to have the same data, so they are not independent. */
    bool is_saturated; /* A partial may be, so `centre` is not what is summed. */
} rank_sum;

/* What a rank adds to one element of its product. */
typedef struct {
    float bias; /* As a term of the sum. */
    int count;
    float late[2]; /* In T, one after the other. */
} addends;

/* Takes the ranks in the model's order. */
void add_rank(rank_sum *sum, const sum_settings *settings, const dot_bound *dot,
              const addends *more);

typedef struct {
    float golden;
    sum_range proven;
    sum_range likely;
} element_bounds;

element_bounds bounds_of_sum(const rank_sum *sum, const sum_settings *settings);

ALWAYS_INLINE range partial_range(const dot_bound *dot, const sum_settings *settings, double radius)
{
    return saturated_if(settings->saturates, settings->dtype,
                        dot_range(settings->dtype, dot, radius));
}

ALWAYS_INLINE range likely_range(const dot_bound *dot, const sum_settings *settings)
{
    return partial_range(
        dot, settings, settings->proof_only ? dot->proven : likely_radius(dot, settings->spreads));
}

ALWAYS_INLINE float stored_value(const sum_settings *settings, float value)
{
    return settings->saturates ? nearest_value(settings->dtype, value, true)
                               : round_to_half(settings->dtype, value);
}

/* For an element that one rank computes alone. */
ALWAYS_INLINE element_bounds bounds_of_dot(const dot_bound *dot, const sum_settings *settings)
{
    return (element_bounds){stored_value(settings, dot->golden),
                            {.rest = partial_range(dot, settings, dot->proven)},
                            {.rest = likely_range(dot, settings)}};
}

/* Whether a partial, or some order of adding them, may saturate. */
bool may_saturate(const rank_sum *sum, const sum_settings *settings);

/* Whether a tile of one rank's output, `actual`, lies nearer to the sums without their last terms
 * than chance can put it. */
bool lacks_last_term(const rank_sum *sums, size_t rows, size_t columns, code_matrix actual,
                     const sum_settings *settings);

/* Whether one element lies nearer to that. */
bool follows_lost_term(const rank_sum *sum, float value);

#endif
