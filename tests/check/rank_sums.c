/* The freedom that each way of adding ranks has, and the names of their bugs. */
#include "core/util.h"
#include "support/judged.h"
#include "support/testing.h"

#define FOUR " no_hardware_limits=1 ranks=4 "
#define REDUCE "mm_all_reduce" FOUR
#define SCATTER "mm_reduce_scatter" FOUR
#define ON_950 "soc=ascend950 "
#define AIV "comm_mode=aiv "
#define ONE "#3F800000"
/* Each makes the parts 2048, 1, 1 and 1. In float16 their orders give 2048 or 2052, and two pairs
 * give 2050. */
#define INT8 "x1=int8[4,1]{4*64|4*1|4*1|4*1} x2=int8[1,1]{32|1|1|1} "
#define PACKED "dequant_scale=int64[1]{" ONE "} "
#define FLOATS "x1=float16[4,1]{4*2048|4*1|4*1|4*1} x2=float16[1,1]{1} "

static bool passes(const char *call, const char *y)
{
    return judge_words(call, y, NULL);
}

TEST(wide_has_no_freedom)
{
    assert_true(passes(REDUCE ON_950 INT8 PACKED, "float16[4,1]{4*2052}"));
    assert_false(passes(REDUCE ON_950 INT8 PACKED, "float16[4,1]{4*2048}"));
    assert_string_equal(first_hypothesis(), "rank_sum_precision");
    assert_true(passes(REDUCE ON_950 FLOATS, "float16[4,1]{4*2052}"));
    assert_false(passes(REDUCE ON_950 FLOATS, "float16[4,1]{4*2050}"));
}

TEST(a_wide_scatter_may_leave_its_sum_to_hccl)
{
    assert_true(passes(SCATTER ON_950 "comm_mode=ccu " FLOATS, "float16[1,1]{2048}"));
}

TEST(hccl_may_take_any_order_and_grouping)
{
    assert_true(passes(REDUCE INT8 PACKED, "float16[4,1]{2048,2052,2050,2052}"));
    assert_false(passes(REDUCE INT8 PACKED, "float16[4,1]{2048,2047,2048,2048}"));
    assert_non_null(strstr(verdict.inferred_step, "HCCL"));
}

TEST(the_ranks_of_an_all_reduce_must_agree)
{
    assert_false(passes(REDUCE INT8 PACKED, "float16[4,1]{4*2052|4*2052|4*2048|4*2052}"));
    assert_int_equal(verdict.outputs[0].failed_tests, ASCQ_TEST_AGREEMENT);
    assert_int_equal(verdict.outputs[0].wrong, 4);
}

TEST(the_owner_comes_first_and_the_others_one_by_one)
{
#define OWNER SCATTER AIV INT8 "x2_scale=int64[1]{" ONE "}"
    assert_true(passes(OWNER, "float16[1,1]{2048|2052|2052|2052}"));
    assert_false(passes(OWNER, "float16[1,1]{2052|2048|2050|2048}"));
    assert_int_equal(verdict.outputs[0].wrong, 2);
}

TEST(only_hccl_may_overflow_both_ways_at_once)
{
#define OPPOSED "x1=float16[4,1]{4*60000|4*60000|4*-60000|4*-60000} x2=float16[1,1]{1}"
    assert_true(passes(SCATTER OPPOSED, "float16[1,1]{nan|inf|-inf|0}"));
    assert_true(passes(SCATTER AIV OPPOSED, "float16[1,1]{0|inf|-inf|0}"));
    assert_false(passes(SCATTER AIV OPPOSED, "float16[1,1]{nan|inf|-inf|0}"));
}

TEST(only_hccl_may_or_may_not_start_from_zero)
{
#define ZEROS "x1=int8[4,1]{0} x2=int8[1,1]{1} "
    assert_true(
        passes(REDUCE ZEROS "dequant_scale=int64[1]{#BF800000}", "float16[4,1]{0,-0,0,-0}"));
    assert_false(passes(REDUCE ZEROS "dequant_scale=int64[1]{" ONE "}", "float16[4,1]{0,-0,0,0}"));
    assert_false(passes(SCATTER AIV ZEROS "x2_scale=int64[1]{#BF800000}", "float16[1,1]{0}"));
    assert_false(passes(REDUCE ON_950 "x1=float16[1,1]{0} x2=float16[1,1]{1}", "float16[1,1]{-0}"));
}

TEST(an_int8_sum_may_move_only_where_a_quotient_lies_by_a_tie)
{
    /* The quotients are 2.5 and 3. */
#define QUOTIENTS                                                                                  \
    REDUCE "ranks=1 x1=int8[2,1]{5,6} x2=int8[1,1]{1} " PACKED                                     \
           "comm_quant_scale_1=float16[1]{2} comm_quant_scale_2=float16[1]{2}"
    assert_true(passes(QUOTIENTS, "float16[2,1]{6,6}"));
    assert_false(passes(QUOTIENTS, "float16[2,1]{5,6}"));
    assert_false(passes(QUOTIENTS, "float16[2,1]{4,8}"));
}

TEST(an_int8_gather_demands_the_goldens_bits)
{
#define GATHER                                                                                     \
    "all_gather_mm" FOUR AIV                                                                       \
    "ranks=2 x1=int8[1,1]{3|5} x2=int8[1,1]{1} x1_scale=float32[1]{1|2} x2_scale=float32[1]{1}"
    assert_true(judge_words(GATHER, "bfloat16[2,1]{3,10}", "int8[2,1]{3,5}"));
    assert_false(judge_words(GATHER, "bfloat16[2,1]{3,10.0625}", "int8[2,1]{3,5}"));
    assert_false(judge_words(GATHER, "bfloat16[2,1]{3,10}", "int8[2,1]{3,4}"));
    assert_false(judge_words(GATHER, "bfloat16[2,1]{3,5|6,10}", "int8[2,1]{3,5}"));
    assert_string_equal(first_hypothesis(), "wrong_rank_data");
}

TEST(a_late_bias_and_x3_round_where_the_kernel_does)
{
#define SUM_2049 REDUCE "ranks=1 x1=float16[1,2]{2048,1} x2=float16[2,1]{1,1} "
    assert_true(passes(SUM_2049 "bias=float16[1]{1}", "float16[1,1]{2050}"));
    assert_false(passes(SUM_2049 "bias=float16[1]{1}", "float16[1,1]{2048}"));
    assert_false(passes(SUM_2049 ON_950 "bias=float16[1]{1}", "float16[1,1]{2050}"));
    assert_false(passes(SUM_2049 "x3=float16[1,1]{1}", "float16[1,1]{2050}"));
}

TEST(a_bias_that_is_counted_otherwise_is_named)
{
#define BIASED REDUCE "x1=float16[1,1]{1} x2=float16[1,3]{1,2,3} "
    assert_false(passes(BIASED "bias=float16[3]{10,20,40}", "float16[1,3]{14,28,52}"));
    assert_string_equal(first_hypothesis(), "bias_counted_once");
    assert_false(passes(BIASED "bias=float16[3]{10,20,40|0|0|0}", "float16[1,3]{44,88,172}"));
    assert_string_equal(first_hypothesis(), "bias_for_each_rank");
}

/* In bfloat16, the orders of 256, 1, 1 and 1 give from 256 to 260. */
TEST(the_width_of_a_sum_of_known_parts_does_not_depend_on_its_scale)
{
#define SMALL_PARTS                                                                                \
    REDUCE "x1=int8[4,1]{4*16|4*1|4*1|4*1} x2=int8[1,1]{16|1|1|1} dequant_scale=bfloat16"
    assert_true(passes(SMALL_PARTS "[1]{1}", "bfloat16[4,1]{4*256}"));
    const double width = verdict.outputs[0].range_width;
    assert_true(width > 1.9 / 260 && width < 2.1 / 256);
    assert_true(passes(SMALL_PARTS "[1]{0x1p40}", "bfloat16[4,1]{4*0x1p48}"));
    assert_true(verdict.outputs[0].range_width == width);
}

TEST(exact_data_leaves_no_order_a_freedom)
{
    static const char *const calls[] = {
        REDUCE "ranks=8 x1=bfloat16[9,300]{0} x2=bfloat16[300,20]{0} bias=bfloat16[20]{0} "
               "x3=bfloat16[9,20]{0}",
        REDUCE ON_950 "ranks=16 x1=float16[9,70]{0} x2=float16[70,20]{0} x3=float16[9,20]{0}",
        REDUCE "ranks=8 x1=int8[30,70]{0} x2=int8[70,20]{0} bias=int32[20]{0} "
               "x3=bfloat16[30,20]{0} dequant_scale=bfloat16[20]{0} pertoken_scale=float32[30]{0}",
        SCATTER AIV "ranks=8 x1=int8[32,70]{0} x2=int8[70,20]{0} bias=float32[20]{0} "
                    "x1_scale=float32[32]{0} x2_scale=int64[20]{0}"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        sample *made = parse_call(calls[i]);
        const ascq_call call = sample_call(made);
        ascq_recipe recipe = ASCQ_RECIPE_INIT;
        recipe.kind = ASCQ_DATA_EXACT;
        assert_int_equal(ascq_generate(&call, &recipe, &made->options, NULL), ASCQ_OK);
        outcome *golden = sample_run(made, &made->options);
        assert_true(judge_outputs(made, golden->outputs, false));
        assert_true(verdict.outputs[0].range_width == 0);
        assert_int_equal(evidence.warning_count, 0);
        outcome_free(golden);
        sample_free(made);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_data_leaves_no_order_a_freedom),
        cmocka_unit_test(the_width_of_a_sum_of_known_parts_does_not_depend_on_its_scale),
        cmocka_unit_test(wide_has_no_freedom),
        cmocka_unit_test(a_wide_scatter_may_leave_its_sum_to_hccl),
        cmocka_unit_test(hccl_may_take_any_order_and_grouping),
        cmocka_unit_test(the_ranks_of_an_all_reduce_must_agree),
        cmocka_unit_test(the_owner_comes_first_and_the_others_one_by_one),
        cmocka_unit_test(only_hccl_may_overflow_both_ways_at_once),
        cmocka_unit_test(only_hccl_may_or_may_not_start_from_zero),
        cmocka_unit_test(an_int8_sum_may_move_only_where_a_quotient_lies_by_a_tie),
        cmocka_unit_test(an_int8_gather_demands_the_goldens_bits),
        cmocka_unit_test(a_late_bias_and_x3_round_where_the_kernel_does),
        cmocka_unit_test(a_bias_that_is_counted_otherwise_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
