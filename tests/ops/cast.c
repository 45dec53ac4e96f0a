/* Plans and values of the cast operator, worked out by hand. */
#include "support/expect.h"

#define CAST "cast x=float32[3] "

TEST(cast_has_no_key_and_no_chip)
{
    expect_key(CAST "dst_type=int8 soc=ascend310p", ASCQ_ANY_KEY, "Cast");
    expect_shapes("cast x=int4[] dst_type=float16", "float16[]");
    expect_refusal(CAST "dst_type=int8 key=0", "key 0 cannot serve");
    expect_refusal(CAST "dst_type=int8 ranks=2", "no collective");
}

TEST(a_mode_that_the_target_lacks_is_refused)
{
    expect_refusal(CAST, "dst_type");
    expect_refusal(CAST "dst_type=int64", "dst_type is int64");
    expect_refusal("cast x=int32[3] dst_type=int8", "x is int32");
    expect_refusal(CAST "dst_type=int8 round_mode=odd", "rint, round, floor, ceil or trunc");
    expect_refusal(CAST "dst_type=hifloat8 round_mode=rint", "it must be round or hybrid");
    expect_refusal(CAST "dst_type=float8_e8m0 round_mode=ceil", "it must be trunc");
    expect_refusal(CAST "dst_type=float16 round_mode=hybrid", "round_mode is hybrid");
    expect_refusal("cast x=float16[3] dst_type=hifloat8 round_mode=hybrid", "it must be float32");
}

TEST(saturate_has_no_effect_on_float32_float4_and_e8m0)
{
    expect_ignored(CAST "dst_type=float32", "saturate");
    expect_ignored(CAST "dst_type=float4_e1m2", "saturate");
    expect_ignored(CAST "dst_type=float8_e8m0", "saturate");
    expect_ignored(CAST "dst_type=float16", "");
}

#define EDGES "cast x=float32[4]{65504,1e6,-inf,nan} "

TEST(only_integers_saturate_by_default)
{
    expect_outputs(EDGES "dst_type=int8", "int8[4]{127,127,-128,0}");
    expect_outputs(EDGES "dst_type=int8 saturate=false", "int8[4]{-32,64,-128,0}");
    expect_outputs(EDGES "dst_type=float16", "float16[4]{65504,inf,-inf,#7E00}");
    expect_outputs(EDGES "dst_type=float8_e4m3fn", "float8_e4m3fn[4]{4*#7F}");
}

TEST(nan_becomes_zero_in_a_saturating_cast)
{
    expect_outputs(EDGES "dst_type=float16 saturate=true", "float16[4]{65504,65504,-65504,0}");
    expect_outputs(EDGES "dst_type=float4_e2m1", "float4_e2m1[4]{6,6,-6,0}");
}

TEST(overflow_is_judged_after_rounding)
{
    expect_outputs(CAST "x=float32[1]{464} dst_type=float8_e4m3fn", "float8_e4m3fn[1]{448}");
    expect_outputs(CAST "x=float32[1]{464} dst_type=float8_e4m3fn round_mode=round",
                   "float8_e4m3fn[1]{#7F}");
    expect_outputs(CAST "x=float32[2]{1e9,-1e9} dst_type=float16 round_mode=floor",
                   "float16[2]{65504,-inf}");
    expect_outputs(CAST "x=float32[4]{40959,40960,0x1p-23,-0x1.fffffep-24} dst_type=hifloat8",
                   "hifloat8[4]{32768,#6F,0x1p-22,0}");
}

TEST(e8m0_takes_the_exponent_field_and_has_no_zero)
{
    expect_outputs(CAST "x=float32[3]{-1.9,0,inf} dst_type=float8_e8m0",
                   "float8_e8m0[3]{#7F,#00,#FF}");
    expect_outputs("cast x=float8_e8m0[1]{#00} dst_type=float32", "float32[1]{0x1p-127}");
}

TEST(the_spare_nibble_of_an_odd_count_is_zero)
{
    expect_outputs(CAST "x=float32[3]{-1,2,-3} dst_type=int4", "int4[3]{#F,#2,#D,#0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cast_has_no_key_and_no_chip),
        cmocka_unit_test(a_mode_that_the_target_lacks_is_refused),
        cmocka_unit_test(saturate_has_no_effect_on_float32_float4_and_e8m0),
        cmocka_unit_test(only_integers_saturate_by_default),
        cmocka_unit_test(nan_becomes_zero_in_a_saturating_cast),
        cmocka_unit_test(overflow_is_judged_after_rounding),
        cmocka_unit_test(e8m0_takes_the_exponent_field_and_has_no_zero),
        cmocka_unit_test(the_spare_nibble_of_an_odd_count_is_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
