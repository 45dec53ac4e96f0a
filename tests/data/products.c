/* What docs/data.md says of the data of products. */
#include "data/generated.h"
#include "data/product_calls.h"

#include "ascq/check.h"
#include "formats/packed_scale.h"
#include "steps/matmul.h"

#include <stdlib.h>

/* A call with data, its list and its golden. */
typedef struct {
    sample *call;
    job job;
    steps s;
    outcome *golden;
    ascq_tensor y;
} made;

static made *make(const char *words, ascq_data_kind kind)
{
    made *m = malloc(sizeof *m);
    assert_non_null(m);
    m->call = call_with_data(words, kind);
    const ascq_call planned = sample_call(m->call);
    assert_int_equal(plan_job(&planned, &m->call->options, &m->job, NULL), ASCQ_OK);
    assert_int_equal(open_steps(&m->job, &m->s), ASCQ_OK);
    m->golden = golden_outputs(m->call);
    m->y = m->golden->outputs[0][0];
    return m;
}

static void unmake(made *m)
{
    close_steps(&m->s);
    outcome_free(m->golden);
    sample_free(m->call);
    free(m);
}

static const ascq_tensor *input_named(const made *m, const char *name)
{
    int index = 0;
    assert_int_equal(ascq_op_input(m->call->op, name, &index, NULL), ASCQ_OK);
    return m->call->inputs[index];
}

static size_t count_of(const ascq_tensor *tensor, float wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < element_count(tensor); i++) {
        const float value = load_value(tensor, i);
        count += isnan(wanted) ? isnan(value) : float_bits(value) == float_bits(wanted);
    }
    return count;
}

typedef struct {
    double sum;
    double in_float32; /* Added from the last term to the first. */
    double in_11_bits;
    double last_term;
} sums;

static double to_11_bits(double value)
{
    int exponent = 0;
    const double significand = frexp(value, &exponent);
    return ldexp(rint(significand * 0x1p11), exponent - 11);
}

/* With a bias that is a term, but without block scales. */
static sums sums_at(const made *m, size_t row, size_t column)
{
    const slab own = slab_of_row(&m->s, row);
    const matmul product = slab_product(&m->s, &own);
    double bias = 0.0;
    if (m->s.matmul.bias != ABSENT) {
        const ascq_tensor *biases = m->job.in[m->s.matmul.bias];
        const size_t at = bias_start(&m->s, &own) + column;
        bias = biases->dtype == ASCQ_INT32
                   ? (double)(int32_t)load_code(biases->data, 32, at)
                   : ldexp(load_value(biases, at), m->s.matmul.weight.shift);
    }
    sums found = {bias, bias, to_11_bits(bias), 0.0};
    for (size_t k = product.depth; k-- > 0;) {
        const double term = scaled_value_at(&product.a, row - own.first_row, k) *
                            scaled_value_at(&product.b, k, column);
        found.sum += term;
        found.in_float32 = (float)(found.in_float32 + term);
        found.in_11_bits = to_11_bits(found.in_11_bits + term);
        found.last_term = k + 1 == product.depth ? term : found.last_term;
    }
    return found;
}

TEST(every_kind_passes_a_strict_check_and_exact_sums_have_no_range)
{
    for (size_t i = 0; i < KIND_COUNT * COUNT_OF(product_calls); i++) {
        made *m = make(product_calls[i / KIND_COUNT], i % KIND_COUNT);
        const ascq_call checked = sample_call(m->call);
        ascq_check_options strict = ASCQ_CHECK_OPTIONS_INIT;
        strict.strict = 1;
        static ascq_verdict verdict;
        assert_int_equal(
            ascq_check(&checked, m->golden->outputs, &strict, &m->call->options, &verdict, NULL),
            ASCQ_OK);
        const bool is_gated = m->call->op->output_count == 2;
        if (!verdict.passed ||
            (i % KIND_COUNT == ASCQ_DATA_EXACT && !is_gated && verdict.outputs[0].range_width > 0))
            fail_msg("%s data: %s", ascq_data_kind_name(i % KIND_COUNT),
                     product_calls[i / KIND_COUNT]);
        unmake(m);
    }
}

TEST(a_default_y_has_the_stated_deviation_and_seldom_saturates)
{
    for (size_t i = 0; i < 2 * COUNT_OF(product_calls); i++) {
        made *m = make(product_calls[i / 2], i % 2 ? ASCQ_DATA_LLM : ASCQ_DATA_DEFAULT);
        const double count = (double)element_count(&m->y);
        double squares = 0.0;
        for (size_t at = 0; at < element_count(&m->y); at++)
            squares += pow(load_value(&m->y, at), 2);
        const double ratio = sqrt(squares / count) / (m->y.dtype == ASCQ_INT8 ? 32 : 1);
        if (m->call->op->output_count == 1 && m->y.dtype != ASCQ_INT32 &&
            !(ratio > 0.3 && ratio < 3))
            fail_msg("%g times as large: %s", ratio, product_calls[i / 2]);
        assert_true((double)count_of(&m->y, largest_value(m->y.dtype)) < 0.05 * count);
        unmake(m);
    }
}

static void assert_neighbours_differ(const ascq_tensor *scales)
{
    size_t step = 1;
    for (int dim = scales->ndim - 1; dim >= 0; step *= (size_t)scales->shape[dim--])
        for (size_t i = 0; i < element_count(scales); i++) {
            /* Pairs of MX scales are two blocks apart. */
            if (i / step % (size_t)scales->shape[dim] == 0 ||
                (scales->dtype == ASCQ_FLOAT8_E8M0 && scales->shape[dim] == 4))
                continue;
            assert_true(fabsf(log2f(load_value(scales, i) / load_value(scales, i - step))) > 0.3f);
        }
}

TEST(scales_differ_between_neighbouring_rows_columns_blocks_and_experts)
{
    static const char *const calls[] = {DYNAMIC, MXFP8, BLOCKS, EXPERTS};
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        made *m = make(calls[i / 2], i % 2 ? ASCQ_DATA_EXACT : ASCQ_DATA_DEFAULT);
        assert_neighbours_differ(input_named(m, "scale"));
        assert_neighbours_differ(
            input_named(m, m->s.matmul.has_experts ? "per_token_scale" : "pertoken_scale"));
        unmake(m);
    }
}

TEST(default_packed_scales_have_bits_to_drop_and_an_offset_just_for_int8)
{
    for (int is_int8 = 0; is_int8 < 2; is_int8++) {
        made *m = make(is_int8 ? STATIC_INT8 : STATIC_FLOAT16, ASCQ_DATA_DEFAULT);
        const ascq_tensor *scale = input_named(m, "scale");
        for (size_t i = 0; i < element_count(scale); i++) {
            const uint64_t word = (uint64_t)load_int64(scale, i);
            assert_true(word & 0x1000 && packed_is_signed(word));
            assert_int_equal(packed_offset(word) != 0, is_int8);
        }
        unmake(m);
    }
}

TEST(exact_sums_fit_float32_but_show_a_16_bit_accumulator_and_a_lost_last_term)
{
    for (size_t i = 0; i < COUNT_OF(product_calls); i++) {
        made *m = make(product_calls[i], ASCQ_DATA_EXACT);
        size_t narrow_fails = 0;
        for (size_t column = 0; column < m->s.matmul.weight.lines; column++) {
            const sums found = sums_at(m, column % m->s.live_rows, column);
            assert_true(found.last_term != 0);
            assert_true(sums_integers(&m->s) || found.in_float32 == found.sum);
            narrow_fails += found.in_11_bits != found.sum;
        }
        /* The sums of two 4-bit factors are short. */
        if (ascq_dtype_bits(unpacked_input(&m->job, 0).dtype) > 4 &&
            narrow_fails < m->s.matmul.weight.lines / 2)
            fail_msg("%zu sums show: %s", narrow_fails, product_calls[i]);
        unmake(m);
    }
}

TEST(exact_mx_sums_stay_exact_at_any_depth)
{
    made *m = make(ON_950 "group_size=4295032864 x1=float8_e4m3fn[1,600000] "
                          "x2=float8_e5m2[2,600000] transpose_x2=true "
                          "scale=float8_e8m0[2,9375,2] pertoken_scale=float8_e8m0[1,9375,2] "
                          "bias=float32[2] dtype=float32",
                   ASCQ_DATA_EXACT);
    const sums found = sums_at(m, 0, 1);
    assert_true(found.in_float32 == found.sum && found.last_term != 0);
    unmake(m);
}

TEST(integer_edges_pass_2_to_the_24_and_come_back)
{
    made *m = make("quant_matmul x1=int8[3,2600] x2=int8[2600,17] scale=float32[17] bias=int32[17] "
                   "dtype=int32",
                   ASCQ_DATA_EDGES);
    size_t large = 0;
    size_t lost = 0;
    for (size_t i = 0; i < 3 * 17; i++) {
        const sums found = sums_at(m, i / 17, i % 17);
        large += fabs(found.sum) > 0x1p24 && (float)found.sum != found.sum;
        lost += fabs(found.sum) < 0x1p12 && found.in_float32 != found.sum;
    }
    assert_true(large >= 2 && lost >= 2);
    assert_true(count_of(input_named(m, "x1"), -128.0f) && count_of(input_named(m, "x2"), -128.0f));
    unmake(m);
}

TEST(a_huge_int32_bias_shows_a_sum_in_float32)
{
    made *m = make(STATIC_FLOAT16, ASCQ_DATA_EDGES);
    size_t shown = 0;
    for (size_t i = 0; i < element_count(&m->y); i++) {
        const int32_t bias = (int32_t)load_code(input_named(m, "bias")->data, 32, i % 70);
        const float scale =
            packed_multiplier((uint64_t)load_int64(input_named(m, "scale"), i % 70));
        const float faulty = ((float)(sums_at(m, i / 70, i % 70).sum - bias) + (float)bias) * scale;
        shown += abs(bias) > 1 << 24 && round_to(ASCQ_FLOAT16, faulty) != load_value(&m->y, i);
    }
    assert_true(shown >= 5);
    unmake(m);
}

TEST(edges_show_a_fused_bias_and_the_order_of_the_scales)
{
    made *m = make(DYNAMIC " scale_order=chained", ASCQ_DATA_EDGES);
    size_t fused = 0;
    size_t folded = 0;
    for (size_t i = 0; i < element_count(&m->y); i++) {
        const float y = load_value(&m->y, i);
        const float a = (float)sums_at(m, i / 70, i % 70).sum;
        const float s = load_value(input_named(m, "scale"), i % 70);
        const float p = load_value(input_named(m, "pertoken_scale"), i / 70);
        const float bias = load_value(input_named(m, "bias"), i % 70);
        fused += isfinite(y) && round_to(ASCQ_FLOAT16, fmaf(a * s, p, bias)) != y;
        folded += isfinite(y) && round_to(ASCQ_FLOAT16, p * s * a + bias) != y;
    }
    if (fused < 4 || folded < 4)
        fail_msg("%zu and %zu elements show them", fused, folded);
    unmake(m);
}

TEST(edges_land_on_ties_of_the_last_cast)
{
    static const char *const calls[] = {STATIC_FLOAT16, STATIC_INT8, INT4S, MXFP8, PLAIN};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        made *m = make(calls[i], ASCQ_DATA_EDGES);
        const ascq_tensor *scale = m->s.matmul.has_experts ? NULL : input_named(m, "scale");
        size_t ties = 0;
        for (size_t at = 0; at < m->s.live_rows * m->s.columns; at++) {
            const size_t column = at % m->s.columns;
            double v = sums_at(m, at / m->s.columns, column).sum;
            if (scale && scale->dtype != ASCQ_FLOAT8_E8M0)
                v *= packed_multiplier((uint64_t)load_int64(scale, column));
            ties += fabs(v) < largest_value(m->y.dtype) && is_tie(m->y.dtype, v);
        }
        if (ties < 15)
            fail_msg("%zu ties: %s", ties, calls[i]);
        unmake(m);
    }
}

TEST(edges_overflow_saturate_and_have_signed_zeros_and_subnormals)
{
    static const char *const calls[] = {STATIC_FLOAT16, DYNAMIC, MXFP8, PLAIN};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        made *m = make(calls[i], ASCQ_DATA_EDGES);
        size_t subnormals = 0;
        for (size_t at = 0; at < element_count(&m->y); at++)
            subnormals += load_value(&m->y, at) != 0 && fabsf(load_value(&m->y, at)) < 0x1p-14f;
        assert_true(subnormals && count_of(&m->y, 0.0f));
        assert_true(count_of(&m->y, -0.0f) || !sums_integers(&m->s));
        assert_true(count_of(&m->y, i ? INFINITY : 65504.0f) &&
                    count_of(&m->y, i ? -INFINITY : -65504.0f));
        assert_int_equal(count_of(&m->y, NAN) > 0, i > 0);
        unmake(m);
    }
}

TEST(int8_edges_meet_both_clamps_and_both_signs_of_result)
{
    made *m = make(STATIC_INT8, ASCQ_DATA_EDGES);
    size_t brought_back = 0;
    size_t above_127[2] = {0, 0};
    for (size_t i = 0; i < element_count(&m->y); i++) {
        const uint64_t word = (uint64_t)load_int64(input_named(m, "scale"), i % 70);
        const double v = sums_at(m, i / 70, i % 70).sum * packed_multiplier(word);
        brought_back += fabs(v) > 257 && fabs(copysign(256, v) + packed_offset(word)) < 127;
        above_127[packed_is_signed(word)] += v + packed_offset(word) > 128;
    }
    assert_true(brought_back >= 5 && above_127[0] >= 5 && above_127[1] >= 5);
    unmake(m);
}

TEST(mx_edges_have_the_codes_0_254_and_255)
{
    made *m = make(MXFP8, ASCQ_DATA_EDGES);
    static const float ends[] = {0x1p-127f, 0x1p127f, NAN};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        assert_true(count_of(input_named(m, "scale"), ends[i]) +
                    count_of(input_named(m, "pertoken_scale"), ends[i]));
    unmake(m);
}

TEST(gated_edges_lie_on_both_sides_of_the_limit_and_overflow_exp)
{
    made *m = make(LIMITED, ASCQ_DATA_EDGES);
    size_t within = 0;
    size_t beyond = 0;
    size_t far_below = 0;
    size_t shut_rows = 0;
    double least = 0;
    bool is_open = false;
    for (size_t i = 0; i < m->s.live_rows * 64; i++) {
        const size_t row = i / 64;
        const double a = sums_at(m, row, i % 64).sum * load_value(input_named(m, "x_scale"), row) *
                         load_value(input_named(m, "weight_scale"),
                                    slab_of_row(&m->s, row).number * 128 + i % 64);
        within += a > 3.5 && a < 7;
        beyond += a > 7;
        far_below += a < -89;
        least = i % 64 == 0 || a < least ? a : least;
        is_open = (i % 64 && is_open) || (a != 0 && !(a < -7));
        shut_rows += i % 64 == 63 && !is_open && least < 0;
    }
    assert_true(within > 50 && beyond > 50 && far_below > 10 && shut_rows > 0);
    unmake(m);
}

TEST(groups_are_uneven_alike_as_ends_and_as_counts_and_leave_rows_in_edges)
{
    for (int kind = ASCQ_DATA_DEFAULT; kind <= ASCQ_DATA_EDGES; kind++) {
        made *ends = make(EXPERTS, kind);
        made *counts = make(EXPERTS " group_list_type=1", kind);
        int64_t total = 0;
        for (size_t group = 0; group < 4; group++) {
            const int64_t count = load_int64(input_named(counts, "group_list"), group);
            assert_int_equal(count == 0, group == 1);
            assert_int_equal(total += count, load_int64(input_named(ends, "group_list"), group));
        }
        assert_int_equal(total, kind == ASCQ_DATA_EDGES ? 24 : 27);
        unmake(ends);
        unmake(counts);
    }
}

/* `form` has a %s for the weight's layout. */
static void assert_same_matrix(const char *form, int strip, ascq_recipe recipe)
{
    sample *calls[2];
    for (int is_nz = 0; is_nz < 2; is_nz++) {
        const char *mark = strstr(form, "%s");
        text words = {""};
        text_append(&words, "%.*s%s%s", (int)(mark - form), form, is_nz ? "nz" : "", mark + 2);
        calls[is_nz] = blank_call(words.chars);
        memset(calls[is_nz]->inputs[1]->data, 0xA5, calls[is_nz]->inputs[1]->bytes);
        fill_call(calls[is_nz], recipe, &calls[is_nz]->options);
    }
    ascq_tensor expected = *calls[1]->inputs[1];
    expected.data = pool_take(&calls[1]->memory, expected.bytes);
    assert_int_equal(ascq_convert_layout(calls[0]->inputs[1], &expected, strip, NULL), ASCQ_OK);
    const size_t bytes = bytes_with_strip(&expected, (size_t)strip);
    assert_memory_equal(expected.data, calls[1]->inputs[1]->data, bytes);
    sample_free(calls[0]);
    sample_free(calls[1]);
}

TEST(an_nz_weight_is_the_nd_one_with_zero_padding_under_any_distribution)
{
    for (int i = 0; i < KIND_COUNT + 2; i++) {
        ascq_recipe recipe = recipe_of(i % KIND_COUNT, 3);
        if (i >= KIND_COUNT)
            recipe.inputs[1] = (ascq_distribution){i % 2 ? ASCQ_LAW_BITS : ASCQ_LAW_UNIFORM, -5, 5};
        assert_same_matrix(
            "quant_matmul x1=int8[2,3,75] x2=int8[2,75,45]%s scale=bfloat16[45] dtype=bfloat16", 0,
            recipe);
        assert_same_matrix(MX "x1=float8_e4m3fn[27,200] x2=float4_e2m1[24,200]%s transpose_x2=true "
                              "scale=float8_e8m0[24,4,2] dtype=float16",
                           32, recipe);
    }
}

TEST(int32_that_packs_int4_has_the_bytes_of_int4_under_any_distribution)
{
    for (int i = 0; i <= KIND_COUNT; i++) {
        ascq_recipe recipe = recipe_of(i % KIND_COUNT, 3);
        if (i == KIND_COUNT)
            recipe.inputs[0] = (ascq_distribution){ASCQ_LAW_UNIFORM, -3, 3};
        sample *packed = blank_call(INT4S);
        sample *plain = blank_call(
            "quant_matmul x1=int4[27,128] x2=int4[128,72] scale=uint64[72] dtype=float16");
        fill_call(packed, recipe, &packed->options);
        fill_call(plain, recipe, &plain->options);
        assert_int_equal(digest_of_inputs(packed), digest_of_inputs(plain));
        sample_free(packed);
        sample_free(plain);
    }
}

TEST(a_distribution_gives_packed_scales_their_multipliers_and_never_the_shift_mode)
{
    sample *call = blank_call(STATIC_INT8);
    ascq_recipe recipe = recipe_of(ASCQ_DATA_DEFAULT, 1);
    recipe.inputs[2] = (ascq_distribution){ASCQ_LAW_CONSTANT, 0.1f, 0.0f};
    fill_call(call, recipe, &call->options);
    assert_int_equal(load_int64(call->inputs[2], 69), 0x40003DCCC000);
    recipe.inputs[2].law = ASCQ_LAW_BITS;
    fill_call(call, recipe, &call->options);
    uint64_t any = 0;
    for (size_t i = 0; i < 70; i++)
        any |= (uint64_t)load_int64(call->inputs[2], i);
    assert_int_equal(any, ~(UINT64_C(1) << 36));
    sample_free(call);
}

int run_product_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_passes_a_strict_check_and_exact_sums_have_no_range),
        cmocka_unit_test(a_default_y_has_the_stated_deviation_and_seldom_saturates),
        cmocka_unit_test(scales_differ_between_neighbouring_rows_columns_blocks_and_experts),
        cmocka_unit_test(default_packed_scales_have_bits_to_drop_and_an_offset_just_for_int8),
        cmocka_unit_test(exact_sums_fit_float32_but_show_a_16_bit_accumulator_and_a_lost_last_term),
        cmocka_unit_test(exact_mx_sums_stay_exact_at_any_depth),
        cmocka_unit_test(integer_edges_pass_2_to_the_24_and_come_back),
        cmocka_unit_test(a_huge_int32_bias_shows_a_sum_in_float32),
        cmocka_unit_test(edges_show_a_fused_bias_and_the_order_of_the_scales),
        cmocka_unit_test(edges_land_on_ties_of_the_last_cast),
        cmocka_unit_test(edges_overflow_saturate_and_have_signed_zeros_and_subnormals),
        cmocka_unit_test(int8_edges_meet_both_clamps_and_both_signs_of_result),
        cmocka_unit_test(mx_edges_have_the_codes_0_254_and_255),
        cmocka_unit_test(gated_edges_lie_on_both_sides_of_the_limit_and_overflow_exp),
        cmocka_unit_test(groups_are_uneven_alike_as_ends_and_as_counts_and_leave_rows_in_edges),
        cmocka_unit_test(an_nz_weight_is_the_nd_one_with_zero_padding_under_any_distribution),
        cmocka_unit_test(int32_that_packs_int4_has_the_bytes_of_int4_under_any_distribution),
        cmocka_unit_test(
            a_distribution_gives_packed_scales_their_multipliers_and_never_the_shift_mode),
    };
    return cmocka_run_group_tests_name("products", tests, NULL, NULL);
}
