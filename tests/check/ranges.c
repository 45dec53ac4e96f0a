/* Ranges that were worked out on paper. For a >= 20, exp(-a) + 1 is 1, so the gate is a, 1 ulp up
 * or down. */
#include "range/sums.h"
#include "support/judged.h"
#include "support/testing.h"

#include <math.h>

static void assert_first_range(int output, double low, double high)
{
    assert_false(verdict.passed);
    assert_true(verdict.outputs[output].first.low == low);
    assert_true(verdict.outputs[output].first.high == high);
}

TEST(a_cast_has_only_the_goldens_bits_but_any_nan)
{
    const char *call = "cast dst_type=float16 x=float32[2]{0,#7FC00000}";
    assert_true(judge_words(call, "float16[2]{0,#FC01}", NULL));
    assert_int_equal(verdict.outputs[0].identical, 2);
    assert_false(judge_words(call, "float16[2]{#8000,#7E00}", NULL));
    assert_false(judge_words(call, "float16[2]{0,#7C00}", NULL));
}

TEST(another_order_of_ranks_fails_quant_all_reduce)
{
    /* 2^24 + 1 - 2^24 is 0 from rank 0, and 1 from the others. */
    const char *call = "quant_all_reduce ranks=3 no_hardware_limits=1 output_dtype=float32 "
                       "x=int8[1,1]{1|1|-1} scales=float32[1,1]{16777216|1|16777216}";
    assert_true(judge_words(call, "float32[1,1]{0|1|1}", NULL));
    assert_false(judge_words(call, "float32[1,1]{0|0|0}", NULL));
    assert_string_equal(first_hypothesis(), "rank_order");
}

#define STATIC "swiglu_group_quant quant_mode=2 no_hardware_limits=1 scale=float32[1]{1} "

TEST(a_division_moves_a_tie_but_nothing_two_ulps_from_it)
{
    /* HiFloat8 has 32 and 40. */
    assert_true(judge_words(STATIC "x=float32[2]{36,1}", "hifloat8[1]{32}", NULL));
    assert_int_equal(verdict.outputs[0].admissible, 1);
    judge_words(STATIC "x=float32[2]{36,1}", "hifloat8[1]{48}", NULL);
    assert_first_range(0, 32, 40);
    judge_words(STATIC "x=float32[2]{#42100001,1}", "hifloat8[1]{32}", NULL);
    assert_first_range(0, 40, 40);
    assert_true(judge_words(STATIC "x=float32[2]{#420FFFFF,1}", "hifloat8[1]{40}", NULL));
    judge_words(STATIC "x=float32[2]{#420FFFFE,1}", "hifloat8[1]{40}", NULL);
    assert_first_range(0, 32, 32);
}

TEST(a_subnormal_may_be_flushed_and_a_normal_may_not)
{
    /* 2^-127 / 2 * 2^127, and 2^-124 / 2 * 2^123. */
    assert_true(judge_words(STATIC "x=float32[2]{#00400000,#7F000000}", "hifloat8[1]{0}", NULL));
    judge_words(STATIC "x=float32[2]{#01800000,#7D000000}", "hifloat8[1]{0}", NULL);
    assert_first_range(0, 0.25, 0.25);
}

#define MX "swiglu_group_quant quant_mode=1 round_scale=1 no_hardware_limits=1 "

TEST(data_is_judged_under_the_devices_scale)
{
    /* The amax is 448, where the scale steps from 1 to 2. */
    const char *call = MX "x=float16[1,4]{28,32,16,1}";
    const char *under_1 = "float8_e4m3fn[1,2]{448,32}";
    const char *under_2 = "float8_e4m3fn[1,2]{224,16}";
    assert_true(judge_words(call, under_1, "float8_e8m0[1,1,2]{#7F,#0}"));
    assert_true(judge_words(call, under_2, "float8_e8m0[1,1,2]{#80,#0}"));
    assert_false(judge_words(call, under_1, "float8_e8m0[1,1,2]{#80,#0}"));
    assert_false(judge_words(call, under_2, "float8_e8m0[1,1,2]{#7F,#0}"));
    assert_false(judge_words(call, under_1, "float8_e8m0[1,1,2]{#7F,#1}"));
    assert_true(judge_words(call, under_2, NULL));
    assert_int_equal(verdict.outputs[1].checked_ranks, 0);
    assert_false(judge_words(call, "float8_e4m3fn[1,2]{112,8}", NULL));
    judge_words(call, NULL, "float8_e8m0[1,1,2]{#81,#0}");
    assert_first_range(1, 1, 2);
}

TEST(a_block_scale_moves_as_far_as_its_amax)
{
    /* The amax is 448 within 2 ulps, and the scale at most 1 + 1.52 * 2^-23 before it is rounded.
     */
    const char *call = "swiglu_group_quant no_hardware_limits=1 x=float16[1,2]{32,14}";
    assert_true(judge_words(call, "float8_e4m3fn[1,1]{448}", "float32[1,1]{#3F800002}"));
    assert_int_equal(verdict.outputs[1].admissible, 1);
    assert_false(judge_words(call, "float8_e4m3fn[1,1]{448}", "float32[1,1]{#3F800003}"));
    assert_false(judge_words(call, "float8_e4m3fn[1,1]{416}", "float32[1,1]{#3F800002}"));
}

TEST(a_dynamic_scale_has_two_divisions_of_freedom)
{
    judge_words("swiglu_group_quant quant_mode=3 dst_type_max=16 no_hardware_limits=1 "
                "x=float32[4]{48,20,1,1}",
                NULL, "float32[1]{4}");
    assert_first_range(1, 3 - 0x1p-21, 3 + 0x1p-21);
}

TEST(unwritten_rows_are_not_judged_but_zeroed_ones_are)
{
    assert_true(judge_words(MX "x=float16[2,2]{32,1,32,1} group_index=int64[1]{1}",
                            "float8_e4m3fn[2,1]{256,5}", "float8_e8m0[2,1,2]{#7C,#0,#9,#9}"));
    assert_int_equal(verdict.outputs[0].not_judged, 1);
    assert_int_equal(verdict.outputs[1].not_judged, 2);
    assert_int_equal(verdict.outputs[0].map[0][0], ASCQ_IDENTICAL);
    assert_int_equal(verdict.outputs[0].map[1][0], ASCQ_NOT_JUDGED);
    judge_words(STATIC "x=float16[2,2]{32,1,32,1} group_index=int64[1]{1}", "hifloat8[2,1]{32,32}",
                NULL);
    assert_first_range(0, 0, 0);
    judge_words("flat_quant soc=ascend910b x=float16[2,1,2]{7,1,7,1} kronecker_p1=float16[1,1]{1} "
                "kronecker_p2=float16[2,2]{1,0,0,1} group_list=int64[1]{1}",
                "int4[2,1,2]{7,1,7,1}", "float32[2]{1,0}");
    assert_first_range(0, 0, 0);
}

TEST(an_exact_sum_allows_one_value_and_an_inexact_tie_two)
{
    /* 2049 is a tie of float16. */
    judge_words("all_gather_matmul ranks=1 a=float16[1,2]{2048,1} b=float16[2,1]{1,1}",
                "float16[1,1]{2050}", NULL);
    assert_first_range(0, 2048, 2048);
    assert_true(verdict.outputs[0].range_width == 0);
    const char *inexact =
        "all_gather_matmul ranks=1 a=float16[1,3]{2048,1,#1} b=float16[3,1]{1,1,1}";
    assert_true(judge_words(inexact, "float16[1,1]{2048}", NULL));
    judge_words(inexact, "float16[1,1]{2052}", NULL);
    assert_first_range(0, 2048, 2050);
}

TEST(cancellation_leaves_an_ulp_of_the_largest_sum_for_each_addition)
{
    /* (3 + 1) * 2^-23 * 2^25 = 16 on each side of 1. */
    judge_words(
        "all_gather_matmul ranks=1 a=bfloat16[1,3]{33554432,1,-33554432} b=bfloat16[3,1]{1,1,1}",
        "bfloat16[1,1]{18}", NULL);
    assert_first_range(0, -15, 17);
}

TEST(ranks_may_add_in_any_order_but_must_agree)
{
    const char *call = "matmul_all_reduce ranks=3 a=float16[1,1]{2048|1|1} b=float16[1,1]{1}";
    assert_true(judge_words(call, "float16[1,1]{2048}", NULL));
    assert_true(judge_words(call, "float16[1,1]{2050}", NULL));
    assert_false(judge_words(call, "float16[1,1]{2054}", NULL));
    assert_false(judge_words(call, "float16[1,1]{2048|2050|2048}", NULL));
    assert_int_equal(verdict.outputs[0].failed_tests, ASCQ_TEST_AGREEMENT);
    assert_int_equal(verdict.outputs[0].first.rank, 1);
    judge_words("matmul_all_reduce ranks=3 a=float16[1,1]{2048|1|0} b=float16[1,1]{1}",
                "float16[1,1]{2050}", NULL);
    assert_first_range(0, 2048, 2048);
    judge_words("matmul_all_reduce ranks=4 a=float16[1,1]{2045|1|1|1} b=float16[1,1]{1}",
                "float16[1,1]{2047}", NULL);
    assert_first_range(0, 2048, 2048);
}

TEST(an_order_may_overflow_only_if_its_terms_can)
{
    const char *ranks =
        "matmul_all_reduce ranks=3 a=float16[1,1]{40000|-40000|40000} b=float16[1,1]{1}";
    assert_true(judge_words(ranks, "float16[1,1]{#7C00}", NULL));
    assert_false(judge_words(ranks, "float16[1,1]{#FC00}", NULL));
    assert_false(judge_words(ranks, "float16[1,1]{#7E00}", NULL));
    const char *infinite =
        "matmul_all_reduce ranks=2 a=float16[2,2]{#7C00,1,1,1|4*1} b=float16[2,8]{16*1}";
    judge_words(infinite, "float16[2,8]{8*65504,8*4}", NULL);
    assert_first_range(0, INFINITY, INFINITY);
    assert_string_equal(first_hypothesis(), "saturation_mode");
    assert_true(*verdict.inferred_step);
    assert_true(judge_words(
        "all_gather_matmul ranks=1 a=bfloat16[1,4]{#7F7F,#7F7F,#FF7F,#FF7F} b=bfloat16[4,1]{4*1}",
        "bfloat16[1,1]{#7FC0}", NULL));
}

TEST(nothing_passes_between_a_sum_and_its_overflows)
{
    const char *four =
        "matmul_all_reduce ranks=4 a=float16[1,1]{200|200|-200|-200} b=float16[1,1]{200}";
    assert_true(judge_words(four, "float16[1,1]{0}", NULL));
    assert_true(judge_words(four, "float16[1,1]{#7C00}", NULL));
    assert_true(judge_words(four, "float16[1,1]{#FC00}", NULL));
    assert_false(judge_words(four, "float16[1,1]{#7E00}", NULL));
    judge_words(four, "float16[1,1]{12344}", NULL);
    assert_first_range(0, 0, 0);
    assert_non_null(strstr(verdict_words(), "] or an overflow\n"));
    judge_words("matmul_all_reduce ranks=3 a=float16[1,1]{200|200|-200} b=float16[1,1]{200}",
                "float16[1,1]{49984}", NULL);
    assert_first_range(0, 40000, 40000);
    /* Two of 2^127 exceed float32 too. */
    const char *wide =
        "matmul_all_reduce ranks=4 a=bfloat16[1,1]{#7F00|#7F00|#FF00|#FF00} b=bfloat16[1,1]{1}";
    assert_true(judge_words(wide, "bfloat16[1,1]{#FF80}", NULL));
    judge_words(wide, "bfloat16[1,1]{1}", NULL);
    assert_first_range(0, 0, 0);
}

TEST(an_infinite_partial_and_an_overflow_the_other_way_make_nan)
{
    const char *call =
        "matmul_all_reduce ranks=3 a=float16[1,1]{400|-200|-200} b=float16[1,1]{200}";
    assert_true(judge_words(call, "float16[1,1]{#7C00}", NULL));
    assert_true(judge_words(call, "float16[1,1]{#7E00}", NULL));
    assert_false(judge_words(call, "float16[1,1]{#FC00}", NULL));
    assert_false(judge_words(call, "float16[1,1]{0}", NULL));
}

TEST(a_saturated_quant_all_reduce_rests_on_an_inferred_step)
{
    const char *call = "quant_all_reduce ranks=2 no_hardware_limits=1 output_dtype=float16 "
                       "x=int8[1,1]{100} scales=float32[1,1]{1000}";
    assert_false(judge_words(call, "float16[1,1]{65504}", NULL));
    assert_non_null(strstr(verdict.inferred_step, "do not saturate"));
    assert_false(judge_words(call, "float16[1,1]{1}", NULL));
    assert_string_equal(verdict.inferred_step, "");
}

TEST(the_goldens_codes_fail_under_the_scale_of_a_flushed_gate)
{
    /* v is 2^-130 / 2 * 2^127 = 1/16, or 0 if flushed: then the scale is 1e-4 / 448. */
    const char *block = "swiglu_group_quant no_hardware_limits=1 x=bfloat16[1,2]{#0008,#7F00}";
    const char *least = "float32[1,1]{#346FACAD}";
    assert_true(judge_words(block, "float8_e4m3fn[1,1]{448}", "float32[1,1]{#39124925}"));
    assert_true(judge_words(block, "float8_e4m3fn[1,1]{0}", least));
    judge_words(block, "float8_e4m3fn[1,1]{448}", least);
    assert_first_range(0, 0, 0);
    /* Here it is 1e-8 / 16. */
    const char *group = "swiglu_group_quant quant_mode=3 dst_type_max=16 no_hardware_limits=1 "
                        "x=bfloat16[2]{#0008,#7F00}";
    assert_true(judge_words(group, "hifloat8[1]{16}", "float32[1]{0.00390625}"));
    assert_true(judge_words(group, "hifloat8[1]{0}", "float32[1]{#302BCC77}"));
    assert_false(judge_words(group, "hifloat8[1]{16}", "float32[1]{#302BCC77}"));
    assert_int_equal(verdict.outputs[1].wrong, 0);
}

TEST(a_gate_of_zero_is_exact_so_a_minus_zero_fails)
{
    const char *calls[] = {"swiglu_group_quant no_hardware_limits=1 x=float16[1,2]{0,-1}",
                           MX "x=float16[1,2]{0,-1}"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        assert_true(judge_words(calls[i], "float8_e4m3fn[1,1]{#00}", NULL));
        assert_false(judge_words(calls[i], "float8_e4m3fn[1,1]{#80}", NULL));
    }
}

TEST(the_gathered_matrix_is_exact)
{
    const char *call =
        "all_gather_matmul ranks=2 gather_output=1 a=float16[1,1]{1|2} b=float16[1,1]{1}";
    assert_true(judge_words(call, NULL, "float16[2,1]{1,2}"));
    assert_false(judge_words(call, NULL, "float16[2,1]{1,2|1,#4001}"));
    assert_int_equal(verdict.outputs[1].wrong, 1);
}

TEST(the_range_of_t_reaches_the_amax)
{
    /* t[0] is near the tie 3585, so the amax is 3584 or 3586, and the scale a seventh. */
    const char *call = "flat_quant x=float16[1,1,4]{3584,1,#1,0} kronecker_p1=float16[1,1]{1} "
                       "kronecker_p2=float16[4,4]{1,0,0,0,1,0,0,0,1}";
    assert_true(judge_words(call, "int4[1,1,4]{7}", "float32[1]{#44001249}"));
    assert_int_equal(verdict.outputs[1].admissible, 1);
    assert_true(judge_words(call, "int4[1,1,4]{7}", "float32[1]{#44000001}"));
    assert_false(judge_words(call, "int4[1,1,4]{7}", "float32[1]{#44000002}"));
    assert_false(judge_words(call, "int4[1,1,4]{7}", "float32[1]{#44002492}"));
    judge_words(call, "int4[1,1,4]{6}", "float32[1]{512}");
    assert_first_range(0, 7, 7);
}

TEST(the_inline_rounding_is_that_of_the_formats)
{
    const ascq_dtype dtypes[] = {ASCQ_FLOAT16, ASCQ_BFLOAT16};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        for (uint64_t top = 0; top >> 32 == 0; top += BIT(12))
            for (uint32_t bits = (uint32_t)top - 1; bits != (uint32_t)top + 2; bits++) {
                const uint32_t code =
                    encode(format_of(dtypes[i]), bits_float(bits), ASCQ_RINT, false);
                if (half_code(dtypes[i], round_to_half(dtypes[i], bits_float(bits))) != code)
                    give_up("%s of the bits %X", ascq_dtype_name(dtypes[i]), bits);
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_inline_rounding_is_that_of_the_formats),
        cmocka_unit_test(a_cast_has_only_the_goldens_bits_but_any_nan),
        cmocka_unit_test(another_order_of_ranks_fails_quant_all_reduce),
        cmocka_unit_test(a_division_moves_a_tie_but_nothing_two_ulps_from_it),
        cmocka_unit_test(a_subnormal_may_be_flushed_and_a_normal_may_not),
        cmocka_unit_test(data_is_judged_under_the_devices_scale),
        cmocka_unit_test(a_block_scale_moves_as_far_as_its_amax),
        cmocka_unit_test(a_dynamic_scale_has_two_divisions_of_freedom),
        cmocka_unit_test(unwritten_rows_are_not_judged_but_zeroed_ones_are),
        cmocka_unit_test(an_exact_sum_allows_one_value_and_an_inexact_tie_two),
        cmocka_unit_test(cancellation_leaves_an_ulp_of_the_largest_sum_for_each_addition),
        cmocka_unit_test(ranks_may_add_in_any_order_but_must_agree),
        cmocka_unit_test(an_order_may_overflow_only_if_its_terms_can),
        cmocka_unit_test(nothing_passes_between_a_sum_and_its_overflows),
        cmocka_unit_test(an_infinite_partial_and_an_overflow_the_other_way_make_nan),
        cmocka_unit_test(a_saturated_quant_all_reduce_rests_on_an_inferred_step),
        cmocka_unit_test(the_goldens_codes_fail_under_the_scale_of_a_flushed_gate),
        cmocka_unit_test(a_gate_of_zero_is_exact_so_a_minus_zero_fails),
        cmocka_unit_test(the_gathered_matrix_is_exact),
        cmocka_unit_test(the_range_of_t_reaches_the_amax)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
