/* The integer reference and the tuned matmul, each against MPFR. */
#include "formats/format.h"
#include "gemm/narrow_products.h"
#include "gemm/products.h"
#include "support/testing.h"

#include <mpfr.h>

enum {
    EXACT_BITS = 640 /* Products of e5m2 with MX scales span 584 bits. */
};

static float by_mpfr(const matmul *product, size_t row, size_t column)
{
    MPFR_DECL_INIT(sum, EXACT_BITS);
    mpfr_set_flt(sum, product->bias ? product->bias[column] + 0.0f : 0.0f, MPFR_RNDN);
    for (size_t k = 0; k < product->depth; k++)
        assert_int_equal(mpfr_add_d(sum, sum, term_of(product, row, column, k), MPFR_RNDN), 0);
    return mpfr_get_flt(sum, MPFR_RNDN);
}

static void for_all_data(void (*check)(matmul *product, matrix_kind kind))
{
    static const size_t depths[] = {1, 2, 7, 40, 600};
    for (matrix_kind kind = 0; kind < MATRIX_KINDS; kind++)
        for (size_t i = 0; i < 2 * COUNT_OF(depths); i++) {
            const product_shape shape = {7, 9, depths[i / 2], i % 3 == 1, i % 4 >= 2};
            matmul product = new_product(shape, i % 2 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16, kind, i);
            check(&product, kind);
            free_product(&product);
        }
}

static void check_exact_dot(matmul *product, matrix_kind kind)
{
    const format *single = format_of(ASCQ_FLOAT32);
    for (size_t i = 0; i < product->rows; i++)
        for (size_t j = 0; j < product->columns; j++) {
            const float actual = exact_element(product, i, j);
            const float expected = by_mpfr(product, i, j);
            if (encode(single, actual, ASCQ_RINT, false) !=
                encode(single, expected, ASCQ_RINT, false))
                fail_msg("%s, K = %zu: %a, not %a", matrix_kind_names[kind], product->depth, actual,
                         expected);
        }
}

TEST(exact_dot_is_the_exact_sum_rounded_once)
{
    for_all_data(check_exact_dot);
}

static void check_tuned(matmul *product, matrix_kind kind)
{
    assert_product(product, 1, 1, by_mpfr, matrix_kind_names[kind]);
    product->result = ASCQ_FLOAT32;
    assert_product(product, 1, 1, by_mpfr, matrix_kind_names[kind]);
}

TEST(the_tuned_matmul_is_the_exact_sum_rounded_through_float32)
{
    for_all_data(check_tuned);
}

TEST(narrow_floats_with_scales_and_a_bias_are_summed_exactly_and_rounded_once)
{
    rng rng = {1};
    for (int round = 0; round < 600; round++) {
        matmul product =
            new_narrow_product(&rng, round % 8 ? 2 : 9, 11, PICK(&rng, 1, 2, 33, 70, 140));
        check_exact_dot(&product, ANY_FINITE);
        assert_product(&product, 1, 1, by_mpfr, "narrow");
        free_narrow_product(&product);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_dot_is_the_exact_sum_rounded_once),
        cmocka_unit_test(the_tuned_matmul_is_the_exact_sum_rounded_through_float32),
        cmocka_unit_test(narrow_floats_with_scales_and_a_bias_are_summed_exactly_and_rounded_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
