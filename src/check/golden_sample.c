#include "check/golden_sample.h"

#include <stdlib.h>

void start_sample(golden_sample *sample, size_t total)
{
    memset(sample, 0, sizeof *sample);
    while (total > (size_t)SAMPLE_SIZE << sample->shift)
        sample->shift++;
}

const char *plain_words(plain_kind kind)
{
    static const char *const words[] = {"zero", "non-finite (NaN or infinite)", "saturated",
                                        "zero, non-finite or saturated"};
    return words[kind];
}

static void count_if_plain(sample_survey *survey, const format *format, uint32_t code)
{
    const float value = decode(format, code);
    const float top = decode(format, format->largest);
    /* e8m0 has no zero; its code 0 is the scale of a block of zeros, or one left unwritten. */
    survey->plain[PLAIN_ZERO] += value == 0 || code == 0;
    survey->plain[PLAIN_NON_FINITE] += !isfinite(value);
    survey->plain[PLAIN_SATURATED] +=
        code && (value == top || value == (format->min ? (float)format->min : -top));
}

static int by_code(const void *a, const void *b)
{
    const uint32_t first = *(const uint32_t *)a;
    const uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

sample_survey survey_sample(const golden_sample *sample, const format *format)
{
    sample_survey survey = {0};
    uint32_t codes[SAMPLE_SIZE];
    for (size_t slot = 0; slot < SAMPLE_SIZE; slot++) {
        if (!sample->is_known[slot])
            continue;
        const uint32_t code = sample->codes[slot];
        const float value = decode(format, code);
        count_if_plain(&survey, format, code);
        codes[survey.count++] = value == 0 ? 0 : isnan(value) ? format->nan : code;
    }
    qsort(codes, survey.count, sizeof *codes, by_code);
    for (size_t first = 0, past = 0; first < survey.count; first = past) {
        while (past < survey.count && codes[past] == codes[first])
            past++;
        if ((double)(past - first) > survey.commonest) {
            survey.commonest = (double)(past - first);
            survey.commonest_value = decode(format, codes[first]);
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
