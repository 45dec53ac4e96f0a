/* Properties of ascq_check on seeded random calls of every operator. */
#include "ascq/generate.h"
#include "support/judged.h"
#include "support/testing.h"

enum {
    CALLS = 40
};

static void check_outcome(const sample *sample, const outcome *actual, int threads)
{
    const ascq_call call = sample_call(sample);
    ascq_options options = sample->options;
    options.threads = threads;
    ascq_error error;
    if (ascq_check(&call, actual->outputs, NULL, &options, &verdict, &error) != ASCQ_OK)
        give_up("%s", error.message);
}

TEST(the_golden_is_identical)
{
    for (int op = 0; ascq_op_at(op); op++)
        for (uint64_t seed = 0; seed < CALLS; seed += THINNING) {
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
TEST(the_verdict_on_dirt_does_not_depend_on_the_threads)
{
    static char texts[2][ASCQ_VERDICT_TEXT_SIZE];
    for (int op = 0; ascq_op_at(op); op++) {
        int failures = 0;
        for (uint64_t seed = 0; seed < CALLS / 4; seed += THINNING) {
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
        assert_true(failures > CALLS / 8 / THINNING);
    }
}

/* Each is larger than the bands in which the golden is made, in another way. */
TEST(bands_cover_a_large_output_to_its_last_byte)
{
    static const char *const calls[] = {
        "cast dst_type=int4 x=float16[2100002]{}",
        "ascend_quant_v2 x=float16[2100000]{} scale=float16[2100000]{}",
        "ascend_quant_v2 soc=ascend950 sqrt_mode=1 axis=-2 x=float16[2,1100000]{} "
        "scale=float16[2]{}",
        "ascend_quant_v2 dst_type=int32 x=float32[3,11008,64]nz{} scale=float32[1]{}",
        "swiglu_group_quant x=float16[1,4194560]{} weight=float32[1]{}",
        "swiglu_group_quant quant_mode=3 x=float16[260,16384]{}",
        "quant_all_reduce ranks=2 no_hardware_limits=1 x=float4_e2m1[2,1048577]{} "
        "scales=float8_e8m0[2,16385,2]{}"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        sample *sample = parse_call(calls[i]);
        const ascq_call call = sample_call(sample);
        assert_int_equal(ascq_generate(&call, NULL, &sample->options, NULL), ASCQ_OK);
        outcome *golden = sample_run(sample, &sample->options);
        const ascq_tensor *last = &golden->tensors[0][sample->ranks - 1];
        ((uint8_t *)last->data)[golden->plan.outputs[0].bytes - 1] ^= 0x20;
        ascq_check_options quick = ASCQ_CHECK_OPTIONS_INIT;
        quick.no_diagnosis = true;
        assert_int_equal(
            ascq_check(&call, golden->outputs, &quick, &sample->options, &verdict, NULL), ASCQ_OK);
        assert_int_equal(verdict.outputs[0].wrong, 1);
        assert_int_equal(verdict.outputs[0].admissible + verdict.outputs[1].wrong, 0);
        outcome_free(golden);
        sample_free(sample);
    }
}

TEST(the_map_marks_just_the_cells_that_have_an_error)
{
    enum {
        ROWS = 150,
        COLUMNS = 333
    };
    sample *sample = parse_call("cast dst_type=int8 x=float16[150,333]{}");
    outcome *golden = sample_run(sample, &sample->options);
    bool has_error[ASCQ_MAP_SIDE][ASCQ_MAP_SIDE] = {0};
    for (size_t run = 0; run < 300; run++)
        for (size_t i = 0, at = scrambled(run) % (ROWS * COLUMNS - 20); i < run % 20; i++, at++) {
            ((uint8_t *)golden->tensors[0][0].data)[at] = 1;
            has_error[at / COLUMNS * ASCQ_MAP_SIDE / ROWS][at % COLUMNS * ASCQ_MAP_SIDE / COLUMNS] =
                true;
        }
    check_outcome(sample, golden, 1);
    for (size_t row = 0; row < ASCQ_MAP_SIDE; row++)
        for (size_t column = 0; column < ASCQ_MAP_SIDE; column++)
            assert_int_equal(verdict.outputs[0].map[row][column],
                             has_error[row][column] ? ASCQ_WRONG : ASCQ_IDENTICAL);
    outcome_free(golden);
    sample_free(sample);
}

/* Cancels at the tenth report that the golden is made. */
static bool cancel_after_golden(void *reports, double done)
{
    return done < 1 || ++*(int *)reports < 10;
}

TEST(the_judging_of_a_large_wrong_output_can_be_cancelled)
{
    sample *sample = parse_call("swiglu_group_quant quant_mode=3 x=float16[260,16384]{}");
    outcome *dirt = outcome_new(sample, &sample->options, 0);
    const ascq_call call = sample_call(sample);
    assert_int_equal(ascq_generate(&call, NULL, &sample->options, NULL), ASCQ_OK);
    ascq_check_options quick = ASCQ_CHECK_OPTIONS_INIT;
    quick.no_diagnosis = true;
    ascq_options options = sample->options;
    options.threads = 1;
    options.progress = cancel_after_golden;
    options.progress_context = &(int){0};
    assert_int_equal(ascq_check(&call, dirt->outputs, &quick, &options, &verdict, NULL),
                     ASCQ_CANCELLED);
    outcome_free(dirt);
    sample_free(sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_golden_is_identical),
        cmocka_unit_test(the_map_marks_just_the_cells_that_have_an_error),
        cmocka_unit_test(the_judging_of_a_large_wrong_output_can_be_cancelled),
        cmocka_unit_test(bands_cover_a_large_output_to_its_last_byte),
        cmocka_unit_test(the_verdict_on_dirt_does_not_depend_on_the_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
