/* Plans and values of the matmuls with a collective, worked out by hand. */
#include "support/expect.h"

#define OPERANDS " ranks=2 a=float16[4,256] b=float16[256,512] "
#define REDUCE "matmul_all_reduce" OPERANDS
#define GATHER "all_gather_matmul" OPERANDS
#define SCATTER "matmul_reduce_scatter" OPERANDS
#define PADDED SCATTER "padding=true "

TEST(the_key_is_the_launchers_type)
{
    expect_key(REDUCE, 0, "MatmulAllReduce");
    expect_key(GATHER "b=float16[256,8]", 1, "AllGatherMatmul");
    expect_key(GATHER "gather_output=true", 4, "AllGatherMatmulWithGatherResult");
    expect_key(SCATTER "b=float16[256,8]", 2, "MatmulReduceScatter");
    expect_refusal(GATHER "gather_output=true key=1", "key 1 cannot serve");
    expect_refusal(GATHER "key=4", "key 4 cannot serve");
}

TEST(padding_follows_the_stored_rows)
{
    expect_key(GATHER "padding=true a=float16[4,8] b=float16[8,256]", 1, "AllGatherMatmul");
    expect_key(GATHER "padding=true b=float16[256,128]", 5, "AllGatherMatmulPadding");
    expect_key(PADDED, 2, "MatmulReduceScatter");
    expect_key(PADDED "a=float16[4,8] b=float16[8,8]", 6, "MatmulReduceScatterPaddingAB");
    expect_key(PADDED "a=float16[256,4] trans_a=true", 7, "MatmulReduceScatterPaddingA");
    expect_key(PADDED "b=float16[256,65536]", 8, "MatmulReduceScatterPaddingB");
    expect_key(PADDED "b=float16[256,65280]", 2, "MatmulReduceScatter");
    expect_key(PADDED "b=float16[7,256] trans_b=true", 2, "MatmulReduceScatter");
    expect_refusal(PADDED "a=float16[4,8] b=float16[8,8] key=7", "key 7 cannot serve");
    expect_refusal(PADDED "a=float16[4,8] b=float16[8,8] key=8", "key 8 cannot serve");
}

TEST(key_3_asks_for_padding)
{
    expect_key(SCATTER "key=3 b=float16[256,8]", 8, "MatmulReduceScatterPaddingB");
    expect_key(SCATTER "key=3", 2, "MatmulReduceScatter");
    expect_refusal(GATHER "key=3", "key 3 cannot serve");
}

TEST(the_collective_sets_the_rows_of_c)
{
    expect_shapes(REDUCE, "float16[4,512]");
    expect_shapes(SCATTER, "float16[2,512]");
    expect_shapes(GATHER "gather_output=true", "float16[8,512] float16[8,256]");
    expect_shapes(GATHER "ranks=1024", "float16[4096,512]");
}

TEST(what_no_launcher_computes_is_refused)
{
    expect_refusal(REDUCE "padding=true", "no padded launcher");
    expect_refusal(REDUCE "gather_output=true", "gather_output is true");
    expect_refusal(GATHER "gather_output=true padding=true", "gather_output is true");
    expect_refusal(GATHER "a=float16[256,4] trans_a=true", "trans_a is true");
    expect_refusal(SCATTER "ranks=3", "M is 4, but it must be a multiple of the 3 ranks");
    expect_refusal(REDUCE "soc=ascend950", "soc is ascend950");
}

TEST(the_operands_must_be_matrices_that_fit)
{
    expect_refusal(REDUCE "a=float32[4,256]", "a is float32");
    expect_refusal(REDUCE "b=bfloat16[256,4]", "b is bfloat16");
    expect_refusal(REDUCE "a=float16[0,256]", "a is [0, 256]");
    expect_refusal(REDUCE "b=float16[256]", "b is [256]");
    expect_refusal(REDUCE "b=float16[255,4]", "[K, N] with K = 256");
    expect_refusal(REDUCE "trans_b=true", "[N, K] with K = 256");
    expect_refusal(REDUCE "ranks=0", "ranks is 0");
    expect_refusal(REDUCE "ranks=1025", "from 1 to 1024");
    expect_refusal(REDUCE "only_rank=2", "from 0 to 1");
}

#define PRODUCT "matmul_all_reduce a=float16[2,3]{1,2,3,4,5,6} b=float16[3,2]{1,0,0,1,1,1} "

TEST(a_transposed_operand_is_stored_transposed)
{
    expect_outputs(PRODUCT, "float16[2,2]{4,5,10,11}");
    expect_outputs(PRODUCT "trans_a=true a=float16[3,2]{1,4,2,5,3,6}", "float16[2,2]{4,5,10,11}");
    expect_outputs(PRODUCT "trans_b=true b=float16[2,3]{1,0,1,0,1,1}", "float16[2,2]{4,5,10,11}");
}

TEST(a_sum_is_exact_and_then_rounded_to_float32_and_to_the_dtype)
{
    expect_outputs("matmul_all_reduce a=bfloat16[1,3]{0x1p100,1,-0x1p100} b=bfloat16[3,1]{3*1}",
                   "bfloat16[1,1]{1}");
    /* float32 loses the last term of the first row, which leaves a tie. */
    expect_outputs("matmul_all_reduce a=float16[2,3]{2048,1,0x1p-14,2048,1,0x1p-12} "
                   "b=float16[3,1]{3*1}",
                   "float16[2,1]{2048,2050}");
    expect_outputs("matmul_all_reduce a=float16[3,2]{inf,-inf,-inf,1,-0,-0} b=float16[2,1]{1,1}",
                   "float16[3,1]{nan,-inf,0}");
}

#define PARTIALS " ranks=3 a=float16[3,1]{3*2048|3*1|3*0.5} b=float16[1,1]{1|1|2}"

TEST(ranks_add_in_the_16_bit_dtype_and_in_ring_order)
{
    expect_outputs("matmul_all_reduce" PARTIALS, "float16[3,1]{3*2048}");
    expect_outputs("matmul_reduce_scatter" PARTIALS, "float16[1,1]{2048|2050|2048}");
    expect_outputs("matmul_reduce_scatter ranks=2 a=float16[4,1]{1,2,3,4} b=float16[1,2]{1,2|4,8}",
                   "float16[2,2]{5,10,10,20|15,30,20,40}");
}

TEST(the_sum_starts_as_the_first_partial)
{
    expect_outputs("matmul_all_reduce ranks=2 a=float16[1,1]{-0x1p-24} b=float16[1,1]{0x1p-24}",
                   "float16[1,1]{-0}");
}

TEST(the_gather_stacks_every_a_bit_for_bit)
{
    expect_outputs("all_gather_matmul ranks=2 gather_output=true a=float16[2,1]{1,2|3,#FE01} "
                   "b=float16[1,2]{1,2|10,20}",
                   "float16[4,2]{1,2,2,4,3,6,nan,nan|10,20,20,40,30,60,nan,nan} "
                   "float16[4,1]{1,2,3,#FE01}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_key_is_the_launchers_type),
        cmocka_unit_test(padding_follows_the_stored_rows),
        cmocka_unit_test(key_3_asks_for_padding),
        cmocka_unit_test(the_collective_sets_the_rows_of_c),
        cmocka_unit_test(what_no_launcher_computes_is_refused),
        cmocka_unit_test(the_operands_must_be_matrices_that_fit),
        cmocka_unit_test(a_transposed_operand_is_stored_transposed),
        cmocka_unit_test(a_sum_is_exact_and_then_rounded_to_float32_and_to_the_dtype),
        cmocka_unit_test(ranks_add_in_the_16_bit_dtype_and_in_ring_order),
        cmocka_unit_test(the_sum_starts_as_the_first_partial),
        cmocka_unit_test(the_gather_stacks_every_a_bit_for_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
