/* Values and plans of dynamic_quant, worked out by hand. */
#include "support/expect.h"

#define ON_910B "dynamic_quant "
#define ON_950 "dynamic_quant soc=ascend950 "
#define ASYMMETRIC "is_symmetrical=false "

TEST(the_amax_becomes_top_and_ties_go_to_even)
{
    expect_outputs(ON_910B "x=float16[2,4]{-127,0.5,1.5,2.5,254,1,3,-5}",
                   "int8[2,4]{-127,0,2,2,127,0,2,-2} float32[2]{1,2}");
    expect_outputs(ON_910B "dst_type=int4 x=bfloat16[1,2]{-7,2.5}",
                   "int4[1,2]{-7,2} float32[1]{1}");
    expect_outputs(ON_910B "dst_type=int32 x=float16[1,8]{1,2,3,4,5,6,7,-1}",
                   "int32[1,1]{#F7654321} float32[1]{1}");
    expect_outputs(ON_950 "dst_type=float8_e4m3fn x=float16[1,3]{448,17,-0}",
                   "float8_e4m3fn[1,3]{448,16,-0} float32[1]{1}");
}

TEST(hifloat8_takes_its_top_from_dst_type_max_and_sends_ties_away)
{
    expect_outputs(ON_950 "dst_type=hifloat8 dst_type_max=2 x=float16[1,2]{4,2.125}",
                   "hifloat8[1,2]{2,1.125} float32[1]{2}");
    expect_outputs(ON_950 "dst_type=hifloat8 dst_type_max=1e-7 x=float16[1,1]{1}",
                   "hifloat8[1,1]{32768} float32[1]{0x1p-15}");
}

/* 9 * (1 / 127) and 1 / (127 / 9) are neighbours. */
TEST(some_kernels_multiply_for_the_scale_and_the_others_invert_the_multiplier)
{
    expect_outputs(ON_910B "key=3 x=float16[1,1]{9}", "int8[1,1]{127} float32[1]{0x1.224488p-4}");
    expect_outputs(ON_950 "x=float16[1,1]{9}", "int8[1,1]{127} float32[1]{0x1.224488p-4}");
    expect_outputs(ON_910B "key=1 x=float16[1,1]{9}", "int8[1,1]{127} float32[1]{0x1.22448ap-4}");
    expect_outputs(ON_910B "key=6 x=float16[1,1]{9}", "int8[1,1]{127} float32[1]{0x1.22448ap-4}");
}

TEST(zeros_infinity_and_nan_give_zeros_in_either_overflow_mode)
{
    const char *outputs = "int8[3,2]{} float32[3]{0,inf,nan}";
    expect_outputs(ON_910B "x=float16[3,2]{0,0,-inf,1,nan,1}", outputs);
    expect_outputs(ON_910B "overflow_mode=saturation x=float16[3,2]{0,0,-inf,1,nan,1}", outputs);
    expect_outputs(ON_950 "x=float16[3,2]{0,0,-inf,1,nan,1}", outputs);
}

TEST(a_multiplier_that_overflows_saturates_y)
{
    expect_outputs(ON_910B "key=0 x=bfloat16[1,3]{0x1p-126,-0x1p-130,0}",
                   "int8[1,3]{127,-128,0} float32[1]{0}");
}

TEST(asymmetric_rows_span_the_whole_type)
{
    const char *outputs = "int8[1,3]{-128,-28,127} float32[1]{1} float32[1]{-128}";
    expect_outputs(ON_910B ASYMMETRIC "x=float16[1,3]{0,100,255}", outputs);
    expect_outputs(ON_950 ASYMMETRIC "x=float16[1,3]{0,100,255}", outputs);
}

TEST(only_the_910b_bounds_an_asymmetric_scale)
{
    expect_outputs(ON_910B ASYMMETRIC "x=float16[2,2]{0,0,nan,1}",
                   "int8[2,2]{127,127} float32[2]{1e-12,1e-12} float32[2]{127,nan}");
    expect_outputs(ON_950 ASYMMETRIC "x=float16[2,2]{3,3,-0,0}",
                   "int8[2,2]{} float32[2]{0,0} float32[2]{-inf,nan}");
}

TEST(a_row_takes_the_first_group_that_ends_after_it)
{
    expect_outputs(ON_910B "x=float16[3,1]{3*127} smooth_scales=float16[3,1]{1,8,-2} "
                           "group_index=int32[3]{1,1,3}",
                   "int8[3,1]{127,-127,-127} float32[3]{1,2,2}");
}

TEST(the_950_also_scales_by_tensor_and_by_channel)
{
    expect_outputs(ON_950 "quant_mode=pertensor x=float16[2,2]{2,4,254,-6}",
                   "int8[2,2]{1,2,127,-3} float32[1]{2}");
    expect_outputs(ON_950 "quant_mode=perchannel x=float16[2,2,2]{127,2,1,127,508,127,4,1} "
                          "smooth_scales=float16[2]{1,2}",
                   "int8[2,2,2]{127,1,2,127,127,127,2,2} float32[2,2]{1,2,4,1}");
}

TEST(keys_0_and_1_miss_the_last_whole_vector_of_a_long_row)
{
    expect_outputs(ON_910B "dst_type=int4 x=float16[1,16450]{16383*0,7,-100,62*0,100,1}",
                   "int4[1,16450]{16383*0,7,-8,62*0,7,1} float32[1]{1}");
    expect_outputs(ON_910B "dst_type=int4 x=float16[1,16446]{16383*0,14}",
                   "int4[1,16446]{16383*0,7} float32[1]{2}");
}

TEST(a_chunk_with_a_nan_hides_the_maxima_up_to_its_end)
{
    expect_outputs(ON_910B "x=float16[1,20481]{254,10239*0,nan,10239*0,127}",
                   "int8[1,20481]{127,20479*0,127} float32[1]{1}");
    expect_outputs(ON_910B "x=float16[1,20481]{254,10239*0,nan,10239*0,127} "
                           "smooth_scales=float16[1,20481]{20481*1} group_index=int32[1]{1}",
                   "int8[1,20481]{127,20479*0,127} float32[1]{1}");
    expect_outputs(ON_910B "x=float16[1,20481]{254,20479*0,nan}",
                   "int8[1,20481]{} float32[1]{nan}");
    expect_outputs(ON_910B ASYMMETRIC "x=float16[1,20481]{10240*0,nan,-9,10238*0,255}",
                   "int8[1,20481]{10240*-128,0,10239*-128,127} float32[1]{1} float32[1]{-128}");
}

TEST(an_empty_x_writes_nothing)
{
    expect_outputs(ON_910B "x=float16[2,0]{}", "int8[2,0]{} float32[2]{}");
    expect_outputs(ON_950 "quant_mode=perchannel x=float16[0,2]{}", "int8[0,2]{} float32[2]{}");
    expect_key(ON_910B "x=float16[0,128]", ASCQ_ANY_KEY, "none");
}

TEST(the_910b_picks_its_kernel_by_the_length_of_a_row)
{
    expect_key(ON_910B "x=float16[384,4096]", 100, "DynamicQuantSingleRow");
    expect_key(ON_910B "x=float16[385,4096]", 10, "DynamicQuantMultiRow");
    expect_key(ON_910B "x=bfloat16[1,120]", 2, "DynamicQuantDbOpt");
    expect_key(ON_910B ASYMMETRIC "x=float16[1,15024]", 3, "DynamicQuantDbOpt");
    expect_key(ON_910B ASYMMETRIC "x=float16[1,15025]", 1, "DynamicQuant");
    expect_key(ON_910B "x=bfloat16[1,17744]", 0, "DynamicQuant");
    expect_key(ON_910B "x=float16[1,11489] smooth_scales=float16[11489]", 6,
               "DynamicQuantLargeShapeOpt");
    expect_key(ON_910B "x=float16[1,11488] smooth_scales=float16[8,11488] group_index=int32[8]", 7,
               "DynamicQuantMoe");
    expect_key(ON_910B "x=float16[1,11488] smooth_scales=float16[9,11488] group_index=int32[9]", 8,
               "DynamicQuantMoeLargeShape");
    expect_key(ON_950 "x=float16[1,128]", ASCQ_ANY_KEY, "DynamicQuantRegbase");
}

TEST(refusals_name_the_argument)
{
#define GROUPS "x=float16[2,2]{} smooth_scales=float16[2,2]{} "
    expect_refusal(ON_910B "x=float16[8]", "two dimensions or more");
    expect_refusal(ON_910B "x=float16[1,8] quant_mode=pertensor", "it must be pertoken");
    expect_refusal(ON_910B "x=float16[1,8] smooth_scales=bfloat16[8]", "it must be float16 [8]");
    expect_refusal(ON_950 "x=float16[1,8] dst_type_max=nan", "dst_type_max is nan");
    expect_refusal(ON_950 "x=float16[1,77809]", "DynamicQuantPertenLargeMulticore");
    expect_refusal(ON_950 GROUPS "group_index=int32[2]{1,2} quant_mode=pertensor dst_type=int4",
                   "is not modelled");
    expect_refusal(ON_910B GROUPS "group_index=int32[2]{1,1}", "the number of rows, 2");
    expect_refusal(ON_910B GROUPS "group_index=int32[2]{3,2}", "group_index[1] is 2 after 3");
    expect_refusal(ON_910B GROUPS "group_index=int32[2]{-1,2}", "group_index[0] is -1");
    expect_ignored(ON_950 "x=float16[1,8] dst_type_max=15", "dst_type_max");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_amax_becomes_top_and_ties_go_to_even),
        cmocka_unit_test(hifloat8_takes_its_top_from_dst_type_max_and_sends_ties_away),
        cmocka_unit_test(some_kernels_multiply_for_the_scale_and_the_others_invert_the_multiplier),
        cmocka_unit_test(zeros_infinity_and_nan_give_zeros_in_either_overflow_mode),
        cmocka_unit_test(a_multiplier_that_overflows_saturates_y),
        cmocka_unit_test(asymmetric_rows_span_the_whole_type),
        cmocka_unit_test(only_the_910b_bounds_an_asymmetric_scale),
        cmocka_unit_test(a_row_takes_the_first_group_that_ends_after_it),
        cmocka_unit_test(the_950_also_scales_by_tensor_and_by_channel),
        cmocka_unit_test(keys_0_and_1_miss_the_last_whole_vector_of_a_long_row),
        cmocka_unit_test(a_chunk_with_a_nan_hides_the_maxima_up_to_its_end),
        cmocka_unit_test(an_empty_x_writes_nothing),
        cmocka_unit_test(the_910b_picks_its_kernel_by_the_length_of_a_row),
        cmocka_unit_test(refusals_name_the_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
