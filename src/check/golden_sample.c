#include "check/golden_sample.h"

void start_sample(golden_sample *sample, size_t total)
{
    memset(sample, 0, sizeof *sample);
    while (total > (size_t)SAMPLE_SIZE << sample->shift)
        sample->shift++;
}

const char *plain_words(plain_kind kind)
{
    static const char *const words[] = {"zero", "non-finite", "saturated",
                                        "zero, non-finite or saturated"};
    return words[kind];
}

/* An open-addressed table, at most half full. */
typedef struct {
    uint32_t codes[2 * SAMPLE_SIZE];
    uint16_t counts[2 * SAMPLE_SIZE];
} code_counts;

static uint16_t count_code(code_counts *seen, uint32_t code)
{
    size_t slot = scrambled(code) % COUNT_OF(seen->codes);
    while (seen->counts[slot] && seen->codes[slot] != code)
        slot = (slot + 1) % COUNT_OF(seen->codes);
    seen->codes[slot] = code;
    return ++seen->counts[slot];
}

sample_survey survey_sample(const golden_sample *sample, const format *format)
{
    sample_survey survey = {0};
    const float top = decode(format, format->largest);
    const float bottom = format->min ? (float)format->min : -top;
    code_counts seen = {{0}, {0}};
    for (size_t slot = 0; slot < SAMPLE_SIZE; slot++) {
        if (!sample->is_known[slot])
            continue;
        const uint32_t code = sample->codes[slot];
        const float value = decode(format, code);
        survey.count++;
        /* e8m0 has no zero; its code 0 is the scale of a block of zeros, or one left unwritten. */
        survey.plain[PLAIN_ZERO] += value == 0 || code == 0;
        survey.plain[PLAIN_NON_FINITE] += !isfinite(value);
        survey.plain[PLAIN_SATURATED] += value == top || value == bottom;
        const double alike = count_code(&seen, value == 0 ? 0 : isnan(value) ? format->nan : code);
        if (alike > survey.commonest) {
            survey.commonest = alike;
            survey.commonest_value = value;
        }
    }
    const double count = (double)max_size(survey.count, 1);
    for (int kind = PLAIN_ZERO; kind < PLAIN_ANY; kind++) {
        survey.plain[PLAIN_ANY] += survey.plain[kind];
        survey.plain[kind] /= count;
    }
    survey.plain[PLAIN_ANY] /= count;
    survey.commonest /= count;
    return survey;
}
