/* The data of the operators that have no maker of their own. */
#include "data/generated.h"

enum {
    X,
    SMOOTH_SCALES = 1,
    SCALES = 1,
    ZERO_POINTS = 2,
    WEIGHT_SCALE = 1,
    BIAS = 3
};

static double input_value(const sample *call, int input, size_t index)
{
    const ascq_tensor *tensor = call->inputs[input];
    const size_t own = index % element_count(tensor);
    return tensor->dtype == ASCQ_INT32 ? (double)(int32_t)load_code(tensor->data, 32, own)
                                       : (double)load_value(tensor, own);
}

/* The signed element of the largest magnitude among `count`, or NaN. */
static double extreme_of(const sample *call, size_t first, size_t count, size_t stride)
{
    double found = 0;
    for (size_t i = 0; i < count && !isnan(found); i++) {
        const double x = input_value(call, X, first + i * stride);
        found = fabs(x) <= fabs(found) ? found : x;
    }
    return found;
}

static double significand_of(double value)
{
    return 2 * frexp(fabs(value), &(int){0});
}

TEST(group_ends_rise_to_the_last_row_and_one_group_is_empty)
{
    for (ascq_data_kind kind = 0; kind <= ASCQ_DATA_LLM; kind++) {
        sample *call = call_with_data(
            "dynamic_quant x=float16[50,8] smooth_scales=float16[4,8] group_index=int32[4]", kind);
        assert_true(input_value(call, 2, 0) > 0);
        assert_true(input_value(call, 2, 1) == input_value(call, 2, 0));
        assert_true(input_value(call, 2, 2) > input_value(call, 2, 1));
        assert_true(input_value(call, 2, 3) == 50);
        sample_free(call);
    }
}

TEST(int32_counts_leave_the_last_eighth_out_of_edges_only)
{
    for (ascq_data_kind kind = ASCQ_DATA_DEFAULT; kind <= ASCQ_DATA_EDGES; kind++) {
        sample *call = call_with_data("dequant_swiglu_quant soc=ascend950 quant_mode=dynamic "
                                      "x=float16[64,8] group_index=int32[3]",
                                      kind);
        assert_true(input_value(call, 6, 0) + input_value(call, 6, 1) + input_value(call, 6, 2) ==
                    (kind == ASCQ_DATA_EDGES ? 56 : 64));
        sample_free(call);
    }
}

TEST(edge_units_are_zero_tiny_huge_negative_and_not_finite_along_either_axis)
{
    static const char *const calls[] = {
        "dynamic_quant x=bfloat16[65,65]",
        "dynamic_quant soc=ascend950 x=bfloat16[65,65] quant_mode=perchannel"};
    for (size_t down = 0; down < 2; down++) {
        sample *call = call_with_data(calls[down], ASCQ_DATA_EDGES);
        uint32_t met = 0;
        for (size_t unit = 0; unit < 65; unit++) {
            const double x = extreme_of(call, down ? unit : 65 * unit, 65, down ? 65 : 1);
            const bool kinds[] = {x == 0,   x != 0 && fabs(x) < 0x1p-110,   isinf(x),
                                  isnan(x), fabs(x) > 0x1p120 && !isinf(x), x < -0.1 && x > -100};
            for (size_t i = 0; i < COUNT_OF(kinds); i++)
                met |= (uint32_t)kinds[i] << i;
        }
        assert_int_equal(met, 0x3F);
        sample_free(call);
    }
}

TEST(mx_amaxes_lie_on_and_beside_the_boundary_of_each_rule)
{
    sample *call = call_with_data("dynamic_mx_quant x=bfloat16[600,32] scale_alg=2 dst_type_max=9",
                                  ASCQ_DATA_EDGES);
    /* In 128ths: around 1, 9/8, 6/4 and 7/4. */
    static const int significands[] = {255, 128, 129, 143, 144, 145, 191, 192, 193, 223, 224, 225};
    for (size_t i = 0; i < COUNT_OF(significands); i++) {
        const double wanted = significands[i] / 128.0;
        size_t block = 0;
        while (block < 600 && significand_of(extreme_of(call, 32 * block, 32, 1)) != wanted)
            block++;
        assert_true(block < 600);
    }
    sample_free(call);
}

TEST(mx_edges_land_on_ties_and_beyond_the_top)
{
    sample *call = call_with_data("dynamic_mx_quant x=float16[130,32] dst_type=float8_e4m3fn",
                                  ASCQ_DATA_EDGES);
    int ties = 0;
    int beyond = 0;
    for (size_t i = 0; i < 130 * 32; i++) {
        const double amax = fabs(extreme_of(call, i / 32 * 32, 32, 1));
        const double w = input_value(call, X, i) * 256 * significand_of(amax) / amax;
        ties += is_tie(ASCQ_FLOAT8_E4M3FN, w);
        beyond += fabs(w) > 464;
    }
    assert_true(ties > 130 * 32 / 8);
    assert_true(beyond > 0);
    sample_free(call);
}

TEST(a_zero_point_lets_ties_survive_a_division_that_is_one_ulp_off)
{
    sample *call = call_with_data(
        "quantize x=float16[64,32] scales=float32[32] zero_points=int8[32] dtype=int8",
        ASCQ_DATA_EDGES);
    int ties = 0;
    for (size_t i = 0; i < 64 * 32; i++) {
        const float v = (float)(input_value(call, X, i) / input_value(call, SCALES, i));
        const float zero_point = (float)input_value(call, ZERO_POINTS, i);
        ties += is_tie(ASCQ_INT8, nextafterf(v, INFINITY) + zero_point) &&
                is_tie(ASCQ_INT8, nextafterf(v, -INFINITY) + zero_point);
    }
    assert_true(ties > 64 * 32 / 16);
    sample_free(call);
}

TEST(without_a_zero_point_edges_lie_just_beside_ties)
{
    sample *call =
        call_with_data("quantize x=float32[64,32] scales=float32[1] dtype=int8", ASCQ_DATA_EDGES);
    int beside = 0;
    for (size_t i = 0; i < 64 * 32; i++) {
        const double v = fabs(input_value(call, X, i) / input_value(call, SCALES, 0));
        assert_false(v < 128 && is_tie(ASCQ_INT8, v));
        beside += v < 128 && fabs(v - floor(v) - 0.5) < v * 0x1p-19;
    }
    assert_true(beside > 64 * 32 / 3);
    sample_free(call);
}

TEST(neighbouring_channels_and_groups_have_other_scales)
{
    sample *call = call_with_data(
        "dynamic_quant x=float16[8,100] smooth_scales=float16[40,100] group_index=int32[40]",
        ASCQ_DATA_EDGES);
    for (size_t i = 0; i < 39 * 100; i++) {
        const double scale = input_value(call, SMOOTH_SCALES, i);
        assert_true(i % 100 == 99 || scale != input_value(call, SMOOTH_SCALES, i + 1));
        assert_true(scale != input_value(call, SMOOTH_SCALES, i + 100));
    }
    sample_free(call);
}

TEST(int32_edges_need_more_than_24_bits_and_meet_the_clamp_on_both_sides)
{
    sample *call =
        call_with_data("dequant_swiglu_quant soc=ascend950 quant_mode=dynamic swiglu_mode=1 "
                       "x=int32[26,128] weight_scale=float32[128] bias=int32[128]",
                       ASCQ_DATA_EDGES);
    int inexact = 0;
    int clamped[3] = {0};
    for (size_t i = 0; i < 26 * 128; i++) {
        const double x = input_value(call, X, i);
        const double sum = x + input_value(call, BIAS, i);
        const double d = sum * input_value(call, WEIGHT_SCALE, i);
        assert_true(fabs(sum) < 0x1p31);
        inexact += (float)x != x;
        clamped[i % 2 ? 1 + (d < 0) : 0] += (i % 2 ? fabs(d) : d) > 7.5;
    }
    assert_true(inexact > 26 * 128 / 10);
    assert_true(clamped[0] > 10 && clamped[1] > 10 && clamped[2] > 10);
    sample_free(call);
}

static double smoothed_value(const sample *call, size_t index)
{
    return input_value(call, X, index) * input_value(call, SMOOTH_SCALES, index);
}

/* The gates of exact data are open. */
static double gated_value(const sample *call, size_t index)
{
    const size_t b = index / 64 * 128 + index % 64;
    return (input_value(call, X, b) + input_value(call, BIAS, b)) *
           input_value(call, WEIGHT_SCALE, b) *
           (input_value(call, X, b + 64) + input_value(call, BIAS, b + 64)) *
           input_value(call, WEIGHT_SCALE, b + 64);
}

static void assert_lossless(const char *words, double (*value)(const sample *, size_t))
{
    sample *call = call_with_data(words, ASCQ_DATA_EXACT);
    outcome *golden = golden_outputs(call);
    for (size_t i = 0; i < 8 * 64; i++) {
        const double offset =
            golden->plan.output_count > 2 ? load_value(golden->outputs[2], i / 64) : 0;
        const double q = value(call, i) / load_value(golden->outputs[1], i / 64) + offset;
        assert_true(fabs(q - load_value(golden->outputs[0], i)) < 1e-4);
    }
    outcome_free(golden);
    sample_free(call);
}

TEST(exact_rows_lose_nothing_in_dynamic_quantization)
{
    assert_lossless("dynamic_quant x=bfloat16[8,64] smooth_scales=bfloat16[64]", smoothed_value);
    assert_lossless(
        "dynamic_quant x=bfloat16[8,64] smooth_scales=bfloat16[64] is_symmetrical=false",
        smoothed_value);
    assert_lossless("dequant_swiglu_quant x=int32[8,128] weight_scale=float32[128] bias=int32[128] "
                    "quant_mode=dynamic",
                    gated_value);
}

TEST(exact_values_land_on_codes_in_static_and_mx_quantization)
{
    sample *call = call_with_data(
        "quantize x=bfloat16[8,64] scales=float32[64] zero_points=int8[64] dtype=float8_e5m2",
        ASCQ_DATA_EXACT);
    sample *mx = call_with_data("dynamic_mx_quant x=float16[8,64] scale_alg=2", ASCQ_DATA_EXACT);
    outcome *golden = golden_outputs(call);
    outcome *mx_golden = golden_outputs(mx);
    for (size_t i = 0; i < 8 * 64; i++) {
        assert_true(load_value(golden->outputs[0], i) ==
                    input_value(call, X, i) / input_value(call, SCALES, i) +
                        input_value(call, ZERO_POINTS, i));
        assert_true(load_value(mx_golden->outputs[0], i) *
                        load_value(mx_golden->outputs[1], i / 32) ==
                    input_value(mx, X, i));
    }
    outcome_free(mx_golden);
    outcome_free(golden);
    sample_free(mx);
    sample_free(call);
}

int run_role_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(group_ends_rise_to_the_last_row_and_one_group_is_empty),
        cmocka_unit_test(int32_counts_leave_the_last_eighth_out_of_edges_only),
        cmocka_unit_test(edge_units_are_zero_tiny_huge_negative_and_not_finite_along_either_axis),
        cmocka_unit_test(mx_amaxes_lie_on_and_beside_the_boundary_of_each_rule),
        cmocka_unit_test(mx_edges_land_on_ties_and_beyond_the_top),
        cmocka_unit_test(a_zero_point_lets_ties_survive_a_division_that_is_one_ulp_off),
        cmocka_unit_test(without_a_zero_point_edges_lie_just_beside_ties),
        cmocka_unit_test(neighbouring_channels_and_groups_have_other_scales),
        cmocka_unit_test(int32_edges_need_more_than_24_bits_and_meet_the_clamp_on_both_sides),
        cmocka_unit_test(exact_rows_lose_nothing_in_dynamic_quantization),
        cmocka_unit_test(exact_values_land_on_codes_in_static_and_mx_quantization),
    };
    return cmocka_run_group_tests_name("by roles", tests, NULL, NULL);
}
