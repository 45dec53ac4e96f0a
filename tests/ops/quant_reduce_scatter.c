/* Plans, values and verdicts of quant_reduce_scatter, worked out by hand. */
#include "support/expect.h"
#include "support/judged.h"

#define INT8 "quant_reduce_scatter ranks=2 x=int8[8,1024] scales=float32[8,8] "
#define SUM "quant_reduce_scatter no_hardware_limits=1 output_dtype=float32 "

TEST(the_output_is_a_band_in_two_dimensions)
{
    expect_key(INT8, 0, "QuantReduceScatterMte");
    expect_shapes(INT8, "bfloat16[4,1024]");
    expect_shapes(INT8 "x=int8[3,2,1024] scales=float32[1] output_dtype=float16",
                  "float16[3,1024]");
}

TEST(rows_that_the_ranks_do_not_divide_are_no_hardware_limit)
{
    expect_refusal(SUM "ranks=2 x=int8[3,1024] scales=float32[1]", "multiple of the 2 ranks");
    expect_limit(INT8 "ranks=1", "2, 4 or 8");
    expect_limit(INT8 "x=int8[8,128] scales=float32[8,1]", "multiple of 128 from 1024");
}

TEST(refusals_name_the_argument)
{
    expect_refusal(SUM "ranks=2 x=float4_e2m1[2,1024] scales=float32[1]", "x is float4_e2m1");
    expect_refusal(INT8 "scales=float32[1,1]", "[8, 8], or float32 [1]");
    expect_refusal(INT8 "x=float8_e5m2[8,1024] scales=float8_e8m0[1]", "scales is float8_e8m0 [1]");
    expect_refusal(INT8 "soc=ascend910b", "must be ascend950");
    expect_refusal("quant_all_reduce ranks=2 x=int8[8,1024] scales=float32[1]", "must be [8, 8]");
}

#define BANDS SUM "ranks=2 x=int8[2,2]{1,2,3,4|5,6,7,8} scales=float32[2,1]{1,2|10,20}"

TEST(each_rank_has_its_own_rows_with_their_scales)
{
    expect_outputs(BANDS, "float32[1,2]{51,62|146,168}");
    expect_outputs(SUM "ranks=2 x=int8[1,2,256]{256*1,256*2|256*3,256*4} scales=float32[1]{2|10}",
                   "float32[1,256]{256*32|256*44}");
}

/* 2^24 + 1 rounds to 2^24, and 1 - 2^24 is exact. */
#define RING SUM "ranks=3 x=int8[3,1]{3*1} scales=float32[1]{16777216|1|-16777216}"

TEST(each_rank_starts_the_ring_with_its_own_data)
{
    expect_outputs(RING, "float32[1,1]{0|1|1}");
}

TEST(the_scale_code_0_is_zero_and_255_is_nan)
{
    expect_outputs(SUM "ranks=2 x=float8_e5m2[2,1]{-4,4} scales=float8_e8m0[2,1,2]{#0,1,#FF,1}",
                   "float32[1,1]{0|nan}");
}

TEST(another_order_or_another_band_fails_and_is_named)
{
    assert_true(judge_words(RING, "float32[1,1]{0|1|1}", NULL));
    assert_false(judge_words(RING, "float32[1,1]{0}", NULL));
    assert_string_equal(first_hypothesis(), "rank_order");
    assert_false(judge_words(BANDS, "float32[1,2]{146,168|51,62}", NULL));
    assert_string_equal(first_hypothesis(), "wrong_rank_data");
    assert_false(judge_words(BANDS, "float32[1,2]{51,62|146,0}", NULL));
    assert_string_equal(verdict.outputs[0].first.inputs, "x * scale from rank 1 on: 8 * 20, 4 * 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_output_is_a_band_in_two_dimensions),
        cmocka_unit_test(rows_that_the_ranks_do_not_divide_are_no_hardware_limit),
        cmocka_unit_test(refusals_name_the_argument),
        cmocka_unit_test(each_rank_has_its_own_rows_with_their_scales),
        cmocka_unit_test(each_rank_starts_the_ring_with_its_own_data),
        cmocka_unit_test(the_scale_code_0_is_zero_and_255_is_nan),
        cmocka_unit_test(another_order_or_another_band_fails_and_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
