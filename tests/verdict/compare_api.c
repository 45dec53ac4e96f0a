/* What ascq_compare promises beyond the criteria, which test_compare_command.py has. */
#include "ascq/compare.h"

#include "support/testing.h"

#include <stdlib.h>

TEST(the_result_depends_on_neither_threads_nor_instruction_set)
{
    const size_t count = 300001;
    uint16_t *codes = malloc((count + 1) * sizeof *codes);
    assert_non_null(codes);
    for (size_t i = 0; i <= count; i++)
        codes[i] = (uint16_t)(i * i % 0x7BFF);
    const ascq_tensor actual = ascq_vector(ASCQ_FLOAT16, (int64_t)count, codes, 2 * count);
    const ascq_tensor golden = ascq_vector(ASCQ_FLOAT16, (int64_t)count, codes + 1, 2 * count);
    ascq_tolerance tolerance = ASCQ_TOLERANCE_INIT;
    tolerance.criterion = ASCQ_CRITERION_COSINE;
    ascq_comparison results[2];
    for (int i = 0; i < 2; i++) {
        ascq_options options = ASCQ_OPTIONS_INIT;
        options.isa = i ? ASCQ_DEFAULT_ISA : ASCQ_SCALAR;
        options.threads = i ? 3 : 1;
        assert_int_equal(ascq_compare(&actual, &golden, &tolerance, &options, &results[i], NULL),
                         ASCQ_OK);
    }
    assert_true(results[0].cosine > 0 && results[0].cosine == results[1].cosine);
    assert_int_equal(results[0].worst, results[1].worst);
    assert_int_equal(results[0].different, results[1].different);
    free(codes);
}

TEST(empty_tensors_pass_and_a_spare_nibble_is_ignored)
{
    ascq_comparison result;
    const ascq_tensor empty = ascq_vector(ASCQ_FLOAT32, 0, NULL, 0);
    assert_int_equal(ascq_compare(&empty, &empty, NULL, NULL, &result, NULL), ASCQ_OK);
    assert_true(result.passed && result.worst == -1);
    const ascq_tensor actual = ascq_vector(ASCQ_INT4, 1, "\x73", 1);
    const ascq_tensor golden = ascq_vector(ASCQ_INT4, 1, "\x03", 1);
    assert_int_equal(ascq_compare(&actual, &golden, NULL, NULL, &result, NULL), ASCQ_OK);
    assert_true(result.passed && result.count == 1);
}

TEST(bad_arguments_are_refused)
{
    const float values[2] = {0};
    const ascq_tensor good = ascq_vector(ASCQ_FLOAT32, 2, values, sizeof values);
    const ascq_tensor bad[] = {ascq_vector(ASCQ_FLOAT32, 2, values, 7),
                               ascq_vector(ASCQ_FLOAT32, 1, values, sizeof values),
                               ascq_vector(ASCQ_INT32, 2, values, sizeof values)};
    ascq_comparison result;
    for (int i = 0; i < 4; i++) {
        const ascq_tensor *other = i < 3 ? &bad[i] : NULL;
        assert_int_equal(ascq_compare(other, &good, NULL, NULL, &result, NULL), ASCQ_INVALID);
        assert_int_equal(ascq_compare(&good, other, NULL, NULL, &result, NULL), ASCQ_INVALID);
    }
    assert_int_equal(ascq_compare(&good, &good, NULL, NULL, NULL, NULL), ASCQ_INVALID);
    ascq_tolerance tolerance = ASCQ_TOLERANCE_INIT;
    tolerance.ptol = 2;
    assert_int_equal(ascq_compare(&good, &good, &tolerance, NULL, &result, NULL), ASCQ_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_result_depends_on_neither_threads_nor_instruction_set),
        cmocka_unit_test(empty_tensors_pass_and_a_spare_nibble_is_ignored),
        cmocka_unit_test(bad_arguments_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
