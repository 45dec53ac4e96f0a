/* Plans and values of quant_all_reduce, worked out by hand. */
#include "support/expect.h"

#define INT8 "quant_all_reduce ranks=2 x=int8[8,1024] scales=float32[8,8] "
#define MX "quant_all_reduce ranks=2 x=float8_e5m2[8,1024] scales=float8_e8m0[8,16,2] "

TEST(the_output_is_bfloat16_unless_an_attribute_says_otherwise)
{
    expect_key(INT8, 0, "QuantAllReduceMteOneShot");
    expect_shapes(INT8, "bfloat16[8,1024]");
    expect_shapes(MX "output_dtype=float32", "float32[8,1024]");
    expect_shapes(INT8 "ranks=8 x=hifloat8[2,4,8192] scales=float32[2,4,64]", "bfloat16[2,4,8192]");
    expect_refusal(INT8 "output_dtype=int8", "output_dtype is int8");
    expect_refusal(INT8 "soc=ascend910b", "it must be ascend950");
}

TEST(a_type_names_all_three_dtypes)
{
    expect_shapes(INT8 "type=1", "float16[8,1024]");
    expect_shapes(MX "type=2", "bfloat16[8,1024]");
    expect_shapes(MX "type=3 ranks=4", "float16[8,1024]");
    expect_refusal(MX "type=1", "x is float8_e5m2, but with type 1 it must be int8");
    expect_refusal(MX "type=2 scales=float32[8,8]", "scales is float32");
    expect_refusal(MX "type=2 output_dtype=float16", "output_dtype is float16");
    expect_refusal(MX "type=4", "type is 4");
    expect_refusal(MX "type=-1", "type is -1");
}

TEST(the_scales_must_fit_the_data)
{
    expect_refusal(MX "x=int8[8,1024]", "scales is float8_e8m0, but for int8 data");
    expect_refusal(MX "x=hifloat8[8,1024]", "scales is float8_e8m0");
    expect_refusal(INT8 "x=float16[8,1024]", "x is float16");
    expect_refusal(INT8 "scales=float32[8,16]", "it must be [8, 8]");
    expect_refusal(MX "scales=float8_e8m0[8,32]", "it must be [8, 16, 2]");
    expect_refusal(INT8 "x=int8[1024]", "[B, H] or [B, S, H]");
    expect_refusal(INT8 "x=int8[1,1,8,1024]", "[B, H] or [B, S, H]");
    expect_refusal(INT8 "x=int8[0,1024]", "not empty");
}

TEST(world_sizes_hidden_sizes_and_float4_are_hardware_limits)
{
    expect_limit(INT8 "ranks=1", "ranks is 1, but it must be 2, 4 or 8");
    expect_limit(INT8 "ranks=16", "ranks is 16");
    expect_limit(MX "x=float4_e2m1[8,1024]", "x is float4_e2m1");
    expect_limit(INT8 "x=int8[8,896] scales=float32[8,7]", "from 1024 to 8192");
    expect_limit(INT8 "x=int8[8,8320] scales=float32[8,65]", "from 1024 to 8192");
    expect_limit(INT8 "x=int8[8,1088] scales=float32[8,9]", "a multiple of 128");
    expect_limit(INT8 "x=int8[3,1024] scales=float32[3,8]", "its 3 rows");
}

#define SUM "quant_all_reduce no_hardware_limits=1 output_dtype=float32 "

TEST(ranks_sum_in_ring_order)
{
    /* Only rank 0 adds the 1 to 2^24, which loses it. */
    expect_outputs(SUM "ranks=3 x=int8[1,1]{1|1|-1} scales=float32[1,1]{1|0x1p24|0x1p24}",
                   "float32[1,1]{0|1|1}");
}

TEST(each_product_is_rounded_before_it_is_added)
{
    expect_outputs(SUM "ranks=2 x=int8[1,128]{128*3|128*-3} scales=float32[1,1]{0x1.000002p0}",
                   "float32[1,128]{}");
}

TEST(a_float32_scale_covers_128_elements_and_an_e8m0_scale_32)
{
    expect_outputs(SUM "x=int8[2,130]{260*3} scales=float32[2,2]{1,2,3,4}",
                   "float32[2,130]{128*3,2*6,128*9,2*12}");
    expect_outputs(SUM "x=float4_e2m1[2,34]{68*3} scales=float8_e8m0[2,1,2]{1,2,4,8}",
                   "float32[2,34]{32*3,2*6,32*12,2*24}");
}

TEST(the_e8m0_code_0_is_zero_and_the_sum_starts_at_plus_zero)
{
    expect_outputs(SUM "x=float8_e5m2[3,1]{3*-4} scales=float8_e8m0[3,1,2]{#0,#0,#1,#0,#FF}",
                   "float32[3,1]{0,-0x1p-124,nan}");
}

TEST(the_output_does_not_saturate)
{
    expect_outputs(SUM "output_dtype=float16 x=int8[1,2]{127,1} scales=float32[1,1]{2049}",
                   "float16[1,2]{inf,2048}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_output_is_bfloat16_unless_an_attribute_says_otherwise),
        cmocka_unit_test(a_type_names_all_three_dtypes),
        cmocka_unit_test(the_scales_must_fit_the_data),
        cmocka_unit_test(world_sizes_hidden_sizes_and_float4_are_hardware_limits),
        cmocka_unit_test(ranks_sum_in_ring_order),
        cmocka_unit_test(each_product_is_rounded_before_it_is_added),
        cmocka_unit_test(a_float32_scale_covers_128_elements_and_an_e8m0_scale_32),
        cmocka_unit_test(the_e8m0_code_0_is_zero_and_the_sum_starts_at_plus_zero),
        cmocka_unit_test(the_output_does_not_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
