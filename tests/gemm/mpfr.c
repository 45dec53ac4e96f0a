/* The integer reference and the tuned matmul, each against MPFR. */
#include "formats/format.h"
#include "gemm/products.h"
#include "support/testing.h"

#include <mpfr.h>

enum {
    EXACT_BITS = 640 /* Products of bfloat16 span 522 bits. */
};

static float by_mpfr(const matmul *product, size_t row, size_t column)
{
    MPFR_DECL_INIT(sum, EXACT_BITS);
    mpfr_set_zero(sum, 1);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_dot_is_the_exact_sum_rounded_once),
        cmocka_unit_test(the_tuned_matmul_is_the_exact_sum_rounded_through_float32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
