/* Casts against the oracle: every code of every narrow dtype, and the float32 values around every
 * rounding boundary. */
#include "formats/bulk.h"
#include "support/expect.h"
#include "support/oracle.h"

enum {
    MOST_CODES = 1 << 16
};

static const ascq_dtype narrow_dtypes[] = {ASCQ_FLOAT16,       ASCQ_BFLOAT16,    ASCQ_FLOAT8_E5M2,
                                           ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT8_E8M0, ASCQ_HIFLOAT8,
                                           ASCQ_FLOAT4_E2M1,   ASCQ_FLOAT4_E1M2, ASCQ_INT4,
                                           ASCQ_INT8,          ASCQ_UINT8};

static uint32_t canonical_bits(double value)
{
    return isnan(value) ? 0x7FC00000 : float_bits((float)value);
}

static ascq_tensor every_code(ascq_dtype dtype)
{
    static uint16_t codes[MOST_CODES];
    const int bits = ascq_dtype_bits(dtype);
    for (uint32_t code = 0; code < BIT(bits); code++)
        store_code(codes, bits, code, code);
    return ascq_vector(dtype, BIT(bits), codes, sizeof codes);
}

TEST(every_code_decodes_to_its_definitions_value)
{
    static float values[MOST_CODES];
    for (size_t i = 0; i < COUNT_OF(narrow_dtypes); i++) {
        const ascq_tensor x = every_code(narrow_dtypes[i]);
        for (int isa = ASCQ_SCALAR; isa < ISA_COUNT; isa++) {
            if (!cpu_has(isa))
                continue;
            decode_run(isa, x.dtype, x.data, 0, (size_t)x.shape[0], values);
            for (uint32_t code = 0; code < x.shape[0]; code++)
                assert_int_equal(float_bits(values[code]),
                                 canonical_bits(oracle_value(x.dtype, code)));
        }
        for (uint32_t code = 0; code < x.shape[0]; code++)
            assert_int_equal(canonical_bits(ascq_decode(x.dtype, code | 0xABCD0000)),
                             canonical_bits(oracle_value(x.dtype, code)));
    }
}

TEST(the_formats_have_their_published_extremes)
{
    static const struct {
        ascq_dtype dtype;
        uint32_t code;
        double value;
    } facts[] = {{ASCQ_FLOAT16, 0x7BFF, 65504},
                 {ASCQ_FLOAT16, 1, 0x1p-24},
                 {ASCQ_BFLOAT16, 1, 0x1p-133},
                 {ASCQ_FLOAT32, 1, 0x1p-149},
                 {ASCQ_FLOAT8_E5M2, 0x7B, 57344},
                 {ASCQ_FLOAT8_E5M2, 1, 0x1p-16},
                 {ASCQ_FLOAT8_E4M3FN, 0x7E, 448},
                 {ASCQ_FLOAT8_E4M3FN, 1, 0x1p-9},
                 {ASCQ_FLOAT8_E8M0, 0xFE, 0x1p127},
                 {ASCQ_FLOAT8_E8M0, 0, 0x1p-127},
                 {ASCQ_HIFLOAT8, 0x6E, 32768},
                 {ASCQ_HIFLOAT8, 1, 0x1p-22},
                 {ASCQ_HIFLOAT8, 0x08, 1},
                 {ASCQ_HIFLOAT8, 0xEF, -INFINITY},
                 {ASCQ_FLOAT4_E2M1, 7, 6},
                 {ASCQ_FLOAT4_E1M2, 7, 1.75},
                 {ASCQ_INT32, 0x7FFFFFFF, INT32_MAX},
                 {ASCQ_INT32, 0x80000000, INT32_MIN}};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        assert_true(ascq_decode(facts[i].dtype, facts[i].code) == facts[i].value);
}

static void check_cast(const ascq_tensor *x, const uint32_t widened[], cast_mode mode)
{
    static uint32_t expected[MOST_CODES];
    static uint32_t actual[MOST_CODES];
    const ascq_cast_attrs attrs = {sizeof attrs, mode.dtype, mode.rounding, mode.saturate};
    const ascq_tensor wanted = ascq_vector(mode.dtype, x->shape[0], expected, sizeof expected);
    const ascq_tensor y = ascq_vector(mode.dtype, x->shape[0], actual, sizeof actual);
    for (int64_t i = 0; i < x->shape[0]; i++)
        store_code(expected, ascq_dtype_bits(mode.dtype), i, oracle_code(mode, widened[i]));
    ascq_options options = ASCQ_OPTIONS_INIT;
    options.threads = 1;
    for (options.isa = ASCQ_SCALAR; (int)options.isa < ISA_COUNT; options.isa++) {
        if (!cpu_has(options.isa))
            continue;
        memset(actual, 0xA5, (size_t)x->shape[0] * sizeof *actual);
        assert_int_equal(ascq_cast(x, &attrs, &y, &options, NULL), ASCQ_OK);
        const text difference = tensor_difference(&wanted, &y);
        if (*difference.chars)
            fail_msg("from %s by %s, saturate %d, on %s: %s", ascq_dtype_name(x->dtype),
                     rounding_names[mode.rounding], mode.saturate, ascq_isa_name(options.isa),
                     difference.chars);
    }
}

TEST(every_narrow_input_casts_in_every_mode_as_the_oracle_says)
{
    static uint32_t widened[MOST_CODES];
    for (size_t i = 0; i < COUNT_OF(narrow_dtypes); i++) {
        const ascq_tensor x = every_code(narrow_dtypes[i]);
        for (uint32_t code = 0; code < x.shape[0]; code++)
            widened[code] = canonical_bits(oracle_value(x.dtype, code));
        cast_mode mode;
        for (int index = 0; cast_mode_at(index, &mode); index++)
            if (mode.rounding != ASCQ_HYBRID)
                check_cast(&x, widened, mode);
    }
}

TEST(float32_inputs_beside_each_tie_cast_as_the_oracle_says)
{
    /* For each sign and exponent: leading bits, a lone bit below them, and one either way. */
    static uint32_t inputs[MOST_CODES];
    rng rng = {1};
    for (uint32_t i = 0; i < MOST_CODES; i++) {
        const int place = i % 2 ? roll_between(&rng, 0, 23) : PICK(&rng, 12, 15, 19, 20, 21, 22);
        const uint32_t leading = (uint32_t)roll(&rng);
        const uint32_t fraction = ((leading | 1) << place) + (uint32_t)roll_between(&rng, -1, 1);
        inputs[i] = i >> 7 << 23 | (fraction & F32_FRACTION);
    }
    const ascq_tensor x = ascq_vector(ASCQ_FLOAT32, MOST_CODES, inputs, sizeof inputs);
    cast_mode mode;
    for (int index = 0; cast_mode_at(index, &mode); index++)
        check_cast(&x, inputs, mode);
}

TEST(encoding_one_value_takes_the_targets_default_and_refuses_a_foreign_mode)
{
    uint32_t code = 0;
    ascq_error error;
    assert_int_equal(ascq_encode(ASCQ_INT4, -2.5f, ASCQ_DEFAULT_ROUNDING, true, &code, NULL), 0);
    assert_int_equal(code, 0xE);
    assert_int_equal(ascq_encode(ASCQ_HIFLOAT8, 1.0625f, ASCQ_DEFAULT_ROUNDING, 0, &code, NULL), 0);
    assert_int_equal(code, 0x09);
    assert_int_equal(ascq_encode(ASCQ_INT8, 1, ASCQ_ODD, true, &code, &error), ASCQ_INVALID);
    expect_message(&error, "round_mode is odd, but for int8");
    assert_int_equal(ascq_encode(ASCQ_INT8, 1, 99, true, &code, &error), ASCQ_INVALID);
    assert_int_equal(ascq_encode(ASCQ_INT64, 1, ASCQ_RINT, true, &code, &error), ASCQ_INVALID);
    assert_true(isnan(ascq_decode(ASCQ_INT64, 1)));
    assert_int_equal(ascq_encode(ASCQ_UINT64, 1, ASCQ_RINT, true, &code, &error), ASCQ_INVALID);
    assert_true(isnan(ascq_decode(ASCQ_UINT64, 1)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_code_decodes_to_its_definitions_value),
        cmocka_unit_test(the_formats_have_their_published_extremes),
        cmocka_unit_test(every_narrow_input_casts_in_every_mode_as_the_oracle_says),
        cmocka_unit_test(float32_inputs_beside_each_tie_cast_as_the_oracle_says),
        cmocka_unit_test(encoding_one_value_takes_the_targets_default_and_refuses_a_foreign_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
