/* Edges land where they aim. The values before each cast are worked out here, in float64. */
#include "data/generated.h"

/* Where the values that a cast gets have landed. */
typedef struct {
    ascq_dtype dtype;
    size_t values;
    size_t ties;
    size_t ties_in_tail; /* In the last 8 columns. */
    size_t beside_ties;  /* Within 1 %. */
    size_t top_ties;     /* The edge of saturation. */
    size_t beyond_top;
    size_t subnormals;
    size_t zeros;
    size_t not_finite;
} census;

static void count_value(census *seen, double value, size_t columns)
{
    const format *target = format_of(seen->dtype);
    const double top = decode(target, target->largest);
    const double least_normal = target->kind == FORMAT_TAPERED   ? 0x1p-15
                                : target->kind == FORMAT_INTEGER ? 1
                                                                 : ldexp(1, 1 - target->bias);
    const bool on_tie = is_tie(seen->dtype, value);
    seen->ties += on_tie;
    seen->ties_in_tail += on_tie && seen->values % columns + 8 >= columns;
    seen->beside_ties += !on_tie && encode(target, (float)(value * 1.01), ASCQ_ROUND, true) !=
                                        encode(target, (float)(value * 0.99), ASCQ_ROUND, true);
    seen->top_ties += on_tie && fabs(value) > top;
    seen->beyond_top += !on_tie && isfinite(value) && fabs(value) > top;
    seen->subnormals += value != 0 && fabs(value) < least_normal;
    seen->zeros += value == 0;
    seen->not_finite += !isfinite(value);
    seen->values++;
}

#define assert_percent(seen, field, least)                                                         \
    assert_in_range((seen).field, 1 + (size_t)((least) * (double)(seen).values / 100), SIZE_MAX)

static void assert_all_edges(census seen)
{
    assert_percent(seen, ties, 8);
    assert_percent(seen, ties_in_tail, 0);
    assert_percent(seen, beside_ties, 5);
    assert_percent(seen, top_ties, 0.2);
    assert_percent(seen, beyond_top, 0.5);
    assert_percent(seen, subnormals, 0.5);
    assert_percent(seen, not_finite, 0.2);
}

TEST(cast_edges_land_on_ties_saturation_and_subnormals)
{
    static const char *const calls[] = {"cast x=float32[40,100] dst_type=float16",
                                        "cast x=float32[40,100] dst_type=bfloat16",
                                        "cast x=bfloat16[40,100] dst_type=float8_e4m3fn",
                                        "cast x=float16[40,100] dst_type=float8_e5m2",
                                        "cast x=float32[40,100] dst_type=hifloat8",
                                        "cast x=float16[40,100] dst_type=int8",
                                        "cast x=bfloat16[40,100] dst_type=int4"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        sample *call = call_with_data(calls[i], ASCQ_DATA_EDGES);
        outcome *golden = golden_outputs(call);
        census seen = {.dtype = golden->plan.outputs[0].dtype};
        for (size_t at = 0; at < 4000; at++)
            count_value(&seen, load_value(call->inputs[0], at), 100);
        assert_all_edges(seen);
        outcome_free(golden);
        sample_free(call);
    }
}

TEST(edges_of_a_narrow_source_are_all_its_codes)
{
    sample *call = call_with_data("cast x=hifloat8[256] dst_type=int8", ASCQ_DATA_EDGES);
    for (int code = 0; code < 256; code++)
        assert_non_null(memchr(call->inputs[0]->data, code, 256));
    sample_free(call);
}

TEST(static_quantization_edges_land_there_through_scale_and_offset)
{
    static const struct {
        const char *words;
        size_t run;
        bool scales_twice;
    } calls[] = {
        {"x=float16[40,100] scale=float16[100] offset=float16[100]", 1, false},
        {"x=bfloat16[40,100] scale=bfloat16[1] offset=bfloat16[1] dst_type=int4", 1, false},
        {"x=float32[40,100] scale=float32[1] offset=float32[1]", 1, false},
        {"x=float32[40,100] scale=float32[40] offset=float32[40] axis=-2 sqrt_mode=1", 100, true},
        {"x=float16[40,100] scale=float16[100] offset=float16[100] dst_type=float8_e4m3fn", 1,
         false},
        {"x=bfloat16[40,100] scale=bfloat16[100] offset=bfloat16[100] dst_type=hifloat8", 1,
         false}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        text words = {""};
        text_append(&words, "ascend_quant_v2 soc=ascend950 %s", calls[i].words);
        sample *call = call_with_data(words.chars, ASCQ_DATA_EDGES);
        outcome *golden = golden_outputs(call);
        census seen = {.dtype = golden->plan.outputs[0].dtype};
        for (size_t at = 0; at < 4000; at++) {
            const size_t channel = at / calls[i].run % element_count(call->inputs[1]);
            const float scale = load_value(call->inputs[1], channel);
            const float v =
                load_value(call->inputs[0], at) * scale * (calls[i].scales_twice ? scale : 1.0f);
            count_value(&seen, v + load_value(call->inputs[2], channel), 100);
        }
        assert_all_edges(seen);
        outcome_free(golden);
        sample_free(call);
    }
}

static void assert_edges_of_sums(census seen)
{
    assert_percent(seen, ties, 5);
    assert_percent(seen, ties_in_tail, 0);
    assert_percent(seen, top_ties, 0.1);
    assert_percent(seen, subnormals, 2);
    assert_percent(seen, zeros, 2);
    assert_percent(seen, not_finite, 2);
}

TEST(sums_of_dequantized_ranks_land_on_the_edges_of_the_output)
{
    static const char *const calls[] = {
        "quant_all_reduce ranks=4 x=int8[4,1024] scales=float32[4,8]",
        "quant_all_reduce ranks=4 x=float8_e4m3fn[4,1024] scales=float8_e8m0[4,16,2] "
        "output_dtype=float16"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        sample *call = call_with_data(calls[i], ASCQ_DATA_EDGES);
        census seen = {.dtype = i ? ASCQ_FLOAT16 : ASCQ_BFLOAT16};
        for (size_t at = 0; at < 4096; at++) {
            double sum = 0;
            for (int rank = 0; rank < 4; rank++) {
                const double scale = load_value(&call->inputs[1][rank], at / (i ? 32 : 128));
                sum += load_value(&call->inputs[0][rank], at) * (scale == 0x1p-127 ? 0 : scale);
            }
            count_value(&seen, sum, 1024);
        }
        assert_edges_of_sums(seen);
        sample_free(call);
    }
}

TEST(matmul_edges_land_there_with_at_most_two_ranks_in_a_sum_that_rounds)
{
    static const char *const calls[] = {
        "matmul_all_reduce ranks=4 a=float16[22,301] b=float16[301,40]",
        "matmul_reduce_scatter ranks=2 a=bfloat16[22,301] b=bfloat16[301,40]"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        sample *call = call_with_data(calls[i], ASCQ_DATA_EDGES);
        census seen = {.dtype = call->inputs[0]->dtype};
        for (size_t at = 0; at < (size_t)22 * 40; at++) {
            double total = 0;
            double size = 0;
            int parts = 0;
            for (int rank = 0; rank < call->ranks; rank++) {
                double sum = 0;
                float backward = 0;
                for (size_t k = 301; k--;) {
                    const float a = load_value(&call->inputs[0][rank], at / 40 * 301 + k);
                    const float b = load_value(&call->inputs[1][rank], k * 40 + at % 40);
                    sum += (double)a * b;
                    backward += a * b;
                }
                assert_true(backward == sum);
                total += sum;
                size += fabs(sum);
                parts += sum != 0;
            }
            assert_true(parts <= 2 || size <= 256 * 0x1p-8);
            count_value(&seen, total, 40);
        }
        assert_edges_of_sums(seen);
        sample_free(call);
    }
}

/* P1 * T(X * P2) at one place of a token of 16 by 32, and how many of its t were ties. */
static double transformed(const sample *call, size_t at, size_t *tied)
{
    double u = 0;
    for (size_t i = 0; i < 16; i++) {
        double t = 0;
        for (size_t j = 0; j < 32; j++)
            t += (double)load_value(call->inputs[0], at / 512 * 512 + i * 32 + j) *
                 load_value(call->inputs[2], j * 32 + at % 32);
        assert_true((float)t == t || isnan(t));
        *tied += i == at / 32 % 16 && is_tie(call->inputs[0]->dtype, t);
        u += (double)load_value(call->inputs[1], at / 32 % 16 * 16 + i) *
             round_to(call->inputs[0]->dtype, (float)t);
    }
    assert_true((float)u == u || isnan(u));
    return u;
}

#define FLAT_EDGES(dtype)                                                                          \
    "flat_quant x=" dtype "[12,16,32] kronecker_p1=" dtype "[16,16] kronecker_p2=" dtype "[32,32]"

TEST(flat_quant_edges_land_on_the_ties_of_t_and_of_int4_under_every_size_of_scale)
{
    sample *call = call_with_data(FLAT_EDGES("float16"), ASCQ_DATA_EDGES);
    outcome *golden = golden_outputs(call);
    census seen = {.dtype = ASCQ_INT4};
    census amaxes = {.dtype = ASCQ_FLOAT16};
    size_t tied = 0;
    for (size_t at = 0; at < (size_t)12 * 512; at++) {
        const double scale = load_value(golden->outputs[1], at / 512);
        count_value(&seen, transformed(call, at, &tied) / scale, 32);
        if (at % 512 == 0)
            count_value(&amaxes, 7 * scale, 1);
    }
    assert_in_range(tied, 100, SIZE_MAX);
    assert_percent(seen, ties, 5);
    assert_percent(seen, ties_in_tail, 1);
    assert_percent(amaxes, subnormals, 0);
    assert_percent(amaxes, zeros, 0);
    assert_percent(amaxes, not_finite, 10);
    outcome_free(golden);
    sample_free(call);
}

TEST(flat_quant_edges_land_on_the_ties_and_scale_boundaries_of_float4)
{
    sample *call = call_with_data(FLAT_EDGES("bfloat16") " dst_dtype=float4_e2m1", ASCQ_DATA_EDGES);
    outcome *golden = golden_outputs(call);
    census seen = {.dtype = ASCQ_FLOAT4_E2M1};
    size_t tied = 0;
    bool has_amax[9 * 32] = {false}; /* In units of 1/32, the step of bfloat16 from 4 to 8. */
    for (size_t block = 0; block < (size_t)12 * 16; block++) {
        double amax = 0;
        for (size_t at = 32 * block; at < 32 * block + 32; at++) {
            const double v = transformed(call, at, &tied) / load_value(golden->outputs[1], block);
            count_value(&seen, v, 32);
            amax = fmax(amax, fabs(v));
        }
        has_amax[(size_t)(32 * amax)] = true;
    }
    assert_percent(seen, ties, 5);
    assert_percent(seen, beyond_top, 1);
    assert_true(has_amax[0] && has_amax[4 * 32] && has_amax[4 * 32 + 1] && has_amax[8 * 32 - 1]);
    outcome_free(golden);
    sample_free(call);
}

static float activation(const sample *call, size_t at)
{
    const float a = load_value(call->inputs[0], at / 256 * 512 + at % 256);
    const float b = load_value(call->inputs[0], at / 256 * 512 + at % 256 + 256);
    return a / ((float)exp(-(double)a) + 1.0f) * b * load_value(call->inputs[1], at / 256);
}

#define SWIGLU_EDGES "swiglu_group_quant x=bfloat16[20,512] weight=float32[20] "

TEST(swiglu_edges_land_beside_the_ties_of_fp8_and_on_them_behind_a_subnormal)
{
    sample *call = call_with_data(SWIGLU_EDGES "quant_mode=1 round_scale=1", ASCQ_DATA_EDGES);
    outcome *golden = golden_outputs(call);
    census seen = {.dtype = ASCQ_FLOAT8_E4M3FN};
    size_t at_top = 0;
    size_t at_least_amax = 0;
    for (size_t at = 0; at < (size_t)20 * 256; at++) {
        const double scale = load_value(golden->outputs[1], at / 32);
        count_value(&seen, activation(call, at) / scale, 256);
        at_top += fabs(activation(call, at) / scale) == 448;
        at_least_amax += scale == 0x1p-22;
    }
    assert_percent(seen, ties, 5);
    assert_percent(seen, beside_ties, 20);
    assert_percent(seen, subnormals, 5);
    assert_percent(seen, zeros, 8);
    assert_percent(seen, not_finite, 0);
    assert_true(at_top > 0 && at_least_amax > 0);
    outcome_free(golden);
    sample_free(call);
}

TEST(swiglu_edges_land_on_the_ties_of_float4)
{
    sample *call = call_with_data(SWIGLU_EDGES "quant_mode=1 round_scale=1 dst_type=float4_e2m1",
                                  ASCQ_DATA_EDGES);
    outcome *golden = golden_outputs(call);
    census seen = {.dtype = ASCQ_FLOAT4_E2M1};
    for (size_t at = 0; at < (size_t)20 * 256; at++)
        count_value(&seen,
                    (double)round_to(ASCQ_BFLOAT16, activation(call, at)) /
                        load_value(golden->outputs[1], at / 32),
                    256);
    assert_percent(seen, ties, 10);
    assert_percent(seen, ties_in_tail, 0);
    assert_percent(seen, beyond_top, 1);
    outcome_free(golden);
    sample_free(call);
}

TEST(swiglu_edges_reach_both_ends_of_static_hifloat8)
{
    sample *call = call_with_data(SWIGLU_EDGES "quant_mode=2 scale=float32[1]", ASCQ_DATA_EDGES);
    census seen = {.dtype = ASCQ_HIFLOAT8};
    for (size_t at = 0; at < (size_t)20 * 256; at++)
        count_value(&seen, activation(call, at) * load_value(call->inputs[3], 0), 256);
    assert_percent(seen, ties, 5);
    assert_percent(seen, beyond_top, 2);
    assert_percent(seen, subnormals, 5);
    sample_free(call);
}

int run_edge_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cast_edges_land_on_ties_saturation_and_subnormals),
        cmocka_unit_test(edges_of_a_narrow_source_are_all_its_codes),
        cmocka_unit_test(static_quantization_edges_land_there_through_scale_and_offset),
        cmocka_unit_test(sums_of_dequantized_ranks_land_on_the_edges_of_the_output),
        cmocka_unit_test(matmul_edges_land_there_with_at_most_two_ranks_in_a_sum_that_rounds),
        cmocka_unit_test(
            flat_quant_edges_land_on_the_ties_of_t_and_of_int4_under_every_size_of_scale),
        cmocka_unit_test(flat_quant_edges_land_on_the_ties_and_scale_boundaries_of_float4),
        cmocka_unit_test(swiglu_edges_land_beside_the_ties_of_fp8_and_on_them_behind_a_subnormal),
        cmocka_unit_test(swiglu_edges_land_on_the_ties_of_float4),
        cmocka_unit_test(swiglu_edges_reach_both_ends_of_static_hifloat8),
    };
    return cmocka_run_group_tests_name("edges", tests, NULL, NULL);
}
