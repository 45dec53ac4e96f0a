/* The integer kernels, with and without dot products of bytes: int8, int4 and MXFP4. */
#include "formats/element.h"
#include "gemm/integers/kernel.h"
#include "support/random.h"
#include "support/testing.h"

#include <stdlib.h>

enum {
    UNTOUCHED = 0x5A
};

/* Lines of codes. Each buffer has its exact size, so that a sanitizer sees any read past it. */
typedef struct {
    size_t lines;
    size_t depth;
    uint8_t *codes;  /* [lines, depth], a byte each. */
    uint8_t *scales; /* [lines, blocks] */
    size_t blocks;
    code_matrix matrix; /* The same as stored, with lines for rows. */
} operand;

typedef struct {
    bool across_depth;
    bool is_nz;
    size_t first_line;
    size_t first_k;
} layout;

static operand new_operand(ascq_dtype dtype, size_t lines, size_t depth, rng *rng)
{
    const size_t blocks = ceil_div(depth, MX_BLOCK);
    const operand made = {lines,
                          depth,
                          malloc(lines * depth),
                          malloc(lines * blocks),
                          blocks,
                          .matrix = {.dtype = dtype}};
    for (size_t i = 0; i < lines * depth; i++)
        made.codes[i] = roll(rng) & (dtype == ASCQ_INT8 ? 255 : 15);
    for (size_t i = 0; i < lines; i++) {
        const int least = one_in(rng, 4) ? PICK(rng, 0, 50, 251) : roll_between(rng, 110, 140);
        for (size_t j = 0; j < blocks; j++)
            made.scales[i * blocks + j] = (uint8_t)(least + roll_between(rng, 0, 3));
    }
    return made;
}

static void *filled(size_t bytes, int byte)
{
    return memset(malloc(max_size(bytes, 1)), byte, bytes);
}

static void store_scales(operand *own, layout at)
{
    const size_t lines = at.first_line + own->lines;
    const size_t pairs = ceil_div(at.first_k + own->depth, 2 * (size_t)MX_BLOCK);
    uint8_t *codes = filled(lines * pairs * 2, MX_NAN_CODE);
    const depth_scales scales = {codes, at.across_depth ? 2 : 2 * pairs,
                                 at.across_depth ? 2 * lines : 2, .lines_are_rows = true};
    for (size_t i = 0; i < own->lines; i++)
        for (size_t j = 0; j < own->blocks; j++) {
            const size_t block = at.first_k / MX_BLOCK + j;
            codes[(at.first_line + i) * scales.line_stride + block / 2 * scales.pair_stride +
                  block % 2] = own->scales[i * own->blocks + j];
        }
    own->matrix.scales = scales;
}

/* As the last lines and the last depth of a tensor, whose other bytes are not zero. */
static void store(operand *own, layout at)
{
    const size_t per_byte = own->matrix.dtype == ASCQ_INT8 ? 1 : 2;
    const size_t sides[2] = {at.first_line + own->lines, at.first_k + own->depth};
    const size_t rows = sides[at.across_depth];
    const size_t columns = round_up(sides[!at.across_depth], per_byte);
    const size_t strip = at.is_nz ? 32 * per_byte : columns;
    const size_t strip_rows = at.is_nz ? round_up(rows, 16) : rows;
    uint8_t *data = filled(round_up(columns, strip) * strip_rows / per_byte, 0x77);
    for (size_t i = 0; i < own->lines; i++)
        for (size_t k = 0; k < own->depth; k++) {
            const size_t place[2] = {at.first_line + i, at.first_k + k};
            const size_t column = place[!at.across_depth];
            const size_t index =
                (column / strip * strip_rows + place[at.across_depth]) * strip + column % strip;
            const unsigned shift = index % per_byte * 4;
            const unsigned kept = per_byte == 1 ? 0 : data[index / 2] & 0xF0U >> shift;
            data[index / per_byte] = (uint8_t)(kept | own->codes[i * own->depth + k] << shift);
        }
    const ascq_tensor tensor = {.data = data,
                                .dtype = own->matrix.dtype,
                                .ndim = 2,
                                .shape = {(int64_t)rows, (int64_t)columns}};
    const code_matrix stored = stored_matrix(&tensor, 0, at.is_nz ? strip : 0);
    own->matrix = matrix_from(at.across_depth ? matrix_transposed(stored) : stored, at.first_line,
                              at.first_k);
    if (tensor.dtype == ASCQ_FLOAT4_E2M1)
        store_scales(own, at);
}

static void free_operand(const operand *own)
{
    free(own->codes);
    free(own->scales);
    free((void *)own->matrix.data);
    free((void *)own->matrix.scales.codes);
}

static layout random_layout(rng *rng, bool has_scales)
{
    return (layout){
        one_in(rng, 2), one_in(rng, 2), (size_t)PICK(rng, 0, 0, 0, 1, 2, 16, 48, 67),
        (size_t)(has_scales ? PICK(rng, 0, 0, 32, 64, 96) : PICK(rng, 0, 0, 0, 1, 6, 16, 48))};
}

static matmul product_of(const operand *a, const operand *b)
{
    return (matmul){a->matrix, matrix_transposed(b->matrix),
                    a->lines,  b->lines,
                    a->depth,  .result = a->matrix.scales.codes ? ASCQ_FLOAT32 : ASCQ_INT32};
}

static int integer_of(const operand *own, size_t index)
{
    const int half = own->matrix.dtype == ASCQ_INT8 ? 128 : 8;
    return own->codes[index] - (own->codes[index] >= half ? 2 * half : 0);
}

static uint32_t *plain_product(const operand *a, const operand *b)
{
    uint32_t *sums = malloc(a->lines * b->lines * sizeof *sums);
    for (size_t i = 0; i < a->lines * b->lines; i++) {
        const size_t row = i / b->lines * a->depth;
        const size_t column = i % b->lines * a->depth;
        int64_t sum = 0;
        for (size_t k = 0; k < a->depth; k++)
            sum += (int64_t)integer_of(a, row + k) * integer_of(b, column + k);
        sums[i] = (uint32_t)sum;
    }
    return sums;
}

static uint32_t *reference_product(const matmul *product)
{
    uint32_t *codes = malloc(product->rows * product->columns * sizeof *codes);
    for (size_t i = 0; i < product->rows * product->columns; i++)
        codes[i] = encode(format_of(product->result),
                          exact_element(product, i / product->columns, i % product->columns),
                          ASCQ_RINT, false);
    return codes;
}

/* `out` has one more column, which must stay as it was. No `expected` means that all must. */
static void assert_output(const matmul *product, void *out, const uint32_t *expected)
{
    const int bits = format_of(product->result)->bits;
    const uint32_t untouched = UNTOUCHED * UINT32_C(0x01010101) >> (32 - bits);
    for (size_t i = 0; i < product->rows; i++)
        for (size_t j = 0; j <= product->columns; j++) {
            const uint32_t got = load_code(out, bits, i * (product->columns + 1) + j);
            const uint32_t wanted =
                expected && j < product->columns ? expected[i * product->columns + j] : untouched;
            if (got != wanted)
                fail_msg("%zu x %zu x %zu: [%zu, %zu] is %#x, not %#x", product->rows,
                         product->depth, product->columns, i, j, got, wanted);
        }
    free(out);
}

static void *new_output(const matmul *product)
{
    return filled(product->rows * (product->columns + 1) * sizeof(uint32_t), UNTOUCHED);
}

/* Every kernel that the CPU has gives `expected`, or declines if that is NULL. */
static void assert_kernels(const matmul *tile, const uint32_t *expected)
{
    static integer_kernel *const kernels[2][ISA_COUNT] = {{TUNED_ENTRIES(multiply_integers)},
                                                          {DOTS_ENTRIES(multiply_integers)}};
    arena counter = {0};
    take_integer_memory(&counter, tile->rows, tile->columns, tile->depth);
    assert_true(counter.used <=
                matmul_scratch_bytes(tile->a.dtype, tile->rows, tile->columns, tile->depth));
    void *scratch = allocate(counter.used, NULL);
    for (ascq_isa isa = ASCQ_SCALAR; isa < (ascq_isa)ISA_COUNT; isa++)
        for (int dots = 0; kernels[0][isa] && cpu_has(isa) && dots <= cpu_has_byte_dots(isa);
             dots++) {
            void *out = new_output(tile);
            memset(scratch, 0xA5, counter.used);
            assert_int_equal(kernels[dots][isa](isa, tile, out, tile->columns + 1, scratch),
                             expected != NULL);
            assert_output(tile, out, expected);
        }
    free(scratch);
}

static void assert_runs(const matmul *product, ascq_isa first, const uint32_t *expected)
{
    for (ascq_isa isa = first; isa < (ascq_isa)ISA_COUNT; isa++) {
        if (!cpu_has(isa))
            continue;
        void *out = new_output(product);
        assert_int_equal(
            matmul_run(&(runner){isa, .threads = 3}, product, out, product->columns + 1), ASCQ_OK);
        assert_output(product, out, expected);
    }
}

typedef struct {
    size_t rows;
    size_t depth;
    size_t columns;
} sizes;

static sizes random_sizes(rng *rng)
{
    return (sizes){
        (size_t)(one_in(rng, 8) ? roll_between(rng, FEW_ROWS, 70) : roll_between(rng, 1, 13)),
        (size_t)PICK(rng, 1, 3, 16, 31, 32, 50, 64, 97, 130, 273),
        (size_t)PICK(rng, 1, 5, 16, 32, 33, 64, 71, 130)};
}

static void assert_integers(sizes size, ascq_dtype a_dtype, ascq_dtype b_dtype, layout a_layout,
                            layout b_layout, rng *rng)
{
    operand a = new_operand(a_dtype, size.rows, size.depth, rng);
    operand b = new_operand(b_dtype, size.columns, size.depth, rng);
    store(&a, a_layout);
    store(&b, b_layout);
    const matmul product = product_of(&a, &b);
    uint32_t *expected = plain_product(&a, &b);
    const size_t work = size.rows * size.depth * size.columns;
    if (size.rows <= TILE_SIDE && size.columns <= THIN_TILE_COLUMNS)
        assert_kernels(&product, expected);
    assert_runs(&product, work < 20000 ? ASCQ_SCALAR : ASCQ_SCALAR + 1, expected);
    free(expected);
    free_operand(&a);
    free_operand(&b);
}

TEST(integers_give_the_plain_sum_in_every_layout_and_from_any_origin)
{
    rng rng = {1};
    for (int round = 0; round < 600; round++) {
        const sizes size = random_sizes(&rng);
        const layout a = random_layout(&rng, false);
        const layout b = random_layout(&rng, false);
        assert_integers(size, round % 2 ? ASCQ_INT8 : ASCQ_INT4,
                        round % 8 < 5 ? ASCQ_INT8 : ASCQ_INT4, a, b, &rng);
    }
}

TEST(integers_give_the_plain_sum_across_blocks_and_tiles)
{
    const sizes all[] = {{2, THIN_A_DEPTH + 300, 70},
                         {DIRECT_ROWS + 1, THIN_A_DEPTH + 20, 33},
                         {FEW_ROWS + 1, PACKED_B_DEPTH + 20, 33},
                         {FEW_ROWS + 1, 20, PACKED_B_COLUMNS + 70},
                         {1, 70, THIN_TILE_COLUMNS + 3},
                         {TILE_SIDE + 7, 9, 20}};
    rng rng = {2};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        for (size_t j = 0; j < 4; j++) {
            const ascq_dtype dtype = (i + j) % 3 ? ASCQ_INT8 : ASCQ_INT4;
            assert_integers(all[i], dtype, dtype, (layout){.across_depth = j % 3 == 0},
                            (layout){j % 2, .is_nz = j / 2}, &rng);
        }
}

/* A saturating multiply or sum would give another value for each of these. */
TEST(extreme_sums_pass_float32s_precision_and_wrap_at_32_bits)
{
    const struct {
        size_t depth;
        int a;
        int b;
        int32_t sum;
    } cases[] = {{64, -128, -128, 1048576},
                 {64, 127, -128, -1040384},
                 {1041, 127, 127, 16790289},
                 {131072, -128, -128, INT32_MIN},
                 {132105, -128, 127, 2147468416}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const size_t depth = cases[i].depth;
        void *a = filled(depth, cases[i].a);
        void *b = filled(depth * 2, cases[i].b);
        const matmul product = {strided_matrix(a, ASCQ_INT8, depth, 1),
                                strided_matrix(b, ASCQ_INT8, 1, depth),
                                1,
                                2,
                                depth,
                                .result = ASCQ_INT32};
        const uint32_t expected[2] = {(uint32_t)cases[i].sum, (uint32_t)cases[i].sum};
        assert_kernels(&product, expected);
        assert_runs(&product, ASCQ_SCALAR, expected);
        free(a);
        free(b);
    }
}

TEST(few_rows_stay_whole_and_a_small_product_stays_on_one_thread)
{
    const code_matrix bytes = strided_matrix(NULL, ASCQ_INT8, 1, 1);
    for (ascq_isa isa = ASCQ_SCALAR + 1; isa < (ascq_isa)ISA_COUNT; isa++) {
        if (!cpu_has(isa))
            continue;
        matmul product = {bytes, bytes, 1, 576, 576, .result = ASCQ_INT32};
        assert_int_equal(best_tile(isa, &product, 8).columns, 576);
        product = (matmul){bytes, bytes, 8, 4096, 7168, .result = ASCQ_INT32};
        assert_int_equal(best_tile(isa, &product, 8).rows, 8);
        assert_int_equal(best_tile(isa, &product, 8).columns, 512);
    }
    assert_true(matmul_scratch_bytes(ASCQ_INT8, SIZE_MAX, SIZE_MAX, SIZE_MAX) < 6 << 20);
}

static void assert_mxfp4(const matmul *product, bool fits_integers)
{
    uint32_t *expected = reference_product(product);
    assert_kernels(product, fits_integers ? expected : NULL);
    assert_runs(product, ASCQ_SCALAR + 1, expected);
    free(expected);
}

static void clear_some_blocks(const operand *own, rng *rng)
{
    for (size_t i = 0; i < own->lines * own->blocks; i++) {
        if (!one_in(rng, 5))
            continue;
        own->scales[i] = (uint8_t)PICK(rng, 0, 0, 127, 254);
        const size_t first = i % own->blocks * MX_BLOCK;
        for (size_t k = first; k < min_size(first + MX_BLOCK, own->depth); k++)
            own->codes[i / own->blocks * own->depth + k] &= 8;
    }
}

TEST(mxfp4_gives_the_exact_sum_whatever_the_scales_of_its_zeros)
{
    const sizes large[] = {{1, THIN_A_DEPTH + 70, 9},
                           {FEW_ROWS + 1, PACKED_B_DEPTH + 40, 3},
                           {FEW_ROWS + 1, 34, PACKED_B_COLUMNS + 3}};
    rng rng = {3};
    for (size_t round = 0; round < 60; round++) {
        const sizes size = round < COUNT_OF(large) ? large[round] : random_sizes(&rng);
        operand a = new_operand(ASCQ_FLOAT4_E2M1, size.rows, size.depth, &rng);
        operand b = new_operand(ASCQ_FLOAT4_E2M1, size.columns, size.depth, &rng);
        clear_some_blocks(&a, &rng);
        clear_some_blocks(&b, &rng);
        store(&a, random_layout(&rng, true));
        store(&b, random_layout(&rng, true));
        float *bias = malloc(size.columns * sizeof *bias);
        for (size_t j = 0; j < size.columns; j++)
            bias[j] = one_in(&rng, 8) ? (const float[]){-0.0f, INFINITY, -NAN}[j % 3]
                                      : bits_float((uint32_t)roll(&rng));
        matmul product = product_of(&a, &b);
        product.bias = round % 2 ? bias : NULL;
        product.result =
            (ascq_dtype)PICK(&rng, ASCQ_FLOAT32, ASCQ_FLOAT32, ASCQ_FLOAT16, ASCQ_BFLOAT16);
        product.b.scales.shift = PICK(&rng, 0, 0, -6);
        assert_mxfp4(&product, true);
        free(bias);
        free_operand(&a);
        free_operand(&b);
    }
}

/* One element of two blocks, with 6 in the first `count` places of each. */
static void assert_two_blocks(const uint8_t a_scales[2], const uint8_t b_scales[2],
                              const size_t counts[2], float bias, bool fits_integers,
                              float expected)
{
    uint8_t codes[MX_BLOCK] = {0};
    for (size_t k = 0; k < 2 * (size_t)MX_BLOCK; k++)
        codes[k / 2] |= k % MX_BLOCK < counts[k / MX_BLOCK] ? 7 << k % 2 * 4 : 0;
    code_matrix a = strided_matrix(codes, ASCQ_FLOAT4_E2M1, 2 * (size_t)MX_BLOCK, 1);
    code_matrix b = a;
    a.scales = (depth_scales){a_scales, 2, 2, .lines_are_rows = true};
    b.scales = (depth_scales){b_scales, 2, 2, .lines_are_rows = true};
    const matmul product = {
        a, matrix_transposed(b), 1, 1, 2 * (size_t)MX_BLOCK, ASCQ_FLOAT32, .bias = &bias};
    const float exact = exact_element(&product, 0, 0);
    assert_true(isnan(expected) ? isnan(exact) : exact == expected);
    assert_mxfp4(&product, fits_integers);
}

#define SCALES(first, second) ((const uint8_t[]){first, second})
#define COUNTS(first, second) ((const size_t[]){first, second})

TEST(mxfp4_leaves_the_integers_when_an_element_or_a_sum_would_not_fit)
{
    assert_two_blocks(SCALES(127, 138), SCALES(127, 127), COUNTS(32, 32), 0, true, 1152 * 2049);
    assert_two_blocks(SCALES(127, 139), SCALES(127, 127), COUNTS(32, 32), 0, false, 1152 * 4097);
    assert_two_blocks(SCALES(127, 127), SCALES(139, 127), COUNTS(32, 32), 0, false, 1152 * 4097);
    assert_two_blocks(SCALES(127, 136), SCALES(127, 136), COUNTS(32, 32), 0, true,
                      1152 * (0x1p18f + 1));
    assert_two_blocks(SCALES(127, 136), SCALES(127, 137), COUNTS(32, 32), 0, false,
                      1152 * (0x1p19f + 1));
}

TEST(a_nan_scale_counts_even_over_zeros)
{
    assert_two_blocks(SCALES(127, 255), SCALES(127, 127), COUNTS(32, 0), 0, false, NAN);
    assert_two_blocks(SCALES(127, 127), SCALES(254, 255), COUNTS(32, 0), 0, false, NAN);
}

/* Floats are 32 apart here, and the first block adds 144 or 432. */
TEST(a_tiny_bias_breaks_a_tie_of_mxfp4)
{
    const float below = 36 * 31 * 0x1p18f + 128;
    assert_two_blocks(SCALES(127, 136), SCALES(127, 136), COUNTS(4, 31), 0, true, below);
    assert_two_blocks(SCALES(127, 136), SCALES(127, 136), COUNTS(4, 31), 0x1p-100f, true,
                      below + 32);
    assert_two_blocks(SCALES(127, 136), SCALES(127, 136), COUNTS(12, 31), 0, true, below + 320);
    assert_two_blocks(SCALES(127, 136), SCALES(127, 136), COUNTS(12, 31), -0x1p-100f, true,
                      below + 288);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_give_the_plain_sum_in_every_layout_and_from_any_origin),
        cmocka_unit_test(integers_give_the_plain_sum_across_blocks_and_tiles),
        cmocka_unit_test(extreme_sums_pass_float32s_precision_and_wrap_at_32_bits),
        cmocka_unit_test(few_rows_stay_whole_and_a_small_product_stays_on_one_thread),
        cmocka_unit_test(mxfp4_gives_the_exact_sum_whatever_the_scales_of_its_zeros),
        cmocka_unit_test(mxfp4_leaves_the_integers_when_an_element_or_a_sum_would_not_fit),
        cmocka_unit_test(a_nan_scale_counts_even_over_zeros),
        cmocka_unit_test(a_tiny_bias_breaks_a_tie_of_mxfp4)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
