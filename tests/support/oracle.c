#include "support/oracle.h"

#include "core/util.h"

#include <math.h>
#include <stdlib.h>

enum {
    NONE = -1,
    NAN_RANK = -1
};

typedef struct {
    double value;
    uint32_t code;
} rung;

typedef struct {
    ascq_dtype dtype;
    int bits;
    int fraction_bits;
    int bias;
    double largest;
    int64_t infinity;
    int64_t nan;
    /* The magnitudes in rising order, and one more: the next with an unbounded exponent. */
    rung *ladder;
    int64_t top; /* The index of that one. */
} definition;

static definition floats[] = {
    {ASCQ_FLOAT16, 16, 10, 15, 65504, 0x7C00, 0x7E00, NULL, 0},
    {ASCQ_BFLOAT16, 16, 7, 127, 0x1.FEp127, 0x7F80, 0x7FC0, NULL, 0},
    {ASCQ_FLOAT8_E5M2, 8, 2, 15, 57344, 0x7C, 0x7E, NULL, 0},
    {ASCQ_FLOAT8_E4M3FN, 8, 3, 7, 448, NONE, 0x7F, NULL, 0},
    {ASCQ_FLOAT4_E2M1, 4, 1, 1, 6, NONE, NONE, NULL, 0},
    {ASCQ_FLOAT4_E1M2, 4, 2, 1, 1.75, NONE, NONE, NULL, 0},
    {ASCQ_HIFLOAT8, 8, 0, 0, 32768, 0x6F, 0x80, NULL, 0},
};

typedef struct {
    ascq_dtype dtype;
    int bits;
    int64_t min;
    int64_t max;
} integer_type;

static const integer_type integers[] = {{ASCQ_INT4, 4, -8, 7},
                                        {ASCQ_INT8, 8, -128, 127},
                                        {ASCQ_UINT8, 8, 0, 255},
                                        {ASCQ_INT32, 32, -2147483648, 2147483647}};

static const definition *float_named(ascq_dtype dtype)
{
    for (size_t i = 0; i < COUNT_OF(floats); i++)
        if (floats[i].dtype == dtype)
            return &floats[i];
    return NULL;
}

static const integer_type *integer_named(ascq_dtype dtype)
{
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        if (integers[i].dtype == dtype)
            return &integers[i];
    return NULL;
}

static double hifloat8_magnitude(uint32_t code)
{
    if (code >> 3 == 0)
        return code ? ldexp(1, (int)code - 23) : 0;
    const int exponent_bits = code >> 5 ? 1 + (int)(code >> 5) : code >> 4 == 1;
    const int fraction_bits = exponent_bits > 2 ? 5 - exponent_bits : 3;
    int exponent = exponent_bits > 0;
    for (int bit = exponent_bits - 2; bit >= 0; bit--)
        exponent = 2 * exponent + (int)(code >> (fraction_bits + bit) & 1);
    if (exponent_bits && code >> (fraction_bits + exponent_bits - 1) & 1)
        exponent = -exponent;
    return ldexp(1 + ldexp(code % BIT(fraction_bits), -fraction_bits), exponent);
}

/* As if no code stood for infinity or NaN. */
static double magnitude_of(const definition *type, uint32_t code)
{
    if (type->dtype == ASCQ_HIFLOAT8)
        return hifloat8_magnitude(code);
    const int exponent = (int)(code >> type->fraction_bits);
    const double fraction = ldexp(code % BIT(type->fraction_bits), -type->fraction_bits);
    return exponent ? ldexp(1 + fraction, exponent - type->bias) : ldexp(fraction, 1 - type->bias);
}

static int by_value(const void *a, const void *b)
{
    const double difference = ((const rung *)a)->value - ((const rung *)b)->value;
    return (difference > 0) - (difference < 0);
}

__attribute__((constructor)) static void build_ladders(void)
{
    static rung rungs[2 * 0x8001 + 5 * 0x81];
    rung *unused = rungs;
    for (definition *type = floats; type < floats + COUNT_OF(floats); type++) {
        const uint32_t count = BIT(type->bits - 1) + (type->bits == 4);
        type->ladder = unused;
        unused += count;
        for (uint32_t code = 0; code < count; code++)
            type->ladder[code] = (rung){magnitude_of(type, code), code};
        if (type->dtype == ASCQ_HIFLOAT8) /* The others' codes rise with their values. */
            qsort(type->ladder, count, sizeof(rung), by_value);
        while (type->ladder[type->top].value <= type->largest)
            type->top++;
    }
}

double oracle_value(ascq_dtype dtype, uint32_t code)
{
    const integer_type *integer = integer_named(dtype);
    if (integer)
        return code > integer->max ? code - ldexp(1, integer->bits) : code;
    const definition *type = float_named(dtype);
    if (!type)
        return code == 0xFF ? NAN : ldexp(1, (int)code - 127);
    const uint32_t sign = BIT(type->bits - 1);
    double magnitude = magnitude_of(type, code % sign);
    if (magnitude > type->largest || code == type->nan)
        magnitude = code % sign == type->infinity ? INFINITY : NAN;
    return code & sign ? -magnitude : magnitude;
}

/* Whether a magnitude in [low, high) goes to high. */
static bool goes_up(ascq_rounding rounding, uint32_t bits, double low, double high, bool low_is_odd)
{
    const double magnitude = fabsf(bits_float(bits));
    const double midpoint = (low + high) / 2;
    const bool is_negative = bits >> 31;
    if (rounding == ASCQ_HYBRID && (magnitude < 0x1p-3 || magnitude >= 0x1p4))
        return magnitude >= 40960 ||
               (magnitude >= 0x1p-23 && (magnitude - low) / (high - low) * 16384 >= bits % 16384);
    if (magnitude == low)
        return false;
    switch (rounding) {
    case ASCQ_RINT:
        return magnitude > midpoint || (magnitude == midpoint && low_is_odd);
    case ASCQ_FLOOR:
        return is_negative;
    case ASCQ_CEIL:
        return !is_negative;
    case ASCQ_TRUNC:
        return false;
    case ASCQ_ODD:
        return !low_is_odd;
    default:
        return magnitude >= midpoint;
    }
}

/* One cast in two steps. The rank of a result never falls as the input's magnitude grows, except
 * under hybrid rounding; so equal ranks at two inputs settle all those between. */
typedef struct {
    cast_mode mode;
    const definition *real;
    const integer_type *integer;
} caster;

static int64_t float_rank(const caster *cast, uint32_t bits)
{
    const definition *type = cast->real;
    const ascq_rounding rounding = cast->mode.rounding;
    const double magnitude = fabsf(bits_float(bits));
    if (isinf(magnitude))
        return type->top;
    int64_t low = 0;
    for (int64_t high = type->top; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(type->ladder[middle].value <= magnitude ? &low : &high) = middle;
    }
    const rung *below = &type->ladder[low];
    if (rounding == ASCQ_ODD && low + 1 == type->top) /* A finite value never overflows. */
        return low;
    return low + goes_up(rounding, bits, below[0].value, below[1].value, below->code & 1);
}

static uint32_t float_code(const caster *cast, int64_t rank, bool is_negative)
{
    const definition *type = cast->real;
    const bool saturates = cast->mode.saturate || type->nan == NONE;
    const uint32_t sign = is_negative ? BIT(type->bits - 1) : 0;
    if (rank == NAN_RANK)
        return saturates ? 0 : (uint32_t)type->nan;
    if (rank == type->top && saturates)
        return sign | type->ladder[rank - 1].code;
    if (rank == type->top)
        return (uint32_t)(type->infinity == NONE ? type->nan : sign | type->infinity);
    return rank == 0 && type->dtype == ASCQ_HIFLOAT8 ? 0 : sign | type->ladder[rank].code;
}

static int64_t integer_rank(const caster *cast, uint32_t bits)
{
    const double magnitude = fabsf(bits_float(bits));
    /* From here on every float32 is out of range, and has only zeros in the low bits. */
    const int64_t beyond = INT64_C(1) << (cast->integer->bits + (cast->mode.saturate ? 0 : 23));
    if (magnitude >= (double)beyond)
        return isinf(magnitude) ? INT64_MAX : beyond;
    const int64_t low = (int64_t)magnitude;
    return low + goes_up(cast->mode.rounding, bits, (double)low, (double)(low + 1), low & 1);
}

static uint32_t integer_code(const caster *cast, int64_t rank, bool is_negative)
{
    const integer_type *type = cast->integer;
    int64_t value = rank == NAN_RANK ? 0 : is_negative ? -rank : rank;
    if (cast->mode.saturate || rank == INT64_MAX)
        value = value < type->min ? type->min : value > type->max ? type->max : value;
    return (uint32_t)(value & ((INT64_C(1) << type->bits) - 1));
}

static int64_t rank_of(const caster *cast, uint32_t bits)
{
    if (isnan(bits_float(bits)))
        return NAN_RANK;
    return cast->real ? float_rank(cast, bits) : integer_rank(cast, bits);
}

static uint32_t code_of(const caster *cast, int64_t rank, uint32_t bits)
{
    return (cast->real ? float_code : integer_code)(cast, rank, bits >> 31);
}

static bool is_monotonic_from(cast_mode mode, uint32_t bits)
{
    const float magnitude = fabsf(bits_float(bits));
    return mode.rounding != ASCQ_HYBRID || magnitude < 0x1p-23f || magnitude >= 0x1p16f;
}

/* How many patterns from `bits` on, at most `most`, have `rank`: by doubling, then by halving. */
static uint32_t run_length(const caster *cast, uint32_t bits, uint32_t most, int64_t rank)
{
    uint32_t length = 1;
    uint32_t step = 1;
    for (; length + step <= most && rank_of(cast, bits + length + step - 1) == rank; step *= 2)
        length += step;
    while (step /= 2)
        if (length + step <= most && rank_of(cast, bits + length + step - 1) == rank)
            length += step;
    return length;
}

static void unrounded_codes(ascq_dtype dtype, uint32_t first_bits, uint32_t count, uint32_t codes[])
{
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t bits = first_bits + i;
        codes[i] = dtype == ASCQ_FLOAT8_E8M0 ? bits >> 23 & 0xFF
                   : bits << 1 > 0xFF000000U ? 0x7FC00000
                                             : bits;
    }
}

void oracle_codes(cast_mode mode, uint32_t first_bits, uint32_t count, uint32_t codes[])
{
    const caster cast = {mode, float_named(mode.dtype), integer_named(mode.dtype)};
    if (!cast.real && !cast.integer) {
        unrounded_codes(mode.dtype, first_bits, count, codes);
        return;
    }
    const bool has_runs = is_monotonic_from(mode, first_bits);
    for (size_t done = 0; done < count;) {
        const uint32_t bits = first_bits + (uint32_t)done;
        const int64_t rank = rank_of(&cast, bits);
        const uint32_t code = code_of(&cast, rank, bits);
        const size_t end = done + (has_runs ? run_length(&cast, bits, count - done, rank) : 1);
        for (; done < end; done++)
            codes[done] = code;
    }
}

uint32_t oracle_code(cast_mode mode, uint32_t bits)
{
    uint32_t code = 0;
    oracle_codes(mode, bits, 1, &code);
    return code;
}

static bool has_rounding(ascq_dtype dtype, ascq_rounding rounding)
{
    if (dtype == ASCQ_HIFLOAT8)
        return rounding == ASCQ_ROUND || rounding == ASCQ_HYBRID;
    if (dtype == ASCQ_FLOAT8_E8M0)
        return rounding == ASCQ_TRUNC;
    return rounding != ASCQ_HYBRID && !(rounding == ASCQ_ODD && integer_named(dtype));
}

bool cast_mode_at(int index, cast_mode *mode)
{
    for (int i = 0; ascq_dtype_at(i) != ASCQ_NO_DTYPE; i++) {
        for (int rounding = ASCQ_RINT; rounding <= ASCQ_HYBRID; rounding++) {
            if (ascq_dtype_bits(ascq_dtype_at(i)) == 64 ||
                !has_rounding(ascq_dtype_at(i), rounding))
                continue;
            *mode = (cast_mode){ascq_dtype_at(i), rounding, index == 1};
            if (index < 2)
                return true;
            index -= 2;
        }
    }
    return false;
}
