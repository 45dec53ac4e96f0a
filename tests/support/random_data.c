#include "support/random.h"

#include "core/tensor.h"
#include "formats/element.h"
#include "formats/packed_scale.h"

typedef enum {
    BELL,
    GRID,
    POWERS,
    WIDE,
    TINY,
    ANY_BITS
} style;

static float bell(rng *rng)
{
    const uint64_t bits = roll(rng);
    const int sum = (int)(bits & 0xFFFFF) + (int)(bits >> 20 & 0xFFFFF) + (int)(bits >> 44);
    return (float)(sum - 0x180000) * 0x1p-19f;
}

static uint32_t special_code(rng *rng, const format *target)
{
    const uint32_t codes[] = {
        0, 1, target->largest, target->infinity, target->nan, target->nan | 1};
    const uint32_t sign = one_in(rng, 2) ? BIT(target->bits - 1) : 0;
    return codes[roll(rng) % COUNT_OF(codes)] | sign;
}

static uint32_t styled_code(rng *rng, const format *target, style style, int exponent)
{
    const uint32_t sign = BIT(target->bits - 1);
    float value = 0.0f;
    switch (style) {
    case BELL:
        value = bell(rng) * power_of_two(exponent);
        break;
    case GRID:
        value = (float)roll_between(rng, -32, 32) * 0.5f;
        break;
    case POWERS:
        value = power_of_two(roll_between(rng, -2, 2));
        break;
    case WIDE:
        value = bell(rng);
        value *= power_of_two(roll_between(rng, -26, 14));
        break;
    case TINY:
        return (uint32_t)roll(rng) & (sign | (BIT(target->fraction_bits + 1) - 1));
    case ANY_BITS:
        return (uint32_t)roll(rng) & (sign | (sign - 1));
    }
    return encode(target, value, ASCQ_ROUND, true);
}

/* Any offset, either signedness, and junk in the bits that do not matter; but no shift mode. */
static void fill_with_words(rng *rng, const ascq_tensor *tensor, int exponent)
{
    const style style = PICK(rng, BELL, BELL, BELL, POWERS, WIDE, ANY_BITS);
    for (size_t i = 0; i < element_count(tensor); i++) {
        const uint32_t scale = styled_code(rng, format_of(ASCQ_FLOAT32), style, exponent - 6);
        store_uint64(tensor->data, i, (roll(rng) << 32 & ~PACKED_SHIFT_MODE) | scale);
    }
}

void fill_randomly(rng *rng, const ascq_tensor *tensor, int exponent)
{
    if (!format_of(tensor->dtype)) {
        fill_with_words(rng, tensor, exponent);
        return;
    }
    const format *target = format_of(tensor->dtype);
    const style style =
        PICK(rng, BELL, BELL, BELL, BELL, BELL, GRID, GRID, POWERS, WIDE, TINY, ANY_BITS);
    const size_t count = storage_bytes(tensor) * 8 / (size_t)target->bits;
    const int special_every = PICK(rng, 0, 0, 0, 0, 20, (int)count / 2 + 2);
    const bool has_zero_runs = one_in(rng, 5);
    exponent += one_in(rng, 4) ? roll_between(rng, -12, 12) : 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t code = styled_code(rng, target, style, exponent);
        if (special_every && one_in(rng, special_every))
            code = special_code(rng, target);
        store_code(tensor->data, target->bits, i, has_zero_runs && i / 300 % 2 ? 0 : code);
    }
}
