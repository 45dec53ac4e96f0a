/* Whether a golden would test anything. A sample decides, so the cost does not grow with the size.
 */
#include "cli/golden.h"

#include "call/signature.h"
#include "check/golden_sample.h"
#include "formats/element.h"

void warn_if_degenerate(test_case *test, int output, const ascq_tensor *ranks, int rank_count)
{
    const ascq_tensor shape = judged_output(test->op, output, ranks);
    const format *format = format_of(shape.dtype);
    const size_t count = element_count(&shape);
    const size_t total = count * (size_t)rank_count;
    const bool is_scale = signature_of(test->op)->outputs[output] == ROLE_SCALES;
    /* The second scale of a pair may be a spare, which is zero whatever the data. */
    const size_t stride = is_scale && shape.dtype == ASCQ_FLOAT8_E8M0 ? 2 : 1;
    golden_sample sample;
    start_sample(&sample, total);
    for (size_t slot = 0; slot < SAMPLE_SIZE && sampled_element(&sample, slot) < total; slot++) {
        const size_t at = sampled_element(&sample, slot);
        if (at % stride == 0)
            put_in_sample(&sample, at, load_code(ranks[at / count].data, format->bits, at % count));
    }
    /* New data is cheap at this point, so this warns sooner than a verdict does. */
    const sample_survey survey = survey_sample(&sample, format);
    /* Such scales are unwritten, or else the data has had its own warning. */
    if (is_scale && survey.plain[PLAIN_ZERO] == 1)
        return;
    plain_kind kind = PLAIN_ZERO;
    while (kind < PLAIN_ANY && survey.plain[kind] <= 0.5)
        kind++;
    if (kind < PLAIN_ANY || survey.plain[kind] > 0.75)
        add_warning(&test->warnings, WARNING_DEGENERATE,
                    "the golden %s is mostly %s: %s%d%% of its elements, so it tests little",
                    test->op->outputs[output].name, plain_words(kind),
                    survey.count < total ? "about " : "", (int)(100 * survey.plain[kind]));
}
