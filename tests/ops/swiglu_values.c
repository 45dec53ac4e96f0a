/* Values of swiglu_group_quant, worked out by hand. Most take a = 32, where exp(-a) + 1 rounds to
 * 1, so that v is 32 * b. */
#include "support/expect.h"

#define BLOCK "swiglu_group_quant no_hardware_limits=1 "
#define MX BLOCK "quant_mode=1 round_scale=true "
#define E5M2 "dst_type=float8_e5m2 "
#define STATIC BLOCK "quant_mode=2 scale=float32[1]{1} "
#define DYNAMIC BLOCK "quant_mode=3 "
/* Shows v in float32, beside a y of zeros. */
#define SHOW_V STATIC "output_origin=true group_index=int64[1]{0} "

TEST(the_first_half_is_gated_by_a_division)
{
    expect_outputs(SHOW_V "x=float32[6]{1,-2,-200,1,4,1}",
                   "hifloat8[3]{} float32[0]{} float32[3]{0x1.764d5p-1,-0x1.e84152p-1,-0}");
}

TEST(the_clamp_bounds_a_above_and_b_on_both_sides)
{
    expect_outputs(SHOW_V "clamp_limit=32 x=float32[10]{64,32,-200,nan,32,100,-100,1,1,nan}",
                   "hifloat8[5]{} float32[0]{} float32[5]{1024,-1024,-0,nan,nan}");
    expect_outputs(SHOW_V "clamp_limit=0 x=float32[2]{64,-100}",
                   "hifloat8[1]{} float32[0]{} float32[1]{-6400}");
}

TEST(each_row_has_its_weight)
{
    expect_outputs(SHOW_V "x=float32[2,2]{32,1,64,1} weight=float32[2]{3,-0.5}",
                   "hifloat8[2,1]{} float32[0]{} float32[2,1]{96,-32}");
}

TEST(a_blocks_amax_maps_to_the_largest_fp8_value)
{
    expect_outputs(BLOCK "x=float16[1,4]{32,32,-14,0.53125}",
                   "float8_e4m3fn[1,2]{-448,16} float32[1,1]{1}");
    expect_outputs(BLOCK E5M2 "x=float16[1,4]{32,32,14,0.53125}",
                   "float8_e5m2[1,2]{57344,2048} float32[1,1]{0x1p-7}");
    expect_outputs(BLOCK "x=float16[1,258]{129*32,128*14,15}",
                   "float8_e4m3fn[1,129]{129*448} float32[1,2]{1,0x1.124926p0}");
}

TEST(the_scale_multiplies_an_amax_of_at_least_1e_minus_4)
{
    expect_outputs(BLOCK "x=float16[1,2]{}", "float8_e4m3fn[1,1]{} float32[1,1]{0x1.df595ap-23}");
    expect_outputs(BLOCK E5M2 "x=float16[1,2]{}",
                   "float8_e5m2[1,1]{} float32[1,1]{0x1.df595ap-30}");
}

TEST(round_scale_takes_the_next_power_of_two)
{
    expect_outputs(BLOCK "round_scale=true x=float16[3,2]{32,14,32,15}",
                   "float8_e4m3fn[3,1]{448,240} float32[3,1]{1,2,0x1p-22}");
}

TEST(infinity_and_nan_stay_out_of_a_blocks_amax)
{
    expect_outputs(BLOCK E5M2 "x=float16[1,6]{3*32,-inf,nan,14}",
                   "float8_e5m2[1,3]{-inf,nan,57344} float32[1,1]{0x1p-7}");
}

TEST(only_the_fp8_keys_turn_minus_zero_into_zero)
{
    expect_outputs(MX "output_origin=true x=float16[1,2]{32,-0}",
                   "float8_e4m3fn[1,1]{0} float8_e8m0[1,1,2]{#69} float16[1,1]{0}");
    expect_outputs(MX "dst_type=float4_e2m1 x=float16[1,4]{32,32,-0,0}",
                   "float4_e2m1[1,2]{-0,0} float8_e8m0[1,1,2]{}");
}

TEST(rows_past_the_groups_are_unwritten_in_every_output)
{
    expect_outputs(BLOCK "output_origin=true group_index=int64[2]{1,1} "
                         "x=float16[3,2]{32,14,32,28,32,14}",
                   "float8_e4m3fn[3,1]{448,448} float32[3,1]{1,2} float16[3,1]{448,896}");
    expect_outputs(BLOCK "group_index=int64[2]{1,9} x=float16[2,2]{32,14,32,28}",
                   "float8_e4m3fn[2,1]{448,448} float32[2,1]{1,2}");
    expect_outputs(BLOCK "group_index=int64[1]{1} x=float16[2,2]{32,14,32,28}",
                   "float8_e4m3fn[2,1]{448} float32[2,1]{1}");
}

TEST(an_mxfp8_code_is_rounded_up_and_covers_32_elements)
{
    expect_outputs(MX "x=float16[1,130]{65*32,32*14,32*-15,7}",
                   "float8_e4m3fn[1,65]{32*448,32*-240,448} float8_e8m0[1,2,2]{#7F,#80,#7E,#00}");
}

TEST(infinity_and_nan_wrap_the_mxfp8_multiplier)
{
    expect_outputs(MX E5M2 "x=bfloat16[2,4]{32,32,inf,1,32,32,nan,0x1p-130}",
                   "float8_e5m2[2,2]{-inf,-inf,nan,-4} float8_e8m0[2,1,2]{#FF,#00,#00}");
}

TEST(mxfp4_rounds_v_to_the_dtype_of_x_first)
{
    /* v is 1.25 and 7.97, each times 1.002: a tie in bfloat16, and the next exponent. */
    expect_outputs(MX "dst_type=float4_e2m1 weight=float32[2]{2*1.002} "
                      "x=bfloat16[2,4]{32,32,0.125,0x1.4p-5,32,32,0x1.fep-3,0}",
                   "float4_e2m1[2,2]{4,1,4,0} float8_e8m0[2,1,2]{#7F,#00,#80}");
    expect_outputs(MX "dst_type=float4_e1m2 x=float16[1,4]{32,32,4096,1}",
                   "float4_e1m2[1,2]{} float8_e8m0[1,1,2]{#FF}");
    /* 1.25 + 2^-11 is a tie in float16. */
    expect_outputs(MX "dst_type=float4_e2m1 weight=float32[1]{0x1.402p0} "
                      "x=float16[1,4]{32,32,0.125,0x1p-5}",
                   "float4_e2m1[1,2]{4,1} float8_e8m0[1,1,2]{#7F}");
}

TEST(a_float16_just_above_a_tie_does_not_become_the_tie)
{
    expect_outputs(MX "dst_type=float4_e2m1 "
                      "x=float16[1,12]{6*32,0.125,0x1.4p-5,0x1.404p-5,0x1.41cp-5,0x1.bfcp-5}",
                   "float4_e2m1[1,6]{4,1,1.5,1.5,1.5} float8_e8m0[1,1,2]{#7F}");
    expect_outputs(MX "dst_type=float4_e1m2 x=float16[1,4]{32,32,0x1.2p-5,0x1.204p-5}",
                   "float4_e1m2[1,2]{1,1.25} float8_e8m0[1,1,2]{#7F}");
}

TEST(static_hifloat8_multiplies_by_the_groups_scale_without_saturating)
{
    expect_outputs(STATIC "group_index=int64[2]{2,1} scale=float32[2]{0.5,4096} "
                          "x=float32[4,2]{32,0x1.1p-4,32,1,32,1,32,1}",
                   "hifloat8[4,1]{1.125,16,inf,0} float32[0]{}");
}

#define THREE_ROWS DYNAMIC "x=float16[3,2]{32,0.9375,32,-1.875,32,0.25} "

TEST(dynamic_hifloat8_maps_each_groups_amax_to_dst_type_max)
{
    expect_outputs(THREE_ROWS, "hifloat8[3,1]{7.5,-15,2} float32[1]{4}");
    expect_outputs(THREE_ROWS "dst_type_max=30", "hifloat8[3,1]{15,-32,4} float32[1]{2}");
    expect_outputs(THREE_ROWS "group_index=int64[3]{1,0,1} output_origin=true",
                   "hifloat8[3,1]{15,-15,0} float32[3]{2,0,4} float16[3,1]{30,-60,8}");
    expect_outputs(DYNAMIC "dst_type_max=1 x=float16[2]{}", "hifloat8[1]{} float32[1]{1e-8}");
}

#define NEAR_TIE DYNAMIC "x=float32[4]{32,32,0.5,0x1.222222p-2} "

TEST(without_groups_the_multiplier_is_the_scales_reciprocal)
{
    expect_outputs(NEAR_TIE, "hifloat8[2]{15,8} float32[1]{0x1.111112p0}");
    expect_outputs(NEAR_TIE "group_index=int64[1]{1}",
                   "hifloat8[2]{15,9} float32[1]{0x1.111112p0}");
}

#define WITH_NAN DYNAMIC "dst_type_max=1 x=float16[4]{32,32,nan,1} "

TEST(only_with_groups_does_a_nan_amax_become_the_least_amax)
{
    expect_outputs(WITH_NAN, "hifloat8[2]{nan,nan} float32[1]{nan}");
    expect_outputs(WITH_NAN "group_index=int64[1]{1}", "hifloat8[2]{nan,inf} float32[1]{1e-8}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_half_is_gated_by_a_division),
        cmocka_unit_test(the_clamp_bounds_a_above_and_b_on_both_sides),
        cmocka_unit_test(each_row_has_its_weight),
        cmocka_unit_test(a_blocks_amax_maps_to_the_largest_fp8_value),
        cmocka_unit_test(the_scale_multiplies_an_amax_of_at_least_1e_minus_4),
        cmocka_unit_test(round_scale_takes_the_next_power_of_two),
        cmocka_unit_test(infinity_and_nan_stay_out_of_a_blocks_amax),
        cmocka_unit_test(only_the_fp8_keys_turn_minus_zero_into_zero),
        cmocka_unit_test(rows_past_the_groups_are_unwritten_in_every_output),
        cmocka_unit_test(an_mxfp8_code_is_rounded_up_and_covers_32_elements),
        cmocka_unit_test(infinity_and_nan_wrap_the_mxfp8_multiplier),
        cmocka_unit_test(mxfp4_rounds_v_to_the_dtype_of_x_first),
        cmocka_unit_test(a_float16_just_above_a_tie_does_not_become_the_tie),
        cmocka_unit_test(static_hifloat8_multiplies_by_the_groups_scale_without_saturating),
        cmocka_unit_test(dynamic_hifloat8_maps_each_groups_amax_to_dst_type_max),
        cmocka_unit_test(without_groups_the_multiplier_is_the_scales_reciprocal),
        cmocka_unit_test(only_with_groups_does_a_nan_amax_become_the_least_amax),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
