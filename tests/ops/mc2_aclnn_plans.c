/* Which part and sum the aclnn matmuls with a collective take, and what they refuse. */
#include "support/expect.h"

#define FLOATS " ranks=4 x1=float16[8,256] x2=float16[256,512] "
#define INT8 "x1=int8[8,256] x2=int8[256,512] "
#define REDUCE "mm_all_reduce" FLOATS
#define GATHER "all_gather_mm" FLOATS
#define SCATTER "mm_reduce_scatter" FLOATS
#define REDUCE_INT8 REDUCE INT8 "dequant_scale=bfloat16[512] "
#define COMM_SCALES "comm_quant_scale_1=bfloat16[512] comm_quant_scale_2=bfloat16[512] "
#define AIV "comm_mode=aiv "
#define AIV_INT8 AIV INT8 "x2_scale=float32[512] "
#define ON_950 "soc=ascend950 "
#define CCU ON_950 "comm_mode=ccu "

/* A row's condition starts with its part and its sum. */
static void expect_row(const char *call, const char *names)
{
    sample *parsed = parse_call(call);
    const ascq_call planned = sample_call(parsed);
    ascq_plan plan;
    ascq_error error;
    if (ascq_plan_call(&planned, &parsed->options, &plan, &error) != ASCQ_OK)
        fail_msg("%s\n    %s", call, error.message);
    const char *condition = ascq_op_key(parsed->op, plan.key_row)->condition;
    if (plan.key != ASCQ_ANY_KEY || strncmp(condition, names, strlen(names)) != 0)
        fail_msg("%s\n    takes %s, not %s", call, condition, names);
    sample_free(parsed);
}

TEST(the_all_reduce_is_late_and_wide_only_on_the_950)
{
    expect_row(REDUCE, "cube, hccl");
    expect_row(REDUCE_INT8, "standalone, hccl");
    expect_row(REDUCE ON_950, "late, wide");
    expect_row(REDUCE CCU "ranks=8", "late, wide");
    expect_row(REDUCE ON_950 "ranks=2", "late, hccl");
    expect_row(REDUCE ON_950 "ranks=16", "late, hccl");
    expect_row(REDUCE_INT8 COMM_SCALES, "standalone, int8");
    expect_row(REDUCE_INT8 COMM_SCALES ON_950, "standalone, int8");
}

TEST(a_long_int8_product_on_8_ranks_leaves_the_sum_to_hccl_with_ccu)
{
#define LONG REDUCE_INT8 CCU "ranks=8 x1=int8[8,4608] x2=int8[4608,512] "
    expect_row(LONG, "standalone, hccl");
    expect_row(LONG "x1=int8[8,4607] x2=int8[4607,512]", "standalone, wide");
    expect_row(LONG "ranks=4", "standalone, wide");
    expect_row(LONG "comm_mode=ai_cpu", "standalone, wide");
}

TEST(the_scatter_adds_by_its_mode_chip_and_size)
{
#define WIDE_N "x2=float16[256,513] "
    expect_row(SCATTER WIDE_N, "cube, hccl");
    expect_row(SCATTER ON_950, "cube, hccl");
    expect_row(SCATTER CCU, "cube, wide");
    expect_row(SCATTER CCU "ranks=2", "cube, hccl");
    expect_row(SCATTER AIV, "cube, owner");
    expect_row(SCATTER AIV WIDE_N "x1=float16[2048,256]", "cube, zeroed");
    expect_row(SCATTER AIV WIDE_N "x1=float16[2052,256]", "cube, owner");
    expect_row(SCATTER AIV WIDE_N "soc=ascend910_93", "cube, owner");
    expect_row(SCATTER AIV "x1=float16[2048,256] x2=float16[256,46079]", "cube, zeroed");
    expect_row(SCATTER AIV "x1=float16[2048,256] x2=float16[256,46080]", "cube, owner");
    expect_row(SCATTER AIV_INT8 "x2=int8[256,513] x2_scale=float32[513]", "vector, owner");
    expect_row(SCATTER AIV_INT8 "x2_scale=int64[512]", "twice, owner");
}

TEST(the_gather_takes_its_part_from_the_scale)
{
    expect_row(GATHER CCU, "cube");
    expect_row(GATHER AIV_INT8, "vector");
    expect_row(GATHER AIV_INT8 "x2_scale=int64[1,512]", "twice");
    expect_key(GATHER AIV, ASCQ_ANY_KEY, "AllGatherMatmulAIVMode");
    expect_key(GATHER, ASCQ_ANY_KEY, "AllGatherMatmulFullMesh");
}

TEST(y_has_the_collectives_rows_and_the_scales_dtype)
{
    expect_shapes(REDUCE "x1=float16[2,3,256]", "float16[2,3,512]");
    expect_shapes(REDUCE_INT8, "bfloat16[8,512]");
    expect_shapes(REDUCE_INT8 "dequant_scale=uint64[1]", "float16[8,512]");
    expect_shapes(REDUCE_INT8 "dequant_scale=float32[1,512] pertoken_scale=float32[8]",
                  "float16[8,512]");
    expect_shapes(SCATTER AIV_INT8, "bfloat16[2,512]");
    expect_shapes(SCATTER AIV_INT8 "y_dtype=float16", "float16[2,512]");
    expect_shapes(GATHER AIV_INT8 "x2_scale=int64[512]", "float16[32,512] int8[32,256]");
    expect_shapes(GATHER "is_gather_out=false is_trans_b=true x2=float16[7,256]", "float16[32,7]");
}

TEST(twice_ignores_its_bias_without_token_scales)
{
#define TWICE SCATTER AIV_INT8 "x2_scale=int64[512] bias=float32[512] "
    expect_ignored(TWICE, "bias accumulate");
    expect_ignored(TWICE "x1_scale=float32[8]", "accumulate");
}

TEST(attributes_that_no_kernel_has_are_refused)
{
    expect_refusal(REDUCE "is_trans_a=true", "is_trans_a is true");
    expect_refusal(SCATTER "comm_turn=1", "comm_turn is 1");
    expect_refusal(GATHER "gather_index=1", "gather_index is 1");
    expect_refusal(GATHER AIV "is_gather_out=false", "is_gather_out is false");
    expect_refusal(REDUCE AIV, "comm_mode is aiv, but on ascend910b it must be ai_cpu");
    expect_refusal(GATHER "comm_mode=ccu", "must be ai_cpu or aiv");
    expect_refusal(SCATTER ON_950 AIV, "must be ai_cpu or ccu");
    expect_refusal(REDUCE "y_dtype=bfloat16", "y_dtype is bfloat16");
    expect_refusal(SCATTER AIV_INT8 "y_dtype=float32", "y_dtype is float32");
    expect_refusal(SCATTER AIV_INT8 "x2_scale=int64[512] y_dtype=bfloat16", "y_dtype is bfloat16");
}

TEST(operands_must_fit_each_other_and_the_mode)
{
    expect_refusal(REDUCE "x2=bfloat16[256,512]", "x2 is bfloat16");
    expect_refusal(REDUCE "x2=float16[255,512]", "with K = 256");
    expect_refusal(GATHER "x1=float16[2,4,256]", "must be a matrix");
    expect_refusal(GATHER INT8 "x2_scale=float32[512]", "without comm_mode aiv");
    expect_refusal(SCATTER "x1=float16[6,256]", "M is 6, but it must be a multiple of the 4 ranks");
    expect_refusal(REDUCE "x2=float16[256,512]nz", "without int8 it must be ND");
    expect_refusal(GATHER "x2=float16[256,512]nz", "without comm_mode aiv it must be ND");
    expect_refusal(GATHER AIV "x2=float16[256,1]nz", "K and N must be above 1");
    expect_refusal(REDUCE "x1=float16[65536,32768,256]", "from 1 to 2^31 - 1");
}

TEST(scales_and_addends_must_fit_the_part)
{
    expect_refusal(REDUCE "pertoken_scale=float32[8]", "only int8 takes scales");
    expect_refusal(GATHER AIV "x1_scale=float32[8]", "only int8 takes scales");
    expect_refusal(REDUCE INT8, "dequant_scale is missing");
    expect_refusal(REDUCE_INT8 "dequant_scale=float32[512]", "without pertoken_scale");
    expect_refusal(REDUCE_INT8 "dequant_scale=int64[512] pertoken_scale=float32[8]",
                   "with pertoken_scale");
    expect_refusal(REDUCE_INT8 "dequant_scale=bfloat16[1,1]", "must be [1], [512] or [1, 512]");
    expect_refusal(REDUCE_INT8 "pertoken_scale=float32[8,1]", "must be [8]");
    expect_refusal(GATHER AIV_INT8 "x2_scale=uint64[512]", "x2_scale is uint64");
    expect_refusal(GATHER AIV_INT8 "x2_scale=float32[1]", "must be [512] or [1, 512]");
    expect_refusal(REDUCE_INT8 "bias=bfloat16[512]", "must be int32");
    expect_refusal(SCATTER "bias=float32[512]", "bias is float32");
    expect_refusal(GATHER AIV "bias=float16[512]", "the all-gather takes none");
    expect_refusal(REDUCE "x3=float16[1,8,512]", "must be float16 [8, 512]");
    expect_refusal(REDUCE_INT8 "comm_quant_scale_2=bfloat16[512]", "comm_quant_scale_1 is missing");
    expect_refusal(REDUCE_INT8 COMM_SCALES "comm_quant_scale_2=bfloat16[1,512]", "must be [512]");
}

TEST(what_is_left_out_is_refused_by_name)
{
    expect_refusal(REDUCE "x2=int8[256,512]", "weight-only quantization is not modelled");
    expect_refusal(REDUCE ON_950 "x1=float8_e4m3fn[8,256]", "fp8, hifloat8, MX and int4");
    expect_refusal(GATHER AIV_INT8 "x2=int4[256,512]", "int4 operands are not modelled");
    expect_refusal(REDUCE_INT8 ON_950 "x2=int8[256,512]nz", "on the 950 it must be ND");
    expect_refusal(REDUCE "x1=float16[0,256]", "empty tensors are not modelled");
    expect_refusal(REDUCE "soc=ascend310p", "soc is ascend310p");
}

TEST(the_hardware_limits_ranks_and_sizes)
{
    expect_limit(REDUCE "ranks=3", "power of two from 1 to 8");
    expect_limit(REDUCE "ranks=16", "ranks is 16");
    expect_limit(GATHER "ranks=1", "from 2 to 8");
    expect_limit(GATHER "soc=ascend910_93 ranks=64", "from 2 to 32");
    expect_limit(GATHER AIV "soc=ascend910_93 ranks=16", "from 2 to 8");
    expect_limit(REDUCE ON_950 "ranks=128", "from 1 to 64");
    expect_limit(REDUCE "soc=ascend910_93", "built only for");
    expect_limit(GATHER "x1=float16[8,255] x2=float16[255,8]", "K is 255");
    expect_limit(SCATTER "x1=float16[8,65535] x2=float16[65535,8]", "from 256 to 65534");
    expect_limit(REDUCE_INT8 "x2=int8[256,65536] dequant_scale=bfloat16[1]", "at most 65535");
    expect_shapes(REDUCE_INT8 "x2=int8[65536,256] is_trans_b=true dequant_scale=bfloat16[1]",
                  "bfloat16[8,65536]");
}

TEST(values_that_no_kernel_takes_are_refused_when_read)
{
#define TINY "mm_all_reduce ranks=2 x1=int8[1,1]{1} x2=int8[1,1]{1} "
    expect_refusal(TINY "dequant_scale=bfloat16[1]{1} comm_quant_scale_1=bfloat16[1]{1} "
                        "comm_quant_scale_2=bfloat16[1]{1|2}",
                   "comm_quant_scale_2 of rank 1 is not that of rank 0");
    expect_refusal(TINY "dequant_scale=uint64[1]{#3F800000|#103F800000}", "bit 36");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_all_reduce_is_late_and_wide_only_on_the_950),
        cmocka_unit_test(a_long_int8_product_on_8_ranks_leaves_the_sum_to_hccl_with_ccu),
        cmocka_unit_test(the_scatter_adds_by_its_mode_chip_and_size),
        cmocka_unit_test(the_gather_takes_its_part_from_the_scale),
        cmocka_unit_test(y_has_the_collectives_rows_and_the_scales_dtype),
        cmocka_unit_test(twice_ignores_its_bias_without_token_scales),
        cmocka_unit_test(attributes_that_no_kernel_has_are_refused),
        cmocka_unit_test(operands_must_fit_each_other_and_the_mode),
        cmocka_unit_test(scales_and_addends_must_fit_the_part),
        cmocka_unit_test(what_is_left_out_is_refused_by_name),
        cmocka_unit_test(the_hardware_limits_ranks_and_sizes),
        cmocka_unit_test(values_that_no_kernel_takes_are_refused_when_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
