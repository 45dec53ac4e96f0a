/* A quantizer's failure names the inferred step that it rests on, and no other failure does. */
#include "support/expect.h"
#include "support/judged.h"

/* `step` is a part of the words, or NULL if there must be none. */
static void expect_step(const char *call, const char *y, const char *scale, const char *step)
{
    assert_false(judge_words(call, y, scale));
    if (step ? !strstr(verdict.inferred_step, step) : *verdict.inferred_step != 0)
        fail_msg("%s: %s", call, verdict_words());
}

TEST(a_910b_scale_rests_on_the_scalar_division_only_if_it_is_near)
{
    const char *call = "dynamic_quant is_symmetrical=false x=float16[1,2]{0,255}";
    expect_step(call, "int8[1,2]{-128,127}", "float32[1]{0x1.000002p0}", "divides exactly");
    expect_step(call, "int8[1,2]{-128,127}", "float32[1]{2}", NULL);
    expect_step(call, "int8[1,2]{-128,126}", "float32[1]{1}", NULL);
}

TEST(a_910b_amax_that_drops_a_nan_rests_on_the_reduction)
{
    expect_step("dynamic_quant x=float16[1,2]{nan,127}", "int8[1,2]{0,127}", "float32[1]{1}",
                "a reduction over a NaN");
}

TEST(a_950_scale_rests_on_the_last_vector_only_with_groups)
{
#define ASYMMETRIC "dynamic_quant soc=ascend950 is_symmetrical=false x=float16[1,2]{0,255} "
    expect_step(ASYMMETRIC "smooth_scales=float16[1,2]{1,1} group_index=int32[1]{1}",
                "int8[1,2]{-128,127}", "float32[1]{2}", "last vector");
    expect_step(ASYMMETRIC, "int8[1,2]{-128,127}", "float32[1]{2}", NULL);
}

#define MX "dynamic_mx_quant dst_type=float8_e4m3fn scale_alg=1 "

TEST(an_infinite_mx_block_rests_on_a_cast_only_in_float16)
{
    const char *y = "float8_e4m3fn[1,32]{448}";
    const char *scale = "float8_e8m0[1,1,2]{256,#00}";
    expect_step(MX "x=float16[1,32]{inf}", y, scale, "keeps infinity");
    expect_step(MX "x=bfloat16[1,32]{inf}", y, scale, NULL);
}

TEST(a_lost_mx_element_rests_on_the_product_only_if_it_is_subnormal)
{
    expect_step(MX "x=bfloat16[1,32]{0x1p-120,0x1p-130}", "float8_e4m3fn[1,32]{128,0}",
                "float8_e8m0[1,1,2]{#00,#00}", "keeps subnormals");
    expect_step(MX "x=bfloat16[1,32]{128,0.125}", "float8_e4m3fn[1,32]{256,0}",
                "float8_e8m0[1,1,2]{0.5,#00}", NULL);
#define FLOORED                                                                                    \
    "dynamic_mx_quant dst_type=float4_e2m1 round_mode=floor x=bfloat16[1,32]{4,-0x1p-130}"
    expect_step(FLOORED, "float4_e2m1[1,32]{4,-0}", "float8_e8m0[1,1,2]{1,#00}",
                "keeps subnormals");
    expect_step(FLOORED, "float4_e2m1[1,32]{4,-1}", "float8_e8m0[1,1,2]{1,#00}", NULL);
}

TEST(a_dequantized_scale_rests_on_the_scalar_division_only_if_it_is_near)
{
    /* swish(32) is 32, so the amax is 127 * 32. */
    const char *call = "dequant_swiglu_quant quant_mode=dynamic x=float16[1,2]{127,32}";
    expect_step(call, "int8[1,1]{127}", "float32[1]{0x1.00001p5}", "divides the amax by 127");
    expect_step(call, "int8[1,1]{127}", "float32[1]{33}", NULL);
}

TEST(a_failure_of_quantize_rests_on_no_step)
{
    expect_step("quantize dtype=int8 x=float32[1]{6} scales=float32[1]{2}", "int8[1]{4}", NULL,
                NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_910b_scale_rests_on_the_scalar_division_only_if_it_is_near),
        cmocka_unit_test(a_910b_amax_that_drops_a_nan_rests_on_the_reduction),
        cmocka_unit_test(a_950_scale_rests_on_the_last_vector_only_with_groups),
        cmocka_unit_test(an_infinite_mx_block_rests_on_a_cast_only_in_float16),
        cmocka_unit_test(a_lost_mx_element_rests_on_the_product_only_if_it_is_subnormal),
        cmocka_unit_test(a_dequantized_scale_rests_on_the_scalar_division_only_if_it_is_near),
        cmocka_unit_test(a_failure_of_quantize_rests_on_no_step)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
