/* Values and plans of quant_matmul, worked out by hand. */
#include "support/expect.h"

#define OP "quant_matmul "
#define ON_950 OP "soc=ascend950 "
#define RAW OP "dtype=int32 scale=float32[1]{nan} "
#define MX ON_950 "dtype=float32 group_size=4295032864 "
#define W4A8 ON_950 "group_size=32 transpose_x2=true "
#define BLOCKS ON_950 "dtype=float32 group_size=4303356032 "

TEST(an_int32_output_is_the_sum_with_its_bias_and_wraps)
{
#define SMALL "x1=int8[1,2]{2,3} x2=int8[2,2]{1,-1,4,5} "
    expect_outputs(RAW SMALL, "int32[1,2]{14,13}");
    expect_outputs(RAW SMALL "bias=int32[2]{#7FFFFFFF,-20}", "int32[1,2]{#8000000D,-7}");
}

/* 1041 * 127 * 127 is 0x1003311, which lies halfway between two float32s. */
TEST(a_sum_past_2_to_the_24_is_rounded_after_its_integer_bias_and_before_a_float_one)
{
#define LONG "x1=int8[1,1041]{1041*127} x2=int8[1041,1]{1041*127} "
    expect_outputs(RAW LONG, "int32[1,1]{#1003311}");
    expect_outputs(OP LONG "dtype=bfloat16 scale=float32[1]{1} bias=int32[1]{-16790288}",
                   "bfloat16[1,1]{1}");
    expect_outputs(OP LONG "dtype=bfloat16 scale=float32[1]{1} bias=float32[1]{-16790288}",
                   "bfloat16[1,1]{0}");
}

TEST(operands_may_be_transposed_packed_or_in_strips)
{
    expect_outputs(RAW "transpose_x1=true x1=int8[2,2]{1,2,3,4} x2=int8[2,1]{1,10}",
                   "int32[2,1]{31,42}");
    expect_outputs(RAW "transpose_x2=true x1=int8[1,2]{1,10} x2=int8[2,2]{1,2,3,4}",
                   "int32[1,2]{21,43}");
    expect_outputs(RAW "x1=int8[1,2]{1,10} x2=int8[2,33]nz{1,31*0,2,479*0,3,31*0,4}",
                   "int32[1,33]{21,31*0,43}");
    expect_outputs(
        RAW "transpose_x2=true x1=int8[1,33]{1,31*0,10} x2=int8[2,33]nz{1,31*0,2,479*0,3,31*0,4}",
        "int32[1,2]{31,42}");
#define INT4 OP "dtype=float16 transpose_x2=true scale=float32[1]{1} pertoken_scale=float32[1]{1} "
    expect_outputs(INT4 "x1=int4[1,2]{-8,7} x2=int4[1,2]{-8,2}", "float16[1,1]{78}");
    expect_outputs(INT4 "x1=int32[1,1]{#10000078} x2=int32[1,1]{#F0000028}", "float16[1,1]{77}");
}

TEST(batches_broadcast_and_share_the_pertoken_scale)
{
    expect_outputs(RAW "soc=ascend950 x1=int8[2,1,1,1]{1,2} x2=int8[3,1,1]{1,10,100}",
                   "int32[2,3,1,1]{1,10,100,2,20,200}");
#define BATCHES                                                                                    \
    OP "dtype=float16 x1=int8[2,2,1]{1,2,3,4} x2=int8[1,1]{1} scale=float32[1]{2} "                \
       "pertoken_scale=float32[2]{1,10} "
    expect_outputs(BATCHES, "float16[2,2,1]{2,40,6,80}");
    expect_outputs(BATCHES "bias=int32[2,1,1]{0,1}", "float16[2,2,1]{2,40,8,100}");
    expect_outputs(BATCHES "bias=float16[2,1,1]{0,1}", "float16[2,2,1]{2,40,7,81}");
}

/* With s = 1 + 2^-23, (3 s) 21 is 63 + 3 * 2^-18, and (21 s) 3 is 63 + 2 * 2^-18. */
TEST(folded_multiplies_the_scales_first)
{
#define ORDERS                                                                                     \
    "dtype=bfloat16 x1=int8[1,1]{3} x2=int8[1,1]{1} scale=float32[1]{0x1.000002p0} "               \
    "pertoken_scale=float32[1]{21} bias=float32[1]{-63} "
    expect_outputs(OP ORDERS, "bfloat16[1,1]{0x1p-17}");
    expect_outputs(OP ORDERS "scale_order=chained", "bfloat16[1,1]{0x3p-18}");
    expect_outputs(ON_950 ORDERS, "bfloat16[1,1]{0x3p-18}");
}

TEST(only_the_chained_kernels_lose_the_sign_of_zero)
{
#define ZERO "dtype=bfloat16 x1=int8[1,1]{1} x2=int8[1,2]{0,1} "
#define SCALED ZERO "scale=float32[2]{-1,-0} pertoken_scale=float32[1]{1} "
    expect_outputs(ON_950 SCALED, "bfloat16[1,2]{-0,-0}");
    expect_outputs(OP SCALED, "bfloat16[1,2]{-0,-0}");
    expect_outputs(OP SCALED "scale_order=chained", "bfloat16[1,2]{0,0}");
    expect_outputs(OP ZERO "scale=float32[2]{-1,-0}", "bfloat16[1,2]{-0,0}");
    expect_outputs(OP ZERO "scale=bfloat16[2]{-1,-0}", "bfloat16[1,2]{-0,-0}");
    expect_outputs(OP ZERO "scale=bfloat16[1]{-0}", "bfloat16[1,2]{0,0}");
    expect_outputs(OP ZERO "scale=bfloat16[2]{-1,-0} bias=float32[2]{-0,-0}", "bfloat16[1,2]{0,0}");
}

/* The sum is 257, a tie in bfloat16, which any bit of the scale breaks. */
TEST(fixpipe_truncates_its_multiplier)
{
#define TIE "dtype=bfloat16 x1=int8[1,2]{127,3} x2=int8[2,2]{2,2,1,1} "
    expect_outputs(ON_950 TIE "scale=uint64[2]{#3F801FFF,#3F802000}", "bfloat16[1,2]{256,258}");
    expect_outputs(ON_950 TIE "scale=float32[1]{#3F801FFF}", "bfloat16[1,2]{256,256}");
    expect_outputs(ON_950 TIE "scale=float32[2]{2*#3F801FFF}", "bfloat16[1,2]{258,258}");
    expect_outputs(ON_950 TIE "scale=float32[1]{#3F801FFF} bias=float32[2]{}",
                   "bfloat16[1,2]{258,258}");
    expect_outputs(OP TIE "scale=float32[1]{#3F801FFF}", "bfloat16[1,2]{258,258}");
#define ONES                                                                                       \
    ON_950 "dtype=float32 x1=hifloat8[2,1]{1,1} x2=hifloat8[1,1]{1} scale=float32[1]{0x1.002p0} "
    expect_outputs(ONES "pertoken_scale=float32[1]{0x1.002p0}", "float32[2,1]{2*0x1.004p0}");
    expect_outputs(ONES "pertoken_scale=float32[2]{2*0x1.002p0}", "float32[2,1]{2*0x1.004004p0}");
}

TEST(fixpipe_saturates_only_with_integers_and_scales_its_float_bias)
{
    expect_outputs(
        OP "dtype=float16 x1=int8[1,1]{127} x2=int8[1,2]{127,-127} scale=int64[1]{#41000000}",
        "float16[1,2]{65504,-65504}");
#define FP8                                                                                        \
    ON_950 "dtype=float16 x1=float8_e4m3fn[1,1]{448} x2=float8_e5m2[1,2]{448,0.25} "               \
           "bias=float32[2]{0,1} "
    expect_outputs(FP8 "scale=uint64[1]{#40000000}", "float16[1,2]{inf,226}");
    expect_outputs(FP8 "scale=float32[1]{2} pertoken_scale=float32[1]{1}", "float16[1,2]{inf,225}");
}

TEST(an_int8_output_is_rounded_clamped_to_nine_bits_and_then_offset)
{
#define TO_INT8 OP "dtype=int8 x1=int8[4,1]{5,7,-127,127} "
    /* 0.5 and 3; 1 and 255; 1 and -256. */
    expect_outputs(TO_INT8 "x2=int8[1,3]{1,4,4} offset=float32[1]{50} "
                           "scale=uint64[3]{#40603F000000,#5FE03F800000,#60003F800000}",
                   "int8[4,3]{5,127,-128,7,127,-128,-61,-1,-128,67,127,-1}");
    /* Without bit 46: 200, 255, 0 and 255 as unsigned bytes. */
    expect_outputs(TO_INT8 "x2=int8[1,1]{40} scale=uint64[1]{#3F800000}", "int8[4,1]{-56,-1,0,-1}");
}

TEST(each_32_terms_have_their_own_mx_scales)
{
#define TWO_BLOCKS(dtype) "x1=" dtype "[1,64]{1,31*0,1} x2=" dtype "[64,2]{1,3,62*0,1,-1} "
#define SCALES "pertoken_scale=float8_e8m0[1,1,2]{1,2} scale=float8_e8m0[1,2,2]{4,1,1,8} "
    expect_outputs(MX TWO_BLOCKS("float8_e4m3fn") SCALES, "float32[1,2]{6,-13}");
    expect_outputs(MX TWO_BLOCKS("float4_e2m1") SCALES, "float32[1,2]{6,-13}");
    expect_outputs(MX TWO_BLOCKS("float8_e5m2") "pertoken_scale=float8_e8m0[1,1,2]{#00,#FE} "
                                                "scale=float8_e8m0[1,2,2]{#FE,#01,#FF,1}",
                   "float32[1,2]{3,nan}");
}

TEST(an_mx_bias_is_a_term_of_the_sum_and_a_spare_scale_is_not_read)
{
    expect_outputs(MX "x1=float8_e5m2[1,2]{4096,1} x2=float8_e5m2[2,1]{4096,1} bias=float32[1]{1} "
                      "pertoken_scale=float8_e8m0[1,1,2]{1,#FF} scale=float8_e8m0[1,1,2]{1,#FF}",
                   "float32[1,1]{16777218}");
}

TEST(w4a8_rounds_a_64th_of_its_bias_and_has_strips_of_32)
{
#define NARROW                                                                                     \
    "x1=float8_e4m3fn[1,8]{2} x2=float4_e2m1[2,8]{1.5} pertoken_scale=float8_e8m0[1,1,2]{2} "      \
    "scale=float8_e8m0[2,1,2]{4,1,1,1} "
    expect_outputs(W4A8 NARROW "dtype=float16 bias=float16[1,2]{1,0x1.004p-9}",
                   "float16[1,2]{25,0x1p-9}");
    expect_outputs(W4A8 NARROW "dtype=bfloat16 bias=bfloat16[1,2]{1,0x1.02p-20}",
                   "bfloat16[1,2]{25,0x1.02p-20}");
    expect_outputs(W4A8 "dtype=float16 x1=float8_e4m3fn[1,40]{1,31*0,10} "
                        "x2=float4_e2m1[8,40]nz{1,31*0,2,479*0,3,31*0,4} "
                        "pertoken_scale=float8_e8m0[1,1,2]{1,1} scale=float8_e8m0[8,1,2]{16*1}",
                   "float16[1,8]{31,42}");
}

TEST(blocks_are_added_in_rising_order_from_the_first)
{
#define THREE                                                                                      \
    "x1=float8_e4m3fn[1,257]{1,127*0,1,127*0,1} x2=float8_e4m3fn[257,1]{1,127*0,1,127*0,1} "       \
    "scale=float32[3,1]{1,1,1} "
    expect_outputs(BLOCKS THREE "pertoken_scale=float32[1,3]{0x1p24,1,1}", "float32[1,1]{0x1p24}");
    expect_outputs(BLOCKS THREE "pertoken_scale=float32[1,3]{1,1,0x1p24}",
                   "float32[1,1]{16777218}");
    expect_outputs(BLOCKS "x1=hifloat8[1,1]{0} x2=hifloat8[1,1]{1} scale=float32[1,1]{-1} "
                          "pertoken_scale=float32[1,1]{1}",
                   "float32[1,1]{-0}");
    expect_outputs(BLOCKS "x1=hifloat8[1,1]{1} x2=hifloat8[1,129]{129*1} scale=float32[1,2]{2,3} "
                          "pertoken_scale=float32[1,1]{5}",
                   "float32[1,129]{128*10,15}");
    expect_outputs(BLOCKS "group_size=549764202624 x1=hifloat8[129,1]{129*1} x2=hifloat8[1,1]{1} "
                          "scale=float32[1,1]{5} pertoken_scale=float32[2,1]{2,3}",
                   "float32[129,1]{128*10,15}");
}

TEST(the_910b_folds_few_rows_but_for_one_range_of_shapes)
{
#define DYNAMIC OP "dtype=bfloat16 scale=float32[1] "
#define CHAINED "BmmDequantBf16, BmmDequantPertoken"
    expect_key(DYNAMIC "x1=int8[256,8] x2=int8[8,8] pertoken_scale=float32[256]", -1,
               "BmmDequantPertokenOpt");
    expect_key(DYNAMIC "x1=int8[257,8] x2=int8[8,8] pertoken_scale=float32[257]", -1, CHAINED);
    expect_key(DYNAMIC "x1=int4[16,8] x2=int4[8,8] pertoken_scale=float32[16]", -1, CHAINED);
#define LISTED DYNAMIC "x1=int8[16,13000] x2=int8[13000,1500] pertoken_scale=float32[16] "
    expect_key(LISTED, -1, CHAINED);
    expect_key(LISTED "soc=ascend910_93", -1, "BmmDequantPertokenOpt");
    expect_key(LISTED "x1=int8[2,16,13000]", -1, "BmmDequantPertokenOpt");
    expect_key(LISTED "x2=int8[13000,1499]", -1, "BmmDequantPertokenOpt");
}

TEST(a_field_of_group_size_may_be_zero_where_it_divides)
{
#define WHOLE                                                                                      \
    "x1=float8_e4m3fn[4,64] x2=float8_e4m3fn[64,4] pertoken_scale=float8_e8m0[4,1,2] "             \
    "scale=float8_e8m0[1,4,2] "
    expect_shapes(MX WHOLE "group_size=0", "float32[4,4]");
    expect_refusal(MX WHOLE "group_size=0 x1=float8_e4m3fn[4,40] x2=float8_e4m3fn[40,4]",
                   "it must be 4295032864, or (1, 1, 32)");
    expect_shapes(BLOCKS "group_size=0 x1=hifloat8[256,128] x2=hifloat8[128,128] "
                         "scale=float32[1,1] pertoken_scale=float32[2,1]",
                  "float32[256,128]");
}

TEST(refusals_name_their_cause)
{
#define PLAIN OP "dtype=bfloat16 x1=int8[4,8] x2=int8[8,6] scale=float32[6] "
    expect_ignored(PLAIN "dtype=int8 scale=uint64[1] offset=float32[1]", "offset accumulate");
    expect_refusal(PLAIN "x2=int8[6,8]", "its K must be 8, not 6");
    expect_refusal(PLAIN "x2=int4[8,6]", "int8 by int4 is not modelled");
    expect_refusal(PLAIN "x1=hifloat8[4,8]", "floats need the 950");
    expect_refusal(PLAIN "dtype=float16",
                   "unless trans_quant_param packs the scale, it must be bfloat16 or int32");
    expect_refusal(PLAIN "scale=float32[4]", "it must be [6] or [1]");
    expect_refusal(PLAIN "bias=float16[6]", "bias is float16");
    expect_refusal(PLAIN "offset=float32[1]", "unless dtype is int8");
    expect_refusal(PLAIN "pertoken_scale=float32[4,1]",
                   "block scales with integers are not modelled");
    expect_refusal(PLAIN "scale_order=folded", "it must be auto");
    expect_refusal(PLAIN "group_size=32", "it must be 0");
    expect_refusal(PLAIN "x1=int8[2,4,8] x2=int8[3,8,6]", "must broadcast");
    expect_refusal(PLAIN "x1=int8[2,1,4,8] x2=int8[3,8,6]", "on the 910B");
    expect_refusal(PLAIN "x1=int32[4,1] x2=int4[8,5] scale=uint64[1] dtype=float16",
                   "its last dimension must be even");
    expect_refusal(PLAIN "x1=int8[0,8]", "each from 1");
    expect_limit(PLAIN "x1=int8[4,65536] x2=int8[65536,6]", "at most 65535");
#define SHIFTS "dtype=float16 x1=int8[1,1]{1} x2=int8[1,2]{1,1} scale=uint64[2]{0,#103F800000} "
    expect_refusal(OP SHIFTS, "scale[1] has bit 36 set");
    expect_outputs(ON_950 SHIFTS, "float16[1,2]{0,1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_int32_output_is_the_sum_with_its_bias_and_wraps),
        cmocka_unit_test(
            a_sum_past_2_to_the_24_is_rounded_after_its_integer_bias_and_before_a_float_one),
        cmocka_unit_test(operands_may_be_transposed_packed_or_in_strips),
        cmocka_unit_test(batches_broadcast_and_share_the_pertoken_scale),
        cmocka_unit_test(folded_multiplies_the_scales_first),
        cmocka_unit_test(only_the_chained_kernels_lose_the_sign_of_zero),
        cmocka_unit_test(fixpipe_truncates_its_multiplier),
        cmocka_unit_test(fixpipe_saturates_only_with_integers_and_scales_its_float_bias),
        cmocka_unit_test(an_int8_output_is_rounded_clamped_to_nine_bits_and_then_offset),
        cmocka_unit_test(each_32_terms_have_their_own_mx_scales),
        cmocka_unit_test(an_mx_bias_is_a_term_of_the_sum_and_a_spare_scale_is_not_read),
        cmocka_unit_test(w4a8_rounds_a_64th_of_its_bias_and_has_strips_of_32),
        cmocka_unit_test(blocks_are_added_in_rising_order_from_the_first),
        cmocka_unit_test(the_910b_folds_few_rows_but_for_one_range_of_shapes),
        cmocka_unit_test(a_field_of_group_size_may_be_zero_where_it_divides),
        cmocka_unit_test(refusals_name_their_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
