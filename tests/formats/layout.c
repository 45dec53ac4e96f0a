/* 4-bit packing and FRACTAL_NZ. */
#include "formats/element.h"
#include "support/expect.h"

TEST(the_even_element_takes_the_low_nibble)
{
    uint8_t packed[] = {0xFF, 0xFF, 0xFF, 0xAA};
    uint8_t codes[] = {0x01, 0xF2, 0x73, 0x0E, 0xFF, 0xAA};
    assert_int_equal(ascq_pack4(codes, 5, packed, NULL), ASCQ_OK);
    assert_memory_equal(packed, "\x21\xE3\x0F\xAA", 4);
    packed[2] = 0x7F;
    assert_int_equal(ascq_unpack4(packed, 5, codes, NULL), ASCQ_OK);
    assert_memory_equal(codes, "\x01\x02\x03\x0E\x0F\xAA", 6);
}

TEST(packing_refuses_missing_and_overlapping_buffers)
{
    uint8_t bytes[6] = {0};
    assert_int_equal(ascq_pack4(NULL, 0, NULL, NULL), ASCQ_OK);
    assert_int_equal(ascq_pack4(NULL, 2, bytes, NULL), ASCQ_INVALID);
    assert_int_equal(ascq_unpack4(bytes, 2, NULL, NULL), ASCQ_INVALID);
    assert_int_equal(ascq_pack4(bytes, 4, bytes + 3, NULL), ASCQ_INVALID);
    assert_int_equal(ascq_pack4(bytes, 4, bytes + 4, NULL), ASCQ_OK);
    assert_int_equal(ascq_unpack4(bytes, SIZE_MAX, bytes + 4, NULL), ASCQ_INVALID);
}

typedef struct {
    ascq_tensor nd;
    size_t width;
    size_t strips;
    size_t padded_rows;
} matrices;

/* Walks the storage in order, where the library walks the matrix. */
static void check_storage(const matrices *given, const void *storage)
{
    const int bits = ascq_dtype_bits(given->nd.dtype);
    const size_t rows = (size_t)given->nd.shape[1];
    const size_t columns = (size_t)given->nd.shape[2];
    size_t index = 0;
    for (size_t matrix = 0; matrix < (size_t)given->nd.shape[0]; matrix++)
        for (size_t strip = 0; strip < given->strips; strip++)
            for (size_t i = 0; i < given->padded_rows * given->width; i++, index++) {
                const size_t row = i / given->width;
                const size_t column = strip * given->width + i % given->width;
                const size_t source = (matrix * rows + row) * columns + column;
                assert_int_equal(
                    load_code(storage, bits, index),
                    row < rows && column < columns ? load_code(given->nd.data, bits, source) : 0);
            }
}

static void check_round_trip(rng *rng, sample *owner)
{
    const ascq_dtype dtype = PICK(rng, ASCQ_INT4, ASCQ_INT8, ASCQ_FLOAT16, ASCQ_FLOAT32);
    const size_t bits = (size_t)ascq_dtype_bits(dtype);
    const int strip = PICK(rng, 0, 0, 2, 16, 64);
    int64_t shape[3];
    for (int i = 0; i < 3; i++)
        shape[i] = roll_between(rng, 0, 3 + 35 * i);
    sample_add_input(owner, 0, ascq_tensor_of(dtype, 3, shape, NULL, 0));
    sample_add_input(owner, 1, owner->inputs[0][0]);
    matrices given = {.nd = owner->inputs[0][0],
                      .width = strip ? (size_t)strip : 256 / bits,
                      .padded_rows = round_up((size_t)shape[1], 16)};
    given.strips = ceil_div((size_t)shape[2], given.width);
    for (int64_t i = 0; i < ascq_tensor_count(&given.nd); i++)
        store_code(given.nd.data, (int)bits, i, (uint32_t)(roll(rng) >> (64 - bits)));

    ascq_tensor nz = given.nd;
    nz.layout = ASCQ_FRACTAL_NZ;
    assert_int_equal(ascq_nz_bytes(&nz, strip, &nz.bytes, NULL), ASCQ_OK);
    assert_int_equal(nz.bytes * 8,
                     shape[0] * given.strips * given.padded_rows * given.width * bits);
    nz.data = memset(pool_take(&owner->memory, nz.bytes), 0xA5, nz.bytes);
    assert_int_equal(ascq_convert_layout(&given.nd, &nz, strip, NULL), ASCQ_OK);
    check_storage(&given, nz.data);

    const ascq_tensor *back = owner->inputs[1];
    memset(back->data, 0xA5, back->bytes);
    assert_int_equal(ascq_convert_layout(&nz, back, strip, NULL), ASCQ_OK);
    assert_string_equal(tensor_difference(&given.nd, back).chars, "");
}

TEST(nz_stores_zero_padded_column_strips_and_converts_back)
{
    rng rng = {2};
    for (int round = 0; round < 200; round++) {
        sample *owner = sample_new(NULL, round);
        check_round_trip(&rng, owner);
        sample_free(owner);
    }
}

TEST(a_layout_conversion_refuses_tensors_that_do_not_match)
{
    static uint8_t bytes[1024];
    const ascq_tensor nd = ascq_matrix(ASCQ_INT4, 2, 2, bytes, 2);
    ascq_tensor nz = ascq_matrix(ASCQ_INT4, 2, 2, bytes + 2, 511);
    ascq_error error;
    assert_int_equal(ascq_convert_layout(&nd, &nz, 0, &error), ASCQ_INVALID);
    expect_message(&error, "differ in layout alone");
    nz.layout = ASCQ_FRACTAL_NZ;
    assert_int_equal(ascq_convert_layout(&nd, &nz, 0, &error), ASCQ_INVALID);
    expect_message(&error, "has 511 bytes");
    assert_int_equal(ascq_convert_layout(&nd, &nz, 3, &error), ASCQ_INVALID);
    expect_message(&error, "strip is 3");
    nz.data = bytes + 1;
    assert_int_equal(ascq_convert_layout(&nd, &nz, 2, &error), ASCQ_INVALID);
    expect_message(&error, "overlap");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_even_element_takes_the_low_nibble),
        cmocka_unit_test(packing_refuses_missing_and_overlapping_buffers),
        cmocka_unit_test(nz_stores_zero_padded_column_strips_and_converts_back),
        cmocka_unit_test(a_layout_conversion_refuses_tensors_that_do_not_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
