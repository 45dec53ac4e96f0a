#include "support/random.h"

#include "core/tensor.h"
#include "formats/element.h"

typedef enum {
    BELL,
    GRID,
    POWERS,
    WIDE,
    TINY,
    ANY_BITS
} style;

static float bell(dice *dice)
{
    const uint64_t bits = roll(dice);
    const int sum = (int)(bits & 0xFFFFF) + (int)(bits >> 20 & 0xFFFFF) + (int)(bits >> 44);
    return (float)(sum - 0x180000) * 0x1p-19f;
}

static uint32_t special_code(dice *dice, const format *target)
{
    const uint32_t codes[] = {
        0, 1, target->largest, target->infinity, target->nan, target->nan | 1};
    const uint32_t sign = one_in(dice, 2) ? BIT(target->bits - 1) : 0;
    return codes[roll(dice) % COUNT_OF(codes)] | sign;
}

static uint32_t styled_code(dice *dice, const format *target, style style, int exponent)
{
    const uint32_t sign = BIT(target->bits - 1);
    float value = 0.0f;
    switch (style) {
    case BELL:
        value = bell(dice) * power_of_two(exponent);
        break;
    case GRID:
        value = (float)roll_between(dice, -32, 32) * 0.5f;
        break;
    case POWERS:
        value = power_of_two(roll_between(dice, -2, 2));
        break;
    case WIDE:
        value = bell(dice);
        value *= power_of_two(roll_between(dice, -26, 14));
        break;
    case TINY:
        return (uint32_t)roll(dice) & (sign | (BIT(target->fraction_bits + 1) - 1));
    case ANY_BITS:
        return (uint32_t)roll(dice) & (sign | (sign - 1));
    }
    return encode(target, value, ASCQ_ROUND, true);
}

void fill_randomly(dice *dice, const ascq_tensor *tensor, int exponent)
{
    const format *target = format_of(tensor->dtype);
    const style style =
        PICK(dice, BELL, BELL, BELL, BELL, BELL, GRID, GRID, POWERS, WIDE, TINY, ANY_BITS);
    const size_t count = storage_bytes(tensor) * 8 / (size_t)target->bits;
    const int special_every = PICK(dice, 0, 0, 0, 0, 20, (int)count / 2 + 2);
    const bool has_zero_runs = one_in(dice, 5);
    exponent += one_in(dice, 4) ? roll_between(dice, -12, 12) : 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t code = styled_code(dice, target, style, exponent);
        if (special_every && one_in(dice, special_every))
            code = special_code(dice, target);
        store_code(tensor->data, target->bits, i, has_zero_runs && i / 300 % 2 ? 0 : code);
    }
}
