#include "check/by_value.h"

enum {
    FEWEST_ALIKE = 8, /* Fewer errors share a trait by chance. */
    SURE_BITS = 24
};

typedef enum {
    GOLDEN_NEGATIVE,
    GOLDEN_POSITIVE,
    GOLDEN_POWER_OF_TWO,
    GOLDEN_FINITE,
    GOLDEN_NON_FINITE,
    SAME_VALUE,
    SAME_MAGNITUDE,
    NON_FINITE,
    NEGATED,
    ONE_ULP,
    TOO_HIGH,
    TOO_LOW,
    TOO_LARGE,
    TOO_SMALL
} trait;

static uint32_t traits_of_golden(float golden)
{
    return (golden < 0) << GOLDEN_NEGATIVE | (golden > 0) << GOLDEN_POSITIVE |
           (isnormal(golden) && !(float_bits(golden) & F32_FRACTION)) << GOLDEN_POWER_OF_TWO |
           BIT(isfinite(golden) ? GOLDEN_FINITE : GOLDEN_NON_FINITE);
}

ALWAYS_INLINE void join(value_spread *all, const value_spread *part)
{
    if (all->count == 0) {
        *all = *part;
        return;
    }
    const uint32_t changed = float_bits(all->example) ^ float_bits(part->example);
    all->count += part->count;
    all->lacked |= part->lacked | (changed != 0) << SAME_VALUE |
                   ((changed & F32_MAGNITUDE) != 0) << SAME_MAGNITUDE;
    all->least = min_or_nan(all->least, part->least);
    all->most = max_or_nan(all->most, part->most);
    all->raised |= part->raised;
    all->cleared |= part->cleared;
}

void merge_values(value_spread *all, const value_spread *part)
{
    join(all, part);
}

void add_to_values(value_spread *spread, const format *format, const difference *all, size_t count)
{
    value_spread sum = *spread;
    for (const difference *one = all; one < all + count; one++) {
        const float golden = one->golden;
        const float value = one->value;
        const uint32_t golden_code = one->miss.golden_code;
        const bool is_next = !(sum.lacked & BIT(ONE_ULP)) && !isnan(golden) && !isnan(value) &&
                             ulps_between(format, one->code, golden_code) == 1;
        const uint32_t traits = traits_of_golden(golden) | BIT(SAME_VALUE) | BIT(SAME_MAGNITUDE) |
                                !isfinite(value) << NON_FINITE | (value == -golden) << NEGATED |
                                is_next << ONE_ULP | (value > golden) << TOO_HIGH |
                                (value < golden) << TOO_LOW |
                                (fabsf(value) > fabsf(golden)) << TOO_LARGE |
                                (fabsf(value) < fabsf(golden)) << TOO_SMALL;
        join(&sum, &(value_spread){1, ~traits, fabsf(golden), fabsf(golden), value,
                                   one->code & ~golden_code, golden_code & ~one->code});
    }
    *spread = sum;
}

static bool all_have(const value_spread *spread, trait shared)
{
    return !(spread->lacked & BIT(shared));
}

/* Of the goldens that have the `traits`, and a magnitude that is not outside the bounds. */
static double share_with(const golden_sample *golden, const format *format, uint32_t traits,
                         float least, float most)
{
    double count = 1;
    double found = 1;
    for (size_t slot = 0; slot < SAMPLE_SIZE; slot++) {
        const float value = decode(format, golden->codes[slot]);
        count += golden->is_known[slot];
        found += golden->is_known[slot] && (traits_of_golden(value) & traits) == traits &&
                 !(fabsf(value) < least) && !(fabsf(value) > most);
    }
    return found / count;
}

/* Whether a condition that keeps this part of the elements says much. Two errors set its bounds. */
static bool narrows(const value_spread *spread, double part)
{
    return part < 0.6 && spread->count > 2 &&
           (double)(spread->count - 2) * bits_of_chance(part) >= SURE_BITS;
}

text golden_condition(const value_spread *spread, const format *format, const golden_sample *golden,
                      double *share)
{
    static const char *const names[] = {"negative", "positive", "a power of two", NULL,
                                        "not finite"};
    text words = {""};
    uint32_t traits = 0;
    *share = 1;
    for (trait own = GOLDEN_NEGATIVE; own <= GOLDEN_NON_FINITE; own++) {
        if (!names[own] || !all_have(spread, own))
            continue;
        const double part = share_with(golden, format, traits | BIT(own), 0, INFINITY);
        if (narrows(spread, part / *share)) {
            text_append(&words, "%s%s", traits ? " and " : "the golden is ", names[own]);
            traits |= BIT(own);
            *share = part;
        }
    }
    const double part =
        share_with(golden, format, traits | BIT(GOLDEN_FINITE), spread->least, spread->most);
    if (all_have(spread, GOLDEN_FINITE) && narrows(spread, part / *share)) {
        text_append(&words, "%s magnitude is ", traits ? ", and its" : "the golden's");
        if (spread->least < spread->most)
            text_append(&words, "from %s to ", float_text(spread->least).chars);
        text_append(&words, "%s", float_text(spread->most).chars);
        *share = part;
    }
    return words;
}

static void append_direction(text *words, const value_spread *spread)
{
    static const char *const ways[] = {"too high", "too low", "too far from zero", "too near zero"};
    const char *size = all_have(spread, ONE_ULP) ? "1 ulp " : "";
    for (trait own = TOO_HIGH; own <= TOO_SMALL; own++)
        if (all_have(spread, own)) {
            text_append(words, "is %s%s", size, ways[own - TOO_HIGH]);
            return;
        }
    if (*size)
        text_append(words, "is 1 ulp off");
}

text common_trait(const value_spread *spread, const format *format)
{
    text words = {""};
    const uint32_t changed = spread->raised | spread->cleared;
    if (spread->count < FEWEST_ALIKE)
        return words;
    if (all_have(spread, SAME_VALUE))
        text_append(&words, "is %s", float_text(spread->example).chars);
    else if (all_have(spread, NON_FINITE))
        text_append(&words, "is infinite or NaN");
    else if (all_have(spread, NEGATED))
        text_append(&words, "has the other sign");
    else if (all_have(spread, SAME_MAGNITUDE))
        text_append(&words, "is +-%s", float_text(fabsf(spread->example)).chars);
    else if (!spread->raised != !spread->cleared && !all_have(spread, ONE_ULP))
        text_append(&words, "has bits of 0x%0*X %s, and no other change", format->bits / 4, changed,
                    spread->raised ? "set" : "cleared");
    else
        append_direction(&words, spread);
    return words;
}
