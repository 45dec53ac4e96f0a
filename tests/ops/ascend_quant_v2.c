/* Plans and values of ascend_quant_v2, worked out by hand. */
#include "support/expect.h"

#define QUANT "ascend_quant_v2 x=float16[2,4,8] scale=float16[8] "
#define QUANT32 "ascend_quant_v2 x=float32[2,4,8] scale=float32[8] "
#define QUANT_BF16 "ascend_quant_v2 x=bfloat16[2,4,8] scale=bfloat16[8] "
#define ON_950 QUANT "soc=ascend950 "
#define NZ "ascend_quant_v2 x=float32[2,16,64]nz scale=float32[1] dst_type=int4 "

TEST(the_key_follows_the_scale_and_the_dtype)
{
    expect_key(QUANT, 0, "AscendQuantV2PerChannelFP16");
    expect_key(QUANT32 "soc=ascend310p", 0, "AscendQuantV2PerChannelFP32");
    expect_key(QUANT_BF16 "soc=ascend910_93", 0, "AscendQuantV2PerChannnelBF16");
    expect_key(QUANT "scale=float16[1] axis=-2", 1, "AscendQuantV2PerTensorFP16");
    expect_key(QUANT32 "scale=float32[1,1,1] soc=kirinx90", 1, "AscendQuantV2PerTensorFP32");
    expect_key(QUANT_BF16 "scale=bfloat16[1]", 1, "AscendQuantV2PerTensorBF16");
    expect_key(QUANT "scale=float16[4] axis=-2", 2, "AscendQuantV2PerHead");
    expect_key(QUANT "scale=float16[1,4,1] axis=1 soc=kirin9030", 2, "AscendQuantV2PerHead");
    expect_key(QUANT "x=float16[8,1] axis=0", 0, "AscendQuantV2PerChannelFP16");
    expect_key(NZ, 3, "AscendQuantV2NZFP32");
}

TEST(the_950s_key_adds_mode_offset_rounding_and_sqrt_mode)
{
    expect_key(ON_950 "scale=float16[1]", 0, "QuantizePerTensorNoOffsetRegbase");
    expect_key(ON_950 "dst_type=hifloat8", 1, "QuantizePerChannelNoOffsetRegbase");
    expect_key(ON_950 "scale=float16[4] axis=1", 2, "QuantizePerHeadNoOffsetRegbase");
    expect_key(ON_950 "offset=float16[8]", 5, "QuantizePerChannelRegbase");
    expect_key(ON_950 "round_mode=floor", 9, "QuantizePerChannelNoOffsetRegbase");
    expect_key(ON_950 "round_mode=ceil", 17, "QuantizePerChannelNoOffsetRegbase");
    expect_key(ON_950 "round_mode=trunc", 25, "QuantizePerChannelNoOffsetRegbase");
    expect_key(ON_950 "dst_type=float8_e5m2", 33, "QuantizePerChannelNoOffsetRegbase");
    expect_key(ON_950 "dst_type=hifloat8 round_mode=hybrid sqrt_mode=true axis=-2 "
                      "scale=float16[4] offset=float16[4]",
               110, "QuantizePerHeadRegbase");
}

TEST(a_forced_key_must_serve_the_call)
{
    expect_key(QUANT "key=0", 0, "AscendQuantV2PerChannelFP16");
    expect_refusal(QUANT "key=2", "key 2 cannot serve this call (it is for: per head)");
    expect_refusal(QUANT "key=9", "no such key here); the call's own key is 0");
    expect_refusal(NZ "key=1", "the call's own key is 3");
}

TEST(y_has_the_shape_of_x_but_for_int32)
{
    expect_shapes(QUANT, "int8[2,4,8]");
    expect_shapes(QUANT "dst_type=int4", "int4[2,4,8]");
    expect_shapes(QUANT "dst_type=int32", "int32[2,4,1]");
    expect_shapes(QUANT "x=float16[0,8]", "int8[0,8]");
    expect_shapes(QUANT "x=float16[8] axis=0", "int8[8]");
    expect_shapes(NZ "dst_type=int32", "int32[2,16,8]nz");
    expect_refusal(QUANT "x=float16[3] scale=float16[3] dst_type=int4", "a multiple of 2");
    expect_refusal(QUANT "x=float16[4] scale=float16[4] dst_type=int32", "a multiple of 8");
}

TEST(each_chip_has_its_own_dtypes)
{
    expect_refusal(QUANT_BF16 "soc=ascend310p", "x is bfloat16, but on ascend310p it must be");
    expect_refusal(QUANT_BF16 "soc=kirinx90", "x is bfloat16");
    expect_refusal(QUANT "x=int8[8]", "x is int8");
    expect_refusal(QUANT "soc=kirin9030 dst_type=int4", "dst_type is int4");
    expect_refusal(QUANT "dst_type=hifloat8", "dst_type is hifloat8, but on ascend910b");
    expect_refusal(ON_950 "dst_type=float4_e2m1", "dst_type is float4_e2m1");
    expect_refusal(QUANT "scale=float32[8]", "scale is float32");
    expect_shapes(QUANT32 "scale=bfloat16[8]", "int8[2,4,8]");
    expect_shapes(QUANT32 "scale=float16[8] soc=ascend310p", "int8[2,4,8]");
    expect_refusal(QUANT32 "scale=bfloat16[8] soc=ascend310p", "scale is bfloat16");
    expect_refusal(QUANT32 "scale=float16[8] soc=kirinx90", "scale is float16");
}

TEST(each_target_has_its_own_round_modes)
{
    expect_refusal(ON_950 "round_mode=hybrid", "it must be round, floor, ceil or trunc");
    expect_refusal(ON_950 "dst_type=float8_e4m3fn round_mode=floor", "round_mode is floor");
    expect_refusal(ON_950 "dst_type=hifloat8 round_mode=trunc", "it must be round or hybrid");
}

TEST(scale_and_offset_must_lie_along_one_of_the_last_two_axes)
{
    expect_refusal(QUANT "axis=0", "axis is 0, but x is [2, 4, 8], so it must be -2, -1, 1 or 2");
    expect_refusal(QUANT "axis=3", "axis is 3");
    expect_refusal(QUANT "axis=-2 soc=ascend310p", "it must be -1 or 2");
    expect_refusal(QUANT "x=float16[8] axis=-2", "it must be -1 or 0");
    expect_refusal(QUANT "x=float16[]", "x is a scalar");
    expect_refusal(QUANT "scale=none", "scale is missing");
    expect_refusal(QUANT "scale=float16[4]", "it must be [1] or [8]");
    expect_refusal(QUANT "scale=float16[]", "scale is []");
    expect_refusal(QUANT "scale=float16[1,8]", "scale is [1, 8]");
    expect_refusal(QUANT "scale=float16[8,1,8]", "scale is [8, 1, 8]");
    expect_refusal(QUANT "offset=float16[1]", "offset is float16 [1]");
    expect_refusal(QUANT32 "offset=float16[8]", "offset is float16 [8]");
}

TEST(nz_takes_only_what_its_kernel_covers)
{
    expect_ignored(NZ, "scale offset sqrt_mode axis");
    expect_ignored(QUANT, "");
    expect_refusal(NZ "soc=ascend950", "on ascend950 it must be ND");
    expect_refusal(NZ "x=float32[2,8,64]nz", "K a multiple of 16");
    expect_refusal(NZ "x=float32[2,16,32]nz", "N of 64");
    expect_refusal(NZ "x=float32[1,16,64,64]nz", "[E, K, N]");
    expect_refusal(NZ "x=float16[2,16,64]nz scale=float16[1]", "it must be float32");
    expect_refusal(NZ "dst_type=int8", "dst_type is int8");
    expect_refusal(NZ "round_mode=ceil", "round_mode is ceil");
    expect_refusal(NZ "scale=float32[3]", "scale is [3]");
    expect_refusal(QUANT "scale=float16[1,1,8]nz", "its layout must be ND");
}

#define HALVES                                                                                     \
    "ascend_quant_v2 x=float16[8]{0.5,1.5,2.5,-0.5,-1.5,200,-inf,nan} scale=float16[1]{1} "

TEST(integers_saturate_and_round_means_ties_to_even)
{
    expect_outputs(HALVES, "int8[8]{0,2,2,0,-2,127,-128,0}");
    expect_outputs(HALVES "round_mode=floor", "int8[8]{0,1,2,-1,-2,127,-128,0}");
    expect_outputs(HALVES "round_mode=ceil", "int8[8]{1,2,3,0,-1,127,-128,0}");
    expect_outputs(HALVES "round_mode=trunc", "int8[8]{0,1,2,0,-1,127,-128,0}");
    expect_outputs(HALVES "dst_type=int4", "int4[8]{0,2,2,0,-2,7,-8,0}");
    expect_outputs(HALVES "dst_type=int32", "int32[1]{#087E0220}");
}

#define CUBE "ascend_quant_v2 x=float16[2,2,2]{1,2,3,4,5,6,1,1} scale=float16[2]{10,20} "

TEST(scale_i_belongs_to_index_i_along_the_axis)
{
    expect_outputs(CUBE "offset=float16[2]{1,2}", "int8[2,2,2]{11,42,31,82,51,122,11,22}");
    expect_outputs(CUBE "offset=float16[2]{1,2} axis=-2", "int8[2,2,2]{11,21,62,82,51,61,22,22}");
    expect_outputs(CUBE "x=float16[2,2,1]{1,2,3,4} axis=-2", "int8[2,2,1]{10,40,30,80}");
}

#define SQRT "ascend_quant_v2 sqrt_mode=true x=float32[2,2]{4*0x1p-137} scale=float32[2]{2*0x1p70} "

TEST(only_the_950_squares_the_scale_first_and_not_per_head)
{
    expect_outputs(SQRT, "int8[2,2]{4*8}");
    expect_outputs(SQRT "soc=ascend950 axis=-2", "int8[2,2]{4*8}");
    expect_outputs(SQRT "soc=ascend950", "int8[2,2]{4*127}");
    expect_outputs(CUBE "soc=ascend950 sqrt_mode=true scale=float16[1]{3}",
                   "int8[2,2,2]{9,18,27,36,45,54,9,9}");
}

TEST(the_product_is_rounded_before_the_offset_is_added)
{
    expect_outputs("ascend_quant_v2 round_mode=ceil x=float32[64]{64*0x1.001p0} "
                   "scale=float32[1]{0x1.001p0} offset=float32[1]{-0x1.002p0}",
                   "int8[64]{}");
}

#define FLOATS                                                                                     \
    "ascend_quant_v2 soc=ascend950 x=float32[6]{-0,1.0625,16,1e6,-inf,nan} scale=float32[1]{1} "

TEST(float_targets_saturate_and_keep_minus_zero_without_an_offset)
{
    expect_outputs(FLOATS "dst_type=float8_e4m3fn", "float8_e4m3fn[6]{-0,1,16,448,-448,0}");
    expect_outputs(FLOATS "dst_type=float8_e5m2 offset=float32[1]{0}",
                   "float8_e5m2[6]{0,1,16,57344,-57344,0}");
    expect_outputs(FLOATS "dst_type=hifloat8", "hifloat8[6]{0,1.125,16,32768,-32768,0}");
    expect_outputs(FLOATS "dst_type=hifloat8 round_mode=hybrid",
                   "hifloat8[6]{0,1.125,20,32768,-32768,0}");
}

TEST(nz_joins_four_strips_and_reads_no_scale)
{
    /* Rows and columns (0, 0), (1, 0), (0, 16), (1, 81) and (15, 127). */
    expect_outputs(NZ "scale=float32[1]{5} offset=float32[1]{1} "
                      "x=float32[1,16,128]nz{1,15*0,2.5,239*0,3,1040*0,-4,749*0,100}",
                   "int4[1,16,128]nz{1,15*0,3,47*0,2,1040*0,-4,941*0,7}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_key_follows_the_scale_and_the_dtype),
        cmocka_unit_test(the_950s_key_adds_mode_offset_rounding_and_sqrt_mode),
        cmocka_unit_test(a_forced_key_must_serve_the_call),
        cmocka_unit_test(y_has_the_shape_of_x_but_for_int32),
        cmocka_unit_test(each_chip_has_its_own_dtypes),
        cmocka_unit_test(each_target_has_its_own_round_modes),
        cmocka_unit_test(scale_and_offset_must_lie_along_one_of_the_last_two_axes),
        cmocka_unit_test(nz_takes_only_what_its_kernel_covers),
        cmocka_unit_test(integers_saturate_and_round_means_ties_to_even),
        cmocka_unit_test(scale_i_belongs_to_index_i_along_the_axis),
        cmocka_unit_test(only_the_950_squares_the_scale_first_and_not_per_head),
        cmocka_unit_test(the_product_is_rounded_before_the_offset_is_added),
        cmocka_unit_test(float_targets_saturate_and_keep_minus_zero_without_an_offset),
        cmocka_unit_test(nz_joins_four_strips_and_reads_no_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
