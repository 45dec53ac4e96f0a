/* Words, plans and verdicts of trans_quant_param, worked out by hand. */
#include "support/expect.h"
#include "support/judged.h"

#define PACK "trans_quant_param "
#define ROUND PACK "round_mode=1 "

TEST(a_word_has_the_truncated_scale_and_bit_46)
{
    expect_outputs(PACK "scale=float32[4]{1,#3F801FFF,#BF803000,#00402FFF}",
                   "uint64[4]{#40003F800000,#40003F800000,#4000BF802000,#400000402000}");
}

TEST(round_mode_1_rounds_ties_to_even_and_may_carry_into_infinity)
{
    expect_outputs(
        ROUND "scale=float32[5]{#3F801000,#3F801001,#BF803000,#3F802FFF,#7F7FF000}",
        "uint64[5]{#40003F800000,#40003F802000,#4000BF804000,#40003F802000,#40007F800000}");
}

TEST(round_mode_1_flushes_subnormals_and_leaves_nans)
{
    expect_outputs(ROUND "scale=float32[3]{#007FFFFF,#80400000,#7FFFFFFF}",
                   "uint64[3]{#400000000000,#400080000000,#40007FFFE000}");
}

TEST(a_nan_with_a_low_payload_becomes_infinity_in_both_modes)
{
    expect_outputs(PACK "scale=float32[1]{#7F801FFF}", "uint64[1]{#40007F800000}");
    expect_outputs(ROUND "scale=float32[1]{#FF801FFF}", "uint64[1]{#4000FF800000}");
}

TEST(the_offset_is_rounded_to_even_and_clamped_to_nine_bits)
{
    expect_outputs(PACK "scale=float32[1]{0} offset=float32[7]{0.5,1.5,-1,255.5,-inf,nan,3e9}",
                   "uint64[7]{#400000000000,#404000000000,#7FE000000000,#5FE000000000,"
                   "#600000000000,#400000000000,#5FE000000000}");
}

TEST(the_shapes_are_broadcast)
{
    expect_outputs(PACK "soc=ascend950 scale=float32[2,1]{1,2} offset=float32[1]{1}",
                   "uint64[2,1]{#40203F800000,#402040000000}");
    expect_shapes(PACK "scale=float32[4] offset=float32[1,1]", "uint64[1,4]");
    expect_shapes(PACK "scale=float32[1,1] offset=float32[4]", "uint64[1,4]");
    expect_key(PACK "scale=float32[4]", 0, "TransQuantParamV2");
}

TEST(refusals_name_the_argument)
{
    expect_refusal(PACK "scale=bfloat16[4]", "scale is bfloat16");
    expect_refusal(PACK "scale=float32[0]", "not empty");
    expect_refusal(PACK "scale=float32[2,4]", "on ascend950 [g, n]");
    expect_refusal(PACK "scale=float32[4] offset=float32[3]", "offset is [3]");
    expect_refusal(PACK "soc=ascend950 scale=float32[2,4] offset=float32[4]", "one element");
    expect_refusal(PACK "soc=ascend950 scale=float32[1] offset=float32[2,1]", "offset is [2, 1]");
    expect_refusal(PACK "scale=float32[4] round_mode=2", "round_mode is 2");
    expect_refusal(PACK "scale=float32[4] soc=ascend310p", "soc is ascend310p");
}

TEST(each_of_the_64_bits_is_judged_even_in_a_nan)
{
    for (int bit = 0; bit < 64; bit++) {
        text word = {""};
        text_append(&word, "uint64[1]{#%llX}", 0x40007FC00000ULL ^ 1ULL << bit);
        assert_false(judge_words(PACK "scale=float32[1]{#7FC00000}", word.chars, NULL));
        assert_int_equal(verdict.outputs[0].first.index[1], bit / 32);
    }
    assert_true(judge_words(PACK "scale=float32[1]{#7FC00000}", "uint64[1]{#40007FC00000}", NULL));
}

TEST(a_finding_shows_both_words_with_their_scales_and_offsets)
{
    assert_false(judge_words(PACK "scale=float32[1]{0.5} offset=float32[1]{-1.5}",
                             "uint64[1]{#7FE03F000000}", NULL));
    assert_string_equal(
        verdict.outputs[0].first.inputs,
        "scale = 0.5, offset = -1.5; the device's word is 0x00007FE03F000000 "
        "(scale 0.5, offset -1); the golden word is 0x00007FC03F000000 (scale 0.5, offset -2)");
}

static void expect_cause(const char *call, const char *words, const char *id)
{
    assert_false(judge_words(call, words, NULL));
    assert_string_equal(first_hypothesis(), id);
}

#define SCALES "scale=float32[2]{#3F801000,#3F803800} "

TEST(bugs_of_the_scale_are_named)
{
    expect_cause(ROUND SCALES, "uint64[2]{#40003F800000,#40003F802000}", "truncated_scale");
    expect_cause(PACK SCALES, "uint64[2]{#40003F800000,#40003F804000}", "rounded_scale");
    expect_cause(ROUND SCALES, "uint64[2]{#40003F802000,#40003F804000}", "rounded_scale");
    expect_cause(PACK SCALES, "uint64[2]{#40003F801000,#40003F803800}", "untruncated_scale");
    expect_cause(PACK SCALES, "uint64[2]{#3F800000,#3F802000}", "missing_sign_bit");
    expect_cause(PACK SCALES, "uint64[2]{2*#40003F800000}", "wrong_broadcast");
}

#define OFFSETS PACK "scale=float32[1]{1} offset=float32[4]{2.5,257,2.5,257}"
#define TWICE(words) "uint64[4]{" words "," words "}"

TEST(bugs_of_the_offset_are_named)
{
    expect_cause(OFFSETS, TWICE("2*#40003F800000"), "missing_offset");
    expect_cause(OFFSETS, TWICE("#40603F800000,#5FE03F800000"), "offset_rounding");
    expect_cause(OFFSETS, TWICE("#40403F800000,#60203F800000"), "unclamped_offset");
    expect_cause(OFFSETS, TWICE("#40403F800000,#4FE03F800000"), "unclamped_offset");
    expect_cause(OFFSETS, TWICE("2*#40403F800000"), "wrong_broadcast");
    expect_cause(OFFSETS, "uint64[4]{#40403F800000,#5FE000000000,#404000000000,#5FE000000000}",
                 "wrong_broadcast");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_word_has_the_truncated_scale_and_bit_46),
        cmocka_unit_test(round_mode_1_rounds_ties_to_even_and_may_carry_into_infinity),
        cmocka_unit_test(round_mode_1_flushes_subnormals_and_leaves_nans),
        cmocka_unit_test(a_nan_with_a_low_payload_becomes_infinity_in_both_modes),
        cmocka_unit_test(the_offset_is_rounded_to_even_and_clamped_to_nine_bits),
        cmocka_unit_test(the_shapes_are_broadcast),
        cmocka_unit_test(refusals_name_the_argument),
        cmocka_unit_test(each_of_the_64_bits_is_judged_even_in_a_nan),
        cmocka_unit_test(a_finding_shows_both_words_with_their_scales_and_offsets),
        cmocka_unit_test(bugs_of_the_scale_are_named),
        cmocka_unit_test(bugs_of_the_offset_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
