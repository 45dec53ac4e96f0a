/* Distributions, ranks, buffers and refusals. */
#include "data/generated.h"

#include "ascq/transport.h"

#define SMALL_QUANT "ascend_quant_v2 x=float16[8,64] scale=float16[64]"
#define THREE_RANKS "matmul_all_reduce ranks=3 a=float16[5,70] b=float16[70,6]"

static sample *drawn(const char *words, const char *distribution)
{
    sample *call = blank_call(words);
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    assert_int_equal(ascq_distribution_parse(distribution, &recipe.inputs[0], NULL), ASCQ_OK);
    fill_call(call, recipe, NULL);
    return call;
}

static double share_below(const ascq_tensor *x, double limit)
{
    size_t count = 0;
    for (size_t i = 0; i < element_count(x); i++)
        count += load_value(x, i) < limit;
    return (double)count / (double)element_count(x);
}

/* Within five standard errors. */
static void assert_share_below(const ascq_tensor *x, double limit, double expected)
{
    const double error = sqrt(expected * (1 - expected) / (double)element_count(x));
    if (fabs(share_below(x, limit) - expected) > 5 * error)
        fail_msg("%g lie below %g, not %g", share_below(x, limit), limit, expected);
}

static double mean_product(const ascq_tensor *x, size_t lag, int power)
{
    double sum = 0;
    for (size_t i = lag; i < element_count(x); i++)
        sum += pow((double)load_value(x, i) * load_value(x, i - lag), power);
    return sum / (double)(element_count(x) - lag);
}

TEST(normal_values_follow_the_bell_curve_into_its_tails)
{
    sample *call = drawn("cast x=float32[262144] dst_type=int8", "normal:3:2");
    for (int half_steps = -8; half_steps <= 8; half_steps++)
        assert_share_below(call->inputs[0], 3 + half_steps, erfc(-half_steps / sqrt(8)) / 2);
    sample_free(call);
}

TEST(normal_values_are_independent_within_and_between_batches)
{
    sample *call = drawn("cast x=float32[65536] dst_type=int8", "normal:0:1");
    static const size_t lags[] = {1, 2, 8, 1024, 2048};
    for (size_t i = 0; i < COUNT_OF(lags); i++) {
        assert_true(fabs(mean_product(call->inputs[0], lags[i], 1)) < 0.02);
        assert_true(fabs(mean_product(call->inputs[0], lags[i], 2) - 1) < 0.07);
    }
    sample_free(call);
}

TEST(uniform_values_fill_their_range_evenly)
{
    sample *call = drawn("cast x=float32[65536] dst_type=int8", "UNIFORM:-1:3");
    for (int step = 0; step <= 8; step++)
        assert_share_below(call->inputs[0], -1 + step * 0.5000001, step / 8.0);
    sample_free(call);
}

TEST(a_uniform_range_of_integers_includes_both_ends)
{
    sample *call = drawn("cast x=int8[65536] dst_type=float32", "uniform:-2.5:2");
    for (int limit = -2; limit <= 3; limit++)
        assert_share_below(call->inputs[0], limit, (limit + 2) / 5.0);
    sample_free(call);
}

TEST(a_range_is_cut_to_what_the_dtype_holds)
{
    static const char *const calls[] = {"cast x=float8_e4m3fn[4096] dst_type=float32",
                                        "cast x=float32[4096] dst_type=float32"};
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        sample *call = drawn(calls[i / 2], i % 2 ? "uniform:-inf:inf" : "normal:0:3e38");
        assert_share_below(call->inputs[0], -0x1p128, 0);
        assert_share_below(call->inputs[0], 0, 0.5);
        assert_share_below(call->inputs[0], INFINITY, 1);
        sample_free(call);
    }
}

TEST(a_constant_may_be_infinite_or_nan)
{
    static const struct {
        const char *text;
        uint32_t code;
    } constants[] = {{"constant:1.5", 0x3E00},
                     {"constant:-inf", 0xFC00},
                     {"constant:nan", 0x7E00},
                     {"constant:-0", 0x8000},
                     {"constant:1e9", 0x7BFF}};
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        sample *call = drawn("cast x=float16[3000] dst_type=int8", constants[i].text);
        for (size_t at = 0; at < 3000; at++)
            assert_int_equal(load_code(call->inputs[0]->data, 16, at), constants[i].code);
        sample_free(call);
    }
}

TEST(random_bits_reach_every_code_and_leave_a_spare_nibble_zero)
{
    sample *call = drawn("cast x=int4[4099] dst_type=int8", "bits");
    for (int limit = -8; limit <= 8; limit++)
        assert_share_below(call->inputs[0], limit, (limit + 8) / 16.0);
    assert_int_equal(load_code(call->inputs[0]->data, 4, 4099), 0);
    sample_free(call);
}

TEST(llm_data_has_heavy_tails_and_one_outlier_channel_in_64)
{
    sample *call = call_with_data(
        "matmul_all_reduce ranks=1 a=bfloat16[256,200] b=bfloat16[256,200] trans_a=true",
        ASCQ_DATA_LLM);
    const double variance = mean_product(call->inputs[1], 0, 1);
    assert_true(mean_product(call->inputs[1], 0, 2) > 9 * variance * variance);
    int outliers = 0;
    for (size_t k = 0; k < 256; k++) {
        const ascq_tensor channel =
            ascq_vector(ASCQ_BFLOAT16, 200, (char *)call->inputs[0]->data + 400 * k, 400);
        outliers += mean_product(&channel, 0, 1) > 16 * variance;
    }
    assert_int_equal(outliers, 4);
    sample_free(call);
}

TEST(bad_text_is_refused_with_the_form_that_would_do)
{
    static const char *const cases[][2] = {{"unifrom:0:1", "did you mean \"uniform\""},
                                           {"uniform:0", "uniform:LOW:HIGH"},
                                           {"uniform:0:1:2", "uniform:LOW:HIGH"},
                                           {"normal:0:one", "normal:MEAN:SD"},
                                           {"uniform:2:1", "low first"},
                                           {"uniform:nan:1", "low first"},
                                           {"normal:0:-1", "0 or more"},
                                           {"", "allowed: default, uniform"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ascq_distribution distribution;
        ascq_error error;
        assert_int_equal(ascq_distribution_parse(cases[i][0], &distribution, &error), ASCQ_INVALID);
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

TEST(kinds_read_back_from_their_names)
{
    ascq_data_kind kind;
    for (int i = 0; i < KIND_COUNT; i++) {
        assert_int_equal(ascq_data_kind_parse(ascq_data_kind_name(i), &kind, NULL), ASCQ_OK);
        assert_int_equal(kind, i);
    }
    assert_null(ascq_data_kind_name((ascq_data_kind)KIND_COUNT));
    assert_int_equal(ascq_data_kind_parse("edge", &kind, NULL), ASCQ_INVALID);
}

static bool same_bytes(const ascq_tensor *a, const ascq_tensor *b)
{
    return !memcmp(a->data, b->data, a->bytes);
}

TEST(one_rank_alone_gets_the_bytes_of_the_whole_call)
{
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        sample *whole = call_with_data(THREE_RANKS, kind);
        sample *part = blank_call(THREE_RANKS);
        assert_false(same_bytes(&whole->inputs[1][0], &whole->inputs[1][2]));
        part->inputs[0][0].data = NULL;
        part->options.only_rank = 2;
        fill_call(part, recipe_of(kind, 1), &part->options);
        assert_true(same_bytes(&whole->inputs[0][2], &part->inputs[0][2]));
        assert_int_equal(load_code(part->inputs[1][0].data, 32, 0), 0);
        sample_free(part);
        sample_free(whole);
    }
}

static bool never_exchange(void *context, int to, const void *sent, size_t sent_bytes, int from,
                           void *received, size_t received_bytes)
{
    give_up("%p: %zu bytes at %p went to %d, and %zu at %p came from %d", context, sent_bytes, sent,
            to, received_bytes, received, from);
}

TEST(a_process_makes_its_own_rank_without_an_exchange)
{
    sample *whole = call_with_data(THREE_RANKS, ASCQ_DATA_EDGES);
    sample *part = blank_call(THREE_RANKS);
    const ascq_transport transport = {sizeof transport, 1, 3, NULL, never_exchange};
    part->options.transport = &transport;
    fill_call(part, recipe_of(ASCQ_DATA_EDGES, 1), &part->options);
    assert_true(same_bytes(&whole->inputs[0][1], part->inputs[0]));
    assert_true(same_bytes(&whole->inputs[1][1], part->inputs[1]));
    sample_free(part);
    sample_free(whole);
}

TEST(shared_inputs_and_shared_buffers_get_the_lowest_ranks_bytes)
{
    sample *whole = call_with_data(THREE_RANKS, ASCQ_DATA_DEFAULT);
    sample *shared = blank_call(THREE_RANKS);
    ascq_recipe recipe = recipe_of(ASCQ_DATA_DEFAULT, 1);
    recipe.shared_inputs = BIT(1);
    shared->inputs[0][2] = shared->inputs[0][1];
    fill_call(shared, recipe, NULL);
    assert_true(same_bytes(&whole->inputs[0][1], &shared->inputs[0][2]));
    assert_true(same_bytes(&whole->inputs[1][0], &shared->inputs[1][2]));
    sample_free(shared);
    sample_free(whole);
}

TEST(a_kept_input_needs_no_buffer_and_changes_no_other)
{
    sample *whole = call_with_data(SMALL_QUANT, ASCQ_DATA_EDGES);
    sample *part = blank_call(SMALL_QUANT);
    ascq_recipe recipe = recipe_of(ASCQ_DATA_EDGES, 1);
    recipe.inputs[1].law = ASCQ_LAW_KEEP;
    part->inputs[1]->data = NULL;
    fill_call(part, recipe, NULL);
    assert_true(same_bytes(whole->inputs[0], part->inputs[0]));
    sample_free(part);
    sample_free(whole);
}

/* Frees the call. */
static void assert_refused(sample *call, ascq_recipe recipe, const char *cause)
{
    const uint32_t before = digest_of_inputs(call);
    const ascq_call refused = sample_call(call);
    ascq_error error;
    assert_int_equal(ascq_generate(&refused, &recipe, NULL, &error), ASCQ_INVALID);
    if (!strstr(error.message, cause))
        fail_msg("%s", error.message);
    assert_int_equal(digest_of_inputs(call), before);
    sample_free(call);
}

TEST(a_bad_recipe_is_refused_before_anything_is_written)
{
    const ascq_distribution one = {ASCQ_LAW_CONSTANT, 1, 0};
    ascq_recipe recipe = recipe_of((ascq_data_kind)KIND_COUNT, 0);
    assert_refused(blank_call(SMALL_QUANT), recipe, "kind is 5");
    recipe = recipe_of(ASCQ_DATA_DEFAULT, 0);
    recipe.inputs[2] = one;
    assert_refused(blank_call(SMALL_QUANT), recipe, "offset has a distribution");
    assert_refused(blank_call("swiglu_group_quant x=float16[2,256] group_index=int64[2]"), recipe,
                   "group counts are always made valid");
    recipe.inputs[1].law = ASCQ_LAW_KEEP + 1;
    assert_refused(blank_call(SMALL_QUANT), recipe, "scale: law is 6");
    assert_int_equal(ascq_generate(NULL, NULL, NULL, NULL), ASCQ_INVALID);
}

TEST(short_and_overlapping_buffers_are_refused_before_anything_is_written)
{
    const ascq_recipe recipe = ASCQ_RECIPE_INIT;
    sample *call = blank_call(THREE_RANKS);
    call->inputs[1][2].bytes--;
    assert_refused(call, recipe, "rank 2");
    call = blank_call(SMALL_QUANT);
    call->inputs[1]->data = (char *)call->inputs[0]->data + 2;
    assert_refused(call, recipe, "x overlaps scale");
}

static bool stop_at_half(void *context, double done)
{
    double *last = context;
    assert_true(done > *last);
    *last = done;
    return done < 0.5;
}

TEST(progress_rises_over_all_inputs_and_can_cancel)
{
    sample *call = blank_call("matmul_all_reduce ranks=2 a=float16[256,512] b=float16[512,256]");
    const ascq_call filled = sample_call(call);
    double last = 0;
    call->options.threads = 1;
    call->options.progress = stop_at_half;
    call->options.progress_context = &last;
    assert_int_equal(ascq_generate(&filled, NULL, &call->options, NULL), ASCQ_CANCELLED);
    assert_true(last == 0.5);
    assert_int_equal(load_code(call->inputs[1]->data, 32, 0), 0);
    sample_free(call);
}

TEST(group_counts_cover_the_rows_and_some_are_empty)
{
    static const int group_counts[] = {1, 2, 3, 7, 40, 3000};
    for (size_t i = 0; i < 2 * COUNT_OF(group_counts); i++) {
        const int groups = group_counts[i / 2];
        text words = {""};
        text_append(&words,
                    "swiglu_group_quant quant_mode=3 x=float32[40,16] group_index=int64[%d]",
                    groups);
        sample *call = call_with_data(words.chars, i % 2 ? ASCQ_DATA_EDGES : ASCQ_DATA_DEFAULT);
        int64_t total = 0;
        int empty = 0;
        for (int group = 0; group < groups; group++) {
            const int64_t count = load_int64(call->inputs[2], (size_t)group);
            assert_in_range(count, 0, 40);
            total += count;
            empty += count == 0;
        }
        assert_int_equal(total, i % 2 ? 35 : 40);
        assert_int_equal(empty > 0, groups >= 3);
        sample_free(call);
    }
}

int run_recipe_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(normal_values_follow_the_bell_curve_into_its_tails),
        cmocka_unit_test(normal_values_are_independent_within_and_between_batches),
        cmocka_unit_test(uniform_values_fill_their_range_evenly),
        cmocka_unit_test(a_uniform_range_of_integers_includes_both_ends),
        cmocka_unit_test(a_range_is_cut_to_what_the_dtype_holds),
        cmocka_unit_test(a_constant_may_be_infinite_or_nan),
        cmocka_unit_test(random_bits_reach_every_code_and_leave_a_spare_nibble_zero),
        cmocka_unit_test(llm_data_has_heavy_tails_and_one_outlier_channel_in_64),
        cmocka_unit_test(bad_text_is_refused_with_the_form_that_would_do),
        cmocka_unit_test(kinds_read_back_from_their_names),
        cmocka_unit_test(one_rank_alone_gets_the_bytes_of_the_whole_call),
        cmocka_unit_test(a_process_makes_its_own_rank_without_an_exchange),
        cmocka_unit_test(shared_inputs_and_shared_buffers_get_the_lowest_ranks_bytes),
        cmocka_unit_test(a_kept_input_needs_no_buffer_and_changes_no_other),
        cmocka_unit_test(a_bad_recipe_is_refused_before_anything_is_written),
        cmocka_unit_test(short_and_overlapping_buffers_are_refused_before_anything_is_written),
        cmocka_unit_test(progress_rises_over_all_inputs_and_can_cancel),
        cmocka_unit_test(group_counts_cover_the_rows_and_some_are_empty),
    };
    return cmocka_run_group_tests_name("recipes", tests, NULL, NULL);
}
