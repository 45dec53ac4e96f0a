/* The tuned matmul against the integer reference, and the public call. */
#include "ascq/matmul.h"
#include "formats/element.h"
#include "gemm/products.h"
#include "gemm/tile.h"
#include "support/random.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const ascq_dtype dtypes[] = {ASCQ_FLOAT16, ASCQ_BFLOAT16};

TEST(odd_sizes_and_transposes_give_the_references_bits)
{
    rng rng = {1};
    for (uint64_t round = 0; round < 20 * MATRIX_KINDS; round++) {
        const matrix_kind kind = round % MATRIX_KINDS;
        const product_shape shape = {
            PICK(&rng, 1, 2, 5, 8, 13, 33, 70), PICK(&rng, 1, 3, 16, 31, 64, 65, 131),
            PICK(&rng, 1, 3, 8, 33, 100, 257, 530), one_in(&rng, 2), one_in(&rng, 2)};
        matmul product = new_product(shape, dtypes[roll(&rng) % 2], kind, round);
        product.result = PICK(&rng, ASCQ_FLOAT32, ASCQ_FLOAT16, ASCQ_BFLOAT16);
        const size_t step = shape.rows * shape.columns * shape.depth > 500000 ? 11 : 1;
        assert_product(&product, roll_between(&rng, 1, 3), step, exact_element,
                       matrix_kind_names[kind]);
        free_product(&product);
    }
}

TEST(every_thread_count_gives_the_same_bytes_across_tiles)
{
    const product_shape shape = {TILE_SIDE + 3, TILE_SIDE + 21, 37, false, true};
    const matmul product = new_product(shape, ASCQ_BFLOAT16, WIDE, 2);
    assert_product(&product, 1, 53, exact_element, "two by two tiles");
    void *alone = computed(&product, tuned_isa(), 1);
    for (int threads = 3; threads <= 16; threads += 13) {
        void *shared = computed(&product, tuned_isa(), threads);
        assert_true(memcmp(alone, shared, shape.rows * shape.columns * sizeof(uint16_t)) == 0);
        free(shared);
    }
    free(alone);
    free_product(&product);
}

/* Else the other tests would not show that the exact levels work. */
TEST(a_sum_in_double_gets_the_ties_wrong)
{
    for (size_t d = 0; d < COUNT_OF(dtypes); d++) {
        const matmul product = new_product((product_shape){.rows = 12, .columns = 12, .depth = 100},
                                           dtypes[d], WIDE_CANCELLING, 3);
        size_t wrong = 0;
        for (size_t i = 0; i < 144; i++) {
            double sum = 0.0;
            for (size_t k = 0; k < product.depth; k++)
                sum += term_of(&product, i / 12, i % 12, k);
            wrong += round_to(dtypes[d], (float)sum) !=
                     round_to(dtypes[d], exact_element(&product, i / 12, i % 12));
        }
        assert_true(wrong > 20);
        free_product(&product);
    }
}

/* x * y - x * y and a tie, with x and y swept over the range, takes each number of levels. */
TEST(a_tie_survives_cancelling_terms_of_every_size)
{
    for (int exponent = -60; exponent <= 127; exponent++) {
        const float large = ldexpf(1.9921875f, exponent);
        const float tiny = exponent % 3 ? 0x1p-133f : 0x1p-30f;
        const float values[2][5] = {{large, 1.0f, 0x1p-12f, exponent % 2 ? tiny : -tiny, large},
                                    {large, 1.0f, 0x1p-12f, tiny, -large}};
        uint16_t codes[2][5];
        for (size_t i = 0; i < 10; i++)
            codes[i / 5][i % 5] = float_bits(values[i / 5][i % 5]) >> 16;
        const matmul product = {strided_matrix(codes[0], ASCQ_BFLOAT16, 5, 1),
                                strided_matrix(codes[1], ASCQ_BFLOAT16, 1, 1),
                                .rows = 1,
                                .columns = 1,
                                .depth = 5,
                                .result = ASCQ_FLOAT32};
        float *sum = computed(&product, tuned_isa(), 1);
        assert_true(*sum == (exponent % 2 ? 1.0f + 0x1p-23f : 1.0f));
        free(sum);
    }
}

/* large + middle + 1 - middle - large, so far apart that they share a lane, and all times 9/4. */
TEST(a_term_that_double_just_loses_is_kept)
{
    enum {
        DEPTH = 4 * REDO_STEP + 1
    };
    uint16_t a[DEPTH] = {0};
    uint16_t b[DEPTH] = {0};
    const matmul product = {strided_matrix(a, ASCQ_BFLOAT16, DEPTH, 1),
                            strided_matrix(b, ASCQ_BFLOAT16, 1, 1),
                            .rows = 1,
                            .columns = 1,
                            .depth = DEPTH,
                            .result = ASCQ_FLOAT32};
    for (int middle = 22; middle < 32; middle++)
        for (int large = middle; large < middle + 50; large++) {
            const int exponents[] = {large, middle, 0, middle, large};
            for (size_t i = 0; i < COUNT_OF(exponents); i++) {
                a[i * REDO_STEP] = float_bits(ldexpf(1.5f, exponents[i])) >> 16;
                b[i * REDO_STEP] = a[i * REDO_STEP] | (i > 2 ? 0x8000 : 0);
            }
            float *sum = computed(&product, tuned_isa(), 1);
            assert_true(*sum == 2.25f);
            free(sum);
        }
}

TEST(a_depth_past_that_of_the_levels_is_exact)
{
    const matmul product =
        new_product((product_shape){1, 1, REDO_MOST_DEPTH + 2, false, true}, ASCQ_FLOAT16, TIES, 4);
    assert_product(&product, 1, 1, exact_element, "deep");
    free_product(&product);
}

TEST(a_window_in_a_task_leaves_the_rest_of_the_output_alone)
{
    const matmul whole =
        new_product((product_shape){20, 30, 50, true, false}, ASCQ_FLOAT16, TIES, 5);
    const matmul part = matmul_window(&whole, (matmul_tile){3, 7, 10, 13});
    void *scratch = allocate(matmul_scratch_bytes(ASCQ_FLOAT16, 20, 30, 50), NULL);
    uint16_t out[20][30] = {{0}};
    assert_int_equal(matmul_in_task(tuned_isa(), &part, &out[3][7], 30, scratch), ASCQ_OK);
    for (size_t i = 0; i < 20; i++)
        for (size_t j = 0; j < 30; j++) {
            const bool is_inside = i >= 3 && i < 13 && j >= 7 && j < 20;
            const float expected = is_inside ? exact_element(&whole, i, j) : 0.0f;
            assert_int_equal(out[i][j],
                             encode(format_of(ASCQ_FLOAT16), expected, ASCQ_RINT, false));
        }
    free(scratch);
    free_product(&whole);
}

TEST(scratch_is_bounded_at_any_size)
{
    const size_t huge = (size_t)1 << 40;
    assert_true(matmul_scratch_bytes(ASCQ_FLOAT16, huge, huge, huge) < (size_t)14 << 20);
    assert_true(matmul_scratch_bytes(ASCQ_FLOAT16, 10, 10, 10) < 64 << 10);
}

TEST(float32_accumulation_is_exact_on_small_integers)
{
    for (int i = 0; i < 4; i++) {
        const product_shape shape = {37, i ? 290 : 5, 300, i % 2, i / 2};
        matmul product = new_product(shape, dtypes[i % 2], SMALL_INTEGERS, 6);
        product.accumulate = ASCQ_ACCUMULATE_FLOAT32;
        assert_product(&product, 2, 3, exact_element, "float32");
        free_product(&product);
    }
}

typedef struct {
    matmul product;
    ascq_isa isa;
    void *expected;
} repeat;

static void *repeat_product(void *context)
{
    const repeat *job = context;
    const size_t bytes = job->product.rows * job->product.columns * sizeof(uint16_t);
    void *out = malloc(bytes);
    const runner runner = {.isa = job->isa, .threads = usable_threads(2)};
    const bool is_same = out &&
                         matmul_run(&runner, &job->product, out, job->product.columns) == ASCQ_OK &&
                         memcmp(out, job->expected, bytes) == 0;
    free(out);
    return is_same ? context : NULL;
}

TEST(concurrent_callers_and_a_forked_child_get_the_same_bytes)
{
    repeat job = {.isa = tuned_isa()};
    job.product = new_product((product_shape){.rows = 100, .columns = 200, .depth = 300},
                              ASCQ_FLOAT16, NORMAL, 7);
    job.expected = computed(&job.product, job.isa, 2);
    pthread_t callers[4];
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        assert_int_equal(pthread_create(&callers[i], NULL, repeat_product, &job), 0);
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        void *result = NULL;
        pthread_join(callers[i], &result);
        assert_non_null(result);
    }
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(repeat_product(&job) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    free(job.expected);
    free_product(&job.product);
}

/* 1 to 6 in bfloat16. */
static const uint16_t counting[] = {0x3F80, 0x4000, 0x4040, 0x4080, 0x40A0, 0x40C0};

TEST(the_public_call_multiplies_and_transposes)
{
    const ascq_tensor a = ascq_matrix(ASCQ_BFLOAT16, 2, 3, counting, sizeof counting);
    const ascq_tensor b = ascq_matrix(ASCQ_BFLOAT16, 3, 2, counting, sizeof counting);
    float out[4];
    const ascq_tensor c = ascq_matrix(ASCQ_FLOAT32, 2, 2, out, sizeof out);
    ascq_options options = ASCQ_OPTIONS_INIT;
    for (options.isa = ASCQ_DEFAULT_ISA; options.isa <= ASCQ_SCALAR; options.isa++) {
        assert_int_equal(ascq_matmul(&a, &b, NULL, &c, &options, NULL), ASCQ_OK);
        assert_memory_equal(out, ((float[]){22, 28, 49, 64}), sizeof out);
        ascq_matmul_attrs attrs = ASCQ_MATMUL_ATTRS_INIT;
        attrs.trans_a = attrs.trans_b = 1;
        assert_int_equal(ascq_matmul(&b, &a, &attrs, &c, &options, NULL), ASCQ_OK);
        assert_memory_equal(out, ((float[]){22, 49, 28, 64}), sizeof out);
    }
}

TEST(an_empty_sum_is_plus_zero)
{
    const ascq_tensor a = ascq_matrix(ASCQ_FLOAT16, 2, 0, NULL, 0);
    const ascq_tensor b = ascq_matrix(ASCQ_FLOAT16, 0, 1, NULL, 0);
    uint16_t out[2] = {1, 1};
    const ascq_tensor c = ascq_matrix(ASCQ_FLOAT16, 2, 1, out, sizeof out);
    assert_int_equal(ascq_matmul(&a, &b, NULL, &c, NULL, NULL), ASCQ_OK);
    assert_int_equal(out[0] | out[1], 0);
}

static void assert_refused(const ascq_tensor *a, const ascq_tensor *b, const ascq_tensor *c,
                           const char *words)
{
    ascq_error error;
    assert_int_equal(ascq_matmul(a, b, NULL, c, NULL, &error), ASCQ_INVALID);
    if (!strstr(error.message, words))
        fail_msg("\"%s\" lacks \"%s\"", error.message, words);
}

TEST(bad_arguments_are_refused_by_name)
{
    uint16_t out[4] = {0};
    const ascq_tensor a = ascq_matrix(ASCQ_BFLOAT16, 2, 3, counting, sizeof counting);
    const ascq_tensor b = ascq_matrix(ASCQ_BFLOAT16, 3, 2, counting, sizeof counting);
    const ascq_tensor c = ascq_matrix(ASCQ_BFLOAT16, 2, 2, out, sizeof out);
    const ascq_tensor other = ascq_matrix(ASCQ_FLOAT16, 3, 2, counting, sizeof counting);
    const ascq_tensor flat = ascq_vector(ASCQ_BFLOAT16, 6, counting, sizeof counting);
    const ascq_tensor cut = ascq_matrix(ASCQ_FLOAT32, 2, 2, out, sizeof out);
    assert_refused(NULL, &b, &c, "matmul: a ");
    assert_refused(&a, &other, &c, "b is float16");
    assert_refused(&flat, &b, &c, "must be a row-major matrix");
    assert_refused(&a, &a, &c, "the K of a, which is 3");
    assert_refused(&b, &a, &c, "c is [2, 2], but it must be [3, 3]");
    assert_refused(&a, &b, &cut, "matmul: c ");
    assert_refused(&c, &c, &c, "c overlaps a");
}

static bool cancel_at_once(void *context, double done)
{
    *(double *)context = done;
    return false;
}

TEST(a_long_call_can_be_cancelled_early)
{
    enum {
        SIDE = 3 * TILE_SIDE
    };
    uint16_t *memory = calloc(SIDE + (size_t)SIDE * SIDE, sizeof *memory);
    const ascq_tensor a = ascq_matrix(ASCQ_FLOAT16, SIDE, 1, memory, sizeof *memory * SIDE);
    const ascq_tensor b = ascq_matrix(ASCQ_FLOAT16, 1, SIDE, memory, sizeof *memory * SIDE);
    const ascq_tensor c =
        ascq_matrix(ASCQ_FLOAT16, SIDE, SIDE, memory + SIDE, sizeof *memory * SIDE * SIDE);
    double done = 1.0;
    ascq_options options = ASCQ_OPTIONS_INIT;
    options.threads = 1;
    options.progress = cancel_at_once;
    options.progress_context = &done;
    assert_int_equal(ascq_matmul(&a, &b, NULL, &c, &options, NULL), ASCQ_CANCELLED);
    assert_true(done < 0.2);
    free(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(odd_sizes_and_transposes_give_the_references_bits),
        cmocka_unit_test(every_thread_count_gives_the_same_bytes_across_tiles),
        cmocka_unit_test(a_sum_in_double_gets_the_ties_wrong),
        cmocka_unit_test(a_tie_survives_cancelling_terms_of_every_size),
        cmocka_unit_test(a_term_that_double_just_loses_is_kept),
        cmocka_unit_test(a_depth_past_that_of_the_levels_is_exact),
        cmocka_unit_test(a_window_in_a_task_leaves_the_rest_of_the_output_alone),
        cmocka_unit_test(scratch_is_bounded_at_any_size),
        cmocka_unit_test(float32_accumulation_is_exact_on_small_integers),
        cmocka_unit_test(concurrent_callers_and_a_forked_child_get_the_same_bytes),
        cmocka_unit_test(the_public_call_multiplies_and_transposes),
        cmocka_unit_test(an_empty_sum_is_plus_zero),
        cmocka_unit_test(bad_arguments_are_refused_by_name),
        cmocka_unit_test(a_long_call_can_be_cancelled_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
