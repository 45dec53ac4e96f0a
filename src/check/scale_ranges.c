/* Over finite amaxes a scale must not fall, and from the smallest normal one on no other value of
 * a unit may turn back. */
#include "check/scale_ranges.h"

/* An element this much below the amax is not near it. No device's freedom moves one that far, but
 * where a subnormal is flushed, and then the amax's own range is wide; or after a coarse quotient.
 */
#define NEAR 0x1p-9f

/* One ulp of a quotient below this is a large part of it. */
#define COARSE 0x1p-136f

static value reduced_value(const steps *s)
{
    return s->list[s->statistics[0]].operands[0];
}

static range raise_amaxes(evaluation *e, range amaxes, size_t row, size_t column)
{
    evaluate_ranges(e, BEFORE_UNIT, row, column, reduced_value(e->s));
    return range_max(amaxes, range_magnitude(e->ranges[reduced_value(e->s)]));
}

range amaxes_of_all(evaluation *e, window unit)
{
    range amaxes = only(0.0f);
    for (size_t row = unit.row; row < unit.row + unit.rows; row++)
        for (size_t column = unit.column; column < unit.column + unit.columns; column++)
            amaxes = raise_amaxes(e, amaxes, row, column);
    return amaxes;
}

range amaxes_by_tiles(evaluation *e, tiles *t, tile_ranges *ranges, window unit)
{
    tile_range_finder *find = tile_range_finder_for(t->isa);
    if (!find)
        return amaxes_of_all(e, unit);
    range amaxes = only(0.0f);
    for (size_t row = unit.row; row < unit.row + unit.rows; row++)
        for (size_t done = 0; done < unit.columns; done += TILE) {
            const window part = {row, 1, unit.column + done, min_size(TILE, unit.columns - done)};
            memset(ranges->is_left, 0, sizeof ranges->is_left);
            find(e, t, reduced_value(e->s), part, ranges);
            for (size_t i = 0; i < part.columns; i++) {
                const range own = {ranges->found.low[i], ranges->found.high[i], false};
                if (ranges->is_left[i])
                    amaxes = raise_amaxes(e, amaxes, row, part.column + i);
                else if (higher_of(fabsf(own.low), fabsf(own.high)) > amaxes.low)
                    amaxes = range_max(amaxes, range_magnitude(own));
            }
        }
    return amaxes;
}

/* Whether the elements that are not near can be left out. */
static bool is_settled(range amaxes)
{
    return !has_numbers(amaxes) || (amaxes.low > 0 && amaxes.low >= amaxes.high * (1 - NEAR / 2));
}

static range raise_by_coarse_quotients(evaluation *e, const tiles *t, range amaxes, window tile)
{
    for (const int8_t *at = e->s->order[BEFORE_UNIT]; *at != ABSENT; at++) {
        if (e->s->list[*at].kind != VECTOR_DIVIDE)
            continue;
        const float *dividends = t->values[e->s->list[*at].operands[0]];
        for (size_t i = 0; i < tile.columns; i++)
            if (fabsf(t->values[*at][i]) < COARSE && dividends[i] != 0)
                amaxes = raise_amaxes(e, amaxes, tile.row, tile.column + i);
    }
    return amaxes;
}

range amaxes_of_nearest(evaluation *e, tiles *t, window unit)
{
    range amaxes = only(0.0f);
    uint32_t largest = 0;
    for (size_t row = unit.row; row < unit.row + unit.rows; row++)
        for (size_t done = 0; done < unit.columns; done += TILE) {
            const size_t count = min_size(TILE, unit.columns - done);
            evaluate_tile(t, row, unit.column + done, count);
            const float *values = t->values[reduced_value(e->s)];
            uint32_t own = 0;
            t->forms->raise_keys(MAX_ABS, values, count, TILE, &own);
            largest = (uint32_t)max_size(largest, own);
            const uint32_t least = key_of(MAX_ABS, bits_float(largest) * (1 - NEAR));
            for (size_t i = 0; own && own >= min_size(least, F32_INFINITY) && i < count; i++)
                if (key_of(MAX_ABS, values[i]) >= min_size(least, F32_INFINITY))
                    amaxes = raise_amaxes(e, amaxes, row, unit.column + done + i);
            amaxes = raise_by_coarse_quotients(e, t, amaxes,
                                               (window){row, 1, unit.column + done, count});
        }
    return is_settled(amaxes) ? amaxes : amaxes_of_all(e, unit);
}

bool find_top_codes(const steps *s, uint8_t codes[2])
{
    const encoding to = s->list[s->stores[0]].to;
    if (s->amax_becomes == 0 || to.format->bits != 8 || to.format->kind == FORMAT_INTEGER)
        return false;
    for (int i = 0; i < 2; i++)
        codes[i] = (uint8_t)encode(to.format, s->amax_becomes * (i ? 1 - NEAR : 1 + NEAR),
                                   to.rounding, to.saturate);
    return true;
}

range amaxes_by_codes(evaluation *e, window unit, const uint8_t *golden, const uint8_t codes[2])
{
    range amaxes = only(0.0f);
    const uint8_t *end = golden + window_size(unit);
    /* Where a NaN is dropped from the amax, another element than the largest may have the code. */
    if (memchr(golden, (int)e->s->list[e->s->stores[0]].to.format->nan, window_size(unit)))
        return NO_VALUE;
    for (int i = 0; i < (codes[0] == codes[1] ? 2 : 4); i++)
        for (const uint8_t *at = golden;
             (at = memchr(at, codes[i / 2] | i % 2 << 7, (size_t)(end - at))) != NULL; at++) {
            const size_t index = (size_t)(at - golden);
            const size_t row = index < unit.columns ? 0 : index / unit.columns;
            amaxes =
                raise_amaxes(e, amaxes, unit.row + row, unit.column + index - row * unit.columns);
        }
    return is_settled(amaxes) && is_finite_range(amaxes) ? amaxes : NO_VALUE;
}

/* Finite amaxes, by their codes, which order as the values do. */
typedef struct {
    const format *format;
    uint32_t begin;
    uint32_t end;
} amax_codes;

static amax_codes finite_codes(const steps *s, range amaxes)
{
    const step *reduced = &s->list[reduced_value(s)];
    const format *held = reduced->to.format ? reduced->to.format : format_of(ASCQ_FLOAT32);
    if (!has_numbers(amaxes) || isinf(amaxes.low))
        return (amax_codes){held, 0, 0};
    const uint32_t last = encode(held, amaxes.high, ASCQ_RINT, false);
    return (amax_codes){held, encode(held, amaxes.low, ASCQ_RINT, false),
                        (uint32_t)min_size(last, held->largest) + 1};
}

static float amax_at(amax_codes codes, uint32_t code)
{
    return codes.format->bits == 32 ? bits_float(code) : decode(codes.format, code);
}

static range scales_of(evaluation *e, float amax)
{
    const int output = scale_output(e->s);
    e->ranges[e->s->statistics[0]] = only(amax);
    evaluate_ranges(e, PER_UNIT, 0, 0, stored_value_of(e->s, output));
    return stored_range_of(e, output);
}

/* The first amax whose highest scale reaches `scale`, or else whose lowest one exceeds it. */
static uint32_t first_amax(evaluation *e, amax_codes codes, float scale, bool exceeding)
{
    while (codes.begin < codes.end) {
        const uint32_t middle = codes.begin + (codes.end - codes.begin) / 2;
        const range scales = scales_of(e, amax_at(codes, middle));
        if (exceeding ? order_of(scales.low) > order_of(scale)
                      : order_of(scales.high) >= order_of(scale))
            codes.end = middle;
        else
            codes.begin = middle + 1;
    }
    return codes.begin;
}

bool can_give_scale(evaluation *e, range amaxes, float scale)
{
    amax_codes codes = finite_codes(e->s, amaxes);
    while (codes.begin < codes.end && !isnan(scale)) {
        const uint32_t middle = codes.begin + (codes.end - codes.begin) / 2;
        const range scales = scales_of(e, amax_at(codes, middle));
        if (holds(scales, scale))
            return true;
        if (order_of(scales.low) > order_of(scale))
            codes.end = middle;
        else
            codes.begin = middle + 1;
    }
    return (holds(amaxes, INFINITY) && holds(scales_of(e, INFINITY), scale)) ||
           (amaxes.has_nan && holds(scales_of(e, NAN), scale));
}

/* Widens `all` to the unit's values at one amax, if that can give the scale. */
static void add_amax(evaluation *e, float amax, const float *scale, range all[MAX_STEPS])
{
    const steps *s = e->s;
    e->ranges[s->statistics[0]] = only(amax);
    evaluate_ranges(e, PER_UNIT, 0, 0, MAX_STEPS);
    if (scale && !isfinite(amax) && !holds(stored_range_of(e, scale_output(s)), *scale))
        return;
    all[s->statistics[0]] = hull(all[s->statistics[0]], only(amax));
    for (const int8_t *at = s->order[PER_UNIT]; *at != ABSENT; at++)
        all[*at] = hull(all[*at], e->ranges[*at]);
}

bool evaluate_unit_under(evaluation *e, range amaxes, const float *scale)
{
    const steps *s = e->s;
    amax_codes codes = finite_codes(s, amaxes);
    if (scale && !can_give_scale(e, amaxes, *scale))
        scale = NULL;
    if (scale) {
        codes.begin = isnan(*scale) ? codes.end : first_amax(e, codes, *scale, false);
        codes.end = first_amax(e, codes, *scale, true);
        e->pinned = stored_value_of(s, scale_output(s));
        e->pin = *scale;
    }
    range all[MAX_STEPS];
    for (value at = 0; at < s->count; at++)
        all[at] = s->list[at].stage == PER_UNIT ? NO_VALUE : e->ranges[at];
    /* An amax of zero, or a subnormal one, can have a multiplier of its own. */
    /* NOLINTNEXTLINE(*NullDereference): float32 has a format. */
    const uint32_t tried[] = {codes.begin, 1, BIT(codes.format->fraction_bits), codes.end - 1};
    for (size_t i = 0; i < COUNT_OF(tried); i++)
        if (tried[i] >= codes.begin + (i > 0) && tried[i] < codes.end)
            add_amax(e, amax_at(codes, tried[i]), scale, all);
    if (holds(amaxes, INFINITY))
        add_amax(e, INFINITY, scale, all);
    if (amaxes.has_nan)
        add_amax(e, NAN, scale, all);
    memcpy(e->ranges, all, (size_t)s->count * sizeof *all);
    e->pinned = ABSENT;
    return scale != NULL;
}
