#include "gemm/exact_dot.h"

/* A fixed-point number that holds any sum of 2^48 products. Limb i counts units of 2^(16 i). A
 * product adds less than 2^37 to one limb, so carries can wait for 2^24 of them. */
enum {
    LIMB_BITS = 16,
    LIMBS = 44,
    LEAST_EXPONENT = -162, /* Of a factor's last place: 2^-22 as a bfloat16, times 2^-133. */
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

/* A finite factor is significand * 2^(place + LEAST_EXPONENT). */
typedef struct {
    int64_t significand;
    int place;
    bool is_finite;
} scaled_integer;

ALWAYS_INLINE scaled_integer split(const format *binary, uint32_t code)
{
    const uint32_t sign = BIT(binary->bits - 1);
    const int exponent = (int)((code & (sign - 1)) >> binary->fraction_bits);
    const int64_t magnitude =
        (code & (BIT(binary->fraction_bits) - 1)) | (exponent ? BIT(binary->fraction_bits) : 0);
    return (scaled_integer){code & sign ? -magnitude : magnitude,
                            (exponent ? exponent : 1) - binary->bias - binary->fraction_bits -
                                LEAST_EXPONENT,
                            (code & (sign - 1)) <= binary->largest};
}

ALWAYS_INLINE scaled_integer factor_at(const code_matrix *matrix, size_t row, size_t column)
{
    const format *own = format_of(matrix->dtype);
    const uint32_t code = code_at(matrix, row, column);
    scaled_integer factor = own->kind == FORMAT_BINARY ? split(own, code)
                                                       : split(format_of(ASCQ_BFLOAT16),
                                                               float_bits(decode(own, code)) >> 16);
    const int scale = (int)scale_code_at(matrix, row, column);
    factor.place += factor.significand ? scale - F32_BIAS + matrix->scales.shift : 0;
    factor.is_finite &= scale != MX_NAN_CODE;
    return factor;
}

static void add_term(accumulator *sum, int64_t significand, unsigned place)
{
    sum->limbs[place / LIMB_BITS] += significand * BIT(place % LIMB_BITS);
}

float exact_dot(const code_matrix *a, size_t row, const code_matrix *b, size_t column, size_t depth,
                float bias)
{
    accumulator sum = {{0}};
    const scaled_integer start = split(format_of(ASCQ_FLOAT32), float_bits(bias));
    add_term(&sum, start.significand, start.place - LEAST_EXPONENT);
    double not_finite = start.is_finite ? 0.0 : bias;
    for (size_t k = 0; k < depth; k++) {
        const scaled_integer x = factor_at(a, row, k);
        const scaled_integer y = factor_at(b, k, column);
        if (x.is_finite && y.is_finite)
            add_term(&sum, x.significand * y.significand, x.place + y.place);
        else
            not_finite += scaled_value_at(a, row, k) * scaled_value_at(b, k, column);
        if ((k + 1) % TERMS_BETWEEN_CARRIES == 0)
            propagate_carries(&sum);
    }
    return not_finite != 0.0 ? (float)not_finite : round_sum(&sum, 2 * LEAST_EXPONENT);
}

ALWAYS_INLINE int32_t integer_at(const code_matrix *matrix, size_t row, size_t column)
{
    const size_t index = stored_index(matrix, row, column);
    return matrix->dtype == ASCQ_INT8 ? (int8_t)load_code(matrix->data, 8, index)
                                      : (int32_t)(load_code(matrix->data, 4, index) ^ 8) - 8;
}

int32_t integer_dot(const code_matrix *a, size_t row, const code_matrix *b, size_t column,
                    size_t depth)
{
    uint32_t sum = 0;
    for (size_t k = 0; k < depth; k++)
        sum += (uint32_t)(integer_at(a, row, k) * integer_at(b, k, column));
    return (int32_t)sum;
}
