/* Verdicts on the operators whose list has a matmul. */
#include "ascq/generate.h"
#include "core/cpu.h"
#include "core/tensor.h"
#include "support/judged.h"
#include "support/testing.h"

/* Folded gives 2^-17 in both rows, and chained 3 * 2^-18. */
#define TWO_ORDERS                                                                                 \
    "quant_matmul dtype=bfloat16 x1=int8[2,1]{3,3} x2=int8[1,1]{1} "                               \
    "scale=float32[1]{0x1.000002p0} "                                                              \
    "pertoken_scale=float32[2]{21,21} bias=float32[1]{-63} "
#define CHAINED "bfloat16[2,1]{2*0x3p-18}"

TEST(the_910b_may_take_either_order_but_for_all_of_y)
{
    assert_true(judge_words(TWO_ORDERS, "bfloat16[2,1]{2*0x1p-17}", NULL));
    assert_int_equal(verdict.outputs[0].identical, 2);
    assert_true(judge_words(TWO_ORDERS, CHAINED, NULL));
    assert_int_equal(verdict.outputs[0].admissible, 2);
    assert_false(judge_words(TWO_ORDERS, "bfloat16[2,1]{0x1p-17,0x3p-18}", NULL));
    assert_int_equal(verdict.outputs[0].wrong, 1);
    assert_false(judge_words(TWO_ORDERS "soc=ascend950", "bfloat16[2,1]{2*0x1p-17}", NULL));
}

TEST(an_order_that_is_given_is_demanded)
{
    assert_false(judge_words(TWO_ORDERS "scale_order=folded", CHAINED, NULL));
    assert_string_equal(first_hypothesis(), "other_scale_order");
}

TEST(errors_beside_the_other_order_are_counted_from_that_order)
{
    assert_false(judge_words(TWO_ORDERS "x1=int8[3,1]{3,3,3} pertoken_scale=float32[3]{3*21}",
                             "bfloat16[3,1]{2*0x3p-18,7}", NULL));
    assert_int_equal(verdict.outputs[0].wrong, 1);
    assert_int_equal(verdict.outputs[0].admissible, 2);
}

TEST(a_mixture_of_orders_is_named_and_the_other_order_alone_is_not)
{
    assert_false(judge_words(TWO_ORDERS "x1=int8[3,1]{3,3,3} pertoken_scale=float32[3]{3*21}",
                             "bfloat16[3,1]{2*0x1p-17,0x3p-18}", NULL));
    assert_string_equal(first_hypothesis(), "mixed_scale_orders");
    assert_null(strstr(verdict_words(), "other_scale_order"));
}

TEST(integers_demand_their_bits)
{
#define RAW                                                                                        \
    "quant_matmul dtype=int32 scale=float32[1]{1} x1=int8[1,1041]{1041*127} "                      \
    "x2=int8[1041,1]{1041*127}"
    assert_true(judge_words(RAW, "int32[1,1]{#1003311}", NULL));
    assert_false(judge_words(RAW, "int32[1,1]{#1003310}", NULL));
}

TEST(only_the_950_with_one_scale_may_overflow_in_fixpipe)
{
#define LARGE                                                                                      \
    "quant_matmul dtype=float16 x1=int8[1,1]{127} x2=int8[1,2]{127,127} "                          \
    "scale=uint64[1]{#41000000} "
    assert_true(judge_words(LARGE "soc=ascend950", "float16[1,2]{inf,inf}", NULL));
    assert_false(judge_words(LARGE "soc=ascend950", "float16[1,2]{inf,65504}", NULL));
    assert_false(judge_words(LARGE "soc=ascend950 scale=uint64[2]{2*#41000000}",
                             "float16[1,2]{inf,inf}", NULL));
    assert_false(judge_words(LARGE, "float16[1,2]{inf,inf}", NULL));
    assert_non_null(strstr(verdict.inferred_step, "saturates"));
}

TEST(a_multiplier_outside_the_contract_allows_anything_and_warns)
{
#define SUBNORMAL                                                                                  \
    "quant_matmul dtype=float16 x1=int8[1,1]{1} x2=int8[1,2]{1,1} "                                \
    "scale=uint64[2]{#00400000,#3F800000}"
    assert_true(judge_words(SUBNORMAL, "float16[1,2]{5,1}", NULL));
    assert_string_equal(evidence.warnings[0].id, "wide_ranges");
    assert_false(judge_words(SUBNORMAL, "float16[1,2]{5,2}", NULL));
}

TEST(rows_after_the_last_group_are_not_judged)
{
#define GROUPS                                                                                     \
    "grouped_matmul split_item=2 group_type=0 x=float16[3,1]{1,2,3} weight=float16[2,1,1]{1,10} "  \
    "group_list=int64[2]{1,2}"
    assert_true(judge_words(GROUPS, "float16[3,1]{1,20,nan}", NULL));
    assert_int_equal(verdict.outputs[0].not_judged, 1);
    assert_false(judge_words(GROUPS, "float16[3,1]{1,2,0}", NULL));
}

#define MX                                                                                         \
    "quant_matmul soc=ascend950 dtype=float32 group_size=4295032864 "                              \
    "pertoken_scale=float8_e8m0[1,1,2]{1,1} scale=float8_e8m0[1,1,2]{1,1} "

TEST(a_bias_may_be_absorbed_like_any_term_unless_the_sum_is_exact)
{
#define CANCELS MX "x1=float8_e5m2[1,2]{32768,-32768} x2=float8_e5m2[2,1]{32768,32768} "
    assert_true(judge_words(CANCELS "bias=float32[1]{1}", "float32[1,1]{0}", NULL));
    assert_false(judge_words(CANCELS "bias=float32[1]{1}", "float32[1,1]{4096}", NULL));
    assert_false(judge_words(CANCELS "bias=float32[1]{128}", "float32[1,1]{0}", NULL));
}

TEST(mx_may_give_what_its_docs_say_of_infinities_and_spare_scales)
{
#define INFINITE MX "x2=float8_e5m2[2,1]{1,1} "
    assert_true(judge_words(INFINITE "x1=float8_e5m2[1,2]{inf,-inf}", "float32[1,1]{inf}", NULL));
    assert_false(judge_words(INFINITE "x1=float8_e5m2[1,2]{inf,nan}", "float32[1,1]{inf}", NULL));
    assert_false(judge_words(INFINITE "x1=float8_e5m2[1,2]{inf,1}", "float32[1,1]{nan}", NULL));
    assert_false(judge_words(INFINITE "x1=float8_e5m2[1,2]{1,1}", "float32[1,1]{nan}", NULL));
    assert_true(judge_words(INFINITE "x1=float8_e5m2[1,2]{1,1} scale=float8_e8m0[1,1,2]{1,#FF}",
                            "float32[1,1]{nan}", NULL));
}

TEST(a_scaled_element_past_float32_still_has_a_range)
{
#define HUGE_BY_TINY                                                                               \
    MX "x1=float8_e4m3fn[1,1]{448} x2=float8_e4m3fn[1,1]{1} "                                      \
       "pertoken_scale=float8_e8m0[1,1,2]{#FE} scale=float8_e8m0[1,1,2]{#00}"
    assert_false(judge_words(HUGE_BY_TINY, "float32[1,1]{449}", NULL));
    assert_false(judge_words(HUGE_BY_TINY, "float32[1,1]{0}", NULL));
    /* 448 * 2^-16, and 2^-22 more: the range is as narrow as the one term is small. */
    assert_false(judge_words(HUGE_BY_TINY " x2=float8_e5m2[1,1]{0x1p-16}",
                             "float32[1,1]{0x1.c004p-8}", NULL));
}

TEST(blocks_keep_their_order_where_their_sums_are_exact)
{
#define BLOCKS                                                                                     \
    "quant_matmul soc=ascend950 dtype=float32 group_size=4303356032 "                              \
    "x1=hifloat8[1,257]{1,127*0,1,127*0,1} "                                                       \
    "x2=hifloat8[257,1]{1,127*0,1,127*0,1} scale=float32[3,1]{1,1,1} "                             \
    "pertoken_scale=float32[1,3]{0x1p24,1,1}"
    assert_true(judge_words(BLOCKS, "float32[1,1]{0x1p24}", NULL));
    assert_false(judge_words(BLOCKS, "float32[1,1]{16777218}", NULL));
}

static void expect_cause(const char *id, const char *call, const char *y, const char *y_scale)
{
    assert_false(judge_words(call, y, y_scale));
    assert_string_equal(first_hypothesis(), id);
}

TEST(the_weight_of_another_expert_or_batch_is_named)
{
    expect_cause("wrong_weight",
                 "grouped_matmul split_item=2 group_type=0 x=float16[3,1]{1,2,3} "
                 "weight=float16[3,1,1]{5,7,11} group_list=int64[3]{1,2,3}",
                 "float16[3,1]{7,22,15}", NULL);
    expect_cause("wrong_weight",
                 "quant_matmul dtype=int32 scale=float32[1]{1} x1=int8[3,1,1]{1,2,3} "
                 "x2=int8[3,1,1]{5,7,11}",
                 "int32[3,1,1]{5,10,15}", NULL);
}

/* v is 0.5, 2.5, -0.5, -2.5 and 0.25, and the offset is 1. */
TEST(fixpipe_rounds_to_int8_before_its_offset_and_so_do_its_bugs)
{
#define TIES                                                                                       \
    "quant_matmul dtype=int8 x1=int8[1,1]{1} x2=int8[1,20]{4*2,4*10,4*-2,4*-10,4*1} "              \
    "scale=uint64[1]{#40203E800000}"
    assert_true(judge_words(TIES, "int8[1,20]{4*1,4*3,4*1,4*-1,4*1}", NULL));
    expect_cause("rounding_mode", TIES, "int8[1,20]{4*2,4*4,4*0,4*-2,4*1}", NULL);
    expect_cause("floor_half", TIES, "int8[1,20]{4*2,4*4,4*1,4*-1,4*1}", NULL);
}

TEST(misread_mx_operands_and_scales_are_named)
{
#define TWO_BLOCKS                                                                                 \
    MX "x1=float8_e4m3fn[1,33]{1,31*0,1} x2=float8_e4m3fn[33,3]{1,1,1,93*0,1,1,1} "                \
       "scale=float8_e8m0[1,3,2]{1,2,4,8,16,32}"
    assert_true(judge_words(TWO_BLOCKS, "float32[1,3]{3,12,48}", NULL));
    expect_cause("unpaired_scales", TWO_BLOCKS, "float32[1,3]{9,18,36}", NULL);
    /* As [3, 33], the lines have ones at 0, 1 and 2; nowhere; and at 30, 31 and 32. */
    expect_cause("transposed_operand", TWO_BLOCKS, "float32[1,3]{1,0,32}", NULL);
}

/* 2048 + 1 stays 2048 in 16 bits, which do hold the whole sum. */
TEST(a_narrow_accumulator_is_named_under_block_scales)
{
    expect_cause("accumulator_16bit",
                 "quant_matmul soc=ascend950 dtype=float32 group_size=4303356032 "
                 "x1=float8_e5m2[1,17]{17*1} x2=float8_e5m2[17,2]{2048,-2048,32*1} "
                 "scale=float32[1,1]{3} pertoken_scale=float32[1,1]{1}",
                 "float32[1,2]{6144,-6096}", NULL);
}

/* The gates are so large that their sigmoid is 1, and so v is a * b. */
TEST(a_scale_that_the_call_must_give_can_be_missing_or_truncated_too)
{
#define GATED                                                                                      \
    "grouped_matmul_swiglu_quant no_hardware_limits=1 group_list=int64[1]{2} x=int8[2,1]{1,2} "    \
    "weight=int8[1,1,2]{127,1} x_scale=float32[2]{2,4} weight_scale=float32[1,2]{1,1} "
    assert_true(judge_words(GATED, "int8[2,1]{127,127}", "float32[2]{4,64}"));
    expect_cause("missing_scale", GATED, "int8[2,1]{127,127}", "float32[2]{1,4}");
    expect_cause("truncated_scale", GATED "weight_scale=float32[1,2]{0x1.003p0,0x1.003p0}",
                 "int8[2,1]{127,127}", "float32[2]{4,64}");
}

/* The row's v is 127 * 127, 127 * 2.75 and 127 * 0.75. */
TEST(a_cast_that_wraps_can_have_another_rounding_mode)
{
#define WRAPS                                                                                      \
    "grouped_matmul_swiglu_quant soc=ascend950 group_list=int64[1]{1} x=int8[1,1]{1} "             \
    "weight=int8[1,1,18]{9*127,127,6*11,2*3} x_scale=float32[1]{1} "                               \
    "weight_scale=float32[1,18]{10*1,8*0.25}"
    assert_true(judge_words(WRAPS, "int8[1,9]{127,6*3,2*1}", "float32[1]{127}"));
    expect_cause("rounding_mode", WRAPS, "int8[1,9]{127,6*2,2*0}", "float32[1]{127}");
}

/* 3 * (1 + 2^-23) rounds up by 2^-23 before the bias cancels the rest. */
TEST(a_fused_bias_is_named_across_the_copy_that_clears_a_sign)
{
#define LATE_BIAS                                                                                  \
    "quant_matmul dtype=bfloat16 x1=int8[1,1]{3} x2=int8[1,1]{1} scale=float32[1]{0x1.000002p0} "  \
    "bias=float32[1]{-3}"
    assert_true(judge_words(LATE_BIAS, "bfloat16[1,1]{0x4p-23}", NULL));
    expect_cause("fused_multiply_add", LATE_BIAS, "bfloat16[1,1]{0x3p-23}", NULL);
}

TEST(only_a_nan_scale_makes_a_nan_rest_on_that_inference)
{
#define EXPERT                                                                                     \
    "grouped_matmul soc=ascend950 split_item=2 group_type=0 output_dtype=float32 "                 \
    "group_list=int64[1]{1} x=float8_e5m2[1,1]{1} weight=float8_e5m2[1,1,1]{1} "                   \
    "per_token_scale=float8_e8m0[1,1,2]{1,1} scale=float8_e8m0[1,1,1,2]{#FF,1}"
    assert_false(judge_words(EXPERT, "float32[1,1]{1}", NULL));
    assert_non_null(strstr(verdict.inferred_step, "255"));
    assert_false(
        judge_words(MX "x1=float8_e5m2[1,1]{nan} x2=float8_e5m2[1,1]{1}", "float32[1,1]{1}", NULL));
    assert_null(strstr(verdict_words(), "255"));
}

/* The first 256 terms, and the first block, are exact. With the last they are not, or still are. */
TEST(a_sum_is_free_to_round_only_if_its_last_terms_let_it)
{
    static const char *const scales[] = {
        "scale=float32[1]{1} pertoken_scale=float32[1]{1}",
        "scale=float32[3,1]{3*1} pertoken_scale=float32[1,3]{3*1} group_size=4303356032"};
    for (size_t i = 0; i < 2 * COUNT_OF(scales); i++) {
        text call = {""};
        text_append(&call,
                    "quant_matmul soc=ascend950 dtype=float32 %s x1=float8_e5m2[1,258]{256*1,%s} "
                    "x2=float8_e5m2[258,1]{256*1,4096,1}",
                    scales[i / 2], i % 2 ? "1,0x1p-16" : "1,0");
        assert_int_equal(judge_words(call.chars, "float32[1,1]{0x1.100002p12}", NULL), i % 2);
        assert_false(judge_words(call.chars, "float32[1,1]{4353}", NULL));
    }
}

TEST(the_width_of_equal_sums_is_that_of_the_range_which_an_error_shows)
{
    assert_false(judge_words(
        MX
        "x1=float8_e5m2[1,2]{4096,0x1p-16} x2=float8_e5m2[2,2]{4*1} scale=float8_e8m0[1,2,2]{4*1}",
        "float32[1,2]{5000,4096}", NULL));
    const ascq_finding *error = &verdict.outputs[0].first;
    /* The ends are rounded to float32, and lie a few ulps apart. */
    assert_float_equal(verdict.outputs[0].range_width * 4096 / (error->high - error->low), 0.5,
                       0.05);
}

/* The sum is 8.5 and a little, in units of the least subnormal. */
TEST(a_sum_under_block_scales_may_round_either_way_among_the_subnormals)
{
    static const char call[] = "quant_matmul soc=ascend950 dtype=float32 group_size=4303356032 "
                               "scale=float32[1,1]{0x1p-75} "
                               "pertoken_scale=float32[1,1]{0x1p-74} "
                               "x1=float8_e5m2[1,3]{8,0.5,0x1p-16} x2=float8_e5m2[3,1]{1,1,0x1p-8}";
    assert_true(judge_words(call, "float32[1,1]{#8}", NULL));
    assert_true(judge_words(call, "float32[1,1]{#9}", NULL));
    assert_false(judge_words(call, "float32[1,1]{#10}", NULL));
}

static void expect_only_the_last_to_be_wrong(const sample *sample, const outcome *device)
{
    const ascq_tensor *y = device->tensors[0];
    ((uint8_t *)y->data)[y->bytes - 1] ^= 0x20;
    assert_false(judge_outputs(sample, device->outputs, false));
    assert_int_equal(verdict.outputs[0].wrong, 1);
}

/* These have several patches of ranges, and a K past the terms that the cheap test takes. */
TEST(sums_in_float32_pass_where_one_wrong_element_does_not)
{
    static const char *const calls[] = {
        "quant_matmul soc=ascend950 dtype=float32 group_size=4295032864 x1=float8_e5m2[260,320]{} "
        "x2=float8_e5m2[320,264]{} "
        "pertoken_scale=float8_e8m0[260,5,2]{} scale=float8_e8m0[5,264,2]{} bias=float32[264]{}",
        "quant_matmul soc=ascend950 dtype=float32 group_size=4303356032 x1=float8_e5m2[20,320]{} "
        "x2=float8_e5m2[320,264]{} "
        "pertoken_scale=float32[20,3]{} scale=float32[3,3]{}",
        "grouped_matmul_swiglu_quant soc=ascend950 x=float8_e5m2[20,320]{} "
        "weight=float8_e5m2[2,320,528]{} "
        "group_list=int64[2]{} weight_scale=float32[2,528]{} x_scale=float32[20]{}"};
    int64_t admissible = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i += THINNING) {
        sample *sample = parse_call(calls[i]);
        const ascq_call call = sample_call(sample);
        assert_int_equal(ascq_generate(&call, NULL, &sample->options, NULL), ASCQ_OK);
        assert_int_equal(ascq_attrs_set(sample->op, &sample->attrs, "accumulate", "float32", NULL),
                         ASCQ_OK);
        outcome *device = sample_run(sample, &sample->options);
        assert_true(judge_outputs(sample, device->outputs, false));
        admissible += verdict.outputs[0].admissible + verdict.outputs[1].admissible;
        expect_only_the_last_to_be_wrong(sample, device);
        outcome_free(device);
        sample_free(sample);
    }
    /* The reference adds exactly, whatever `accumulate` says. */
    assert_true(admissible > 0 || !(cpu_has(ASCQ_AVX2) || cpu_has(ASCQ_NEON)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_910b_may_take_either_order_but_for_all_of_y),
        cmocka_unit_test(an_order_that_is_given_is_demanded),
        cmocka_unit_test(errors_beside_the_other_order_are_counted_from_that_order),
        cmocka_unit_test(a_mixture_of_orders_is_named_and_the_other_order_alone_is_not),
        cmocka_unit_test(integers_demand_their_bits),
        cmocka_unit_test(only_the_950_with_one_scale_may_overflow_in_fixpipe),
        cmocka_unit_test(a_multiplier_outside_the_contract_allows_anything_and_warns),
        cmocka_unit_test(rows_after_the_last_group_are_not_judged),
        cmocka_unit_test(a_bias_may_be_absorbed_like_any_term_unless_the_sum_is_exact),
        cmocka_unit_test(mx_may_give_what_its_docs_say_of_infinities_and_spare_scales),
        cmocka_unit_test(a_scaled_element_past_float32_still_has_a_range),
        cmocka_unit_test(blocks_keep_their_order_where_their_sums_are_exact),
        cmocka_unit_test(the_weight_of_another_expert_or_batch_is_named),
        cmocka_unit_test(fixpipe_rounds_to_int8_before_its_offset_and_so_do_its_bugs),
        cmocka_unit_test(misread_mx_operands_and_scales_are_named),
        cmocka_unit_test(a_narrow_accumulator_is_named_under_block_scales),
        cmocka_unit_test(a_scale_that_the_call_must_give_can_be_missing_or_truncated_too),
        cmocka_unit_test(a_cast_that_wraps_can_have_another_rounding_mode),
        cmocka_unit_test(a_fused_bias_is_named_across_the_copy_that_clears_a_sign),
        cmocka_unit_test(only_a_nan_scale_makes_a_nan_rest_on_that_inference),
        cmocka_unit_test(a_sum_is_free_to_round_only_if_its_last_terms_let_it),
        cmocka_unit_test(a_sum_under_block_scales_may_round_either_way_among_the_subnormals),
        cmocka_unit_test(the_width_of_equal_sums_is_that_of_the_range_which_an_error_shows),
        cmocka_unit_test(sums_in_float32_pass_where_one_wrong_element_does_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
