/* What ascq_input_storage tells of an input, and that a run asks for just those bytes. */
#include "support/expect.h"

#define W4A8                                                                                       \
    "quant_matmul soc=ascend950 dtype=bfloat16 transpose_x2=true group_size=32 "                   \
    "x1=float8_e4m3fn[1,72]{} x2=float4_e2m1[24,72]nz{} scale=float8_e8m0[24,2,2]{} "              \
    "pertoken_scale=float8_e8m0[1,2,2]{}"

static void expect_storage(const char *words, int input, size_t expected_bytes, int expected_strip)
{
    sample *made = parse_call(words);
    const ascq_call call = sample_call(made);
    size_t bytes = 0;
    int strip = -1;
    assert_int_equal(ascq_input_storage(&call, &made->options, input, &bytes, &strip, NULL),
                     ASCQ_OK);
    assert_int_equal(bytes, expected_bytes);
    assert_int_equal(strip, expected_strip);
    sample_free(made);
}

TEST(a_strip_is_the_kernels_in_elements_of_the_stored_dtype)
{
    expect_storage(W4A8, 0, 72, 0);
    expect_storage(W4A8, 1, 3 * 32 * 32 / 2, 32);
    expect_storage("ascend_quant_v2 x=float32[1,16,64]nz scale=float32[1] dst_type=int4", 0, 4096,
                   16);
    expect_storage("quant_matmul x1=int32[1,1] x2=int32[8,9]nz scale=uint64[1] dtype=float16", 1,
                   2 * 16 * 32, 8);
}

TEST(an_input_that_the_call_lacks_has_no_storage)
{
    sample *made = parse_call(W4A8);
    const ascq_call call = sample_call(made);
    const int inputs[] = {-1, 3, ASCQ_MAX_INPUTS};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        ascq_error error;
        assert_int_equal(
            ascq_input_storage(&call, &made->options, inputs[i], &(size_t){0}, &(int){0}, &error),
            ASCQ_INVALID);
        expect_message(&error, "one that the call has");
    }
    sample_free(made);
}

TEST(a_run_takes_those_bytes_and_refuses_one_fewer)
{
    sample *made = parse_call(W4A8);
    for (size_t missing = 0; missing < 2; missing++) {
        made->inputs[1]->bytes = 1536 - missing;
        outcome *result = sample_run(made, &made->options);
        assert_int_equal(result->status, missing ? ASCQ_INVALID : ASCQ_OK);
        outcome_free(result);
    }
    sample_free(made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_strip_is_the_kernels_in_elements_of_the_stored_dtype),
        cmocka_unit_test(an_input_that_the_call_lacks_has_no_storage),
        cmocka_unit_test(a_run_takes_those_bytes_and_refuses_one_fewer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
