/* Values and plans of dynamic_mx_quant, worked out by hand. */
#include "support/expect.h"

#define MX "dynamic_mx_quant "
#define E4M3 MX "dst_type=float8_e4m3fn "

TEST(scale_alg_0_takes_the_amaxes_exponent_and_saturates)
{
    expect_outputs(MX "x=float16[4]{7.5,2.5,-0.25,-0}",
                   "float4_e2m1[4]{6,2,-0,-0} float8_e8m0[1,2]{1}");
    expect_outputs(MX "dst_type=float4_e1m2 x=float16[2]{4,1}",
                   "float4_e1m2[2]{1,0.25} float8_e8m0[1,2]{4}");
    expect_outputs(E4M3 "x=float16[2]{-500,1}", "float8_e4m3fn[2]{-448,1} float8_e8m0[1,2]{1}");
    expect_outputs(MX "dst_type=float8_e5m2 x=float16[1]{0x1p-24}",
                   "float8_e5m2[1]{32768} float8_e8m0[1,2]{0x1p-39}");
}

TEST(float4_rounds_once_in_its_mode)
{
    expect_outputs(MX "x=float32[32]{4,2.5000002}", "float4_e2m1[32]{4,3} float8_e8m0[1,2]{1}");
    expect_outputs(MX "round_mode=round x=float16[2]{4,2.5}",
                   "float4_e2m1[2]{4,3} float8_e8m0[1,2]{1}");
    expect_outputs(MX "round_mode=floor x=bfloat16[4]{0x1p22,-0x1p-113,-0x1p-115,0x1.fp20}",
                   "float4_e2m1[4]{4,-0.5,-0,1.5} float8_e8m0[1,2]{0x1p20}");
}

TEST(infinity_and_nan_zero_their_block)
{
    expect_outputs(E4M3 "x=float16[2,2]{-inf,-1,nan,1}",
                   "float8_e4m3fn[2,2]{} float8_e8m0[2,1,2]{#FF,#00,#FF}");
    expect_outputs(MX "scale_alg=2 x=bfloat16[2]{inf,1}", "float4_e2m1[2]{} float8_e8m0[1,2]{#FF}");
}

TEST(the_code_0_zeroes_a_block_except_where_scales_are_rounded_up)
{
    expect_outputs(E4M3 "x=bfloat16[2]{0x1p-120,-0x1p-121}",
                   "float8_e4m3fn[2]{0,-0} float8_e8m0[1,2]{}");
    expect_outputs(E4M3 "scale_alg=1 x=bfloat16[2]{0x1p-120,-0x1p-121}",
                   "float8_e4m3fn[2]{128,-64} float8_e8m0[1,2]{}");
}

TEST(scale_alg_1_rounds_up_from_a_bound_that_zeros_ignore)
{
    expect_outputs(E4M3 "scale_alg=1 x=float16[3,1]{448,480,0}",
                   "float8_e4m3fn[3,1]{448,240} float8_e8m0[3,1,2]{1,#00,2}");
    expect_outputs(E4M3 "scale_alg=1 max_low_bound=896 x=float16[2,1]{2,0}",
                   "float8_e4m3fn[2,1]{1} float8_e8m0[2,1,2]{2}");
    expect_outputs(E4M3 "scale_alg=1 x=bfloat16[1]{0x1p-118}",
                   "float8_e4m3fn[1]{256} float8_e8m0[1,2]{#01}");
}

TEST(scale_alg_2_steps_up_above_dst_type_max)
{
    expect_outputs(MX "scale_alg=2 x=float16[2,2]{6,0,6.25}",
                   "float4_e2m1[2,2]{6,0,3} float8_e8m0[2,1,2]{1,#00,2}");
    expect_outputs(MX "scale_alg=2 dst_type_max=7 x=float16[2,2]{7,0,7.25}",
                   "float4_e2m1[2,2]{6,0,4} float8_e8m0[2,1,2]{1,#00,2}");
    expect_outputs(MX "scale_alg=2 dst_type_max=8 x=float16[2,2]{8,0,8.5}",
                   "float4_e2m1[2,2]{6,0,4} float8_e8m0[2,1,2]{1,#00,2}");
}

/* 6.03 lies just below the bfloat16 6.03125. */
TEST(scale_alg_2_truncates_a_float32_amax_on_the_last_axis_only)
{
    expect_outputs(MX "scale_alg=2 x=float32[32]{6.03}", "float4_e2m1[32]{6} float8_e8m0[1,2]{1}");
    expect_outputs(MX "scale_alg=2 axis=0 x=float32[32,2]{6.03}",
                   "float4_e2m1[32,2]{3} float8_e8m0[1,2,2]{2}");
}

TEST(on_another_axis_the_codes_of_two_blocks_are_interleaved)
{
    expect_outputs(
        MX "axis=0 x=float16[65,2]{4,8,62*0,16,32,62*0,64,128}",
        "float4_e2m1[65,2]{4,4,62*0,4,4,62*0,4,4} float8_e8m0[2,2,2]{1,4,2,8,16,#00,32}");
    expect_outputs(MX "blocksize=64 x=float16[66]{8,62*0,2,4}",
                   "float4_e2m1[66]{4,62*0,1,4} float8_e8m0[1,2]{2,1}");
}

TEST(the_key_follows_the_axis_and_the_block)
{
    expect_key(MX "blocksize=64 x=float16[32]", 33, "DynamicMxQuantTailAxis");
    expect_key(E4M3 "scale_alg=1 x=float16[8]", 65, "DynamicMxQuantTailAxisFP8");
    expect_key(MX "blocksize=64 x=float16[64]", 4096, "DynamicMxQuantNotTailAxis");
    expect_key(E4M3 "blocksize=64 x=float16[65]", 8192, "DynamicMxQuantNotTailAxisFP8");
    expect_key(MX "axis=0 x=float16[32,128]", 292, "DynamicMxQuantNotTailAxisOptimizeSmallTail");
    expect_key(MX "axis=0 scale_alg=2 dst_type_max=8 round_mode=floor x=float32[32,66]", 901,
               "DynamicMxQuantNotTailAxisOptimizeLargeTail");
    expect_key(MX "axis=0 x=bfloat16[8,64]", 4099, "DynamicMxQuantNotTailAxisOptimize");
    expect_key(MX "axis=0 x=float16[8,64]", 4098, "DynamicMxQuantNotTailAxis");
}

TEST(refusals_name_the_argument)
{
    expect_refusal(MX "x=float16[2,32] axis=2", "from -2 to 1");
    expect_refusal(MX "x=float16[32,3] axis=0", "a multiple of 2");
    expect_refusal(MX "x=float32[16]", "float32 needs blocksize 32");
    expect_refusal(MX "x=float16[32] blocksize=48", "blocksize is 48");
    expect_refusal(MX "x=float16[32] scale_alg=1", "must be 0 or 2");
    expect_refusal(MX "x=float16[32] round_mode=ceil", "must be rint, round or floor");
    expect_refusal(E4M3 "x=float16[32] max_low_bound=1", "with scale_alg 0 it must be 0");
    expect_refusal(MX "x=float16[8,8] axis=0 scale_alg=2", "is not modelled");
    expect_ignored(MX "x=float16[32] dst_type_max=7", "dst_type_max");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scale_alg_0_takes_the_amaxes_exponent_and_saturates),
        cmocka_unit_test(float4_rounds_once_in_its_mode),
        cmocka_unit_test(infinity_and_nan_zero_their_block),
        cmocka_unit_test(the_code_0_zeroes_a_block_except_where_scales_are_rounded_up),
        cmocka_unit_test(scale_alg_1_rounds_up_from_a_bound_that_zeros_ignore),
        cmocka_unit_test(scale_alg_2_steps_up_above_dst_type_max),
        cmocka_unit_test(scale_alg_2_truncates_a_float32_amax_on_the_last_axis_only),
        cmocka_unit_test(on_another_axis_the_codes_of_two_blocks_are_interleaved),
        cmocka_unit_test(the_key_follows_the_axis_and_the_block),
        cmocka_unit_test(refusals_name_the_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
