/* What ascq_check says of a golden with one changed element. */
#include "formats/element.h"
#include "support/expect.h"
#include "support/judged.h"

static void flip_bit(const ascq_tensor *tensor, size_t bit)
{
    ((uint8_t *)tensor->data)[bit / 8] ^= (uint8_t)BIT(bit % 8);
}

static void check_one_change(sample *call, rng *rng)
{
    call->options.only_rank = roll_between(rng, 0, call->ranks - 1);
    outcome *golden = sample_run(call, &call->options);
    /* Another scale would change the range of its data too. */
    int output = golden->plan.output_count - 1;
    if (strstr(call->op->outputs[output].name, "scale") || one_in(rng, 2))
        output = 0;
    if (output == 0 && one_in(rng, 3))
        golden->outputs[1] = NULL;
    const ascq_tensor *changed = &golden->tensors[output][call->options.only_rank];
    if (ascq_tensor_count(changed) > 0) {
        assert_true(judge_outputs(call, golden->outputs, false));
        const ascq_output_verdict *found = &verdict.outputs[output];
        const int64_t identical = found->identical;
        const int64_t not_judged = found->not_judged;
        const ascq_dtype dtype = found->shape.dtype;
        const int bits = ascq_dtype_bits(dtype);
        const size_t index = roll(rng) % (size_t)ascq_tensor_count(&found->shape);
        const uint32_t before = load_code(changed->data, bits, index);
        flip_bit(changed, (index + 1) * (size_t)bits - 2);
        const uint32_t after = load_code(changed->data, bits, index);
        const bool is_other =
            !isnan(ascq_decode(dtype, before)) || !isnan(ascq_decode(dtype, after));

        judge_outputs(call, golden->outputs, false);
        /* A unit of which the model says nothing counts as not judged once it differs. */
        const int64_t skipped = found->not_judged - not_judged;
        const bool is_judged = !skipped && ((int64_t)index < identical || !not_judged);
        assert_int_equal(found->admissible + found->wrong, is_other && is_judged);
        assert_int_equal(found->identical, identical - skipped - (is_other && is_judged));
        if (found->wrong) {
            assert_int_equal(found->first.code, after);
            assert_int_equal(found->first.rank, call->options.only_rank);
            assert_true(found->first.golden_code == before || isnan(found->first.golden));
        }
    }
    outcome_free(golden);
}

TEST(one_changed_element_is_the_one_that_is_not_identical)
{
    rng rng = {3};
    for (int op = 0; ascq_op_at(op); op++)
        for (int seed = 0; seed < 24; seed += THINNING) {
            sample *call = random_call(ascq_op_at(op), seed, false);
            check_one_change(call, &rng);
            sample_free(call);
        }
}

/* Flips the top exponent bit of one element of the last rank, which must be found wrong. */
static void expect_origin(const char *words, int output, size_t index, const char *inputs)
{
    sample *call = parse_call(words);
    outcome *golden = sample_run(call, &call->options);
    const ascq_tensor *changed = &golden->tensors[output][call->ranks - 1];
    flip_bit(changed, (index + 1) * (size_t)ascq_dtype_bits(changed->dtype) - 2);
    assert_false(judge_outputs(call, golden->outputs, false));
    assert_string_equal(verdict.outputs[output].first.inputs, inputs);
    outcome_free(golden);
    sample_free(call);
}

TEST(a_finding_in_a_static_quantization_has_its_own_channel)
{
    expect_origin("cast dst_type=int8 x=float16[3]{1,2,3}", 0, 2, "x = 3");
    expect_origin("ascend_quant_v2 axis=-2 x=float16[2,3,2]{9*0,4} scale=float16[3]{1,2,3}", 0, 9,
                  "x = 4, scale = 2, so 8 is cast");
    expect_origin("ascend_quant_v2 dst_type=int4 x=float32[1,16,64]nz{16*0,3} scale=float32[1]{}",
                  0, 64, "x = 3");
}

#define FLAT                                                                                       \
    "flat_quant x=float16[3,3,4]{36*1} kronecker_p1=float16[3,3]{9*1} "                            \
    "kronecker_p2=float16[4,4]{16*1} "

TEST(a_finding_in_flat_quant_has_its_token_row_and_column)
{
    expect_origin(FLAT, 0, 23, "token 1 of x, row 2 of kronecker_p1 and column 3 of kronecker_p2");
    expect_origin(FLAT "clip_ratio=0.5", 1, 2, "token 2 of x: its amax, and clip_ratio = 0.5");
    expect_origin(FLAT "dst_dtype=float4_e2m1", 1, 4, "token 2 of x: the amax of its block 0");
    expect_origin(FLAT "soc=ascend910b group_list=int64[1]{2}", 1, 2,
                  "token 2, which is past the 2 that group_list counts");
}

#define SWIGLU "swiglu_group_quant no_hardware_limits=1 "
#define MX                                                                                         \
    SWIGLU "quant_mode=1 round_scale=1 output_origin=1 weight=float32[3]{1,1,2} "                  \
           "x=float16[3,68]{136*0,34*32,32*9,3,-5} "

TEST(a_finding_in_swiglu_has_its_operands_and_its_blocks_amax)
{
    expect_origin(MX, 0, 100, "a = 32, b = 3, weight = 2, so v = 192; amax = 320");
    expect_origin(MX, 1, 5, "amax = 320");
    expect_origin(MX, 1, 4, "amax = 576");
    expect_origin(MX, 2, 101, "a = 32, b = -5, weight = 2, so v = -320");
    expect_origin(SWIGLU "quant_mode=3 x=float16[6,4]{24*32} group_index=int64[3]{1,2,3}", 1, 2,
                  "the 3 rows from row 3 on; amax = 1024");
}

#define OPERANDS " ranks=2 a=float16[4,3]{11*0,1|11*0,2} b=float16[3,5]{14*0,3} "

TEST(a_finding_in_a_collective_has_each_ranks_part)
{
    expect_origin("quant_all_reduce ranks=3 no_hardware_limits=1 x=int8[2,1]{0,1|0,2|0,3} "
                  "scales=float32[2,1]{0,4|0,5|0,6}",
                  0, 1, "x * scale from rank 2 on: 3 * 6, 1 * 4, 2 * 5");
    expect_origin("matmul_reduce_scatter" OPERANDS, 0, 9,
                  "row 3 of a and column 4 of b, 3 terms; partials by rank: 3, 6");
    expect_origin("matmul_all_reduce" OPERANDS, 0, 19,
                  "row 3 of a and column 4 of b, 3 terms; partials by rank: 3, 6");
    expect_origin("all_gather_matmul" OPERANDS, 0, 39,
                  "row 3 of rank 1's a and column 4 of b, 3 terms");
    expect_origin("all_gather_matmul gather_output=1" OPERANDS, 1, 19, "row 2 of rank 1's a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_changed_element_is_the_one_that_is_not_identical),
        cmocka_unit_test(a_finding_in_a_static_quantization_has_its_own_channel),
        cmocka_unit_test(a_finding_in_flat_quant_has_its_token_row_and_column),
        cmocka_unit_test(a_finding_in_swiglu_has_its_operands_and_its_blocks_amax),
        cmocka_unit_test(a_finding_in_a_collective_has_each_ranks_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
