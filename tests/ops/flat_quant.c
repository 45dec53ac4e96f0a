/* Plans and values of flat_quant, worked out by hand. */
#include "support/expect.h"

#define FLAT(k, m, n)                                                                              \
    "flat_quant x=float16[" #k "," #m "," #n "] kronecker_p1=float16[" #m "," #m "] "              \
    "kronecker_p2=float16[" #n "," #n "] "
#define ON_910B(k, m, n) FLAT(k, m, n) "soc=ascend910b "
#define FLOAT4 "dst_dtype=float4_e2m1 "

TEST(the_950s_key_follows_the_target_and_the_alignment)
{
    expect_key(FLAT(2, 16, 32) FLOAT4, 6, "FlatQuantCmctKernel");
    expect_key(FLAT(2, 8, 32) FLOAT4, 4, "FlatQuantHighV2");
    expect_key(FLAT(2, 16, 24) FLOAT4, 4, "FlatQuantHighV2");
    expect_key(FLAT(2, 16, 32), 4, "FlatQuantHigh");
    expect_key(FLAT(2, 16, 32) FLOAT4 "key=4", 4, "FlatQuantHighV2");
    expect_refusal(FLAT(2, 16, 32) "key=6", "key 6 cannot serve");
}

TEST(the_910bs_key_follows_the_rounded_sides)
{
    expect_key(ON_910B(2, 1, 8), 5, "FlatQuantVecOne");
    expect_key(ON_910B(2, 1, 12), 2, "FlatQuantVec");
    expect_key(ON_910B(2, 64, 128), 2, "FlatQuantVec");
    expect_key(ON_910B(1, 64, 128), 1, "FlatQuantVec");
    expect_key(ON_910B(2, 65, 128), 1, "FlatQuantVec");
    expect_key(ON_910B(2, 128, 128), 1, "FlatQuantVec");
    expect_key(ON_910B(2, 64, 130), 3, "FlatQuantVec");
    expect_key(ON_910B(2, 129, 2), 3, "FlatQuantVec");
    expect_key(ON_910B(2, 208, 208), 3, "FlatQuantVec");
    expect_key(ON_910B(2, 160, 256), 3, "FlatQuantVec");
    expect_key(ON_910B(2, 161, 256), 4, "FlatQuantHigh");
    expect_key(ON_910B(2, 208, 210), 4, "FlatQuantHigh");
    expect_refusal(ON_910B(2, 64, 64) "key=3", "key 3 cannot serve");
}

TEST(the_outputs_follow_the_target)
{
    expect_shapes(FLAT(3, 5, 16), "int4[3,5,16] float32[3]");
    expect_shapes(FLAT(3, 5, 16) "dst_dtype=int32", "int32[3,5,2] float32[3]");
    expect_shapes(FLAT(3, 5, 16) FLOAT4, "float4_e2m1[3,80] float8_e8m0[3,2,2]");
    expect_ignored(FLAT(3, 5, 16), "group_list dst_type_max group_list_type");
    expect_ignored(FLAT(3, 5, 16) FLOAT4, "group_list clip_ratio group_list_type");
    expect_ignored(ON_910B(3, 5, 16) "group_list=int64[1024]", "dst_type_max");
}

TEST(x_and_its_factors_must_agree)
{
    expect_refusal(FLAT(2, 4, 5), "N even");
    expect_refusal(FLAT(0, 4, 4), "none of them 0");
    expect_refusal(FLAT(2, 4, 4) "x=float16[4,4]", "[K, M, N]");
    expect_refusal(FLAT(2, 4, 4) "x=float32[2,4,4]", "x is float32");
    expect_refusal(FLAT(2, 4, 4) "kronecker_p2=bfloat16[4,4]", "kronecker_p2 is bfloat16");
    expect_refusal(FLAT(8, 64, 32) "kronecker_p1=float16[64,32]",
                   "kronecker_p1 is [64, 32], but x is [8, 64, 32], so it must be [64, 64]");
    expect_refusal(FLAT(2, 4, 4) "dst_dtype=int32", "a multiple of 8");
    expect_refusal(FLAT(2, 4, 4) "soc=ascend310p", "soc is ascend310p");
    expect_refusal(ON_910B(2, 4, 4) FLOAT4, "dst_dtype is float4_e2m1");
}

TEST(only_key_6_skips_the_first_product)
{
    expect_key(FLAT(2, 16, 16) FLOAT4 "kronecker_p2=float16[0,0]", 6, "FlatQuantCmctKernel");
    expect_refusal(FLAT(2, 16, 16) "kronecker_p2=float16[0,0]", "only key 6");
    expect_refusal(FLAT(2, 8, 16) FLOAT4 "kronecker_p2=float16[0,0]", "only key 6");
    expect_refusal(FLAT(2, 16, 16) FLOAT4 "kronecker_p2=float16[0,0] key=4", "key 4 cannot");
    expect_refusal(FLAT(2, 16, 16) FLOAT4 "kronecker_p1=float16[0,0]", "kronecker_p1 is [0, 0]");
}

TEST(large_shapes_are_a_hardware_limit)
{
    expect_key(FLAT(262144, 256, 256), 4, "FlatQuantHigh");
    expect_limit(FLAT(262145, 2, 2), "K must be at most 262144");
    expect_limit(FLAT(1, 257, 2), "M and N at most 256");
    expect_limit(FLAT(1, 2, 258), "M and N at most 256");
    expect_limit(FLAT(1, 1024, 1024), "M and N at most 256");
    expect_refusal(FLAT(1, 1025, 2) "no_hardware_limits=1", "or 1024 without hardware limits");
    expect_refusal(FLAT(1, 2, 1026) "no_hardware_limits=1", "or 1024 without hardware limits");
}

TEST(attributes_have_ranges)
{
    expect_refusal(FLAT(2, 4, 4) "clip_ratio=0", "clip_ratio is 0");
    expect_refusal(FLAT(2, 4, 4) "clip_ratio=1.0000001", "at most 1");
    expect_refusal(FLAT(2, 4, 4) "clip_ratio=nan", "clip_ratio is nan");
    expect_refusal(FLAT(2, 4, 4) FLOAT4 "dst_type_max=5.9", "0, or from 6 to 12");
    expect_refusal(FLAT(2, 4, 4) FLOAT4 "dst_type_max=12.1", "dst_type_max is 12.1");
    expect_key(FLAT(2, 4, 4) FLOAT4 "dst_type_max=12", 4, "FlatQuantHighV2");
}

TEST(a_group_list_is_for_the_910b_and_shaped_by_its_type)
{
    expect_refusal(FLAT(2, 4, 4) "group_list=int64[1]", "group_list is given on ascend950");
    expect_key(FLAT(2, 4, 4) "group_list=int64[0]", 4, "FlatQuantHigh");
    expect_refusal(ON_910B(2, 4, 4) "group_list=int64[1025]", "G at most 1024");
    expect_refusal(ON_910B(2, 4, 4) "group_list=int32[2]", "group_list is int32");
    expect_refusal(ON_910B(2, 4, 4) "group_list=int64[2,2]", "int64 [G]");
    expect_refusal(ON_910B(2, 4, 4) "group_list=int64[2] group_list_type=2", "int64 [G, 2]");
    expect_refusal(ON_910B(2, 4, 4) "group_list=int64[2,3] group_list_type=2", "int64 [G, 2]");
    expect_refusal(ON_910B(2, 4, 4) "group_list=int64[2] group_list_type=3", "0, 1 or 2");
    expect_refusal(ON_910B(2, 4, 4) "group_list=int64[2] group_list_type=-1", "0, 1 or 2");
}

/* X * P2 is {1, 3, 3, 7}, and P1 * that is {-2, -4, 3, 7}. */
#define SQUARE                                                                                     \
    "flat_quant x=float16[1,2,2]{1,2,3,4} kronecker_p1=float16[2,2]{1,-1,0,1} "                    \
    "kronecker_p2=float16[2,2]{1,1,0,1} "

TEST(the_amax_of_p1_x_p2_maps_to_seven_over_the_clip_ratio)
{
    expect_outputs(SQUARE, "int4[1,2,2]{-2,-4,3,7} float32[1]{1}");
    expect_outputs(SQUARE "clip_ratio=0.5", "int4[1,2,2]{-4,-8,6,7} float32[1]{0.5}");
    expect_outputs(SQUARE "x=float16[2,2,2]{4*0,-2,-4,-6,-8}",
                   "int4[2,2,2]{4*0,2,4,-3,-7} float32[2]{0,2}");
    expect_outputs(SQUARE "clip_ratio=0.5 x=float16[1,2,2]{1,-0.75}",
                   "int4[1,2,2]{7,4} float32[1]{0x1.24924ap-4}");
}

/* u is x. */
#define PAIR "flat_quant kronecker_p1=bfloat16[1,1]{1} kronecker_p2=bfloat16[2,2]{1,0,0,1} "

TEST(t_is_rounded_to_the_inputs_dtype)
{
    expect_outputs(PAIR "x=bfloat16[1,1,2]{448,1} kronecker_p2=bfloat16[2,2]{1,0,1,1}",
                   "int4[1,1,2]{7,0} float32[1]{64}");
}

TEST(u_overflows_float16_even_for_bfloat16_input)
{
    expect_outputs(PAIR "x=bfloat16[2,1,2]{65536,1,nan,1}", "int4[2,1,2]{} float32[2]{inf,nan}");
}

TEST(the_scaled_value_passes_through_float16)
{
    /* 7 * 0x1.6dcp-2 is 2.50024, which becomes the tie 2.5. */
    expect_outputs("flat_quant x=float16[1,1,2]{1,0x1.6dcp-2} kronecker_p1=float16[1,1]{1} "
                   "kronecker_p2=float16[2,2]{1,0,0,1}",
                   "int4[1,1,2]{7,2} float32[1]{0x1.24924ap-3}");
}

#define ONE_ROW                                                                                    \
    "flat_quant soc=ascend910b x=float16[1,1,8]{1.5,-0.5} kronecker_p1=float16[1,1]{2} "           \
    "kronecker_p2=float16[8,8]{1,8*0,1} "

TEST(key_5_divides_the_clip_ratio_by_seven_first)
{
    expect_outputs(ONE_ROW, "int4[1,1,8]{7,-2} float32[1]{0x1.b6db70p-2}");
    expect_outputs(ONE_ROW "clip_ratio=0.5", "int4[1,1,8]{7,-5} float32[1]{0x1.b6db70p-3}");
    expect_outputs(ONE_ROW "key=1", "int4[1,1,8]{7,-2} float32[1]{0x1.b6db6ep-2}");
}

#define GROUPED PAIR "soc=ascend910b x=bfloat16[3,1,2]{6*7} "
#define TWO_TOKENS "int4[3,1,2]{4*7} float32[3]{1,1}"
#define ALL_TOKENS "int4[3,1,2]{6*7} float32[3]{1,1,1}"

TEST(tokens_past_the_group_lists_count_are_zero)
{
    expect_outputs(GROUPED "group_list=int64[2]{1,2}", TWO_TOKENS);
    expect_outputs(GROUPED "group_list=int64[2]{1,1} group_list_type=1", TWO_TOKENS);
    expect_outputs(GROUPED "group_list=int64[2,2]{5,1,6,1} group_list_type=2", TWO_TOKENS);
    expect_outputs(GROUPED "group_list=int64[1]{1}", "int4[3,1,2]{7,7} float32[3]{1}");
    expect_outputs(GROUPED "group_list=int64[1]{0}", ALL_TOKENS);
    expect_outputs(GROUPED "group_list=int64[1]{-1}", ALL_TOKENS);
    expect_outputs(GROUPED "group_list=int64[1]{4}", ALL_TOKENS);
    expect_refusal(GROUPED "group_list=int64[2]{2*0x4000000000000000} group_list_type=1",
                   "overflow");
}

/* One block a token, whose amax comes first. */
#define BLOCKS(values, top) PAIR FLOAT4 "dst_type_max=" #top " x=bfloat16[2,1,2]{" values "}"
#define MXFP4(values, first, second)                                                               \
    "float4_e2m1[2,2]{" values "} float8_e8m0[2,1,2]{#" #first ",#0,#" #second "}"

TEST(the_mxfp4_code_is_the_amax_exponent_less_two)
{
    expect_outputs(BLOCKS("7.5,1.25,-8,3.5", 0), MXFP4("6,1,-4,2", 7F, 80));
    expect_outputs(BLOCKS("0x1p-126,0,-0x1p-127,0", 0), MXFP4("2,0,-0,0", 00, 00));
    expect_outputs(BLOCKS("inf,1,0,0", 0), MXFP4("", FF, 00));
}

TEST(dst_type_max_moves_the_step_to_the_next_code)
{
    expect_outputs(BLOCKS("6,0,6.03125,0", 6), MXFP4("6,0,3", 7F, 80));
    expect_outputs(BLOCKS("7,0,7.03125,0", 7), MXFP4("6,0,4", 7F, 80));
    expect_outputs(BLOCKS("8,0,8.0625,0", 8), MXFP4("6,0,4", 7F, 80));
    expect_outputs(BLOCKS("0x1.cp-126,0,0x1.cp-125,0", 6), MXFP4("4,0,4", 00, 01));
    expect_outputs(BLOCKS("0x1p-127,0,0x1.8p-123,0", 8), MXFP4("1,0,6", 00, 02));
    expect_outputs(BLOCKS("0x1p-127,0,nan,0", 7), MXFP4("", 00, FF));
    expect_outputs(BLOCKS("0,0,nan,0", 8), MXFP4("", 00, FF));
}

TEST(blocks_of_32_run_across_rows)
{
    expect_outputs("flat_quant " FLOAT4 "x=float16[1,16,16]{3,1} kronecker_p2=float16[0,0]{} "
                   "kronecker_p1=float16[16,16]{1,15*0,0.5,15*0,4}",
                   "float4_e2m1[1,256]{6,2,14*0,3,1,14*0,6,2} float8_e8m0[1,4,2]{#7E,#80}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_950s_key_follows_the_target_and_the_alignment),
        cmocka_unit_test(the_910bs_key_follows_the_rounded_sides),
        cmocka_unit_test(the_outputs_follow_the_target),
        cmocka_unit_test(x_and_its_factors_must_agree),
        cmocka_unit_test(only_key_6_skips_the_first_product),
        cmocka_unit_test(large_shapes_are_a_hardware_limit),
        cmocka_unit_test(attributes_have_ranges),
        cmocka_unit_test(a_group_list_is_for_the_910b_and_shaped_by_its_type),
        cmocka_unit_test(the_amax_of_p1_x_p2_maps_to_seven_over_the_clip_ratio),
        cmocka_unit_test(t_is_rounded_to_the_inputs_dtype),
        cmocka_unit_test(u_overflows_float16_even_for_bfloat16_input),
        cmocka_unit_test(the_scaled_value_passes_through_float16),
        cmocka_unit_test(key_5_divides_the_clip_ratio_by_seven_first),
        cmocka_unit_test(tokens_past_the_group_lists_count_are_zero),
        cmocka_unit_test(the_mxfp4_code_is_the_amax_exponent_less_two),
        cmocka_unit_test(dst_type_max_moves_the_step_to_the_next_code),
        cmocka_unit_test(blocks_of_32_run_across_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
