/* Values and plans of grouped_matmul_swiglu_quant, worked out by hand. Most take a = 32, where
 * exp(-a) + 1 rounds to 1, so that v is 32 * b. */
#include "support/expect.h"

#define OP "grouped_matmul_swiglu_quant "
#define ONE OP "no_hardware_limits=1 group_list=int64[1]{1} x_scale=float32[1]{1} "
#define V1 ONE "x=int8[1,1]{1} weight=int8[1,1,4]{4*1} "
#define V2 V1 "version=2 "
#define PER_ROW V1 "soc=ascend950 "
#define FLOATS(dtype) PER_ROW "x=" dtype "[1,1]{1} weight=" dtype "[1,1,4]{4*1} "

TEST(the_first_half_is_the_gate_and_each_group_has_its_weight)
{
    expect_outputs(OP "no_hardware_limits=1 group_list=int64[2]{1,2} x=int8[3,1]{1,2,3} "
                      "x_scale=float32[3]{1,1,1} "
                      "weight=int8[3,1,4]{32,-128,127,5,16,16,10,-127,4*9} "
                      "weight_scale=float16[3,4]{6*1,0.5,0.5}",
                   "int8[3,2]{127,0,10,-127} float32[3]{32,32}");
}

/* 100.53125 becomes the tie 100.5 in float16. */
TEST(only_version_1_goes_through_float16)
{
#define NEAR_TIE "weight_scale=float32[1,4]{32,32,127,100.53125} "
    expect_outputs(V1 NEAR_TIE, "int8[1,2]{127,100} float32[1]{32}");
    expect_outputs(V2 NEAR_TIE, "int8[1,2]{127,101} float32[1]{32}");
    expect_outputs(PER_ROW NEAR_TIE, "int8[1,2]{127,101} float32[1]{32}");
    expect_outputs(PER_ROW NEAR_TIE "dequant_dtype=bfloat16", "int8[1,2]{127,100} float32[1]{32}");
}

/* 288 * (1 / 127) and 288 / 127 are neighbours. */
TEST(only_version_1_divides_for_its_scale)
{
    expect_outputs(V1 "weight_scale=float32[1,4]{32,32,9,0}",
                   "int8[1,2]{127,0} float32[1]{0x1.22448ap1}");
    expect_outputs(V2 "weight_scale=float32[1,4]{32,32,9,0}",
                   "int8[1,2]{127,0} float32[1]{0x1.224488p1}");
}

/* With s = 1 + 2^-23, b is (3 * 21) s = 63 + 2 * 2^-18, or (3 s) 21 = 63 + 3 * 2^-18; a is 42. */
TEST(only_version_1_takes_the_rows_scale_first)
{
#define ORDERS                                                                                     \
    "weight=int8[1,1,2]{2,3} weight_scale=float32[1,2]{1,0x1.000002p0} x_scale=float32[1]{21} "
    expect_outputs(V1 ORDERS, "int8[1,1]{127} float32[1]{0x1.4d5ab8p4}");
    expect_outputs(V2 ORDERS, "int8[1,1]{127} float32[1]{0x1.4d5abap4}");
}

TEST(the_limit_clamps_the_gate_from_above_and_the_other_half_on_both_sides)
{
    expect_outputs(V1 "swiglu_limit=127 weight_scale=float32[1,4]{500,32,-500,127}",
                   "int8[1,2]{-127,32} float32[1]{127}");
    expect_outputs(V1 "swiglu_limit=1 weight_scale=float32[1,4]{-200,-200,1,1}",
                   "int8[1,2]{0,0} float32[1]{0}");
}

TEST(the_per_row_kernel_does_not_saturate)
{
    expect_outputs(FLOATS("float8_e4m3fn") "weight_scale=float32[1,4]{32,32,448,17}",
                   "float8_e4m3fn[1,2]{448,16} float32[1]{32}");
    expect_outputs(FLOATS("hifloat8") "weight_scale=float32[1,4]{32,32,32768,8.5}",
                   "hifloat8[1,2]{32768,9} float32[1]{32}");
    expect_outputs(FLOATS("float8_e4m3fn") "quant_dtype=float8_e5m2 weight_scale=float32[1,4]{}",
                   "float8_e5m2[1,2]{nan,nan} float32[1]{0}");
    expect_outputs(PER_ROW "dequant_dtype=float16 weight_scale=float32[1,4]{32,32,2048,1}",
                   "int8[1,2]{0,0} float32[1]{inf}");
    /* The scale 160 / 127 * 2^-149 rounds to 2^-149, so the quotient is 160. */
#define TINY "weight_scale=float32[1,4]{32,32,0x5p-149,0x1p-149} "
    expect_outputs(PER_ROW TINY, "int8[1,2]{-96,32} float32[1]{0x1p-149}");
    expect_outputs(V2 TINY, "int8[1,2]{127,32} float32[1]{0x1p-149}");
}

TEST(an_mx_scale_rounds_down_and_the_cast_clips)
{
#define MX                                                                                         \
    ONE "soc=ascend950 dequant_mode=2 quant_mode=2 x_scale=float8_e8m0[1,1,2]{8} "                 \
        "weight_scale=float8_e8m0[1,1,4,2]{8*1} "
#define FP8 MX "x=float8_e4m3fn[1,1]{1} weight=float8_e4m3fn[1,1,4]{4,4,1.875,0.5} "
    expect_outputs(FP8, "float8_e4m3fn[1,2]{448,128} float8_e8m0[1,1,2]{1,#00}");
    expect_outputs(FP8 "quant_dtype=float8_e5m2",
                   "float8_e5m2[1,2]{57344,16384} float8_e8m0[1,1,2]{0x1p-7,#00}");
    expect_outputs(MX "x=float4_e2m1[1,4]{1} weight=float4_e2m1[1,4,4]{4,4,1.5,-0.5}",
                   "float4_e2m1[1,2]{6,-2} float8_e8m0[1,1,2]{64,#00}");
    expect_outputs(FP8 "x=float8_e4m3fn[1,1]{nan}",
                   "float8_e4m3fn[1,2]{0,0} float8_e8m0[1,1,2]{#FF,#00}");
    expect_outputs(FP8 "x=float8_e4m3fn[1,1]{0}",
                   "float8_e4m3fn[1,2]{0,0} float8_e8m0[1,1,2]{#00,#00}");
}

#define SHAPES                                                                                     \
    OP "x=int8[8,32] weight=int8[2,32,1024] group_list=int64[2] weight_scale=float32[2,1024] "     \
       "x_scale=float32[8] "

TEST(version_1_splits_its_workspace_for_many_rows)
{
    expect_key(SHAPES "x=int8[16384,32] x_scale=float32[16384]", 0, "GMMSwigluCompute");
    expect_key(SHAPES "x=int8[16385,32] x_scale=float32[16385]", 1,
               "GMMSwigluSplitWorkSpaceCompute");
    expect_key(SHAPES "version=2", 3, "GroupedMatmulDequantSwigluQuantFusion");
    expect_key(SHAPES "soc=ascend950", -1, "KernelGmmSwiGluPertokenQuant");
}

TEST(refusals_name_their_cause)
{
    expect_refusal(SHAPES "soc=ascend950 version=1", "on the 950 it must be 2");
    expect_refusal(SHAPES "group_list_type=1", "in version 2 also 1");
    expect_refusal(SHAPES "quant_mode=2 dequant_mode=2", "on the 950 also 2");
    expect_refusal(SHAPES "version=2 weight_scale=bfloat16[2,1024]", "it must be float32");
    expect_refusal(SHAPES "weight=int4[2,32,1024]", "A8W4");
    expect_refusal(SHAPES "swiglu_limit=nan", "0 or above");
    expect_refusal(SHAPES "soc=ascend950 swiglu_limit=7", "it must be 0");
    expect_refusal(SHAPES "soc=ascend950 group_list=int64[1]", "it must be [2]");
    expect_refusal(SHAPES "group_list=int64[3]", "from [1] to [2]");
    expect_refusal(SHAPES "weight=int8[2,32,33]", "a multiple of 2");
    expect_limit(SHAPES "x=int8[8,8] weight=int8[2,8,1024]", "a multiple of 16");
    expect_limit(SHAPES "version=2 weight=int8[2,32,96] weight_scale=float32[2,96]",
                 "from 128 to 10240");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_half_is_the_gate_and_each_group_has_its_weight),
        cmocka_unit_test(only_version_1_goes_through_float16),
        cmocka_unit_test(only_version_1_divides_for_its_scale),
        cmocka_unit_test(only_version_1_takes_the_rows_scale_first),
        cmocka_unit_test(the_limit_clamps_the_gate_from_above_and_the_other_half_on_both_sides),
        cmocka_unit_test(the_per_row_kernel_does_not_saturate),
        cmocka_unit_test(an_mx_scale_rounds_down_and_the_cast_clips),
        cmocka_unit_test(version_1_splits_its_workspace_for_many_rows),
        cmocka_unit_test(refusals_name_their_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
