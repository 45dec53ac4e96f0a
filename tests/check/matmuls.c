/* The statistical test, against a device that adds in float32 under the CPU's rounding modes. */
#include "ascq/generate.h"
#include "formats/bulk.h"
#include "support/judged.h"
#include "support/testing.h"

#include <fenv.h>

typedef struct {
    int rounding;
    size_t lost;   /* Terms at the end. */
    size_t narrow; /* Terms between roundings to 16 bits, or 0. */
} device;

enum {
    MOST_ELEMENTS = 1024
};

static float *decoded(sample *sample, int input, int rank)
{
    const ascq_tensor *tensor = &sample->inputs[input][rank];
    const size_t count = (size_t)ascq_tensor_count(tensor);
    float *values = test_malloc(count * sizeof(float));
    decode_run(ASCQ_SCALAR, tensor->dtype, tensor->data, 0, count, values);
    return values;
}

static void add_partials(sample *sample, int rank, device device, size_t side, float *totals)
{
    const ascq_dtype dtype = sample->inputs[0][0].dtype;
    const size_t depth = (size_t)sample->inputs[0][0].shape[1];
    float *a = decoded(sample, 0, rank);
    float *b = decoded(sample, 1, rank);
    static float sums[MOST_ELEMENTS]; /* Static, so that it is stored before the mode changes. */
    memset(sums, 0, sizeof sums);
    fesetround(device.rounding);
    for (size_t k = 0; k < depth - device.lost; k++) {
        for (size_t i = 0; i < side; i++)
            for (size_t j = 0; j < side; j++)
                sums[i * side + j] += a[i * depth + k] * b[k * side + j];
        for (size_t i = 0; device.narrow && (k + 1) % device.narrow == 0 && i < side * side; i++)
            sums[i] = round_to(dtype, sums[i]);
    }
    fesetround(FE_TONEAREST);
    for (size_t i = 0; i < side * side; i++)
        totals[i] = round_to(dtype, totals[i] + round_to(dtype, sums[i]));
    test_free(a);
    test_free(b);
}

static sample *made_call(const char *dtype, int ranks, int side, int depth, ascq_data_kind kind,
                         const char *distribution)
{
    text words = {""};
    text_append(&words, "matmul_all_reduce ranks=%d a=%s[%d,%d]{} b=%s[%d,%d]{}", ranks, dtype,
                side, depth, dtype, depth, side);
    sample *sample = parse_call(words.chars);
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    recipe.kind = kind;
    for (int i = 0; i < 2; i++)
        assert_int_equal(ascq_distribution_parse(distribution, &recipe.inputs[i], NULL), ASCQ_OK);
    const ascq_call call = sample_call(sample);
    assert_int_equal(ascq_generate(&call, &recipe, NULL, NULL), ASCQ_OK);
    return sample;
}

/* Adds the ranks from the last down, which is not the model's order. */
static bool device_passes(sample *sample, device device, bool proof_only)
{
    const size_t side = (size_t)sample->inputs[0][0].shape[0];
    float totals[MOST_ELEMENTS] = {0};
    for (int rank = sample->ranks - 1; rank >= 0; rank--)
        add_partials(sample, rank, device, side, totals);
    outcome *outputs = outcome_new(sample, &sample->options, 0);
    for (int rank = 0; rank < sample->ranks; rank++)
        for (size_t i = 0; i < side * side; i++)
            store_value(&outputs->tensors[0][rank], i, totals[i]);
    const bool passed = judge_outputs(sample, outputs->outputs, proof_only);
    outcome_free(outputs);
    return passed;
}

TEST(biased_adders_pass_on_every_kind_of_data)
{
    static const struct {
        ascq_data_kind kind;
        const char *distribution;
    } data[] = {{ASCQ_DATA_DEFAULT, "default"},      {ASCQ_DATA_DEFAULT, "uniform:0:1"},
                {ASCQ_DATA_DEFAULT, "constant:0.3"}, {ASCQ_DATA_DEFAULT, "normal:0.2:1"},
                {ASCQ_DATA_LLM, "default"},          {ASCQ_DATA_EXACT, "default"}};
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
    for (size_t i = 0; i < 2 * COUNT_OF(data); i++) {
        sample *sample = made_call(i % 2 ? "float16" : "bfloat16", i % 2 ? 1 : 3, 12, 8192,
                                   data[i / 2].kind, data[i / 2].distribution);
        for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
            if (!device_passes(sample, (device){modes[mode], 0, 0}, false))
                give_up("data %zu, mode %zu: %s", i, mode, verdict_words());
            assert_int_equal(verdict.outputs[0].range_width == 0,
                             data[i / 2].kind == ASCQ_DATA_EXACT);
        }
        sample_free(sample);
    }
}

TEST(only_the_statistical_test_sees_a_lost_term_of_a_long_sum)
{
    for (int ranks = 1; ranks <= 8; ranks *= 8) {
        sample *sample = made_call("bfloat16", ranks, 32, 28672, ASCQ_DATA_DEFAULT, "default");
        assert_false(device_passes(sample, (device){FE_TONEAREST, 1, 0}, false));
        assert_int_equal(verdict.outputs[0].failed_tests, ASCQ_TEST_STATISTICAL);
        assert_string_equal(first_hypothesis(), "lost_k_tail");
        assert_true(verdict.outputs[0].statistical_width < verdict.outputs[0].range_width / 5);
        assert_true(device_passes(sample, (device){FE_TONEAREST, 1, 0}, ranks == 1) ==
                    (ranks == 1));
        sample_free(sample);
    }
}

TEST(a_16_bit_accumulator_fails_and_is_named)
{
    for (int i = 0; i < 4; i++) {
        sample *sample = made_call(i % 2 ? "float16" : "bfloat16", 2, 16, i / 2 ? 28672 : 8192,
                                   ASCQ_DATA_DEFAULT, "default");
        assert_false(device_passes(sample, (device){FE_TONEAREST, 0, i % 2 ? 1 : 16}, false));
        assert_string_equal(first_hypothesis(), "accumulator_16bit");
        sample_free(sample);
    }
}

/* The small last term comes first, and the large ones that follow absorb it. */
TEST(a_last_term_that_an_order_absorbs_is_not_lost)
{
    sample *sample = made_call("bfloat16", 1, 32, 3, ASCQ_DATA_DEFAULT, "default");
    const ascq_tensor *a = sample->inputs[0];
    const ascq_tensor *b = sample->inputs[1];
    for (size_t i = 0; i < 32; i++) {
        store_value(a, 3 * i, 0x1p30f);
        store_value(a, 3 * i + 1, -0x1p30f);
        store_value(b, i, 1.0f);
        store_value(b, 32 + i, 1.0f);
    }
    assert_true(device_passes(sample, (device){FE_TONEAREST, 1, 0}, false));
    assert_int_equal(verdict.outputs[0].admissible, 32 * 32);
    sample_free(sample);
}

static bool stop_at_the_third_report(void *reports, double done)
{
    return ++*(int *)reports < 3 || done > 0;
}

TEST(a_check_can_be_cancelled_within_its_first_tile)
{
    sample *sample = made_call("bfloat16", 2, 4, 2048, ASCQ_DATA_DEFAULT, "default");
    outcome *golden = sample_run(sample, &sample->options);
    int reports = 0;
    ascq_options options = sample->options;
    options.progress = stop_at_the_third_report;
    options.progress_context = &reports;
    const ascq_call call = sample_call(sample);
    assert_int_equal(ascq_check(&call, golden->outputs, NULL, &options, &verdict, NULL),
                     ASCQ_CANCELLED);
    assert_int_equal(reports, 3);
    outcome_free(golden);
    sample_free(sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_check_can_be_cancelled_within_its_first_tile),
        cmocka_unit_test(a_last_term_that_an_order_absorbs_is_not_lost),
        cmocka_unit_test(biased_adders_pass_on_every_kind_of_data),
        cmocka_unit_test(only_the_statistical_test_sees_a_lost_term_of_a_long_sum),
        cmocka_unit_test(a_16_bit_accumulator_fails_and_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
