/* With int8 the parts are known, and only their sum is free. Its legal values are listed one by
 * one, unless there are too many orders. */
#include "ops/mc2/bounds_ranks.h"

enum {
    MOST_LISTED = 4 /* Parts that are not zero. */
};

/* Looks for a legal value that is `wanted`, or else the nearest. */
typedef struct {
    const sum_settings *settings;
    float wanted;
    range nearest;
} search;

static bool offer(search *self, float legal)
{
    const range found = only(legal);
    const bool is_wanted = holds(found, self->wanted);
    if (is_wanted || !has_any(self->nearest) ||
        distance_from(found, self->wanted) < distance_from(self->nearest, self->wanted))
        self->nearest = found;
    return is_wanted;
}

typedef struct {
    int count;
    float terms[MOST_LISTED];
} pending;

typedef enum {
    ONTO_THE_FIRST,
    ONTO_ANY, /* And from then on, onto that sum. */
    IN_GROUPS,
    IN_GROUPS_OF_FLOAT32
} grouping;

/* NOLINTNEXTLINE(misc-no-recursion): it is MOST_LISTED deep. */
static bool try_orders(search *self, pending left, grouping way)
{
    if (left.count == 1)
        return offer(self, stored_value(self->settings, left.terms[0]));
    for (int i = 0; i < (way == ONTO_THE_FIRST ? 1 : left.count); i++)
        for (int j = i + 1; j < left.count; j++) {
            const float sum = left.terms[i] + left.terms[j];
            pending next = {
                1, {way == IN_GROUPS_OF_FLOAT32 ? sum : stored_value(self->settings, sum)}};
            for (int other = 0; other < left.count; other++)
                if (other != i && other != j)
                    next.terms[next.count++] = left.terms[other];
            if (try_orders(self, next, way == ONTO_ANY ? ONTO_THE_FIRST : way))
                return true;
        }
    return false;
}

static range of_any_order(const sum_settings *settings, const float parts[], float value)
{
    order_bounds orders = {0};
    for (int rank = 0; rank < settings->ranks; rank++)
        add_partial_range(&orders, settings, only(parts[rank]));
    const sum_range all = range_of_orders(&orders, settings);
    return part_for(&all, value);
}

static range of_16_bit_sum(search *self, const float parts[], int owner)
{
    const mc2_sum_kind freedom = self->settings->freedom;
    pending left = {0};
    float zero = -0.0f;
    for (int step = 0; step < self->settings->ranks; step++) {
        const float part = parts[(owner + step) % self->settings->ranks];
        if (part == 0)
            zero += part;
        else if (left.count == MOST_LISTED)
            return of_any_order(self->settings, parts, self->wanted);
        else
            left.terms[left.count++] = part;
    }
    if (left.count == 0)
        return (range){freedom == ZEROED_SUM ? 0.0f : zero, freedom == OWNER_SUM ? zero : 0.0f,
                       false};
    if (freedom != HCCL_SUM)
        try_orders(self, left,
                   freedom == OWNER_SUM && parts[owner] != 0 ? ONTO_THE_FIRST : ONTO_ANY);
    else if (!try_orders(self, left, IN_GROUPS))
        try_orders(self, left, IN_GROUPS_OF_FLOAT32);
    return self->nearest;
}

/* The quotient and its two neighbours, in T if that is float16. An exact zero has none. */
static range quotients(ascq_dtype dtype, float a, float b)
{
    if (dtype != ASCQ_FLOAT16)
        return range_quotient_by(NOT_FLUSHED, only(a), only(b));
    const float nearest = round_to_half(dtype, a / b);
    const float ulp = isfinite(nearest) ? 2 * (float)half_spacing(dtype, fabsf(nearest)) : 0.0f;
    return isnan(nearest) ? ONLY_NAN : (range){nearest - ulp, nearest + ulp, false};
}

static range of_int8_sum(search *self, const mc2_call *call, const float parts[], size_t column)
{
    const float c1 = load_value(call->job->in[MC2_COMM_SCALE_1], column);
    const float c2 = load_value(call->job->in[MC2_COMM_SCALE_2], column);
    int least = 0;
    int most = 0;
    for (int rank = 0; rank < call->ranks; rank++) {
        const range q = quotients(call->dtype, parts[rank], c1);
        least += has_numbers(q) ? int8_of(q.low) : 0;
        most += has_numbers(q) ? int8_of(q.high) : 0;
    }
    const range ratio = quotients(ASCQ_FLOAT32, c1, c2);
    const float ratios[] = {c1 / c2, ratio.low, ratio.high};
    for (size_t i = 0; i < (has_numbers(ratio) ? COUNT_OF(ratios) : 1); i++)
        for (int total = least; total <= most; total++)
            if (offer(self,
                      stored_value(self->settings, (float)int8_of((float)total * ratios[i]) * c2)))
                return self->nearest;
    return self->nearest;
}

range range_of_known_parts(const mc2_call *call, const sum_settings *settings, const float parts[],
                           int owner, size_t column, float value)
{
    search self = {settings, value, NO_VALUE};
    if (settings->freedom == WIDE_SUM)
        return of_any_order(settings, parts, value);
    return settings->freedom == INT8_SUM ? of_int8_sum(&self, call, parts, column)
                                         : of_16_bit_sum(&self, parts, owner);
}

/* The legal values that lie nearest to two far ones span them all. */
range span_of_known_parts(const mc2_call *call, const sum_settings *settings, const float parts[],
                          int owner, size_t column, float golden)
{
    const float far = isfinite(golden) ? fminf(0x1p20f * (fabsf(golden) + 1), FLT_MAX) : golden;
    return hull(
        range_of_known_parts(call, settings, parts, owner, column, isfinite(far) ? -far : far),
        range_of_known_parts(call, settings, parts, owner, column, far));
}
