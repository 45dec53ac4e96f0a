/* What a verdict says, and what ascq_check refuses. */
#include "support/judged.h"
#include "support/testing.h"

#include <string.h>

TEST(a_report_has_the_first_and_the_worst_error_and_their_cause)
{
    judge_words(
        "ascend_quant_v2 x=float16[2,2]{1,2,3,4} scale=float16[2]{1,2} offset=float16[2]{1,5}",
        "int8[2,2]{1,4,3,8}", NULL);
    assert_string_equal(
        verdict_words(),
        "FAIL ascend_quant_v2: 4 of 4 elements wrong\n"
        "y, int8 [2, 2]: 0 identical, 0 admissible, 4 wrong\n"
        "  failed test: range\n"
        "  where: throughout\n"
        "  first: y[0, 0] is 1 (0x01), golden 2 (0x02), range [2, 2]\n"
        "         from x = 1, scale = 1, offset = 1, so 2 is cast\n"
        "  worst: y[0, 1] is 4 (0x04), golden 9 (0x09), range [9, 9]\n"
        "         from x = 2, scale = 2, offset = 5, so 9 is cast\n"
        "likely cause: the offset is missing [missing_offset]; explains 100 % of the errors\n");
    char cut[5];
    assert_int_equal(ascq_verdict_text(&verdict, cut, sizeof cut), strlen(verdict_words()));
    assert_string_equal(cut, "FAIL");
}

TEST(a_bug_is_not_named_if_its_errors_are_absent)
{
    const char *call = "cast dst_type=int8 x=float32[48]{8*0.5,8*2.5,8*4.5,8*-2.5,8*-1.5,8*1.25}";
    judge_words(call, "int8[48]{8*1,8*3,8*5,8*-2,8*-1,8*1}", NULL);
    assert_string_equal(first_hypothesis(), "floor_half");
    judge_words(call, "int8[48]{8*1,8*3,8*5,8*-3,8*-2,8*1}", NULL);
    assert_string_equal(first_hypothesis(), "rounding_mode");
    assert_false(judge_words(call, "int8[48]{1,7*0,3,7*2,5,7*4,16*-2,8*1}", NULL));
    assert_int_equal(verdict.hypothesis_count, 0);
}

TEST(errors_are_placed_in_words)
{
    const char *call = "cast dst_type=int8 x=float16[4,64]{256*1}";
    judge_words(call, "int8[4,64]{64*1,64*0,128*1}", NULL);
    assert_string_equal(verdict.outputs[0].where, "in row 1; each wrong value is 0");
    assert_string_equal(first_hypothesis(), "unwritten_region");
    assert_int_equal(verdict.outputs[0].map[1][63], ASCQ_WRONG);
    assert_int_equal(verdict.outputs[0].map[2][0], ASCQ_IDENTICAL);
    judge_words(call, "int8[4,64]{61*1,3*2,61*1,3*2,61*1,3*2,61*1,3*2}", NULL);
    assert_string_equal(verdict.outputs[0].where,
                        "in a tail: the last 3 columns; each wrong value is 2");
    judge_words("cast dst_type=int8 x=float16[256]{}", "int8[256]{32*0,32*1,64*0,32*1,64*0,32*1}",
                NULL);
    assert_string_equal(
        verdict.outputs[0].where,
        "in 1 of every 3 blocks of 32 elements, from block 1; each wrong value is 1");
    judge_words("matmul_all_reduce ranks=3 a=float16[1,1]{1} b=float16[1,1]{1}",
                "float16[1,1]{3|3|2}", NULL);
    assert_string_equal(verdict.outputs[0].where, "throughout, only on rank 2");
    assert_string_equal(first_hypothesis(), "missing_rank");
}

TEST(an_output_that_is_not_in_fractals_is_said_to_be_in_nd)
{
    sample *sample =
        parse_call("ascend_quant_v2 dst_type=int4 x=float32[2,16,128]nz{} scale=float32[1]{}");
    const ascq_call call = sample_call(sample);
    assert_int_equal(ascq_generate(&call, NULL, &sample->options, NULL), ASCQ_OK);
    outcome *device = sample_run(sample, &sample->options);
    ascq_tensor *y = device->tensors[0];
    ascq_tensor plain = *y;
    plain.layout = ASCQ_ND;
    plain.data = pool_take(&sample->memory, y->bytes);
    assert_int_equal(ascq_convert_layout(y, &plain, 0, NULL), ASCQ_OK);
    memcpy(y->data, plain.data, y->bytes);
    assert_false(judge_outputs(sample, device->outputs, false));
    assert_string_equal(verdict.hypotheses[0].words, "y is written as ND, not as FRACTAL_NZ");
    outcome_free(device);
    sample_free(sample);
}

TEST(a_rank_that_is_not_given_is_listed_as_unchecked)
{
    assert_true(
        judge_words("matmul_all_reduce ranks=3 only_rank=2 a=float16[1,1]{1} b=float16[1,1]{1}",
                    "float16[1,1]{0|0|3}", NULL));
    assert_non_null(strstr(verdict_words(), "unchecked ranks: 0-1\n"));
}

TEST(no_output_or_a_short_one_is_refused)
{
    sample *sample = parse_call("cast dst_type=int8 x=float16[4]{}");
    const ascq_call call = sample_call(sample);
    const ascq_tensor y = ascq_vector(ASCQ_INT8, 4, "", 1);
    const ascq_tensor *actual[] = {NULL};
    assert_int_equal(ascq_check(&call, actual, NULL, NULL, &verdict, NULL), ASCQ_INVALID);
    actual[0] = &y;
    assert_int_equal(ascq_check(&call, actual, NULL, NULL, &verdict, NULL), ASCQ_INVALID);
    assert_false(verdict.passed);
    assert_int_equal(ascq_check(&call, actual, NULL, NULL, NULL, NULL), ASCQ_INVALID);
    sample_free(sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_has_the_first_and_the_worst_error_and_their_cause),
        cmocka_unit_test(a_bug_is_not_named_if_its_errors_are_absent),
        cmocka_unit_test(errors_are_placed_in_words),
        cmocka_unit_test(an_output_that_is_not_in_fractals_is_said_to_be_in_nd),
        cmocka_unit_test(a_rank_that_is_not_given_is_listed_as_unchecked),
        cmocka_unit_test(no_output_or_a_short_one_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
