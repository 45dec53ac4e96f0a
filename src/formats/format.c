#include "formats/format.h"

#include "core/float_env.h"
#include "formats/hifloat8.h"

const char *const rounding_names[] = {"default", "rint", "round",  "floor", "ceil",
                                      "trunc",   "odd",  "hybrid", NULL};

static uint32_t sign_bit(const format *format)
{
    return BIT(format->bits - 1);
}

static uint32_t code_mask(const format *format)
{
    return UINT32_MAX >> (32 - format->bits);
}

static int64_t decode_integer(const format *format, uint32_t code)
{
    return code > format->max ? (int64_t)code - ((int64_t)1 << format->bits) : code;
}

static float decode_binary(const format *format, uint32_t magnitude)
{
    const int exponent = (int)(magnitude >> format->fraction_bits);
    const uint32_t fraction = magnitude & (BIT(format->fraction_bits) - 1);
    if (exponent == 0)
        return (float)fraction * power_of_two(1 - format->bias - format->fraction_bits);
    return bits_float((uint32_t)(exponent - format->bias + F32_BIAS) << F32_FRACTION_BITS |
                      fraction << (F32_FRACTION_BITS - format->fraction_bits));
}

float decode(const format *format, uint32_t code)
{
    if (format->kind == FORMAT_INTEGER)
        return (float)decode_integer(format, code);
    if (format->nan && code == format->nan)
        return bits_float(F32_NAN);
    if (format->kind == FORMAT_EXPONENT)
        return power_of_two((int)code - format->bias);

    const uint32_t magnitude = code & (sign_bit(format) - 1);
    float value;
    if (format->infinity && magnitude == format->infinity)
        value = INFINITY;
    else if (format->kind == FORMAT_TAPERED)
        value = hifloat8_value(magnitude);
    else if (magnitude > format->largest)
        return bits_float(F32_NAN);
    else
        value = decode_binary(format, magnitude);
    return code & sign_bit(format) ? -value : value;
}

/* A finite float32: its magnitude is significand * 2^(exponent - 23). */
typedef struct {
    bool negative;
    int exponent;
    uint32_t significand;
} unpacked;

static unpacked unpack(float value)
{
    const uint32_t bits = float_bits(value);
    const int field = (int)exponent_field(value);
    return (unpacked){bits >> 31, (field ? field : 1) - F32_BIAS,
                      (bits & F32_FRACTION) | (field ? BIT(F32_FRACTION_BITS) : 0)};
}

static bool rounds_away_when_inexact(ascq_rounding rounding, bool negative)
{
    return rounding == (negative ? ASCQ_FLOOR : ASCQ_CEIL);
}

/* The one routine that rounds: how many steps of 2^step_exponent the magnitude has. The step is
 * at least the value's last place. */
ALWAYS_INLINE uint32_t round_to_steps(unpacked value, int step_exponent, ascq_rounding rounding)
{
    const int distance = step_exponent - (value.exponent - F32_FRACTION_BITS);
    /* Past 32 bits, all that counts is that the rest is below half and not zero. */
    const uint64_t scaled = (uint64_t)value.significand << 32 >> (distance < 32 ? distance : 32);
    const uint32_t steps = (uint32_t)(scaled >> 32);
    const uint32_t rest = (uint32_t)scaled;
    const uint32_t half = BIT(31);

    switch (rounding) {
    case ASCQ_RINT:
        return steps + (rest > half - (steps & 1));
    case ASCQ_ROUND:
        return steps + (rest >= half);
    case ASCQ_ODD:
        return steps | (rest != 0);
    case ASCQ_HYBRID: /* The top of the rest, against the low bits of the input as a threshold. */
        return steps + (rest >> (32 - HIFLOAT8_HYBRID_BITS) >=
                        (value.significand & (BIT(HIFLOAT8_HYBRID_BITS) - 1)));
    default:
        return steps + (rest != 0 && rounds_away_when_inexact(rounding, value.negative));
    }
}

static uint32_t encode_overflow(const format *format, bool negative, bool saturate)
{
    const uint32_t sign = negative ? sign_bit(format) : 0;
    if (saturate || !format->nan)
        return sign | format->largest;
    return format->infinity ? sign | format->infinity : format->nan;
}

static uint32_t encode_binary(const format *format, unpacked value, ascq_rounding rounding,
                              bool saturate)
{
    const int lowest = 1 - format->bias;
    const int exponent = value.exponent > lowest ? value.exponent : lowest;
    /* The leading 1 of a normal value, and a carry from rounding, both raise the exponent field. */
    const uint32_t code = ((uint32_t)(exponent - lowest) << format->fraction_bits) +
                          round_to_steps(value, exponent - format->fraction_bits, rounding);
    if (code <= format->largest)
        return (value.negative ? sign_bit(format) : 0) | code;
    const bool may_overflow = rounding == ASCQ_RINT || rounding == ASCQ_ROUND ||
                              rounds_away_when_inexact(rounding, value.negative);
    return encode_overflow(format, value.negative, saturate || !may_overflow);
}

static uint32_t encode_tapered(const format *format, float number, ascq_rounding rounding,
                               bool saturate)
{
    const unpacked value = unpack(number);
    if (value.exponent < HIFLOAT8_MIN_EXPONENT - 1)
        return 0;
    if (fabsf(number) >= HIFLOAT8_OVERFLOW)
        return encode_overflow(format, value.negative, saturate);
    if (value.exponent > -HIFLOAT8_HYBRID_EXPONENT && value.exponent < HIFLOAT8_HYBRID_EXPONENT)
        rounding = ASCQ_ROUND;

    const int step = hifloat8_step_exponent(value.exponent);
    const uint32_t code =
        hifloat8_code((float)round_to_steps(value, step, rounding) * power_of_two(step));
    if (code == format->infinity)
        return encode_overflow(format, value.negative, saturate);
    return value.negative && code ? sign_bit(format) | code : code;
}

static uint32_t encode_integer(const format *format, float number, ascq_rounding rounding,
                               bool saturate)
{
    if (isnan(number))
        return 0;
    const unpacked value = unpack(number);
    /* From a shift of 32 on, the low bits are zero and the magnitude is out of every range. */
    const int shift = value.exponent - F32_FRACTION_BITS;
    int64_t integer = shift > 0 ? (int64_t)value.significand << (shift < 32 ? shift : 32)
                                : round_to_steps(value, 0, rounding);
    if (value.negative)
        integer = -integer;
    if (saturate || isinf(number))
        integer = integer < format->min   ? format->min
                  : integer > format->max ? format->max
                                          : integer;
    return (uint32_t)integer & code_mask(format);
}

uint32_t encode(const format *format, float value, ascq_rounding rounding, bool saturate)
{
    if (format->kind == FORMAT_INTEGER)
        return encode_integer(format, value, rounding, saturate);
    if (format->kind == FORMAT_EXPONENT)
        return exponent_field(value);
    if (format->dtype == ASCQ_FLOAT32)
        return isnan(value) ? F32_NAN : float_bits(value);
    if (isnan(value))
        return saturate ? 0 : format->nan;
    if (isinf(value))
        return encode_overflow(format, value < 0, saturate);
    if (format->kind == FORMAT_TAPERED)
        return encode_tapered(format, value, rounding, saturate);
    return encode_binary(format, unpack(value), rounding, saturate);
}

ascq_status resolve_rounding(const format *target, ascq_rounding *rounding, ascq_error *error)
{
    enum {
        DIRECTED = BIT(ASCQ_FLOOR) | BIT(ASCQ_CEIL) | BIT(ASCQ_TRUNC),
        NEAREST = BIT(ASCQ_RINT) | BIT(ASCQ_ROUND)
    };
    static const uint32_t modes_of_kind[] = {[FORMAT_BINARY] = NEAREST | DIRECTED | BIT(ASCQ_ODD),
                                             [FORMAT_TAPERED] = BIT(ASCQ_ROUND) | BIT(ASCQ_HYBRID),
                                             [FORMAT_EXPONENT] = BIT(ASCQ_TRUNC),
                                             [FORMAT_INTEGER] = NEAREST | DIRECTED};
    const uint32_t modes = modes_of_kind[target->kind];
    if (*rounding == ASCQ_DEFAULT_ROUNDING) /* Each kind's default is its first mode. */
        *rounding = (ascq_rounding)__builtin_ctz(modes);
    const bool known = (size_t)*rounding <= ASCQ_HYBRID;
    if (known && (modes & BIT(*rounding)))
        return ASCQ_OK;

    text allowed = {""};
    for (size_t mode = ASCQ_RINT, listed = 0; mode <= ASCQ_HYBRID; mode++)
        if (modes & BIT(mode))
            text_append_choice(&allowed, rounding_names[mode], listed++,
                               (size_t)__builtin_popcount(modes));
    return refuse(error, "round_mode is %s, but for %s it must be %s",
                  known ? rounding_names[*rounding] : "unknown", ascq_dtype_name(target->dtype),
                  allowed.chars);
}

double ascq_decode(ascq_dtype dtype, uint32_t code)
{
    const format *source = format_of(dtype);
    if (!source)
        return NAN;
    code &= code_mask(source);
    if (source->kind == FORMAT_INTEGER)
        return (double)decode_integer(source, code);
    fenv_t callers;
    enter_float_env(&callers);
    /* Volatile, or the compiler may widen a subnormal after flushing is back on. */
    volatile const double value = decode(source, code);
    leave_float_env(&callers);
    return value;
}

ascq_status ascq_encode(ascq_dtype dtype, float value, ascq_rounding rounding, bool saturate,
                        uint32_t *code, ascq_error *error)
{
    REQUIRE_POINTER(error, code);
    TRY(require_dtype("dtype", dtype, ALL_DTYPES & ~PACKED_DTYPES, "", error));
    TRY(resolve_rounding(format_of(dtype), &rounding, error));
    fenv_t callers;
    enter_float_env(&callers);
    *code = encode(format_of(dtype), value, rounding, saturate);
    leave_float_env(&callers);
    return ASCQ_OK;
}

static int64_t place_of(const format *format, uint32_t code)
{
    const uint32_t sign = sign_bit(format);
    if (format->kind == FORMAT_TAPERED)
        return hifloat8_places[code];
    if (format->kind == FORMAT_BINARY)
        return code & sign ? -(int64_t)(code ^ sign) : code;
    return format->kind == FORMAT_INTEGER ? decode_integer(format, code) : code;
}

int64_t ulps_between(const format *format, uint32_t a, uint32_t b)
{
    const int64_t steps = place_of(format, a) - place_of(format, b);
    return steps < 0 ? -steps : steps;
}
