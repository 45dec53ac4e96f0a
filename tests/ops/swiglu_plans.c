/* Plans of swiglu_group_quant, worked out by hand. */
#include "support/expect.h"

#define BLOCK "swiglu_group_quant x=float16[2,3,512] "
#define MX BLOCK "quant_mode=1 round_scale=true "
#define FLOAT4 MX "dst_type=float4_e1m2 "
#define STATIC BLOCK "quant_mode=2 scale=float32[1] "
#define DYNAMIC BLOCK "quant_mode=3 "
#define ORIGIN "output_origin=true "

TEST(the_key_follows_the_mode_the_target_and_y_origin)
{
    expect_key(BLOCK "block_size=128", 1000, "SwigluGroupQuantPerf");
    expect_key(BLOCK ORIGIN, 1100, "SwigluGroupQuantPerf");
    expect_key(MX "block_size=32", 2000, "SwigluMxQuantPerf");
    expect_key(MX ORIGIN, 2100, "SwigluMxQuantPerf");
    expect_key(FLOAT4, 3000, "SwigluMxFp4QuantPerf");
    expect_key(DYNAMIC ORIGIN "dst_type=float4_e2m1", 4000, "SwigluGroupQuantDynamicHifp8Kernel");
    expect_key(STATIC "block_size=7", 4100, "SwigluGroupQuantStaticHifp8Kernel");
    expect_refusal(BLOCK "quant_mode=4", "quant_mode is 4");
    expect_refusal(BLOCK "quant_mode=-1", "quant_mode is -1");
    expect_refusal(BLOCK "soc=ascend910b", "it must be ascend950");
}

TEST(the_scales_shape_follows_the_mode)
{
    expect_shapes(BLOCK ORIGIN, "float8_e4m3fn[2,3,256] float32[2,3,2] float16[2,3,256]");
    expect_shapes(MX "dst_type=float8_e5m2", "float8_e5m2[2,3,256] float8_e8m0[2,3,4,2]");
    expect_shapes(FLOAT4, "float4_e1m2[2,3,256] float8_e8m0[2,3,4,2]");
    expect_shapes(STATIC, "hifloat8[2,3,256] float32[0]");
    expect_shapes(DYNAMIC "x=float32[16]", "hifloat8[8] float32[1]");
    expect_shapes(DYNAMIC "group_index=int64[5]", "hifloat8[2,3,256] float32[5]");
}

TEST(each_mode_ignores_the_other_modes_attributes)
{
    expect_ignored(BLOCK, "scale dst_type_max");
    expect_ignored(STATIC, "dst_type block_size round_scale dst_type_max");
    expect_ignored(DYNAMIC, "scale dst_type block_size round_scale");
}

TEST(x_has_the_dtypes_and_ranks_of_its_mode)
{
    expect_refusal(BLOCK "x=float32[2,256]", "x is float32, but in quant_mode 0");
    expect_refusal(BLOCK "x=float16[256]", "from 2 to 8 dimensions");
    expect_key(BLOCK "x=float16[1,1,1,1,1,1,1,256]", 1000, "SwigluGroupQuantPerf");
    expect_key(MX "x=float16[1,1,1,1,1,1,256]", 2000, "SwigluMxQuantPerf");
    expect_refusal(MX "x=float16[1,1,1,1,1,1,1,256]", "from 2 to 7 dimensions");
    expect_refusal(DYNAMIC "x=float16[]", "from 1 to 8 dimensions");
    expect_refusal(BLOCK "x=float16[0,256]", "not empty");
    expect_refusal(BLOCK "x=float16[2,257]", "[..., 2H]");
    expect_refusal(FLOAT4 "x=float16[2,6] no_hardware_limits=1", "must be even");
}

TEST(row_lengths_are_hardware_limits)
{
    expect_limit(BLOCK "x=float16[2,128]", "a multiple of 256");
    expect_limit(DYNAMIC "x=float16[16]", "a multiple of 16 up to 8192");
    expect_limit(DYNAMIC "x=float32[8]", "a multiple of 8 up to 8192");
    expect_limit(DYNAMIC "x=float32[16400]", "up to 8192");
    expect_shapes(DYNAMIC "x=float32[16384]", "hifloat8[8192] float32[1]");
}

TEST(attributes_must_suit_the_mode)
{
    expect_refusal(BLOCK "dst_type=float4_e2m1", "dst_type is float4_e2m1");
    expect_refusal(MX "dst_type=int8", "dst_type is int8");
    expect_refusal(BLOCK "block_size=32", "it must be 0 or 128");
    expect_refusal(MX "block_size=128", "it must be 0 or 32");
    expect_refusal(MX "round_scale=false", "round_scale is false");
    expect_refusal(FLOAT4 ORIGIN, "output_origin is true");
    expect_refusal(BLOCK "clamp_limit=0", "clamp_limit is 0");
    expect_refusal(DYNAMIC "clamp_limit=-2", "clamp_limit is -2");
    expect_refusal(DYNAMIC "clamp_limit=nan", "clamp_limit is nan");
    expect_refusal(STATIC "dst_type_max=0", "dst_type_max is 0");
    expect_key(BLOCK "dst_type_max=0 clamp_limit=0.5", 1000, "SwigluGroupQuantPerf");
    expect_key(DYNAMIC "dst_type_max=0.5", 4000, "SwigluGroupQuantDynamicHifp8Kernel");
    expect_refusal(BLOCK "dst_type=float32", "it must be float8_e4m3fn or float8_e5m2");
}

TEST(optional_inputs_must_fit_the_rows_and_groups)
{
    expect_key(BLOCK "weight=float32[3,1,2] scale=int8[9]", 1000, "SwigluGroupQuantPerf");
    expect_refusal(BLOCK "weight=float32[5]", "x has 6 rows");
    expect_refusal(BLOCK "weight=float16[6]", "weight is float16");
    expect_refusal(BLOCK "x=float16[1,256] weight=float32[]", "weight is float32 []");
    expect_refusal(BLOCK "group_index=int32[2]", "group_index is int32");
    expect_refusal(BLOCK "group_index=int64[0]", "G at least 1");
    expect_refusal(BLOCK "group_index=int64[1,2]", "group_index is int64 [1, 2]");
    expect_refusal(STATIC "scale=none", "scale is missing");
    expect_refusal(STATIC "scale=float16[1]", "scale is float16");
    expect_refusal(STATIC "scale=float32[1,1]", "scale is float32 [1, 1]");
    expect_refusal(STATIC "group_index=int64[2]", "it must be float32 [2]");
}

TEST(group_counts_are_checked_before_the_run)
{
    expect_refusal(BLOCK "x=float16[2,256]{} group_index=int64[2]{1,-1}", "group_index[1] is -1");
    expect_refusal(DYNAMIC "x=float16[3,32]{} group_index=int64[3]{1,1,2}", "at most 3");
    expect_refusal(BLOCK "x=float16[2,256]{} group_index=int64[2]{2*0x4000000000000000}",
                   "must add up to at most");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_key_follows_the_mode_the_target_and_y_origin),
        cmocka_unit_test(the_scales_shape_follows_the_mode),
        cmocka_unit_test(each_mode_ignores_the_other_modes_attributes),
        cmocka_unit_test(x_has_the_dtypes_and_ranks_of_its_mode),
        cmocka_unit_test(row_lengths_are_hardware_limits),
        cmocka_unit_test(attributes_must_suit_the_mode),
        cmocka_unit_test(optional_inputs_must_fit_the_rows_and_groups),
        cmocka_unit_test(group_counts_are_checked_before_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
