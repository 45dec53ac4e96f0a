/* Exact data is exact, and still shows a fault. */
#include "data/generated.h"

#include <stdlib.h>

/* One sum of products, in units of its terms' lowest bit. */
typedef struct {
    double sum;
    double magnitudes;
    double last_term;
    double unit;
    bool overflows_16_bits; /* A partial sum, in order, needs more than 16 significant bits. */
    bool escapes_half;      /* One is no value of float16 or bfloat16, whatever its exponent. */
} dot;

static double lowest_bit(double value)
{
    int exponent = 0;
    const int64_t significand = (int64_t)ldexp(frexp(fabs(value), &exponent), 53);
    return value == 0 ? INFINITY : ldexp((double)(significand & -significand), exponent - 53);
}

static void add_term(dot *dot, double term)
{
    dot->sum += term;
    dot->magnitudes += fabs(term);
    dot->last_term = term;
    dot->unit = fmin(dot->unit, lowest_bit(term));
    dot->overflows_16_bits |= fabs(dot->sum) / lowest_bit(dot->sum) > 0x1p16;
    dot->escapes_half |= fabs(dot->sum) / lowest_bit(dot->sum) > 0x1p11;
}

static dot dot_of(const ascq_tensor *a, size_t row, const ascq_tensor *b, size_t column)
{
    dot dot = {.unit = INFINITY};
    for (size_t k = 0; k < last_dim(a); k++)
        add_term(&dot, (double)load_value(a, row * last_dim(a) + k) *
                           load_value(b, k * last_dim(b) + column));
    return dot;
}

/* More ranks than a sample holds. */
static void generate_ranks(ascq_dtype dtype, int ranks, int64_t k, ascq_tensor a[], ascq_tensor b[],
                           uint16_t *memory)
{
    const size_t bytes = 4 * (size_t)k * sizeof *memory;
    for (int rank = 0; rank < ranks; rank++) {
        a[rank] = ascq_matrix(dtype, 4, k, memory + 8 * k * rank, bytes);
        b[rank] = ascq_matrix(dtype, k, 4, memory + 8 * k * rank + 4 * k, bytes);
    }
    const ascq_call call = ascq_matmul_all_reduce_call(ranks, a, b, NULL);
    const ascq_recipe recipe = recipe_of(ASCQ_DATA_EXACT, (uint64_t)k);
    assert_int_equal(ascq_generate(&call, &recipe, NULL, NULL), ASCQ_OK);
}

static void assert_exact_matmul(ascq_dtype dtype, int ranks, int64_t k)
{
    static ascq_tensor a[ASCQ_MAX_RANKS];
    static ascq_tensor b[ASCQ_MAX_RANKS];
    uint16_t *memory = test_malloc(8 * (size_t)k * (size_t)ranks * sizeof *memory);
    generate_ranks(dtype, ranks, k, a, b, memory);
    bool shows[ASCQ_MAX_RANKS] = {false};
    int wide = 0;
    int beyond_half = 0;
    for (size_t at = 0; at < 16; at++) {
        dot across = {.unit = INFINITY};
        for (int rank = 0; rank < ranks; rank++) {
            const dot along = dot_of(&a[rank], at / 4, &b[rank], at % 4);
            assert_true(along.magnitudes / along.unit < 0x1p24);
            assert_true(along.last_term != 0);
            wide += along.overflows_16_bits;
            beyond_half += along.escapes_half;
            shows[rank] |= along.sum != 0;
            add_term(&across, along.sum);
        }
        assert_true(across.magnitudes / across.unit <= (dtype == ASCQ_FLOAT16 ? 0x1p11 : 0x1p8));
    }
    assert_null(memchr(shows, false, (size_t)ranks));
    assert_true(k < 3 || beyond_half > 4 * ranks);
    assert_true(k < 64 || wide == 16 * ranks);
    test_free(memory);
}

TEST(matmul_sums_are_exact_in_any_order_and_need_more_than_16_bits)
{
    static const struct {
        int ranks;
        int64_t k;
    } sizes[] = {{1, 1},  {2, 2},    {2, 3},     {3, 4},      {4, 7},    {8, 9},    {8, 10},
                 {8, 64}, {16, 515}, {2, 28672}, {1, 100001}, {100, 67}, {1024, 12}};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
        assert_exact_matmul(i % 2 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16, sizes[i / 2].ranks,
                            sizes[i / 2].k);
}

TEST(transposed_storage_holds_the_same_matrices_and_misreading_it_shows)
{
#define SQUARE "matmul_all_reduce ranks=2 a=bfloat16[40,40] b=bfloat16[40,40]"
    sample *plain = call_with_data(SQUARE, ASCQ_DATA_EXACT);
    sample *stored = call_with_data(SQUARE " trans_a=1 trans_b=1", ASCQ_DATA_EXACT);
    outcome *expected = golden_outputs(plain);
    outcome *same = golden_outputs(stored);
    stored->attrs = plain->attrs;
    outcome *misread = golden_outputs(stored);
    assert_string_equal(outcome_difference(expected, same).chars, "");
    assert_string_not_equal(outcome_difference(expected, misread).chars, "");
    outcome_free(misread);
    outcome_free(same);
    outcome_free(expected);
    sample_free(stored);
    sample_free(plain);
}

static void assert_exact_transform(const char *words)
{
    sample *call = call_with_data(words, ASCQ_DATA_EXACT);
    const size_t m = last_dim(call->inputs[1]);
    const size_t n = last_dim(call->inputs[2]);
    const ascq_tensor *x = call->inputs[0];
    int beyond_half = 0;
    for (size_t column = 0; column < 8; column++) {
        dot u = {.unit = INFINITY};
        for (size_t row = 0; row < m; row++) {
            const dot t = dot_of(x, row, call->inputs[2], column % n);
            assert_true(t.magnitudes / t.unit < 0x1p24 && t.last_term != 0);
            beyond_half += t.escapes_half;
            add_term(&u, (double)load_value(call->inputs[1], column % m * m + row) *
                             round_to(x->dtype, (float)t.sum));
        }
        assert_true(u.magnitudes / u.unit < 0x1p24 && fabs(u.sum) < 65504);
        beyond_half += u.escapes_half;
    }
    assert_in_range(beyond_half, 4, INT32_MAX);
    sample_free(call);
}

TEST(both_products_of_flat_quant_are_exact_in_any_order_and_escape_16_bits)
{
    static const int sides[][2] = {{1, 8}, {3, 2}, {16, 16}, {56, 128}, {256, 256}};
    for (size_t i = 0; i < 2 * COUNT_OF(sides); i++) {
        const char *dtype = i % 2 ? "float16" : "bfloat16";
        const int m = sides[i / 2][0];
        const int n = sides[i / 2][1];
        text words = {""};
        text_append(&words,
                    "flat_quant x=%s[1,%d,%d] kronecker_p1=%s[%d,%d] kronecker_p2=%s[%d,%d]", dtype,
                    m, n, dtype, m, m, dtype, n, n);
        assert_exact_transform(words.chars);
    }
}

TEST(dequantized_ranks_add_up_exactly_even_in_the_output_dtype)
{
    sample *call = call_with_data(
        "quant_all_reduce ranks=8 x=float8_e5m2[8,1024] scales=float32[8,8]", ASCQ_DATA_EXACT);
    for (size_t at = 0; at < 8192; at++) {
        dot across = {.unit = INFINITY};
        for (int rank = 0; rank < 8; rank++) {
            add_term(&across, (double)load_value(&call->inputs[0][rank], at) *
                                  load_value(&call->inputs[1][rank], at / 128));
            assert_true(across.last_term != 0);
        }
        assert_true(across.magnitudes / across.unit <= 256);
    }
    sample_free(call);
}

TEST(no_rounding_mode_changes_an_exact_cast_or_static_quantization)
{
    static const char *const calls[] = {
        "cast x=float32[999] dst_type=float8_e4m3fn", "cast x=float4_e1m2[999] dst_type=int8",
        "cast x=bfloat16[999] dst_type=float16",
        "ascend_quant_v2 x=bfloat16[9,99] scale=bfloat16[99] offset=bfloat16[99]",
        "ascend_quant_v2 x=float16[98] scale=float16[1] sqrt_mode=1 dst_type=int4"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        sample *call = call_with_data(calls[i], ASCQ_DATA_EXACT);
        assert_int_equal(ascq_attrs_set(call->op, &call->attrs, "round_mode", "floor", NULL),
                         ASCQ_OK);
        outcome *down = golden_outputs(call);
        assert_int_equal(ascq_attrs_set(call->op, &call->attrs, "round_mode", "ceil", NULL),
                         ASCQ_OK);
        outcome *up = golden_outputs(call);
        assert_string_equal(outcome_difference(down, up).chars, "");
        outcome_free(up);
        outcome_free(down);
        sample_free(call);
    }
}

TEST(exact_swiglu_loses_nothing_in_quantization)
{
    static const char *const modes[] = {"", "quant_mode=1 round_scale=1 dst_type=float8_e5m2",
                                        "quant_mode=1 round_scale=1 dst_type=float4_e1m2",
                                        "quant_mode=3"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        text words = {""};
        text_append(&words, "swiglu_group_quant x=float16[8,256] %s", modes[i]);
        sample *call = call_with_data(words.chars, ASCQ_DATA_EXACT);
        outcome *golden = golden_outputs(call);
        const size_t block = 1024 / element_count(golden->outputs[1]);
        for (size_t at = 0; at < 1024; at++) {
            const double a = load_value(call->inputs[0], at / 128 * 256 + at % 128);
            const double b = load_value(call->inputs[0], at / 128 * 256 + at % 128 + 128);
            const double restored = (double)load_value(golden->outputs[0], at) *
                                    load_value(golden->outputs[1], at / block);
            assert_true(b != 0 && fabs(restored / (a / (exp(-a) + 1) * b) - 1) < 1e-6);
        }
        outcome_free(golden);
        sample_free(call);
    }
}

int run_exact_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matmul_sums_are_exact_in_any_order_and_need_more_than_16_bits),
        cmocka_unit_test(transposed_storage_holds_the_same_matrices_and_misreading_it_shows),
        cmocka_unit_test(both_products_of_flat_quant_are_exact_in_any_order_and_escape_16_bits),
        cmocka_unit_test(dequantized_ranks_add_up_exactly_even_in_the_output_dtype),
        cmocka_unit_test(no_rounding_mode_changes_an_exact_cast_or_static_quantization),
        cmocka_unit_test(exact_swiglu_loses_nothing_in_quantization),
    };
    return cmocka_run_group_tests_name("exact", tests, NULL, NULL);
}
