/* Each part and each sum of the aclnn matmuls with a collective, worked out by hand. Above 2048,
 * float16 has only even numbers, and above 4096 only multiples of 4. */
#include "support/expect.h"

#define ALONE " no_hardware_limits=1 ranks=1 "
#define REDUCE "mm_all_reduce" ALONE
#define GATHER "all_gather_mm" ALONE
#define SCATTER "mm_reduce_scatter" ALONE
#define ON_950 "soc=ascend950 "
#define AIV "comm_mode=aiv "
#define SUM_2049 "x1=float16[1,2]{2048,1} x2=float16[2,1]{1,1} "
#define INT_2049 "x1=int8[1,2]{127,17} x2=int8[2,1]{16,1} "
#define INT_16129 "x1=int8[1,1]{127} x2=int8[1,1]{127} "
#define INT_0 "x1=int8[1,1]{0} x2=int8[1,1]{1} "
#define ONE "#3F800000"

TEST(cube_has_the_bias_in_its_sum)
{
    expect_outputs(REDUCE SUM_2049 "bias=float16[1]{1}", "float16[1,1]{2050}");
    expect_outputs(SCATTER ON_950 SUM_2049 "bias=float16[1]{1}", "float16[1,1]{2050}");
    expect_outputs(SCATTER AIV SUM_2049 "bias=float32[1]{0.001}", "float16[1,1]{2050}");
}

TEST(late_adds_the_bias_to_the_rounded_sum)
{
    expect_outputs(REDUCE ON_950 SUM_2049 "bias=float16[1]{1}", "float16[1,1]{2048}");
}

TEST(x3_is_added_to_the_rounded_part)
{
    expect_outputs(REDUCE SUM_2049 "x3=float16[1,1]{1}", "float16[1,1]{2048}");
    expect_outputs(REDUCE ON_950 SUM_2049 "bias=float16[1]{1} x3=float16[1,1]{1}",
                   "float16[1,1]{2048}");
    expect_outputs(REDUCE INT_16129 "dequant_scale=int64[1]{#41000000} x3=float16[1,1]{-65504}",
                   "float16[1,1]{0}");
}

TEST(every_rank_adds_its_bias_and_x3)
{
    expect_outputs(REDUCE "ranks=2 x1=float16[1,2,1]{1,2} x2=float16[1,1]{1} bias=float16[1]{10} "
                          "x3=float16[1,2,1]{100,200|400,800}",
                   "float16[1,2,1]{522,1024}");
}

TEST(standalone_with_a_packed_scale_truncates_it_and_saturates)
{
    expect_outputs(REDUCE INT_16129 "bias=int32[1]{-16000} dequant_scale=uint64[1]{#3F801FFF}",
                   "float16[1,1]{129}");
    expect_outputs(REDUCE INT_16129 "dequant_scale=uint64[1]{#41000000}", "float16[1,1]{65504}");
}

TEST(standalone_is_chained_on_the_910b_and_vector_on_the_950)
{
#define NEGATED INT_0 "dequant_scale=float32[1]{-1} pertoken_scale=float32[1]{1}"
    expect_outputs(REDUCE NEGATED, "float16[1,1]{0}");
    expect_outputs(REDUCE ON_950 NEGATED, "float16[1,1]{-0}");
    /* Folded, the scales would cancel. */
    expect_outputs(REDUCE INT_16129
                   "dequant_scale=float32[1]{0x1p120} pertoken_scale=float32[1]{0x1p-120}",
                   "float16[1,1]{inf}");
}

TEST(one_bfloat16_scale_goes_to_fixpipe_on_the_950)
{
    expect_outputs(REDUCE INT_16129 "dequant_scale=bfloat16[1]{0x1p120}", "bfloat16[1,1]{inf}");
    expect_outputs(REDUCE ON_950 INT_16129 "dequant_scale=bfloat16[1]{0x1p120}",
                   "bfloat16[1,1]{#7F7F}");
}

TEST(vector_adds_an_unscaled_bias_and_keeps_the_sign_of_zero)
{
    expect_outputs(SCATTER AIV "x1=int8[1,1]{3} x2=int8[1,1]{1} x2_scale=float32[1]{0.5} "
                               "x1_scale=float32[1,1]{4} bias=bfloat16[1]{1}",
                   "bfloat16[1,1]{7}");
    expect_outputs(SCATTER AIV INT_0 "x2_scale=float32[1]{-1} x1_scale=float32[1]{1}",
                   "bfloat16[1,1]{-0}");
}

TEST(twice_rounds_between_its_scales_and_drops_the_bias_without_the_second)
{
#define TWICE SCATTER AIV INT_2049 "x2_scale=int64[1]{" ONE "} bias=float32[1]{3} "
    expect_outputs(TWICE "x1_scale=float32[1]{3}", "float16[1,1]{6148}");
    expect_outputs(TWICE, "float16[1,1]{2048}");
    expect_outputs(SCATTER AIV INT_16129 "x2_scale=int64[1]{#41000000} x1_scale=float32[1]{0.5}",
                   "float16[1,1]{32752}");
}

TEST(the_gather_stacks_x1_and_its_scales_for_each_ranks_own_weights)
{
    expect_outputs(GATHER AIV "ranks=2 x1=int8[2,1]{1,2|3,4} x1_scale=float32[2]{1,2|4,8} "
                              "x2=int8[1,1]{1|-1} x2_scale=float32[1]{1|0.5}",
                   "bfloat16[4,1]{1,4,12,32|-0.5,-2,-6,-16} int8[4,1]{1,2,3,4}");
    expect_outputs(GATHER
                   "ranks=2 x1=float16[1,1]{1|#FE01} x2=float16[1,1]{2} bias=float16[1]{1|2}",
                   "float16[2,1]{3,nan|4,nan} float16[2,1]{1,#FE01}");
}

TEST(a_weight_in_nz_is_cut_into_strips_of_32_bytes)
{
    /* [2, 17] has two strips of 16 rows by 16 columns. */
    expect_outputs(SCATTER AIV "x1=float16[1,2]{1,10} x2=float16[2,17]nz{1,15*0,2,239*0,3,15*0,4}",
                   "float16[1,17]{21,15*0,43}");
}

/* In every row the parts are 1, 1, 2048 and 1. Ones that follow 2048 are lost. */
#define PARTS "ranks=4 x1=float16[4,1]{4*1|4*1|4*2048|4*1} x2=float16[1,1]{1} "
#define WIDE_N "x2=float16[1,513]{513*1} "

TEST(hccl_adds_from_rank_0_in_16_bits)
{
    expect_outputs(SCATTER PARTS, "float16[1,1]{2052}");
    expect_outputs(REDUCE "ranks=4 x1=float16[1,1]{2048|1|1|1} x2=float16[1,1]{1}",
                   "float16[1,1]{2048}");
}

TEST(owner_starts_with_its_own_part_and_goes_on_from_rank_0)
{
    expect_outputs(SCATTER AIV PARTS, "float16[1,1]{2052|2052|2048|2052}");
}

TEST(zeroed_adds_from_rank_0_for_every_owner)
{
    expect_outputs(SCATTER AIV PARTS WIDE_N, "float16[1,513]{513*2052}");
}

TEST(wide_adds_in_float32_and_in_order)
{
    expect_outputs(REDUCE ON_950 "ranks=4 x1=float16[1,1]{2048|1|1|1} x2=float16[1,1]{1}",
                   "float16[1,1]{2052}");
    expect_outputs(REDUCE ON_950 "ranks=4 x1=bfloat16[1,1]{0x1p30|1|-0x1p30|1} x2=bfloat16[1,1]{1}",
                   "bfloat16[1,1]{1}");
}

TEST(only_sums_that_start_from_zero_lose_its_sign)
{
#define UNDERFLOW "ranks=4 x1=float16[4,1]{4*-0x1p-24} x2=float16[1,1]{0x1p-24} "
    expect_outputs(SCATTER UNDERFLOW, "float16[1,1]{-0}");
    expect_outputs(SCATTER AIV UNDERFLOW, "float16[1,1]{-0}");
    expect_outputs(SCATTER AIV UNDERFLOW "x2=float16[1,513]{513*0x1p-24}", "float16[1,513]{0}");
    expect_outputs(SCATTER ON_950 "comm_mode=ccu " UNDERFLOW, "float16[1,1]{0}");
}

TEST(int8_rounds_to_even_and_saturates_at_both_casts)
{
    /* 2.5 and 3.5 become 2 and 4. 250 and 350 become 127, and so does 254 * 2. 0 / 0 becomes 0. */
    expect_outputs(
        REDUCE "ranks=2 x1=int8[1,1]{5|7} x2=int8[1,4]{1,100,100,0} dequant_scale=uint64[1]{" ONE
               "} "
               "comm_quant_scale_1=float16[4]{2,2,2,0} comm_quant_scale_2=float16[4]{4,4,1,1}",
        "float16[1,4]{12,508,127,0}");
}

TEST(int8_goes_by_way_of_float16)
{
    /* 128 / (127 / 64) is 64.504, which float16 makes a tie. */
    expect_outputs(
        REDUCE "x1=int8[1,1]{64} x2=int8[1,1]{2} dequant_scale=bfloat16[1]{1} "
               "comm_quant_scale_1=bfloat16[1]{1.984375} comm_quant_scale_2=bfloat16[1]{1.984375}",
        "bfloat16[1,1]{127}");
}

TEST(saturation_mode_stops_each_addition)
{
    expect_outputs(
        REDUCE
        "overflow_mode=saturation ranks=3 x1=float16[1,1]{60000|60000|-32768} x2=float16[1,1]{1}",
        "float16[1,1]{32736}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cube_has_the_bias_in_its_sum),
        cmocka_unit_test(late_adds_the_bias_to_the_rounded_sum),
        cmocka_unit_test(x3_is_added_to_the_rounded_part),
        cmocka_unit_test(every_rank_adds_its_bias_and_x3),
        cmocka_unit_test(standalone_with_a_packed_scale_truncates_it_and_saturates),
        cmocka_unit_test(standalone_is_chained_on_the_910b_and_vector_on_the_950),
        cmocka_unit_test(one_bfloat16_scale_goes_to_fixpipe_on_the_950),
        cmocka_unit_test(vector_adds_an_unscaled_bias_and_keeps_the_sign_of_zero),
        cmocka_unit_test(twice_rounds_between_its_scales_and_drops_the_bias_without_the_second),
        cmocka_unit_test(the_gather_stacks_x1_and_its_scales_for_each_ranks_own_weights),
        cmocka_unit_test(a_weight_in_nz_is_cut_into_strips_of_32_bytes),
        cmocka_unit_test(hccl_adds_from_rank_0_in_16_bits),
        cmocka_unit_test(owner_starts_with_its_own_part_and_goes_on_from_rank_0),
        cmocka_unit_test(zeroed_adds_from_rank_0_for_every_owner),
        cmocka_unit_test(wide_adds_in_float32_and_in_order),
        cmocka_unit_test(only_sums_that_start_from_zero_lose_its_sign),
        cmocka_unit_test(int8_rounds_to_even_and_saturates_at_both_casts),
        cmocka_unit_test(int8_goes_by_way_of_float16),
        cmocka_unit_test(saturation_mode_stops_each_addition)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
