/* Values and plans of dequant_swiglu_quant, worked out by hand. Most take a = 32, where exp(-a) + 1
 * rounds to 1, so that v is 32 * b. */
#include "support/expect.h"

#define OP "dequant_swiglu_quant "
#define PLAIN OP "activate_left=true "
#define GROUPED PLAIN "no_hardware_limits=1 group_index=int64[1]{1} "
#define ON_950 PLAIN "soc=ascend950 no_hardware_limits=1 "
#define DYNAMIC "quant_mode=dynamic "
#define UNSCALED "quant_scale=float32[1]{1} quant_offset=float32[1]{0} "

TEST(the_second_half_is_the_gate_unless_activate_left)
{
    expect_outputs(OP "x=float16[1,4]{2,-200,32,0}", "int8[1,2]{64,0} float32[1]{}");
    expect_outputs(PLAIN "x=float16[1,4]{32,-200,2,32}", "int8[1,2]{64,0} float32[1]{}");
}

TEST(an_int32_bias_comes_before_the_scales_and_a_float_one_after)
{
#define SCALED                                                                                     \
    PLAIN "x=int32[1,2]{8,2} weight_scale=float32[2]{2,0.25} activation_scale=float32[1]{2} "
    expect_outputs(SCALED "bias=int32[2]{0,1}", "int8[1,1]{48} float32[1]{}");
    expect_outputs(SCALED "bias=float16[2]{0,1}", "int8[1,1]{64} float32[1]{}");
    expect_outputs(SCALED "x=int32[1,2]{8,#7FFFFFFF} bias=int32[2]{0,1}",
                   "int8[1,1]{-128} float32[1]{}");
    expect_outputs(SCALED "x=bfloat16[1,2]{32,1} bias=float16[2]{0,1}",
                   "int8[1,1]{32} float32[1]{}");
}

TEST(the_modes_clamp_in_their_own_places)
{
#define CLAMPED UNSCALED "clamp_limit=32 glu_alpha=1 glu_bias=0.5 quant_scale=float32[1]{16} "
    expect_outputs(GROUPED CLAMPED "swiglu_mode=1 activate_left=false x=bfloat16[1,4]{64,1,32,-99}",
                   "int8[1,2]{3,-63} float32[1]{}");
    expect_outputs(GROUPED CLAMPED "swiglu_mode=2 x=bfloat16[1,4]{64,32,1,99}",
                   "int8[1,2]{3,65} float32[1]{}");
    expect_outputs(GROUPED CLAMPED "swiglu_mode=2 clamp_limit=0 x=bfloat16[1,2]{64,1}",
                   "int8[1,1]{6} float32[1]{}");
    expect_outputs(GROUPED CLAMPED "swiglu_mode=3 x=bfloat16[1,4]{64,32,1,99}",
                   "int8[1,2]{2,64} float32[1]{}");
    /* With a slope of 0 the swish is a / 2. */
    expect_outputs(ON_950 CLAMPED "swiglu_mode=1 glu_alpha=0 x=float16[1,2]{32,9.5}",
                   "int8[1,1]{10} float32[1]{}");
}

TEST(the_plain_family_ignores_swiglu_mode)
{
    expect_outputs(PLAIN "swiglu_mode=2 x=float16[1,2]{32,2}", "int8[1,1]{64} float32[1]{}");
    expect_ignored(OP "swiglu_mode=1 x=float16[1,2] bias=int32[2]",
                   "weight_scale activation_scale bias swiglu_mode clamp_limit glu_alpha glu_bias");
}

/* 288 * (1 / 127) and 288 / 127 are neighbours. */
TEST(only_the_grouped_family_multiplies_for_its_scale)
{
    expect_outputs(GROUPED DYNAMIC "x=bfloat16[1,2]{32,9}",
                   "int8[1,1]{127} float32[1]{0x1.224488p1}");
    expect_outputs(PLAIN DYNAMIC "x=bfloat16[1,2]{32,9}",
                   "int8[1,1]{127} float32[1]{0x1.22448ap1}");
    expect_outputs(ON_950 DYNAMIC "x=bfloat16[1,2]{32,9}",
                   "int8[1,1]{127} float32[1]{0x1.22448ap1}");
}

TEST(dynamic_mode_multiplies_by_quant_scale_and_has_no_floor)
{
    expect_outputs(PLAIN DYNAMIC
                   "x=float16[3,4]{32,32,127,1,4*0,32,32,nan,1} quant_scale=float32[2]{1,-3}",
                   "int8[3,2]{127,-3} float32[3]{32,0,nan}");
    expect_outputs(PLAIN DYNAMIC "overflow_mode=saturation x=float16[1,2]{32,inf}",
                   "int8[1,1]{0} float32[1]{inf}");
}

TEST(a_single_scale_of_zero_is_skipped_only_in_the_grouped_family)
{
#define BY_ZERO "x=bfloat16[1,2]{32,1} quant_scale=float32[1]{0} quant_offset=float32[1]{2} "
    expect_outputs(GROUPED BY_ZERO, "int8[1,1]{34} float32[1]{}");
    expect_outputs(PLAIN BY_ZERO, "int8[1,1]{127} float32[1]{}");
    expect_outputs(ON_950 BY_ZERO, "int8[1,1]{127} float32[1]{}");
}

TEST(each_group_has_its_line_and_later_rows_are_unwritten)
{
    expect_outputs(GROUPED DYNAMIC "x=int32[3,2]{32,127,32,127,32,127} group_index=int64[3]{1,0,1} "
                                   "weight_scale=float32[3,2]{1,1,9,9,1,-2}",
                   "int8[3,1]{127,-127} float32[3]{32,64}");
    expect_outputs(ON_950 "x=float16[2,4]{32,32,1,1,32,32,1,1} group_index=int32[2]{1,1} "
                          "quant_scale=float32[2,2]{1,2,4,8}",
                   "int8[2,2]{32,16,8,4} float32[2]{}");
}

/* 2.5 + 2^-9 is above the tie, until bfloat16 drops the excess. */
TEST(float4_is_rounded_to_bfloat16_first)
{
#define FLOAT4 ON_950 "dst_type=float4_e2m1 x=float16[1,4]{32,32,6,2.501953125} " DYNAMIC
    expect_outputs(FLOAT4, "float4_e2m1[1,2]{6,2} float32[1]{32}");
    expect_outputs(FLOAT4 "round_mode=ceil", "float4_e2m1[1,2]{6,3} float32[1]{32}");
}

TEST(each_family_has_its_own_keys)
{
#define INT32 OP DYNAMIC "x=int32[512,128] weight_scale=float32[128] "
    expect_key(INT32 "group_index=int64[1] bias=int32[128] quant_scale=float16[64]", 100003100,
               "DequantSwigluQuantBase");
    expect_key(INT32 "group_index=int64[32] weight_scale=float32[32,128]", 110000000,
               "DequantSwigluQuantGroup");
    expect_key(INT32 "group_index=int64[32] weight_scale=float32[32,128] x=int32[544,128]",
               100000000, "DequantSwigluQuantBase");
    expect_key(INT32, 30006, "DequantSwigluQuantDynamicBiasFloat");
    expect_key(INT32 "activation_scale=float32[512]", 30013,
               "DequantSwigluQuantDynamicPerformance");
    expect_key(INT32 "quant_mode=static bias=int32[128] " UNSCALED, 10004,
               "DequantSwigluQuantStaticBiasInt32");
    expect_key(INT32 "soc=ascend950 bias=float16[128] quant_scale=float32[64]", 3010,
               "DequantSwigluQuantBase");
    expect_key(ON_950 "x=float16[1,10242] " UNSCALED, 1000110, "DequantSwigluQuantStaticNotFull");
}

TEST(refusals_name_the_argument)
{
    expect_refusal(OP "x=int32[1,2]", "weight_scale is missing");
    expect_refusal(OP "x=float16[2,2] activate_dim=0", "only the last dimension is modelled");
    expect_refusal(OP "x=bfloat16[2,64] group_index=int64[1,2]", "are not modelled");
    expect_refusal(OP "x=float16[1,2] quant_scale=float32[1]", "quant_offset is missing");
    expect_refusal(ON_950 DYNAMIC "x=float16[1,2] bias=int32[2]", "only an int32 x takes it");
    expect_refusal(ON_950 DYNAMIC "x=float16[1,2] dst_type=hifloat8", "it must be round");
    expect_refusal(GROUPED DYNAMIC "x=bfloat16[1,2]{} group_index=int64[2]{1,1}",
                   "add up to at most 1");
    expect_refusal(ON_950 DYNAMIC "x=bfloat16[1,2]{} group_index=int32[1]{-1}",
                   "must be 0 or more");
    expect_limit(OP DYNAMIC "x=bfloat16[8,64] group_index=int64[1]", "a multiple of 64 up to 5276");
    expect_limit(OP DYNAMIC "x=bfloat16[3,128] group_index=int64[1]", "512 elements or more");
    expect_limit(OP DYNAMIC "soc=ascend950 swiglu_mode=1 x=float16[1,48]", "1 to 8 above");
    expect_limit(OP DYNAMIC "soc=ascend950 swiglu_mode=1 x=float16[1,34]", "1 to 8 above");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_second_half_is_the_gate_unless_activate_left),
        cmocka_unit_test(an_int32_bias_comes_before_the_scales_and_a_float_one_after),
        cmocka_unit_test(the_modes_clamp_in_their_own_places),
        cmocka_unit_test(the_plain_family_ignores_swiglu_mode),
        cmocka_unit_test(only_the_grouped_family_multiplies_for_its_scale),
        cmocka_unit_test(dynamic_mode_multiplies_by_quant_scale_and_has_no_floor),
        cmocka_unit_test(a_single_scale_of_zero_is_skipped_only_in_the_grouped_family),
        cmocka_unit_test(each_group_has_its_line_and_later_rows_are_unwritten),
        cmocka_unit_test(float4_is_rounded_to_bfloat16_first),
        cmocka_unit_test(each_family_has_its_own_keys),
        cmocka_unit_test(refusals_name_the_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
