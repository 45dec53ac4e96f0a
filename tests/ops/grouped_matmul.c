/* Values and plans of grouped_matmul, worked out by hand. */
#include "support/expect.h"

#define OP "grouped_matmul split_item=2 group_type=0 "
#define ONE OP "group_list=int64[1]{1} "
#define ON_950 ONE "soc=ascend950 "

TEST(each_group_has_its_own_weight_and_the_rest_is_zero)
{
#define THREE OP "output_dtype=int32 x=int8[4,1]{1,2,3,4} weight=int8[3,1,2]{1,2,10,20,50,60} "
    expect_outputs(THREE "group_list=int64[3]{2,2,3}", "int32[4,2]{1,2,2,4,150,180,0,0}");
    expect_outputs(THREE "group_list_type=1 group_list=int64[3]{0,1,3}",
                   "int32[4,2]{10,20,100,120,150,180,200,240}");
    expect_outputs(THREE "group_list=int64[3]{0,0,0}", "int32[4,2]{}");
    expect_outputs(THREE "group_list=int64[3]{1,2,2} bias=int32[3,2]{#7FFFFFFF,0,5,6,7,8}",
                   "int32[4,2]{#80000000,2,25,46}");
    expect_outputs(THREE "x=int8[0,1]{} group_list=int64[3]{}", "int32[0,2]{}");
}

TEST(the_layout_of_the_weight_does_not_change_the_result)
{
#define SECOND OP "output_dtype=int32 group_list=int64[2]{0,1} "
    expect_outputs(SECOND "transpose_weight=true x=int8[1,2]{1,10} weight=int8[2,2,2]{4*9,1,2,3,4}",
                   "int32[1,2]{21,43}");
    expect_outputs(SECOND
                   "x=int8[1,16]{1,10} weight=int8[2,16,64]nz{1024*9,1,31*0,2,479*0,3,31*0,4}",
                   "int32[1,64]{21,31*0,43}");
    expect_outputs(OP "group_list=int64[1]{1} x=float16[1,16]{1,10} "
                      "weight=float16[1,16,32]nz{1,15*0,2,239*0,3,15*0,4}",
                   "float16[1,32]{21,15*0,43}");
}

TEST(an_int32_bias_is_scaled_and_a_float_one_is_not)
{
#define SCALED                                                                                     \
    OP "output_dtype=bfloat16 group_list=int64[2]{1,2} x=int8[2,1]{1,2} "                          \
       "weight=int8[2,1,2]{1,2,3,4} "                                                              \
       "scale=bfloat16[2,2]{2,3,0.5,0.25} per_token_scale=float32[2]{10,4} "
    expect_outputs(SCALED, "bfloat16[2,2]{20,60,12,8}");
    expect_outputs(SCALED "bias=int32[2,2]{1,0,2,0}", "bfloat16[2,2]{40,60,16,8}");
    expect_outputs(SCALED "bias=bfloat16[2,2]{1,0,2,0}", "bfloat16[2,2]{21,60,14,8}");
}

/* With s = 1 + 2^-23, (3 s) 21 is 63 + 3 * 2^-18; any other order gives 63 + 2 * 2^-18. */
TEST(the_scale_of_the_column_comes_first)
{
#define TWO "scale=float32[1,2]{0x1.000002p0,1} per_token_scale=float32[1]{21} "
    expect_outputs(
        ON_950 TWO
        "output_dtype=bfloat16 x=int8[1,1]{3} weight=int8[1,1,2]{1,1} bias=float32[1,2]{-63,0}",
        "bfloat16[1,2]{0x3p-18,63}");
    expect_outputs(ON_950 TWO
                   "output_dtype=float32 x=float8_e4m3fn[1,1]{3} weight=float8_e5m2[1,1,2]{1,1}",
                   "float32[1,2]{0x1.f80006p5,63}");
}

/* 1041 * 127 * 127 is 16790289, halfway between two float32s. */
TEST(a_sum_past_2_to_the_24_is_rounded_before_it_is_scaled)
{
    expect_outputs(ON_950
                   "output_dtype=float16 x=int8[1,1041]{1041*127} weight=int8[1,1041,2]{2082*127} "
                   "scale=float32[1,2]{1,1} bias=float32[1,2]{-16790288,-16790280}",
                   "float16[1,2]{0,8}");
}

TEST(the_910b_loses_the_sign_of_zero_unless_it_only_scales_to_bfloat16)
{
#define ZERO "x=int8[1,1]{0} weight=int8[1,1,2]{1,1} "
#define TO_BFLOAT16 ZERO "output_dtype=bfloat16 scale=bfloat16[1,2]{-1,1} "
    expect_outputs(ONE TO_BFLOAT16, "bfloat16[1,2]{-0,0}");
    expect_outputs(ONE TO_BFLOAT16 "per_token_scale=float32[1]{1}", "bfloat16[1,2]{0,0}");
    expect_outputs(ON_950 TO_BFLOAT16 "per_token_scale=float32[1]{1}", "bfloat16[1,2]{-0,0}");
    expect_outputs(ONE ZERO "output_dtype=float16 scale=float32[1,2]{-1,1}", "float16[1,2]{0,0}");
}

/* 2048 + 1 alone would round to 2048, and stay there. */
TEST(a_plain_bias_is_a_term_of_the_sum)
{
    expect_outputs(ONE
                   "x=float16[1,2]{2048,1} weight=float16[1,2,2]{1,32,1,0} bias=float16[1,2]{1,0}",
                   "float16[1,2]{2050,inf}");
    expect_outputs(
        ONE "x=bfloat16[1,2]{0x1p30,1} weight=bfloat16[1,2,1]{1,1} bias=float32[1,1]{-0x1p30}",
        "bfloat16[1,1]{1}");
}

TEST(mx_scales_follow_the_expert_and_the_orientation)
{
#define MX                                                                                         \
    OP "soc=ascend950 output_dtype=float32 group_list=int64[2]{0,1} "                              \
       "per_token_scale=float8_e8m0[1,2,2]{1,1,2,#FF} "
    expect_outputs(
        MX "x=float8_e4m3fn[1,66]{1,63*0,1} weight=float8_e4m3fn[2,66,2]{132*0,1,3,126*0,1,-1} "
           "scale=float8_e8m0[2,2,2,2]{8*1,4,1,1,1,1,1,8,1}",
        "float32[1,2]{6,-13}");
    expect_outputs(MX
                   "transpose_weight=true x=float4_e2m1[1,66]{1,63*0,1} "
                   "weight=float4_e2m1[2,2,66]{132*0,1,63*0,1,0,3,63*0,-1} "
                   "scale=float8_e8m0[2,2,2,2]{8*1,4,1,1,1,1,#FF,8,1} bias=float32[2,2]{9,9,0.5,0}",
                   "float32[1,2]{6.5,nan}");
}

TEST(refusals_name_their_cause)
{
#define SHAPES "output_dtype=int32 x=int8[4,32] weight=int8[2,32,8] group_list=int64[2] "
    expect_refusal("grouped_matmul " SHAPES, "split_item is 0");
    expect_refusal(OP SHAPES "group_type=2", "only groups of rows");
    expect_refusal(OP SHAPES "group_list_type=2", "group_list_type is 2");
    expect_refusal(OP SHAPES "act_type=1", "activations are not modelled");
    expect_refusal(OP SHAPES "output_dtype=int8", "an int8 output is not modelled");
    expect_refusal(OP SHAPES "x=float16[4,32]", "A16W8");
    expect_refusal(OP SHAPES "weight=int8[2,32,8]nz", "padding is not modelled");
    expect_refusal(OP SHAPES "group_list=int64[3]", "it must be [2]");
    expect_refusal(OP SHAPES "weight=int8[1025,32,8] group_list=int64[1025]",
                   "at most 1024 experts");
    expect_refusal(OP SHAPES "output_dtype=float16", "scale is missing");
    expect_refusal(OP SHAPES "output_dtype=bfloat16 scale=float32[2,8]", "it must be bfloat16");
    expect_refusal(OP SHAPES
                   "soc=ascend950 output_dtype=float16 weight=int8[2,32,1] scale=float32[2,1]",
                   "per-tensor");
#define DATA OP "output_dtype=int32 x=int8[4,1]{} weight=int8[2,1,1]{} "
    expect_refusal(DATA "group_list=int64[2]{3,1}", "must not fall");
    expect_refusal(DATA "group_list=int64[2]{1,5}", "at most the number of rows, 4");
    expect_refusal(DATA "group_list_type=1 group_list=int64[2]{2,3}", "add up to at most 4");
    expect_refusal(DATA "group_list_type=1 group_list=int64[2]{-1,3}", "0 or more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_group_has_its_own_weight_and_the_rest_is_zero),
        cmocka_unit_test(the_layout_of_the_weight_does_not_change_the_result),
        cmocka_unit_test(an_int32_bias_is_scaled_and_a_float_one_is_not),
        cmocka_unit_test(the_scale_of_the_column_comes_first),
        cmocka_unit_test(a_sum_past_2_to_the_24_is_rounded_before_it_is_scaled),
        cmocka_unit_test(the_910b_loses_the_sign_of_zero_unless_it_only_scales_to_bfloat16),
        cmocka_unit_test(a_plain_bias_is_a_term_of_the_sum),
        cmocka_unit_test(mx_scales_follow_the_expert_and_the_orientation),
        cmocka_unit_test(refusals_name_their_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
