/* A verdict says how much it proves. */
#include "ascq/generate.h"
#include "support/judged.h"
#include "support/testing.h"

#include <math.h>

#define ONE_RANK "matmul_all_reduce ranks=1 "
#define IDENTITY "kronecker_p1=bfloat16[2,2]{1,0,0,1} kronecker_p2=bfloat16[2,2]{1,0,0,1} "

static bool warns(const char *id)
{
    for (int i = 0; i < evidence.warning_count; i++)
        if (!strcmp(evidence.warnings[i].id, id))
            return strstr(verdict_words(), evidence.warnings[i].words) != NULL;
    return false;
}

static bool passes_with_its_golden(const char *words, ascq_data_kind kind)
{
    sample *sample = parse_call(words);
    const ascq_call call = sample_call(sample);
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    recipe.kind = kind;
    assert_int_equal(ascq_generate(&call, &recipe, &sample->options, NULL), ASCQ_OK);
    outcome *golden = sample_run(sample, &sample->options);
    const bool passed = judge_outputs(sample, golden->outputs, false);
    outcome_free(golden);
    sample_free(sample);
    return passed;
}

TEST(an_element_that_may_overflow_counts_as_untested)
{
    assert_true(judge_words(ONE_RANK
                            "a=bfloat16[2,2]{1,1,0x1.8p127,0x1.8p127} b=bfloat16[2,1]{1,1}",
                            "bfloat16[2,1]{2,-7}", NULL));
    assert_true(evidence.outputs[0].tested_share == 0.5);
    assert_true(isinf(verdict.outputs[0].range_width));
    assert_true(warns("wide_ranges"));
    assert_null(strstr(verdict_words(), "must be the golden's"));

    char without_evidence[ASCQ_VERDICT_TEXT_SIZE];
    ascq_verdict_text(&verdict, without_evidence, sizeof without_evidence);
    assert_non_null(strstr(without_evidence, "warning: c: ranges this wide test little"));
}

TEST(exact_sums_demand_the_bits_and_have_no_warning)
{
    assert_true(judge_words(ONE_RANK "a=bfloat16[2,2]{1,1,3,4} b=bfloat16[2,1]{1,1}",
                            "bfloat16[2,1]{2,7}", NULL));
    assert_true(evidence.outputs[0].tested_share == 1);
    assert_int_equal(evidence.warning_count, 0);
    assert_non_null(strstr(verdict_words(), "must be the golden's"));
}

TEST(a_zero_token_does_not_speak_for_the_others)
{
    assert_true(judge_words("flat_quant " IDENTITY "x=bfloat16[2,2,2]{4*0,1,2,3,7}",
                            "int4[2,2,2]{4*0,1,2,3,7}", "float32[2]{0,1}"));
    assert_true(evidence.outputs[0].sampled_ranges);
    assert_null(strstr(verdict_words(), "must be the golden's"));
}

TEST(tokens_outside_the_sample_count_where_a_wide_range_admits_them)
{
    assert_true(judge_words(
        "flat_quant kronecker_p1=bfloat16[2,2]{1,0,0,1} "
        "kronecker_p2=bfloat16[2,2]{4*1} x=bfloat16[2,2,2]{4*0,0x1.8p127,0x1.8p127,1,1}",
        "int4[2,2,2]{4*0,5,-5,0,0}", NULL));
    assert_true(evidence.outputs[0].tested_share <= 0.75);
    assert_true(warns("wide_ranges"));
}

TEST(a_nearly_constant_golden_gets_a_warning)
{
    static const char *const goldens[][3] = {
        {"x=float32[20]{19*0,1}", "int8[20]{19*0,1}", "95 % of it is zero"},
        {"x=float32[20]{10*900,10*-900}", "int8[20]{10*127,10*-128}", "100 % of it is saturated"},
        {"x=float32[20]{18*5,1,2}", "int8[20]{18*5,1,2}", "90 % of it is 5"},
        {"x=float32[1]{0}", "int8[1]{0}", "100 % of it is zero"},
        {"x=float32[20]{17*5,1,2,3}", "int8[20]{17*5,1,2,3}", NULL},
        {"x=float32[1]{5}", "int8[1]{5}", NULL}};
    for (size_t i = 0; i < sizeof goldens / sizeof *goldens; i++) {
        text call = {""};
        text_append(&call, "cast dst_type=int8 %s", goldens[i][0]);
        assert_true(judge_words(call.chars, goldens[i][1], NULL));
        assert_int_equal(warns("constant_golden"), goldens[i][2] != NULL);
        assert_true(!goldens[i][2] || strstr(verdict_words(), goldens[i][2]));
    }
}

TEST(it_is_the_golden_that_is_surveyed_and_not_the_device)
{
    assert_false(
        judge_words("cast dst_type=int8 x=float32[8]{1,2,3,4,5,6,7,7}", "int8[8]{}", NULL));
    assert_true(evidence.outputs[0].commonest_share == 0.25);
    assert_int_equal(evidence.warning_count, 0);
}

TEST(unwritten_rows_are_no_part_of_the_survey)
{
    sample *sample = parse_call("swiglu_group_quant x=float16[64,256]{} group_index=int64[1]{1}");
    const ascq_call call = sample_call(sample);
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    recipe.inputs[2].law = ASCQ_LAW_KEEP;
    assert_int_equal(ascq_generate(&call, &recipe, NULL, NULL), ASCQ_OK);
    outcome *golden = sample_run(sample, &sample->options);
    assert_true(judge_outputs(sample, golden->outputs, false));
    assert_int_equal(evidence.warning_count, 0);
    outcome_free(golden);
    sample_free(sample);

    assert_true(judge_words("swiglu_group_quant x=float16[1,256]{} group_index=int64[1]{0}",
                            "float8_e4m3fn[1,128]{}", NULL));
    assert_true(warns("nothing_judged"));
}

TEST(counts_past_the_last_row_get_a_warning)
{
    static const char *const calls[] = {
        "swiglu_group_quant x=float16[4,256]{} group_index=int64[2]{2,4}",
        "flat_quant soc=ascend910b group_list_type=1 group_list=int64[2]{2,4} " IDENTITY
        "x=bfloat16[4,2,2]{}",
        "swiglu_group_quant x=float16[4,256]{} group_index=int64[2]{2,2}",
        "flat_quant soc=ascend910b group_list=int64[2]{2,4} " IDENTITY "x=bfloat16[4,2,2]{}"};
    for (size_t i = 0; i < 4; i++) {
        sample *sample = parse_call(calls[i]);
        const ascq_call call = sample_call(sample);
        ascq_warning warning;
        assert_int_equal(ascq_input_warning(&call, &sample->options, &warning, NULL), ASCQ_OK);
        assert_string_equal(warning.id, i < 2 ? "running_sums" : "");
        outcome *golden = sample_run(sample, &sample->options);
        assert_true(judge_outputs(sample, golden->outputs, false));
        assert_int_equal(warns("running_sums"), i < 2);
        outcome_free(golden);
        sample_free(sample);
    }
}

TEST(strict_fails_a_pass_only_if_it_has_a_warning)
{
    for (int is_zero = 0; is_zero < 2; is_zero++) {
        sample *sample = parse_call(is_zero ? "cast dst_type=int8 x=float32[2]{}"
                                            : "cast dst_type=int8 x=float32[2]{1,2}");
        const ascq_call call = sample_call(sample);
        outcome *golden = sample_run(sample, &sample->options);
        ascq_check_options strict = ASCQ_CHECK_OPTIONS_INIT;
        strict.strict = true;
        assert_int_equal(ascq_check(&call, golden->outputs, &strict, NULL, &verdict, NULL),
                         ASCQ_OK);
        assert_int_equal(verdict.passed, !is_zero);
        assert_int_equal(strstr(verdict_words(), "FAIL cast: 0 of 2 elements wrong, but") != NULL,
                         is_zero);
        outcome_free(golden);
        sample_free(sample);
    }
}

TEST(seeded_data_of_ordinary_calls_has_no_warning)
{
    static const char *const calls[] = {
        "ascend_quant_v2 x=float16[16,256]{} scale=float16[256]{}",
        "swiglu_group_quant x=bfloat16[32,512]{}",
        "swiglu_group_quant quant_mode=1 round_scale=1 dst_type=float4_e2m1 x=float16[32,512]{}",
        "swiglu_group_quant quant_mode=3 x=float16[32,512]{}",
        ("flat_quant x=bfloat16[32,16,32]{} kronecker_p1=bfloat16[16,16]{} "
         "kronecker_p2=bfloat16[32,32]{}"),
        ("flat_quant dst_dtype=float4_e2m1 x=float16[32,16,32]{} kronecker_p1=float16[16,16]{} "
         "kronecker_p2=float16[32,32]{}"),
        "quant_all_reduce ranks=2 x=int8[4,1024]{} scales=float32[4,8]{}",
        "matmul_all_reduce ranks=8 a=bfloat16[32,512]{} b=bfloat16[512,32]{}",
        "matmul_reduce_scatter ranks=4 a=float16[32,512]{} b=float16[512,32]{}",
        "all_gather_matmul ranks=2 a=bfloat16[32,512]{} b=bfloat16[512,32]{}"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        for (ascq_data_kind kind = ASCQ_DATA_DEFAULT; kind <= ASCQ_DATA_LLM; kind++) {
            assert_true(passes_with_its_golden(calls[i], kind));
            if (evidence.warning_count)
                fail_msg("%s, %s: %s", calls[i], ascq_data_kind_name(kind), verdict_words());
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_element_that_may_overflow_counts_as_untested),
        cmocka_unit_test(exact_sums_demand_the_bits_and_have_no_warning),
        cmocka_unit_test(a_zero_token_does_not_speak_for_the_others),
        cmocka_unit_test(tokens_outside_the_sample_count_where_a_wide_range_admits_them),
        cmocka_unit_test(a_nearly_constant_golden_gets_a_warning),
        cmocka_unit_test(it_is_the_golden_that_is_surveyed_and_not_the_device),
        cmocka_unit_test(unwritten_rows_are_no_part_of_the_survey),
        cmocka_unit_test(counts_past_the_last_row_get_a_warning),
        cmocka_unit_test(strict_fails_a_pass_only_if_it_has_a_warning),
        cmocka_unit_test(seeded_data_of_ordinary_calls_has_no_warning)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
