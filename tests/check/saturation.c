/* A 910B in saturation mode: its goldens, and what else it may give. */
#include "formats/element.h"
#include "support/expect.h"
#include "support/judged.h"

#define SATURATING " soc=ascend910b overflow_mode=saturation "
#define IDENTITY "kronecker_p1=float16[2,2]{1,0,0,1} "

TEST(only_chips_that_have_the_mode_take_it)
{
    expect_refusal("swiglu_group_quant overflow_mode=saturation x=float16[1,256]",
                   "overflow_mode is saturation, but ascend950 lacks that mode");
    expect_refusal("cast overflow_mode=saturation dst_type=float16 x=float32[1]",
                   "use its attribute saturate");
    expect_outputs("ascend_quant_v2 soc=ascend310p overflow_mode=inf_nan x=float16[1]{60000} "
                   "scale=float16[1]{2}",
                   "int8[1]{127}");
    assert_int_equal(ascq_soc_overflow_mode(ASCQ_ASCEND310P), ASCQ_SATURATION);
    assert_int_equal(ascq_soc_overflow_mode(ASCQ_ASCEND910B), ASCQ_INF_NAN);
}

TEST(a_stored_product_saturates_and_its_nan_is_zero)
{
    expect_outputs("all_gather_matmul ranks=1" SATURATING
                   "a=float16[4,1]{300,-300,inf,nan} b=float16[1,1]{300}",
                   "float16[4,1]{65504,-65504,65504,0}");
    expect_outputs("all_gather_matmul ranks=1" SATURATING
                   "a=bfloat16[1,1]{0x1.8p127} b=bfloat16[1,1]{-2}",
                   "bfloat16[1,1]{#FF7F}");
}

TEST(a_sum_of_ranks_comes_back_from_the_end_of_the_range)
{
    expect_outputs("matmul_all_reduce ranks=3" SATURATING
                   "a=float16[1,1]{49152|49152|-32768} b=float16[1,1]{1}",
                   "float16[1,1]{32736}");
}

TEST(flat_quant_saturates_both_of_its_products)
{
    /* t = 300 * 300 saturates; then u = 2 t does. */
    expect_outputs("flat_quant" SATURATING IDENTITY "kronecker_p2=float16[2,2]{300,0,0,100} "
                   "x=float16[1,2,2]{300,300,-300,0}",
                   "int4[1,2,2]{7,3,-7,0} float32[1]{0x1.246db6p13}");
    expect_outputs("flat_quant" SATURATING
                   "kronecker_p1=float16[1,1]{2} kronecker_p2=float16[8,8]{1} "
                   "x=float16[1,1,8]{60000}",
                   "int4[1,1,8]{7} float32[1]{0x1.246db8p13}");
}

TEST(each_mode_fails_the_device_of_the_other)
{
    static const char *const devices[] = {"float16[1,1]{inf}", "float16[1,1]{65504}"};
    for (int mode = 0; mode < 2; mode++)
        for (int device = 0; device < 2; device++) {
            text call = {""};
            text_append(&call, "matmul_all_reduce ranks=2 overflow_mode=%s %s",
                        mode ? "saturation" : "inf_nan", "a=float16[1,1]{4e4} b=float16[1,1]{1}");
            assert_int_equal(judge_words(call.chars, devices[device], NULL), mode == device);
            assert_true(mode == device || strstr(verdict.inferred_step, "saturation"));
        }
}

static float clamped_sum(ascq_dtype dtype, const float *partials, const int *order, int ranks)
{
    const float top = decode(format_of(dtype), format_of(dtype)->largest);
    float sum = 0;
    for (int i = 0; i < ranks; i++)
        sum = fmaxf(fminf(round_to(dtype, sum + fmaxf(fminf(partials[order[i]], top), -top)), top),
                    -top);
    return sum;
}

TEST(every_order_of_saturating_additions_passes)
{
    rng rng = {7};
    for (int round = 0; round < 400; round++) {
        const ascq_dtype dtype = round % 2 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16;
        const float top = decode(format_of(dtype), format_of(dtype)->largest);
        const int ranks = roll_between(&rng, 2, 6);
        text words = {""};
        text_append(&words, "matmul_all_reduce ranks=%d" SATURATING "a=%s[1,1]{} b=%s[1,1]{2}",
                    ranks, ascq_dtype_name(dtype), ascq_dtype_name(dtype));
        sample *sample = parse_call(words.chars);
        float partials[6];
        int order[6];
        for (int rank = 0; rank < ranks; rank++) {
            store_value(&sample->inputs[0][rank], 0,
                        top / 1600 * (float)roll_between(&rng, -999, 999));
            partials[rank] = 2 * load_value(&sample->inputs[0][rank], 0);
            const int other = roll_between(&rng, 0, rank);
            order[rank] = other == rank ? rank : order[other];
            order[other] = rank;
        }
        outcome *device = outcome_new(sample, &sample->options, 0);
        for (int rank = 0; rank < ranks; rank++)
            store_value(&device->tensors[0][rank], 0, clamped_sum(dtype, partials, order, ranks));
        if (!judge_outputs(sample, device->outputs, false))
            fail_msg("round %d: %s", round, verdict_words());
        outcome_free(device);
        sample_free(sample);
    }
}

TEST(what_no_order_gives_fails)
{
    const char *call = "matmul_all_reduce ranks=3" SATURATING
                       "a=float16[1,1]{49152|49152|-32768} b=float16[1,1]{1}";
    assert_true(judge_words(call, "float16[1,1]{65504}", NULL));
    assert_false(judge_words(call, "float16[1,1]{32000}", NULL));
    assert_false(judge_words(call, "float16[1,1]{inf}", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_chips_that_have_the_mode_take_it),
        cmocka_unit_test(a_stored_product_saturates_and_its_nan_is_zero),
        cmocka_unit_test(a_sum_of_ranks_comes_back_from_the_end_of_the_range),
        cmocka_unit_test(flat_quant_saturates_both_of_its_products),
        cmocka_unit_test(each_mode_fails_the_device_of_the_other),
        cmocka_unit_test(every_order_of_saturating_additions_passes),
        cmocka_unit_test(what_no_order_gives_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
