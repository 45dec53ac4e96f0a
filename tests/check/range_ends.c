/* The edges of ascq_check's ranges and thresholds, which only a call made for each can tell. */
#include "ops/mc2/bounds_ranks.h"
#include "support/expect.h"
#include "support/judged.h"

#define PAIR "flat_quant kronecker_p1=bfloat16[1,1]{1} kronecker_p2=bfloat16[2,2]{1,0,0,1} "

TEST(a_token_may_not_take_its_neighbours_scale)
{
    const char *call = PAIR "x=bfloat16[2,1,2]{7,1,14,2}";
    assert_true(judge_words(call, "int4[2,1,2]{7,1,7,1}", "float32[2]{1,2}"));
    assert_false(judge_words(call, "int4[2,1,2]{7,1,7,1}", "float32[2]{2,2}"));
    assert_false(judge_words(call, "int4[2,1,2]{7,1,7,1}", "float32[2]{1,1}"));
}

TEST(one_token_with_exact_sums_has_ranges_of_no_width)
{
    assert_true(judge_words(PAIR "x=bfloat16[1,1,2]{7,1}", "int4[1,1,2]{7,1}", NULL));
    assert_true(verdict.outputs[0].range_width == 0);
}

TEST(an_exact_t_leaves_an_exact_tie_of_u_one_value)
{
    /* u is 1792.5, which rounds to 1792 and not to 1793. */
    const char *call = "flat_quant x=float16[1,2,2]{1792,0,0.5} kronecker_p1=float16[2,2]{1,1} "
                       "kronecker_p2=float16[2,2]{1,0,0,1}";
    assert_true(judge_words(call, NULL, "float32[1]{256}"));
    assert_false(judge_words(call, NULL, "float32[1]{256.142857}"));
}

TEST(an_amax_whose_reciprocal_may_be_flushed_is_still_the_amax)
{
    assert_true(judge_words("swiglu_group_quant quant_mode=3 dst_type_max=1 "
                            "x=float32[16]{8*32,0x1p121,0x1p99}",
                            NULL, "float32[1]{0x1.000002p126}"));
}

static bool note_progress(void *last, double done)
{
    *(double *)last = done;
    return true;
}

TEST(a_checks_progress_ends_at_one)
{
    sample *call = parse_call("swiglu_group_quant x=float16[3,256]{}");
    outcome *golden = sample_run(call, &call->options);
    double last = 0;
    call->options.progress = note_progress;
    call->options.progress_context = &last;
    assert_true(judge_outputs(call, golden->outputs, false));
    assert_true(last == 1);
    outcome_free(golden);
    sample_free(call);
}

TEST(a_dst_type_max_of_six_divides_nothing_and_so_allows_one_code)
{
    const char *call = PAIR "dst_dtype=float4_e2m1 dst_type_max=6 x=bfloat16[1,1,2]{6}";
    assert_true(judge_words(call, NULL, "float8_e8m0[1,1,2]{#7F}"));
    assert_false(judge_words(call, NULL, "float8_e8m0[1,1,2]{#80}"));
}

TEST(a_block_of_subnormals_is_multiplied_by_zero)
{
    const char *call = PAIR "dst_dtype=float4_e2m1 x=bfloat16[1,1,2]{0x1p-127}";
    assert_true(judge_words(call, "float4_e2m1[1,2]{0}", "float8_e8m0[1,1,2]{}"));
    assert_false(judge_words(call, "float4_e2m1[1,2]{1}", "float8_e8m0[1,1,2]{}"));
}

TEST(the_lowest_normal_ratio_rounds_its_code_up)
{
    const char *call = PAIR "dst_dtype=float4_e2m1 dst_type_max=8 x=bfloat16[1,1,2]{0x1.8p-123}";
    assert_true(judge_words(call, NULL, "float8_e8m0[1,1,2]{#02}"));
    assert_false(judge_words(call, NULL, "float8_e8m0[1,1,2]{#01}"));
    assert_false(judge_words(call, NULL, "float8_e8m0[1,1,2]{#03}"));
}

TEST(one_ulp_of_a_subnormal_quotient_can_make_another_element_the_amax)
{
    /* v is 1.5 * 2^-22 and 2^-22. The second gate is 2^-149, and a device may give twice that. */
    const char *call = "swiglu_group_quant quant_mode=3 dst_type_max=1 "
                       "x=float32[16]{32,0x1p-148,6*0,0x1.8p-27,0x1p127}";
    assert_true(judge_words(call, NULL, "float32[1]{0x1p-21}"));
    assert_false(judge_words(call, NULL, "float32[1]{0x1.1p-21}"));
}

TEST(a_groups_amax_is_merged_from_any_number_of_threads)
{
    sample *call = parse_call("swiglu_group_quant quant_mode=3 x=float32[16]{8*32,0.9375}");
    outcome *golden = sample_run(call, &call->options);
    memcpy(golden->tensors[1]->data, &(float){4.0f}, sizeof(float));
    for (call->options.threads = 1; call->options.threads <= 64; call->options.threads++) {
        assert_false(judge_outputs(call, golden->outputs, false));
        assert_float_equal(verdict.outputs[1].first.low, 2.0, 0x1p-20);
        assert_float_equal(verdict.outputs[1].first.high, 2.0, 0x1p-20);
    }
    outcome_free(golden);
    sample_free(call);
}

/* Every element is short by `times` its last term, which is `size` times what one addition can be
 * off by. */
static bool is_loss_found(float size, float odd_term, float even_term, float times)
{
    enum {
        COUNT = 512,
        DEPTH = 1024
    };
    static rank_sum sums[COUNT];
    uint16_t actual[COUNT];
    for (int i = 0; i < COUNT; i++) {
        const float golden = 1.25f + (float)i * 0x1p-10f;
        const float term = i % 2 ? odd_term : even_term;
        sums[i] = (rank_sum){.golden = golden,
                             .centre = golden,
                             .last_terms = term,
                             .worst_case = fabsf(term) * DEPTH / size};
        actual[i] = half_code(ASCQ_FLOAT16, golden - times * term);
    }
    const sum_settings settings = {.dtype = ASCQ_FLOAT16, .tail_spreads = 8, .depth = DEPTH};
    return lacks_last_term(sums, 1, COUNT, strided_matrix(actual, ASCQ_FLOAT16, COUNT, 1),
                           &settings);
}

TEST(a_lost_last_term_counts_from_four_times_an_additions_error)
{
    assert_true(is_loss_found(4.01f, 0x1p-4f, -0x1p-4f, 1));
    assert_false(is_loss_found(3.99f, 0x1p-4f, -0x1p-4f, 1));
}

TEST(a_bias_that_all_elements_share_is_no_lost_term)
{
    assert_false(is_loss_found(8, 0x1p-4f, 0x1p-4f, 2));
}

/* The bound of one sum of terms that cancel in pairs, so that float16 shows it finely. */
static dot_bound fill_cancelling(sample *call, size_t depth)
{
    rng rng = {4};
    for (int input = 0; input < 2; input++)
        for (size_t i = 0; i < depth; i += 2) {
            const float value = (float)roll_between(&rng, 1025, 2047) * (i % 4 ? 0x1p-6f : 0x1p-9f);
            store_value(call->inputs[input], i, value);
            store_value(call->inputs[input], i + 1, input ? value : -value);
        }
    arena memory = {0};
    take_product_facts(&memory, 1, 1, depth);
    char *room = pool_take(&call->memory, memory.used + CACHE_LINE);
    memory = (arena){room + -(uintptr_t)room % CACHE_LINE, 0};
    product_facts facts = take_product_facts(&memory, 1, 1, depth);
    facts.a = strided_matrix(call->inputs[0]->data, ASCQ_FLOAT16, depth, 1);
    facts.b = strided_matrix(call->inputs[1]->data, ASCQ_FLOAT16, 1, 1);
    facts.rows = facts.columns = 1;
    facts.depth = depth;
    facts.stored = ASCQ_FLOAT16;
    assert_int_equal(learn_product(ASCQ_SCALAR, &facts), ASCQ_OK);
    return dot_bound_at(&facts, 0, 0);
}

/* The chance is 2 * 2^bits * exp(-spreads^2 / 2): two signs, and fewer than 2^bits sums. */
static void expect_spreads(const char *words, int bits)
{
    sample *call = parse_call(words);
    const dot_bound dot = fill_cancelling(call, 8192);
    const double radius = dot.drift + sqrt(2 * (33 + bits) * M_LN2) * dot.spread;
    outcome *device = sample_run(call, &call->options);
    store_value(device->tensors[0], 0, (float)(radius * 1.1));
    assert_false(judge_outputs(call, device->outputs, false));
    assert_int_equal(verdict.outputs[0].first.test, ASCQ_TEST_STATISTICAL);
    assert_float_equal(verdict.outputs[0].first.high / radius, 1.0, 0x1p-10);
    outcome_free(device);
    sample_free(call);
}

TEST(the_statistical_range_has_the_spreads_for_a_chance_of_2_to_the_minus_32)
{
#define ONE_SUM_A_PAIR " a=float16[1,8192]{} b=float16[8192,1]{}"
    expect_spreads("all_gather_matmul" ONE_SUM_A_PAIR, 1);
    expect_spreads("all_gather_matmul ranks=4" ONE_SUM_A_PAIR, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_may_not_take_its_neighbours_scale),
        cmocka_unit_test(one_token_with_exact_sums_has_ranges_of_no_width),
        cmocka_unit_test(an_exact_t_leaves_an_exact_tie_of_u_one_value),
        cmocka_unit_test(an_amax_whose_reciprocal_may_be_flushed_is_still_the_amax),
        cmocka_unit_test(a_checks_progress_ends_at_one),
        cmocka_unit_test(a_dst_type_max_of_six_divides_nothing_and_so_allows_one_code),
        cmocka_unit_test(a_block_of_subnormals_is_multiplied_by_zero),
        cmocka_unit_test(the_lowest_normal_ratio_rounds_its_code_up),
        cmocka_unit_test(one_ulp_of_a_subnormal_quotient_can_make_another_element_the_amax),
        cmocka_unit_test(a_groups_amax_is_merged_from_any_number_of_threads),
        cmocka_unit_test(a_lost_last_term_counts_from_four_times_an_additions_error),
        cmocka_unit_test(a_bias_that_all_elements_share_is_no_lost_term),
        cmocka_unit_test(the_statistical_range_has_the_spreads_for_a_chance_of_2_to_the_minus_32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
