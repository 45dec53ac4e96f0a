/* The operators' own C functions hand each argument on in its place. */
#include "support/sample.h"
#include "support/testing.h"

static sample *call;
static outcome *golden;
static outcome *typed;

static void start(const char *words)
{
    call = parse_call(words);
    golden = sample_run(call, &call->options);
    typed = outcome_new(call, &call->options, 1);
}

static void finish(ascq_status status)
{
    assert_int_equal(status, ASCQ_OK);
    const text difference = outcome_difference(golden, typed);
    assert_string_equal(difference.chars, "");
    outcome_free(typed);
    outcome_free(golden);
    sample_free(call);
}

#define IN(i) call->inputs[i]
#define OUT(i) typed->outputs[i]
#define ATTRS (const void *)&call->attrs

TEST(dynamic_quant_gives_what_run_gives)
{
    start("dynamic_quant is_symmetrical=false x=float16[2,2]{1,2,3,-4} "
          "smooth_scales=float16[2,2]{1,2,3,4} group_index=int32[2]{1,2}");
    finish(ascq_dynamic_quant(IN(0), IN(1), IN(2), ATTRS, OUT(0), OUT(1), OUT(2), &call->options,
                              NULL));
}

TEST(dynamic_mx_quant_gives_what_run_gives)
{
    start("dynamic_mx_quant dst_type=float8_e5m2 x=float16[1,64]{1,2,3}");
    finish(ascq_dynamic_mx_quant(IN(0), ATTRS, OUT(0), OUT(1), &call->options, NULL));
}

TEST(quantize_gives_what_run_gives)
{
    start("quantize dtype=int8 x=float32[2]{9,30} scales=float32[1]{2} zero_points=float32[1]{3}");
    finish(ascq_quantize(IN(0), IN(1), IN(2), ATTRS, OUT(0), &call->options, NULL));
}

TEST(dequant_swiglu_quant_gives_what_run_gives)
{
    start("dequant_swiglu_quant soc=ascend950 x=int32[1,4]{1,2,3,4} "
          "weight_scale=float32[1,4]{1,2,1,2} "
          "activation_scale=float32[1]{0.5} bias=float32[1,4]{1,1,2,2} "
          "quant_scale=float32[1,2]{0.5,2} "
          "quant_offset=float32[1,2]{3,5} group_index=int64[1]{1}");
    finish(ascq_dequant_swiglu_quant(IN(0), IN(1), IN(2), IN(3), IN(4), IN(5), IN(6), ATTRS, OUT(0),
                                     OUT(1), &call->options, NULL));
}

TEST(trans_quant_param_gives_what_run_gives)
{
    start("trans_quant_param round_mode=1 scale=float32[2]{0.3,0.7} offset=float32[2]{5,-9}");
    finish(ascq_trans_quant_param(IN(0), IN(1), ATTRS, OUT(0), &call->options, NULL));
}

TEST(quant_reduce_scatter_gives_what_run_gives)
{
    start("quant_reduce_scatter ranks=2 x=int8[2,1024]{1,2,3} scales=float32[1]{2|3}");
    finish(ascq_quant_reduce_scatter(2, IN(0), IN(1), ATTRS, OUT(0), &call->options, NULL));
}

TEST(quant_matmul_gives_what_run_gives)
{
    start("quant_matmul dtype=float16 x1=int8[1,1]{2} x2=int8[1,1]{3} scale=float32[1]{5} "
          "bias=float32[1]{7} pertoken_scale=float32[1]{11}");
    finish(ascq_quant_matmul(IN(0), IN(1), IN(2), NULL, IN(4), IN(5), ATTRS, OUT(0), &call->options,
                             NULL));
}

TEST(the_grouped_matmuls_give_what_run_gives)
{
    start("grouped_matmul split_item=2 group_type=0 output_dtype=float16 x=int8[1,1]{2} "
          "weight=int8[1,1,1]{3} "
          "group_list=int64[1]{1} scale=float32[1,1]{5} per_token_scale=float32[1]{11} "
          "bias=int32[1,1]{7}");
    finish(ascq_grouped_matmul(IN(0), IN(1), IN(2), IN(3), IN(4), IN(5), ATTRS, OUT(0),
                               &call->options, NULL));
    start("grouped_matmul_swiglu_quant soc=ascend950 x=int8[1,1]{2} weight=int8[1,1,2]{3,4} "
          "group_list=int64[1]{1} weight_scale=float32[1,2]{5,6} x_scale=float32[1]{11}");
    finish(ascq_grouped_matmul_swiglu_quant(IN(0), IN(1), IN(2), IN(3), IN(4), ATTRS, OUT(0),
                                            OUT(1), &call->options, NULL));
}

TEST(the_aclnn_collectives_give_what_run_gives)
{
#define OPERANDS " ranks=2 no_hardware_limits=1 x1=int8[2,1]{1,2|3,4} x2=int8[1,2]{5,6|7,8} "
#define SCALES "comm_mode=aiv x1_scale=float32[2]{2,3} x2_scale=float32[2]{0.5,4} "
    start("mm_all_reduce" OPERANDS
          "bias=int32[2]{1,2} x3=bfloat16[2,2]{1,2,3,4} dequant_scale=bfloat16[2]{2,3} "
          "pertoken_scale=float32[2]{1,0.5} "
          "comm_quant_scale_1=bfloat16[2]{2,3} comm_quant_scale_2=bfloat16[2]{5,7}");
    finish(ascq_mm_all_reduce(2, IN(0), IN(1), IN(2), IN(3), IN(4), IN(5), IN(6), IN(7), ATTRS,
                              OUT(0), &call->options, NULL));
    start("mm_reduce_scatter" OPERANDS SCALES "bias=float32[2]{1,2}");
    finish(ascq_mm_reduce_scatter(2, IN(0), IN(1), IN(2), IN(3), IN(4), ATTRS, OUT(0),
                                  &call->options, NULL));
    start("all_gather_mm" OPERANDS SCALES);
    finish(ascq_all_gather_mm(2, IN(0), IN(1), NULL, IN(3), IN(4), ATTRS, OUT(0), OUT(1),
                              &call->options, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_aclnn_collectives_give_what_run_gives),
                                       cmocka_unit_test(dynamic_quant_gives_what_run_gives),
                                       cmocka_unit_test(dynamic_mx_quant_gives_what_run_gives),
                                       cmocka_unit_test(quantize_gives_what_run_gives),
                                       cmocka_unit_test(quant_matmul_gives_what_run_gives),
                                       cmocka_unit_test(the_grouped_matmuls_give_what_run_gives),
                                       cmocka_unit_test(trans_quant_param_gives_what_run_gives),
                                       cmocka_unit_test(quant_reduce_scatter_gives_what_run_gives),
                                       cmocka_unit_test(dequant_swiglu_quant_gives_what_run_gives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
