/* Ties lie where they aim. The values before each cast are worked out here, from the specs. */
#include "data/generated.h"

#include "support/oracle.h"

enum {
    ROWS = 16,
    COLUMNS = 512,
    COUNT = ROWS * COLUMNS
};

static float values[COUNT];

/* Ties-to-even and ties-away should differ on half. HiFloat8 has no ties-to-even. */
static void assert_ties(const char *words, ascq_dtype dtype, size_t percent, int least_binades)
{
    size_t ties = 0;
    size_t telling[2] = {0}; /* By sign. */
    uint64_t binades = 0;
    for (size_t i = 0; i < COUNT; i++) {
        if (!is_tie(dtype, values[i]))
            continue;
        const uint32_t bits = float_bits(values[i]);
        ties++;
        telling[values[i] < 0] +=
            dtype == ASCQ_HIFLOAT8 || oracle_code((cast_mode){dtype, ASCQ_RINT, true}, bits) !=
                                          oracle_code((cast_mode){dtype, ASCQ_ROUND, true}, bits);
        binades |= UINT64_C(1) << (ilogbf(values[i]) + 32);
    }
    if (100 * ties < percent * COUNT || min_size(telling[0], telling[1]) < ties / 6 ||
        (dtype != ASCQ_HIFLOAT8 && max_size(telling[0], telling[1]) > ties / 3) ||
        __builtin_popcountll(binades) < least_binades)
        fail_msg("%s: %zu ties in %d binades; %zu and %zu tell the roundings apart", words, ties,
                 __builtin_popcountll(binades), telling[0], telling[1]);
}

static float entry(const sample *call, int input, size_t index)
{
    return load_value(call->inputs[input], index % element_count(call->inputs[input]));
}

static float gated(float a, float b, float limit, float alpha, float bias)
{
    a = fminf(a, limit);
    return a / ((float)exp((double)(a * -alpha)) + 1) * (fminf(fmaxf(b, -limit), limit) + bias);
}

static float amax_of(const float *unit, size_t count)
{
    float amax = 0;
    for (size_t i = 0; i < count; i++)
        amax = fmaxf(amax, fabsf(unit[i]));
    return amax;
}

static const struct mode {
    const char *words;
    ascq_dtype dtype;
    size_t unit;
    enum {
        DIVIDED,
        POWER_ABOVE,
        POWER_BELOW,
        GIVEN,
        INVERTED
    } multiplier;
    int binades;
} modes[] = {
    {"quant_mode=0", ASCQ_FLOAT8_E4M3FN, 128, DIVIDED, 18},
    {"dst_type=float8_e5m2", ASCQ_FLOAT8_E5M2, 128, DIVIDED, 18},
    {"round_scale=1", ASCQ_FLOAT8_E4M3FN, 128, POWER_ABOVE, 8},
    {"quant_mode=1 round_scale=1 dst_type=float8_e5m2", ASCQ_FLOAT8_E5M2, 32, POWER_ABOVE, 18},
    {"quant_mode=1 round_scale=1 dst_type=float4_e2m1", ASCQ_FLOAT4_E2M1, 32, POWER_BELOW, 5},
    {"quant_mode=1 round_scale=1 dst_type=float4_e1m2", ASCQ_FLOAT4_E1M2, 32, POWER_BELOW, 4},
    {"quant_mode=2 scale=float32[1]", ASCQ_HIFLOAT8, COUNT, GIVEN, 18},
    {"quant_mode=3 dst_type_max=56", ASCQ_HIFLOAT8, COUNT, INVERTED, 18}};

static float multiplier_of(const sample *call, const struct mode *mode, float amax)
{
    const float top = largest_value(mode->dtype);
    switch (mode->multiplier) {
    case DIVIDED:
        return top / fmaxf(amax, 1e-4f);
    case POWER_ABOVE:
        return (float)exp2(-ceil(log2(fmax(amax, 1e-4) / top)));
    case POWER_BELOW:
        return ldexpf(1, ilogbf(top) - ilogbf(amax));
    case GIVEN:
        return entry(call, 3, 0);
    default:
        return 1 / (fmaxf(amax, 1e-8f) / 56);
    }
}

static void assert_swiglu_ties(const struct mode *mode, ascq_dtype dtype, float limit)
{
    text words = {""};
    text_append(&words, "swiglu_group_quant x=%s[16,1024] weight=float32[16] %s clamp_limit=%g",
                ascq_dtype_name(dtype), mode->words, isinf(limit) ? -1 : limit);
    sample *call = call_with_data(words.chars, ASCQ_DATA_TIES);
    for (size_t i = 0; i < COUNT; i++) {
        const size_t a = i + i / COLUMNS * COLUMNS;
        values[i] = gated(entry(call, 0, a), entry(call, 0, a + COLUMNS), limit, 1, 0) *
                    entry(call, 1, i / COLUMNS);
        if (mode->multiplier == POWER_BELOW)
            values[i] = round_to(dtype, values[i]);
    }
    for (float *unit = values; unit < values + COUNT; unit += mode->unit) {
        const float multiplier = multiplier_of(call, mode, amax_of(unit, mode->unit));
        for (size_t i = 0; i < mode->unit; i++)
            unit[i] *= multiplier;
    }
    const bool rounds =
        limit < 32 && (mode->multiplier == DIVIDED || mode->multiplier == POWER_BELOW);
    assert_ties(words.chars, mode->dtype, rounds ? 50 : 90, mode->binades);
    sample_free(call);
}

TEST(swiglu_has_thousands_of_ties_in_every_mode_with_and_without_a_clamp)
{
    static const float limits[] = {INFINITY, 7, 1.5f};
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++)
        for (size_t i = 0; i < COUNT_OF(limits); i++) {
            assert_swiglu_ties(mode, ASCQ_BFLOAT16, limits[i]);
            assert_swiglu_ties(mode, ASCQ_FLOAT16, limits[i]);
            if (mode->dtype == ASCQ_HIFLOAT8)
                assert_swiglu_ties(mode, ASCQ_FLOAT32, limits[i]);
        }
}

static void divide_rows_by_their_scales(float top)
{
    for (float *row = values; row < values + COUNT; row += COLUMNS) {
        const float scale = amax_of(row, COLUMNS) * (1 / top);
        for (size_t i = 0; i < COLUMNS; i++)
            row[i] /= scale;
    }
}

TEST(ties_pass_through_a_dequantization_and_a_gate)
{
    static const char *const calls[] = {"swiglu_mode=0",
                                        "swiglu_mode=2 clamp_limit=7 glu_alpha=1.702 glu_bias=1"};
    for (size_t clamps = 0; clamps < COUNT_OF(calls); clamps++) {
        text words = {""};
        text_append(&words,
                    "dequant_swiglu_quant x=int32[16,1024] weight_scale=float32[1,1024] "
                    "activation_scale=float32[16] group_index=int64[1] quant_mode=dynamic "
                    "activate_left=true %s",
                    calls[clamps]);
        sample *call = call_with_data(words.chars, ASCQ_DATA_TIES);
        for (size_t i = 0; i < COUNT; i++) {
            float d[2];
            for (size_t half = 0, at = i + i / COLUMNS * COLUMNS; half < 2; half++, at += COLUMNS)
                d[half] = entry(call, 0, at) * entry(call, 1, at) * entry(call, 2, i / COLUMNS);
            values[i] =
                clamps ? gated(d[0], d[1], 7, 1.702f, 1) : gated(d[0], d[1], INFINITY, 1, 0);
        }
        divide_rows_by_their_scales(127);
        assert_ties(words.chars, ASCQ_INT8, clamps ? 30 : 90, 8);
        sample_free(call);
    }
}

TEST(the_quantizers_that_divide_get_ties)
{
    sample *call = call_with_data("dynamic_quant soc=ascend950 x=bfloat16[16,512] "
                                  "smooth_scales=bfloat16[512] dst_type=float8_e4m3fn",
                                  ASCQ_DATA_TIES);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = entry(call, 0, i) * entry(call, 1, i);
    divide_rows_by_their_scales(448);
    assert_ties("dynamic_quant", ASCQ_FLOAT8_E4M3FN, 90, 18);
    sample_free(call);

    call = call_with_data("quantize x=float16[16,512] scales=float32[512] zero_points=int32[512] "
                          "dtype=int8",
                          ASCQ_DATA_TIES);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = entry(call, 0, i) / entry(call, 1, i) + entry(call, 2, i);
    assert_ties("quantize", ASCQ_INT8, 90, 8);
    sample_free(call);
}

TEST(ties_pass_through_a_product_and_its_gate)
{
    static const ascq_dtype dtypes[] = {ASCQ_INT8, ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT8_E5M2};
    for (const ascq_dtype *dtype = dtypes; dtype < dtypes + COUNT_OF(dtypes); dtype++) {
        const char *name = ascq_dtype_name(*dtype);
        text words = {""};
        text_append(&words,
                    "grouped_matmul_swiglu_quant soc=ascend950 x=%s[16,32] weight=%s[1,32,1024] "
                    "weight_scale=float32[1,1024] x_scale=float32[16] group_list=int64[1] "
                    "quant_dtype=%s",
                    name, name, name);
        sample *call = call_with_data(words.chars, ASCQ_DATA_TIES);
        for (size_t i = 0; i < COUNT; i++) {
            float d[2] = {0};
            for (size_t half = 0, column = i % COLUMNS; half < 2; half++, column += COLUMNS) {
                for (size_t k = 0; k < 32; k++)
                    d[half] += entry(call, 0, i / COLUMNS * 32 + k) *
                               entry(call, 1, k * 2 * COLUMNS + column);
                d[half] *= entry(call, 3, column) * entry(call, 4, i / COLUMNS);
            }
            values[i] = gated(d[0], d[1], INFINITY, 1, 0);
        }
        divide_rows_by_their_scales(largest_value(*dtype));
        assert_ties(words.chars, *dtype, 90, 8);
        sample_free(call);
    }
}

int run_tie_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(swiglu_has_thousands_of_ties_in_every_mode_with_and_without_a_clamp),
        cmocka_unit_test(ties_pass_through_a_dequantization_and_a_gate),
        cmocka_unit_test(ties_pass_through_a_product_and_its_gate),
        cmocka_unit_test(the_quantizers_that_divide_get_ties),
    };
    return cmocka_run_group_tests_name("ties", tests, NULL, NULL);
}
