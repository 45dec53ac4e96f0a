#include "gemm/exact_dot.h"

#include "formats/element.h"

/* A fixed-point number that holds any sum of 2^48 products. Limb i counts units of 2^(16 i). A
 * product adds less than 2^37 to one limb, so carries can wait for 2^24 of them. */
enum {
    LIMB_BITS = 16,
    LIMBS = 38,
    TERMS_BETWEEN_CARRIES = 1 << 24
};

typedef struct {
    int64_t limbs[LIMBS];
} accumulator;

static void propagate_carries(accumulator *sum)
{
    for (int i = 0; i + 1 < LIMBS; i++) {
        sum->limbs[i + 1] += sum->limbs[i] >> LIMB_BITS;
        sum->limbs[i] &= BIT(LIMB_BITS) - 1;
    }
}

/* The sum, whose unit is 2^unit_exponent, rounded to nearest even. */
static float round_sum(accumulator *sum, int unit_exponent)
{
    propagate_carries(sum);
    const bool negative = sum->limbs[LIMBS - 1] < 0;
    if (negative) {
        for (int i = 0; i < LIMBS; i++)
            sum->limbs[i] = -sum->limbs[i];
        propagate_carries(sum);
    }
    int top = LIMBS - 1;
    while (top > 2 && sum->limbs[top] == 0)
        top--;
    /* Three limbs are at least 33 bits, rounded to odd, so rounding them again is harmless. */
    int64_t head = 0;
    for (int i = top; i > top - 3; i--)
        head = head << LIMB_BITS | sum->limbs[i];
    for (int i = 0; i < top - 2; i++)
        head |= sum->limbs[i] != 0;
    const double unit = bits_double((uint64_t)(unit_exponent + (top - 2) * LIMB_BITS + 1023) << 52);
    return (float)((double)(negative ? -head : head) * unit);
}

/* A finite value is significand * 2^place times the format's smallest value. */
typedef struct {
    int64_t significand;
    uint32_t place;
} scaled_integer;

static scaled_integer split(const format *half, uint32_t code)
{
    const uint32_t exponent = (code & 0x7FFF) >> half->fraction_bits;
    const int64_t magnitude =
        (code & (BIT(half->fraction_bits) - 1)) | (exponent ? BIT(half->fraction_bits) : 0);
    return (scaled_integer){code & 0x8000 ? -magnitude : magnitude, exponent ? exponent - 1 : 0};
}

float exact_dot(const half_matrix *a, size_t row, const half_matrix *b, size_t column, size_t depth)
{
    const format *half = format_of(a->dtype);
    accumulator sum = {{0}};
    float not_finite = 0.0f;
    for (size_t k = 0; k < depth; k++) {
        const uint32_t left = load_code(a->data, 16, row * a->row_stride + k * a->column_stride);
        const uint32_t right =
            load_code(b->data, 16, k * b->row_stride + column * b->column_stride);
        if ((left & 0x7FFF) > half->largest || (right & 0x7FFF) > half->largest) {
            not_finite += decode(half, left) * decode(half, right);
            continue;
        }
        const scaled_integer x = split(half, left);
        const scaled_integer y = split(half, right);
        const uint32_t place = x.place + y.place;
        sum.limbs[place / LIMB_BITS] += x.significand * y.significand * BIT(place % LIMB_BITS);
        if ((k + 1) % TERMS_BETWEEN_CARRIES == 0)
            propagate_carries(&sum);
    }
    if (not_finite != 0.0f)
        return not_finite;
    return round_sum(&sum, 2 * (1 - half->bias - half->fraction_bits));
}
