/* Properties of ascq_check on seeded random calls of every operator. */
#include "ascq/check.h"
#include "support/sample.h"
#include "support/testing.h"

enum {
    CALLS = 40
};

static ascq_verdict verdict;

static void check_outcome(const sample *sample, const outcome *actual, int threads)
{
    const ascq_call call = sample_call(sample);
    ascq_options options = sample->options;
    options.threads = threads;
    ascq_error error;
    if (ascq_check(&call, actual->outputs, NULL, &options, &verdict, &error) != ASCQ_OK)
        give_up("%s", error.message);
}

static void the_golden_is_identical(void **state)
{
    (void)state;
    for (int op = 0; ascq_op_at(op); op++)
        for (uint64_t seed = 0; seed < CALLS; seed++) {
            sample *sample = random_call(ascq_op_at(op), seed, seed == 0);
            outcome *golden = sample_run(sample, &sample->options);
            check_outcome(sample, golden, 1);
            for (int i = 0; i < verdict.output_count; i++)
                if (verdict.outputs[i].admissible || verdict.outputs[i].wrong) {
                    char text[ASCQ_VERDICT_TEXT_SIZE];
                    ascq_verdict_text(&verdict, text, sizeof text);
                    print_call(stderr, sample, &sample->options);
                    give_up("seed %d: %s", (int)seed, text);
                }
            assert_true(verdict.passed);
            outcome_free(golden);
            sample_free(sample);
        }
}

/* An outcome that was never run holds dirt. */
static void the_verdict_on_dirt_does_not_depend_on_the_threads(void **state)
{
    (void)state;
    static char texts[2][ASCQ_VERDICT_TEXT_SIZE];
    for (int op = 0; ascq_op_at(op); op++) {
        int failures = 0;
        for (uint64_t seed = 0; seed < CALLS / 4; seed++) {
            sample *sample = random_call(ascq_op_at(op), seed, false);
            outcome *dirt = outcome_new(sample, &sample->options, seed);
            for (int i = 0; i < 2; i++) {
                check_outcome(sample, dirt, 1 + 2 * i);
                assert_in_range(ascq_verdict_text(&verdict, texts[i], sizeof texts[i]), 1,
                                sizeof texts[i] - 1);
            }
            assert_string_equal(texts[0], texts[1]);
            failures += !verdict.passed;
            outcome_free(dirt);
            sample_free(sample);
        }
        assert_true(failures > CALLS / 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_golden_is_identical),
        cmocka_unit_test(the_verdict_on_dirt_does_not_depend_on_the_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
