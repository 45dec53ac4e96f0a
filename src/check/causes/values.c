/* Errors that go with the value: a filling, one bit, a limit, whole numbers, or one band of
 * goldens. */
#include "check/causes/patterns.h"

bool find_filling(output_data *data, cause *found)
{
    const miss_sample *errors = &data->errors->kept;
    double filled = 0;
    uint32_t code = 0;
    for (size_t i = 0; i < errors->count; i++)
        if (looks_unwritten(data->checker, errors->items[i].at)) {
            code = actual_code(data->checker, errors->items[i].at);
            filled++;
        }
    const float value = decode(data->format, code);
    const bool is_saturated =
        data->format->kind != FORMAT_EXPONENT && value != 0 &&
        (fabsf(value) == largest_value(data->format->dtype) || value == (float)data->format->min);
    *found =
        (cause){"unwritten_region", FILLED, filled / (double)errors->count, {""}, .matches = 1};
    text_append(&found->words,
                "a region of %s is filled with 0x%X: it was left unwritten, or overwritten%s",
                data->name, code,
                is_saturated ? ", or it saturates"
                : value == 0 ? ", or computed from inputs that read as zero"
                             : "");
    /* Scales that the data follows were computed, and the end of the range may come of an offset.
     */
    cause other = {.matches = 1};
    if (found->share < LEAST_SHARE || filled < 2 || data->is_followed)
        return false;
    if (is_saturated && find_factor_or_offset(data, &other))
        *found = other;
    return true;
}

/* A 64-bit word is judged by halves. Gives the first bit of the half that has all errors, or -1. */
static int first_bit(const output_data *data)
{
    unsigned halves = 0;
    for (size_t i = 0; is_of_words(data) && i < data->errors->kept.count; i++)
        halves |= BIT(data->errors->kept.items[i].at.index % 2);
    return halves == 3 ? -1 : halves == 2 ? 32 : 0;
}

/* One bit, above those that a small error changes, in every error; or several, all one way. */
bool find_flipped_bit(output_data *data, cause *found)
{
    const value_spread *values = &data->errors->values;
    const uint32_t flipped = values->raised | values->cleared;
    const int bits = data->format->bits;
    const double wrong = (double)data->errors->wrong;
    const int first = first_bit(data);
    if (first < 0)
        return false;
    if (flipped >= 4 && __builtin_popcount(flipped) == 1) {
        *found = (cause){"flipped_bit", FITTED, 1, {""}, .matches = 1};
        text_append(&found->words, "in %s, bit %d of the code is flipped, and no other", data->name,
                    first + __builtin_ctz(flipped));
        /* A stray byte differs from the right one in a given bit once in 255. */
        const bool is_sure = (wrong - 1) * (bits < 8 ? bits - 1 : 7) >= 14;
        if (!is_sure && bits >= 8)
            observe(data->diagnosis, found->id, "%s", found->words.chars);
        return is_sure;
    }
    *found = (cause){"stuck_bits", FITTED, 1, {""}, .matches = 1};
    text_append(&found->words,
                "in %s, the bits 0x%0*llX are %s where they should not be, and no other changes",
                data->name, is_of_words(data) ? 16 : bits / 4, (unsigned long long)flipped << first,
                values->raised ? "set" : "clear");
    /* One value throughout is a filling, whatever bits that takes. */
    bool are_stuck = true;
    bool varies = false;
    for (const miss *own = data->errors->kept.items;
         own < data->errors->kept.items + data->errors->kept.count; own++) {
        const uint32_t code = actual_code(data->checker, own->at);
        are_stuck &=
            code == (values->raised ? own->golden_code | flipped : own->golden_code & ~flipped);
        varies |=
            fabsf(decode(data->format, code)) != fabsf(values->example) && !isnan(values->example);
    }
    return flipped >= 4 && are_stuck && varies && wrong >= PATTERN_BITS;
}

typedef struct {
    const output_data *data;
    float limit;
    bool is_upper;
    bool is_of_magnitude;
} limit;

static void predict_limited(diagnosis *diagnosis, const void *context, probe *probes, size_t count)
{
    const limit *self = context;
    for (probe *own = probes; own < probes + count; own++) {
        *own = diagnosis->sound[own - diagnosis->probes];
        const float value = self->is_of_magnitude ? fabsf(own->likeliest) : own->likeliest;
        if (self->is_upper ? value > self->limit : value < self->limit)
            predict_exactly(own, self->is_of_magnitude ? copysignf(self->limit, own->likeliest)
                                                       : self->limit);
    }
}

bool find_limit(output_data *data, cause *found)
{
    const float value = actual_value(data->checker, data->errors->first.at);
    found->id = "clamped_output";
    for (int turn = 0; turn < 4 && isfinite(value); turn++) {
        const limit self = {data, turn / 2 ? fabsf(value) : value, turn % 2, turn / 2};
        if (!fits_output(data, predict_limited, &self, data->format->bits, found) ||
            found->standing != SOLVED)
            continue;
        text_append(&found->words, "%s is clamped: %s never %s %s", data->name,
                    self.is_of_magnitude ? "its magnitude is" : "it is",
                    self.is_upper ? "above" : "below", float_text(self.limit).chars);
        return true;
    }
    return false;
}

static void predict_whole(diagnosis *diagnosis, const void *context, probe *probes, size_t count)
{
    float (*const *to_whole)(float) = context;
    for (probe *own = probes; own < probes + count; own++) {
        *own = diagnosis->sound[own - diagnosis->probes];
        if (has_numbers(own->allowed)) {
            own->likeliest = (*to_whole)(own->likeliest);
            own->allowed = (range){(*to_whole)(own->allowed.low), (*to_whole)(own->allowed.high),
                                   own->allowed.has_nan};
        }
    }
}

bool find_whole_numbers(output_data *data, cause *found)
{
    static const struct {
        float (*to_whole)(float);
        const char *words;
    } ways[] = {{rintf, "rounded"}, {truncf, "truncated"}, {floorf, "rounded down"}};
    found->id = "whole_numbers";
    for (size_t i = 0;
         data->format->bits >= 16 && data->format->kind == FORMAT_BINARY && i < COUNT_OF(ways); i++)
        if (fits_output(data, predict_whole, &ways[i].to_whole, 0, found) &&
            found->standing == SOLVED) {
            text_append(&found->words, "%s is %s to whole numbers", data->name, ways[i].words);
            return true;
        }
    return false;
}

bool find_wrong_values(output_data *data, cause *found)
{
    const checker *checker = data->checker;
    const ascq_output_verdict *output = &checker->verdict->outputs[data->index];
    double share = 0;
    const text condition = golden_condition(&data->errors->values, data->format,
                                            &checker->samples[data->index], &share);
    const double meeting = share * (double)(output->identical + output->admissible + output->wrong);
    *found = (cause){"wrong_by_value", DESCRIBED, 1, {""}, .matches = 1};
    text_append(&found->words, "%s is wrong nearly wherever %s, and nowhere else: %s becomes %s",
                data->name, condition.chars, float_text((float)output->first.golden).chars,
                float_text((float)output->first.value).chars);
    return *condition.chars && (double)output->wrong >= 0.75 * meeting;
}
