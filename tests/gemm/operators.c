/* The tuned MC2 and flat_quant against their references, on shapes and data that reach each of
 * their shortcuts. */
#include "core/cpu.h"
#include "core/tensor.h"
#include "formats/element.h"
#include "gemm/matrices.h"
#include "support/sample.h"
#include "support/testing.h"

static const char *const dtypes[] = {"float16", "bfloat16"};

/* Frees the call. `words` and `kind` only describe it. */
static void assert_same_bits(sample *call, const char *words, matrix_kind kind)
{
    ascq_options options = call->options;
    options.isa = ASCQ_SCALAR;
    outcome *expected = sample_run(call, &options);
    if (expected->status != ASCQ_OK)
        fail_msg("%s: %s", words, expected->error.message);
    options.threads = 3;
    for (options.isa = ASCQ_NEON; options.isa <= ASCQ_AVX512; options.isa++) {
        if (!cpu_has(options.isa))
            continue;
        outcome *actual = sample_run(call, &options);
        const text difference = outcome_difference(expected, actual);
        if (*difference.chars)
            fail_msg("%s, %s, on %s: %s", words, matrix_kind_names[kind],
                     ascq_isa_name(options.isa), difference.chars);
        outcome_free(actual);
    }
    outcome_free(expected);
    sample_free(call);
}

/* Fills two row-major tensors as the operands of one product. One may be NULL. */
static void fill(const ascq_tensor *a, const ascq_tensor *b, matrix_kind kind, uint64_t seed)
{
    if (!a && !b)
        give_up("there is no tensor to fill");
    const size_t depth = a ? last_dim(a) : row_count(b);
    const size_t columns = b ? last_dim(b) : 0;
    const ascq_dtype dtype = (a ? a : b)->dtype;
    const matmul product = {strided_matrix(a ? a->data : NULL, dtype, depth, 1),
                            strided_matrix(b ? b->data : NULL, dtype, columns, 1),
                            .rows = a ? row_count(a) : 0, .columns = columns, .depth = depth};
    fill_operands(&product, kind, seed);
}

/* Rank r gets the a of seed r % a_kinds, and the b of seed r % b_kinds. */
static void check_mc2(const char *op, const char *more, int ranks, product_shape shape, int a_kinds,
                      int b_kinds)
{
    const char *dtype = dtypes[(a_kinds + b_kinds) % 2];
    text words = {""};
    text_append(&words, "%s %s ranks=%d a=%s[%zu,%zu]{0} b=%s[%zu,%zu]{0}", op, more, ranks, dtype,
                shape.rows, shape.depth, dtype, shape.depth, shape.columns);
    sample *call = parse_call(words.chars);
    for (int rank = 0; rank < ranks; rank++) {
        fill(&call->inputs[0][rank], NULL, HEAVY_TAILED, (uint64_t)(rank % a_kinds));
        fill(NULL, &call->inputs[1][rank], HEAVY_TAILED, (uint64_t)(rank % b_kinds));
    }
    assert_same_bits(call, words.chars, HEAVY_TAILED);
}

static const char *const collectives[] = {"matmul_all_reduce", "matmul_reduce_scatter",
                                          "all_gather_matmul"};

TEST(ranks_that_share_operands_get_the_references_bits)
{
    static const int kinds[][2] = {{1, 1}, {1, 5}, {5, 1}, {5, 2}, {4, 4}, {5, 5}};
    const product_shape shape = {.rows = 10, .columns = 75, .depth = 20};
    for (size_t op = 0; op < COUNT_OF(collectives); op++)
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            check_mc2(collectives[op], "", 5, shape, kinds[i][0], kinds[i][1]);
            check_mc2(collectives[op], "only_rank=3", 5, shape, kinds[i][0], kinds[i][1]);
        }
}

TEST(tiles_that_cut_across_bands_get_the_references_bits)
{
    for (size_t op = 0; op < COUNT_OF(collectives); op++) {
        check_mc2(collectives[op], "", 3, (product_shape){.rows = 1203, .columns = 9, .depth = 5},
                  3, 3);
        check_mc2(collectives[op], "", 2, (product_shape){.rows = 6, .columns = 1101, .depth = 5},
                  2, 2);
    }
    check_mc2(collectives[0], "", 2, (product_shape){.rows = 70, .columns = 170, .depth = 200}, 2,
              3);
}

static sample *flat_call(text *words, const char *more, const char *dtype, int tokens, int m, int n)
{
    text_append(
        words,
        "flat_quant %s x=%s[%d,%d,%d]{0} kronecker_p1=%s[%d,%d]{0} kronecker_p2=%s[%d,%d]{0}", more,
        dtype, tokens, m, n, dtype, m, m, dtype, n, n);
    return parse_call(words->chars);
}

static void check_flat_quant(const char *more, size_t variant, int tokens, int m, int n,
                             matrix_kind kind)
{
    text words = {""};
    sample *call = flat_call(&words, more, dtypes[variant % 2], tokens, m, n);
    fill(call->inputs[0], call->inputs[2], kind, variant);
    fill(call->inputs[1], NULL, variant / 2 % 2 ? kind : NORMAL, variant + 1);
    assert_same_bits(call, words.chars, kind);
}

static const char *const quantizers[] = {
    "dst_dtype=int4", "dst_dtype=float4_e2m1", "dst_dtype=int4 clip_ratio=0.7",
    "dst_dtype=float4_e2m1 dst_type_max=7", "dst_dtype=float4_e2m1 dst_type_max=9.5"};

TEST(flat_quant_gives_the_references_bits_on_every_kind_of_data)
{
    for (size_t i = 0; i < 8 * MATRIX_KINDS; i++)
        check_flat_quant(quantizers[i % COUNT_OF(quantizers)], i, 3, i % 3 ? 19 : 32,
                         i % 7 ? 26 : 16, i / 8);
}

TEST(flat_quant_gives_the_references_bits_at_a_models_sizes)
{
    for (size_t i = 0; i < 4; i++)
        check_flat_quant(quantizers[i / 2], i, 9, 64, 64, NORMAL);
    check_flat_quant(quantizers[0], 0, 1, 128, 128, NORMAL);
    check_flat_quant(quantizers[1], 1, 1, 40, 176, HEAVY_TAILED);
    check_flat_quant("soc=ascend910b", 0, 300, 1, 136, NORMAL);
}

/* With P2 the identity, the second product is the one that cancels, so its float32 sums are noise.
 */
TEST(flat_quant_is_exact_where_its_second_product_cancels)
{
    for (size_t i = 0; i < 16; i++) {
        const matrix_kind kind =
            (matrix_kind[]){CANCELLING, TIES, OPPOSED_SCALES, WIDE_CANCELLING}[i / 4];
        text words = {""};
        sample *call = flat_call(&words, quantizers[i / 2 % 2], dtypes[i % 2], 1, 37, 18);
        fill(call->inputs[1], call->inputs[0], kind, i);
        for (size_t j = 0; j < 18; j++)
            store_value(call->inputs[2], j * 19, 1.0f);
        assert_same_bits(call, words.chars, kind);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_share_operands_get_the_references_bits),
        cmocka_unit_test(tiles_that_cut_across_bands_get_the_references_bits),
        cmocka_unit_test(flat_quant_gives_the_references_bits_on_every_kind_of_data),
        cmocka_unit_test(flat_quant_gives_the_references_bits_at_a_models_sizes),
        cmocka_unit_test(flat_quant_is_exact_where_its_second_product_cancels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
