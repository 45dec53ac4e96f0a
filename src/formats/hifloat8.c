#include "formats/hifloat8.h"

#include "formats/format.h"

#include <stdlib.h>

/* Indexed by the number of exponent bits. Those are the exponent's sign, and then the bits of its
 * magnitude after the leading 1. The prefix 0000 is for the subnormals, 2^(code - 23). */
static const struct taper {
    uint32_t prefix;
    int fraction_bits;
} tapers[] = {{0x08, 3}, {0x10, 3}, {0x20, 3}, {0x40, 2}, {0x60, 1}};

static int exponent_bits(int exponent)
{
    return exponent ? 32 - __builtin_clz((unsigned)abs(exponent)) : 0;
}

float hifloat8_value(uint32_t code)
{
    if (code < tapers[0].prefix)
        return code ? power_of_two((int)code + HIFLOAT8_MIN_EXPONENT - 1) : 0.0f;
    int width = COUNT_OF(tapers) - 1;
    while (width > 0 && code < tapers[width].prefix)
        width--;
    const int fraction_bits = tapers[width].fraction_bits;
    const uint32_t field = (code - tapers[width].prefix) >> fraction_bits;
    const uint32_t top_bit = BIT(width) >> 1;
    const int exponent = field & top_bit ? -(int)field : (int)(field | top_bit);
    const uint32_t significand = BIT(fraction_bits) | (code & (BIT(fraction_bits) - 1));
    return (float)significand * power_of_two(exponent - fraction_bits);
}

float hifloat8_values[256];
uint8_t hifloat8_places[256];

/* Before the constructors of a program that links the library statically, which may call it. */
__attribute__((constructor(101))) static void fill_values(void)
{
    for (uint32_t code = 0; code < COUNT_OF(hifloat8_values); code++)
        hifloat8_values[code] = decode(format_of(ASCQ_HIFLOAT8), code);
    for (size_t code = 0; code < COUNT_OF(hifloat8_values); code++)
        for (size_t other = 0; other < COUNT_OF(hifloat8_values); other++)
            hifloat8_places[code] += hifloat8_values[other] < hifloat8_values[code];
}

uint32_t hifloat8_code(float magnitude)
{
    if (magnitude == 0.0f)
        return 0;
    const int exponent = (int)exponent_field(magnitude) - F32_BIAS;
    if (exponent < HIFLOAT8_MIN_NORMAL_EXPONENT)
        return (uint32_t)(exponent - HIFLOAT8_MIN_EXPONENT + 1);
    const int width = exponent_bits(exponent);
    const int fraction_bits = tapers[width].fraction_bits;
    const uint32_t field = exponent < 0 ? (uint32_t)-exponent : exponent - (BIT(width) >> 1);
    return tapers[width].prefix | field << fraction_bits |
           (float_bits(magnitude) & F32_FRACTION) >> (F32_FRACTION_BITS - fraction_bits);
}

int hifloat8_step_exponent(int exponent)
{
    if (exponent < HIFLOAT8_MIN_NORMAL_EXPONENT)
        return exponent < HIFLOAT8_MIN_EXPONENT ? HIFLOAT8_MIN_EXPONENT : exponent;
    return exponent - tapers[exponent_bits(exponent)].fraction_bits;
}
