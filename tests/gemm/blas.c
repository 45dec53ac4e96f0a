/* The matmul over a BLAS that is wrapped by the linker, so that it can be watched, and can lie. */
#include "ascq/matmul.h"
#include "formats/format.h"
#include "gemm/products.h"
#include "support/testing.h"

#include <cblas.h>
#include <stdlib.h>

typedef enum {
    HONEST,
    ONE_ELEMENT_OFF,
    LOSES_THE_LAST_TERM,
    SWAPS_TWO_COLUMNS,
    ROUNDS_TO_FLOAT,
    GIVES_A_NAN,
    GIVES_ZEROS,
    LIES
} lie;

static struct {
    lie lie;
    double offset;
    const char *kernel;
    int threading;
    int threads;
    int calls;
} blas;

static const product_shape shape = {.rows = 40, .columns = 170, .depth = 200};

static int reset(void **state __attribute__((unused)))
{
    blas = (__typeof__(blas)){.kernel = "Newest", .threading = OPENBLAS_OPENMP, .threads = 4};
    return 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
__typeof__(cblas_dgemm) __real_cblas_dgemm, __wrap_cblas_dgemm;
__typeof__(cblas_sgemm) __real_cblas_sgemm, __wrap_cblas_sgemm;

const char *__wrap_openblas_get_corename(void)
{
    return blas.kernel;
}

int __wrap_openblas_get_parallel(void)
{
    return blas.threading;
}

int __wrap_openblas_get_num_threads(void)
{
    return blas.threads;
}

void __wrap_cblas_dgemm(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE trans_a,
                        enum CBLAS_TRANSPOSE trans_b, blasint m, blasint n, blasint k, double alpha,
                        const double *a, blasint lda, const double *b, blasint ldb, double beta,
                        double *c, blasint ldc)
{
    blas.calls++;
    __real_cblas_dgemm(order, trans_a, trans_b, m, n, k - (blas.lie == LOSES_THE_LAST_TERM),
                       blas.lie == GIVES_ZEROS ? 0.0 : alpha, a, lda, b, ldb, beta, c, ldc);
    double *last_row = c + (m - 1) * ldc;
    const double first = last_row[0];
    if (blas.lie == ONE_ELEMENT_OFF || blas.lie == GIVES_A_NAN)
        last_row[0] += blas.lie == GIVES_A_NAN ? NAN : blas.offset;
    if (blas.lie == SWAPS_TWO_COLUMNS) {
        last_row[0] = last_row[1];
        last_row[1] = first;
    }
    for (blasint j = 0; blas.lie == ROUNDS_TO_FLOAT && j < n; j++)
        last_row[j] = (float)last_row[j];
}

void __wrap_cblas_sgemm(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE trans_a,
                        enum CBLAS_TRANSPOSE trans_b, blasint m, blasint n, blasint k, float alpha,
                        const float *a, blasint lda, const float *b, blasint ldb, float beta,
                        float *c, blasint ldc)
{
    blas.calls++;
    __real_cblas_sgemm(order, trans_a, trans_b, m, n, k - (blas.lie == LOSES_THE_LAST_TERM), alpha,
                       a, lda, b, ldb, beta, c, ldc);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static ascq_status status_of(const matmul *product, ascq_error *error)
{
    const runner runner = {.isa = tuned_isa(), .threads = 1, .error = error};
    void *out = malloc(product->rows * product->columns * sizeof(float));
    const ascq_status status = matmul_run(&runner, product, out, product->columns);
    free(out);
    return status;
}

TEST(each_kind_of_lie_is_an_error_that_names_the_blas)
{
    const matmul product = new_product(shape, ASCQ_FLOAT16, NORMAL, 1);
    blas.offset = 1e-6;
    for (blas.lie = ONE_ELEMENT_OFF; blas.lie < LIES; blas.lie++) {
        ascq_error error;
        assert_int_equal(status_of(&product, &error), ASCQ_BLAS_FAULT);
        assert_non_null(strstr(error.message, "with its Newest kernels"));
        assert_non_null(strstr(error.message, "OPENBLAS_CORETYPE"));
    }
    free_product(&product);
}

TEST(the_smallest_fault_that_the_manual_states_is_found)
{
    const matmul product = new_product(shape, ASCQ_BFLOAT16, HEAVY_TAILED, 2);
    double row_size = 0.0;
    for (size_t j = 0; j < shape.columns; j++)
        for (size_t k = 0; k < shape.depth; k++)
            row_size += fabs(term_of(&product, shape.rows - 1, j, k));
    blas.lie = ONE_ELEMENT_OFF;
    blas.offset = (double)(shape.depth + shape.columns) * 0x1p-49 * row_size;
    assert_int_equal(status_of(&product, NULL), ASCQ_BLAS_FAULT);
    blas.offset /= 16;
    assert_int_equal(status_of(&product, NULL), ASCQ_OK);
    free_product(&product);
}

TEST(a_lying_sgemm_is_found_too)
{
    matmul product = new_product(shape, ASCQ_FLOAT16, NORMAL, 3);
    product.accumulate = ASCQ_ACCUMULATE_FLOAT32;
    blas.lie = LOSES_THE_LAST_TERM;
    assert_int_equal(status_of(&product, NULL), ASCQ_BLAS_FAULT);
    free_product(&product);
}

TEST(a_nan_in_a_later_panel_hides_no_lie)
{
    const matmul product = new_product((product_shape){.rows = 40, .columns = 40, .depth = 600},
                                       ASCQ_FLOAT16, NORMAL, 4);
    memset((char *)product.b.data + 599 * 40 * sizeof(uint16_t), 0xFF, sizeof(uint16_t));
    assert_product(&product, 1, 3, exact_element, "one NaN");
    blas.lie = LOSES_THE_LAST_TERM;
    assert_int_equal(status_of(&product, NULL), ASCQ_BLAS_FAULT);
    free_product(&product);
}

TEST(an_honest_blas_raises_no_alarm_on_any_data)
{
    for (size_t i = 0; i < 4 * MATRIX_KINDS; i++) {
        const matrix_kind kind = i / 4;
        matmul product = new_product((product_shape){33, 35, 300, i % 2, i % 4 >= 2},
                                     i % 3 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16, kind, i);
        blas.calls = 0;
        assert_product(&product, 1, 5, exact_element, matrix_kind_names[kind]);
        assert_true(blas.calls > 0 || kind == NOT_FINITE);
        product.accumulate = ASCQ_ACCUMULATE_FLOAT32;
        assert_int_equal(status_of(&product, NULL), ASCQ_OK);
        free_product(&product);
    }
}

static int calls_for(matrix_kind kind)
{
    const matmul product = new_product(shape, ASCQ_BFLOAT16, kind, 5);
    blas.calls = 0;
    assert_int_equal(status_of(&product, NULL), ASCQ_OK);
    const int calls = blas.calls;
    assert_product(&product, 1, 7, exact_element, matrix_kind_names[kind]);
    free_product(&product);
    return calls;
}

TEST(magnitudes_are_multiplied_only_where_norms_bound_nothing)
{
    assert_int_equal(calls_for(NORMAL), 1);
    assert_int_equal(calls_for(CANCELLING), 1);
    assert_int_equal(calls_for(OPPOSED_SCALES), 2);
}

TEST(a_blas_that_would_start_threads_is_left_unused)
{
    blas.threading = OPENBLAS_THREAD;
    assert_false(ascq_blas().in_use);
    assert_string_equal(ascq_blas().threading, "pthreads");
    assert_int_equal(calls_for(NORMAL), 0);
    blas.threads = 1;
    assert_int_equal(calls_for(NORMAL), 1);
    blas.threading = OPENBLAS_SEQUENTIAL;
    assert_int_equal(calls_for(NORMAL), 0);
}

TEST(a_blas_that_takes_the_cpu_for_a_prescott_is_left_unused)
{
    if (tuned_isa() < ASCQ_AVX2)
        skip();
    assert_false(ascq_blas().slow_fallback);
    blas.kernel = "Prescott";
    assert_true(ascq_blas().slow_fallback);
    assert_false(ascq_blas().in_use);
    assert_int_equal(calls_for(NORMAL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_kind_of_lie_is_an_error_that_names_the_blas, reset),
        cmocka_unit_test_setup(the_smallest_fault_that_the_manual_states_is_found, reset),
        cmocka_unit_test_setup(a_lying_sgemm_is_found_too, reset),
        cmocka_unit_test_setup(a_nan_in_a_later_panel_hides_no_lie, reset),
        cmocka_unit_test_setup(an_honest_blas_raises_no_alarm_on_any_data, reset),
        cmocka_unit_test_setup(magnitudes_are_multiplied_only_where_norms_bound_nothing, reset),
        cmocka_unit_test_setup(a_blas_that_would_start_threads_is_left_unused, reset),
        cmocka_unit_test_setup(a_blas_that_takes_the_cpu_for_a_prescott_is_left_unused, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
