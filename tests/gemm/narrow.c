/* Narrow floats, FRACTAL_NZ, MX scales and a bias: the tuned matmul against the reference. */
#include "gemm/narrow_products.h"
#include "gemm/products.h"
#include "support/testing.h"

#include <stdlib.h>

TEST(every_format_layout_and_origin_gives_the_references_bits)
{
    rng rng = {1};
    for (int round = 0; round < 500; round++) {
        matmul product = new_narrow_product(&rng, PICK(&rng, 1, 2, 3, 7, 8, 9, 35),
                                            PICK(&rng, 1, 3, 16, 31, 65, 270),
                                            PICK(&rng, 1, 3, 31, 64, 100, 257, 530));
        product.result = PICK(&rng, ASCQ_FLOAT32, ASCQ_FLOAT32, ASCQ_FLOAT16, ASCQ_BFLOAT16);
        const size_t step = product.rows * product.columns * product.depth / 30000;
        assert_product(&product, 1, step < 2 ? 1 : step * 30 / 29 | 1, exact_element, "narrow");
        free_narrow_product(&product);
    }
}

TEST(one_row_by_whole_blocks_gives_the_references_bits)
{
    rng rng = {6};
    for (int round = 0; round < 1500; round++) {
        const matmul product =
            new_narrow_product(&rng, 1, PICK(&rng, 1, 3), PICK(&rng, 32, 96, 288, 2080));
        assert_product(&product, 1, 1, exact_element, "one row");
        free_narrow_product(&product);
    }
}

TEST(products_large_enough_for_the_blas_give_the_references_bits)
{
    rng rng = {2};
    for (int round = 0; round < 12; round++) {
        const matmul product = new_narrow_product(&rng, 131, 165, 170);
        assert_product(&product, 2, 37, exact_element, "several bands");
        free_narrow_product(&product);
    }
}

static void assert_line(ascq_isa isa, const code_matrix *matrix, size_t row, size_t column,
                        bool goes_down, size_t count)
{
    float *values = malloc(count * sizeof *values);
    assert_non_null(values);
    const bool is_exact = decode_line(isa, matrix, row, column, goes_down, count, values);
    bool all_fit = true;
    for (size_t i = 0; i < count; i++) {
        const double value =
            factor_of(matrix, goes_down ? row + i : row, goes_down ? column : column + i);
        const bool fits = !isfinite(value) || fabs(value) < 0x1p128;
        const double expected = fits ? value : value * INFINITY;
        assert_true(isnan(value) ? isnan(values[i])
                                 : double_bits(values[i]) == double_bits(expected));
        all_fit &= fits;
    }
    assert_int_equal(is_exact, all_fit);
    free(values);
}

TEST(a_line_is_exact_in_both_directions_or_says_that_it_overflowed)
{
    rng rng = {3};
    for (int round = 0; round < 300; round++) {
        const size_t lines = PICK(&rng, 1, 9, 70, 140);
        const size_t depth = PICK(&rng, 1, 9, 70, 140);
        const code_matrix matrix =
            random_operand(&rng,
                           PICK(&rng, ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT8_E5M2, ASCQ_HIFLOAT8,
                                ASCQ_FLOAT4_E2M1, ASCQ_INT8, ASCQ_INT4),
                           lines, depth, round % SCALE_KINDS);
        const size_t line = roll(&rng) % lines / 2;
        const size_t k = roll(&rng) % depth / 2;
        for (ascq_isa isa = ASCQ_SCALAR; isa <= ASCQ_AVX512; isa++)
            if (cpu_has(isa)) {
                assert_line(isa, &matrix, line, k, false, depth - k);
                assert_line(isa, &matrix, line, k, true, lines - line);
            }
        free_operand(&matrix);
    }
}

/* Every product is a small integer, though a scale of 2^127 takes its factor past float32. */
TEST(float32_accumulation_is_exact_on_small_integers_under_any_scales)
{
    rng rng = {4};
    for (int round = 0; round < 16; round++) {
        const size_t rows = round % 4 ? 21 : 3;
        const size_t columns = 37;
        const size_t depth = 600;
        const uint32_t scale = round % 2 ? 254 : 130;
        const code_matrix a = random_operand(&rng, ASCQ_FLOAT8_E4M3FN, rows, depth, NEAR_SCALES);
        const code_matrix b = random_operand(&rng, ASCQ_FLOAT4_E2M1, columns, depth, NEAR_SCALES);
        float bias[37];
        for (size_t j = 0; j < columns; j++) {
            bias[j] = (float)roll_between(&rng, -99, 99);
            for (size_t k = 0; k < depth; k++) {
                const float value = (float)roll_between(&rng, -8, 8);
                set_code(&a, j % rows, k, encode(format_of(a.dtype), value, ASCQ_RINT, false));
                set_scale(&a, j % rows, k, scale);
                set_scale(&b, j, k, 254 - scale);
            }
        }
        matmul product = {a,
                          matrix_transposed(b),
                          rows,
                          columns,
                          depth,
                          ASCQ_FLOAT32,
                          ASCQ_ACCUMULATE_FLOAT32,
                          .bias = bias};
        product.a.scales.shift = product.b.scales.shift = 0;
        assert_product(&product, 1, 7, exact_element, "float32 accumulation");
        free_operand(&a);
        free_operand(&b);
    }
}

TEST(halves_take_a_bias)
{
    rng rng = {5};
    for (matrix_kind kind = 0; kind < MATRIX_KINDS; kind++) {
        matmul product = new_product((product_shape){9, 21, 70, kind % 2, kind % 3 == 0},
                                     kind % 4 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16, kind, kind);
        product.result = ASCQ_FLOAT32;
        float *bias = new_bias(&rng, &product);
        product.bias = bias;
        assert_product(&product, 1, 1, exact_element, matrix_kind_names[kind]);
        free(bias);
        free_product(&product);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_layout_and_origin_gives_the_references_bits),
        cmocka_unit_test(one_row_by_whole_blocks_gives_the_references_bits),
        cmocka_unit_test(products_large_enough_for_the_blas_give_the_references_bits),
        cmocka_unit_test(a_line_is_exact_in_both_directions_or_says_that_it_overflowed),
        cmocka_unit_test(float32_accumulation_is_exact_on_small_integers_under_any_scales),
        cmocka_unit_test(halves_take_a_bias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
