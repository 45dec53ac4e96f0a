/* Values and plans of quantize, worked out by hand. */
#include "support/expect.h"

#define INT8 "quantize dtype=int8 "

TEST(the_zero_point_is_added_before_the_rounding)
{
    expect_outputs(INT8 "x=float32[4]{1,3,5,-1000} scales=float32[1]{2}", "int8[4]{0,2,2,-128}");
    expect_outputs(INT8 "x=float32[3]{1,3,5} scales=float16[1]{2} zero_points=int8[1]{-1}",
                   "int8[3]{0,0,2}");
    expect_outputs(INT8 "dtype=torch.quint8 x=float16[3]{1,99,-999} scales=float32[1]{1} "
                        "zero_points=uint8[1]{200}",
                   "uint8[3]{201,255,0}");
}

TEST(int32_is_not_packed_and_its_zero_point_is_rounded_to_float32)
{
    expect_outputs(INT8 "dtype=int32 x=float32[4]{0,3e9,-inf,nan} scales=float32[1]{1} "
                        "zero_points=int32[1]{#01000001}",
                   "int32[4]{#01000000,#7FFFFFFF,#80000000,0}");
}

TEST(floats_saturate_and_keep_minus_zero_without_a_zero_point)
{
    expect_outputs(INT8 "dtype=float8_e4m3fn x=float16[3]{-0,inf,nan} scales=float32[1]{1}",
                   "float8_e4m3fn[3]{-0,448,0}");
    expect_outputs(
        INT8 "dtype=float8_e5m2 x=bfloat16[1]{-0} scales=bfloat16[1]{1} zero_points=bfloat16[1]{0}",
        "float8_e5m2[1]{0}");
    expect_outputs(INT8 "dtype=hifloat8 x=float16[2]{1.0625,-inf} scales=float32[1]{1}",
                   "hifloat8[2]{1.125,-32768}");
}

TEST(scales_run_along_axis_1_by_default)
{
    expect_outputs(INT8 "x=float16[2,2,2]{8*8} scales=float32[2]{1,2}",
                   "int8[2,2,2]{8,8,4,4,8,8,4,4}");
    expect_outputs(INT8 "axis=-1 x=float16[2,2]{4*8} scales=float32[1,2]{1,2}",
                   "int8[2,2]{8,4,8,4}");
    expect_outputs(INT8 "axis=0 x=float16[2,1]{8,8} scales=float32[2]{1,2}", "int8[2,1]{8,4}");
    expect_outputs(INT8 "x=float16[2,0]{} scales=float32[0]{}", "int8[2,0]{}");
}

TEST(the_key_joins_the_mode_and_the_zero_points_dtype)
{
    expect_key(INT8 "x=float16[4] scales=float32[1]", 0, "QuantizePerTensorNoOffsetRegbase");
    expect_key(INT8 "x=float16[1,32] scales=float32[32] zero_points=int8[32]", 5,
               "QuantizePerChannelRegbase");
    expect_key(INT8 "x=float16[1,2,1] scales=float32[2] zero_points=int32[2]", 14,
               "QuantizePerHeadRegbase");
    expect_key(INT8 "x=float16[1,31] scales=float32[31] zero_points=float32[31]", 39,
               "QuantizePerChannelNddmaRegbase");
    expect_key(INT8 "x=float16[0] scales=float32[1]", ASCQ_ANY_KEY, "none");
}

TEST(refusals_name_the_argument)
{
    expect_refusal("quantize x=float16[4] scales=float32[1]", "dtype is missing");
    expect_refusal(INT8 "soc=ascend910b x=float16[4] scales=float32[1]", "must be ascend950");
    expect_refusal(INT8 "x=float16[4] scales=float32[4]", "axis is 1");
    expect_refusal(INT8 "x=float16[4,4] scales=float32[4,1]", "scales is [4, 1]");
    expect_refusal(INT8 "x=float16[4] scales=bfloat16[1]", "unless x is bfloat16");
    expect_refusal(INT8 "x=float16[1,4] scales=float32[4] zero_points=int8[1]",
                   "zero_points is [1]");
    expect_ignored(INT8 "axis=9 x=float16[4] scales=float32[1]", "axis");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_zero_point_is_added_before_the_rounding),
        cmocka_unit_test(int32_is_not_packed_and_its_zero_point_is_rounded_to_float32),
        cmocka_unit_test(floats_saturate_and_keep_minus_zero_without_a_zero_point),
        cmocka_unit_test(scales_run_along_axis_1_by_default),
        cmocka_unit_test(the_key_joins_the_mode_and_the_zero_points_dtype),
        cmocka_unit_test(refusals_name_the_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
