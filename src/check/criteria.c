/* The figures and the routing are those of ops-test-kit at commit 3675093, and for the names that
 * end in _v2 at commit 6fd9eb3. */
#include "check/criteria.h"

#include "core/options.h"
#include "formats/format.h"

/* The first are in the order of ascq_criterion. */
static const struct {
    const char *name;
    ascq_criterion criterion;
} names[] = {{"default", ASCQ_DEFAULT_CRITERION},       {"mixed", ASCQ_CRITERION_MIXED},
             {"close", ASCQ_CRITERION_CLOSE},           {"cosine", ASCQ_CRITERION_COSINE},
             {"binary", ASCQ_CRITERION_BINARY},         {"quant", ASCQ_CRITERION_QUANT},
             {"requant", ASCQ_CRITERION_REQUANT},       {"ulp", ASCQ_CRITERION_ULP},
             {"mixed_v2", ASCQ_CRITERION_MIXED_V2},     {"close_v2", ASCQ_CRITERION_CLOSE_V2},
             {"requant_v2", ASCQ_CRITERION_REQUANT_V2}, {"bin", ASCQ_CRITERION_BINARY},
             {"binary_equal", ASCQ_CRITERION_BINARY},   {"isclose", ASCQ_CRITERION_CLOSE},
             {"mix_tolerance", ASCQ_CRITERION_MIXED}};

#define TOLERANT_DTYPES (WIDE_FLOAT_DTYPES | FP8_DTYPES)

static const dtype_set suited_dtypes[] = {
    [ASCQ_CRITERION_MIXED] = TOLERANT_DTYPES,
    [ASCQ_CRITERION_CLOSE] = TOLERANT_DTYPES,
    [ASCQ_CRITERION_COSINE] = TOLERANT_DTYPES,
    [ASCQ_CRITERION_BINARY] = ALL_DTYPES,
    [ASCQ_CRITERION_QUANT] = DTYPE(ASCQ_INT4) | DTYPE(ASCQ_INT8),
    [ASCQ_CRITERION_REQUANT] = FP8_DTYPES | DTYPE(ASCQ_HIFLOAT8),
    [ASCQ_CRITERION_ULP] = ALL_DTYPES,
    [ASCQ_CRITERION_MIXED_V2] = TOLERANT_DTYPES,
    [ASCQ_CRITERION_CLOSE_V2] = TOLERANT_DTYPES,
    [ASCQ_CRITERION_REQUANT_V2] = TOLERANT_DTYPES | DTYPE(ASCQ_HIFLOAT8)};

enum {
    GROWING_LIMIT_ULPS = 32
};

static const struct mixed_row {
    double rtol;
    double atol;
    double max_error;
    double least_growing_limit;
} mixed_rows[] = {[ASCQ_FLOAT32] = {0x1p-10, 0x1p-16, 0.01, 0.01},
                  [ASCQ_FLOAT16] = {0x1p-9, 0x1p-9, 0.1, 0.1},
                  [ASCQ_BFLOAT16] = {0x1p-6, 0x1p-6, 1, 1},
                  [ASCQ_FLOAT8_E4M3FN] = {0x1p-2, 0x1p-4, 4, 1},
                  [ASCQ_FLOAT8_E5M2] = {0x1p-1, 0x1p-3, 8, 0.1}};

const char *ascq_criterion_name(ascq_criterion criterion)
{
    return (size_t)criterion < COUNT_OF(suited_dtypes) ? names[criterion].name : NULL;
}

ascq_status ascq_criterion_parse(const char *name, ascq_criterion *criterion, ascq_error *error)
{
    REQUIRE_POINTER(error, criterion);
    int index = 0;
    TRY(find_name(NAMES_IN(names, COUNT_OF(names)), "criterion", name, &index, error));
    *criterion = names[index].criterion;
    return ASCQ_OK;
}

static ascq_criterion criterion_for(ascq_criterion asked, ascq_dtype dtype)
{
    if (dtype_in(dtype, suited_dtypes[asked]))
        return asked;
    if (dtype_in(dtype, TOLERANT_DTYPES))
        return ASCQ_CRITERION_MIXED;
    if (dtype != ASCQ_HIFLOAT8)
        return ASCQ_CRITERION_BINARY;
    return asked >= ASCQ_CRITERION_MIXED_V2 ? ASCQ_CRITERION_REQUANT_V2 : ASCQ_CRITERION_REQUANT;
}

static bool is_mixed(ascq_criterion criterion)
{
    return criterion == ASCQ_CRITERION_MIXED || criterion == ASCQ_CRITERION_MIXED_V2;
}

static ascq_tolerance default_tolerance(ascq_criterion criterion, ascq_dtype dtype)
{
    ascq_tolerance tolerance = ASCQ_TOLERANCE_INIT;
    tolerance.criterion = criterion;
    if (is_mixed(criterion)) {
        tolerance.rtol = mixed_rows[dtype].rtol;
        tolerance.atol = mixed_rows[dtype].atol;
        tolerance.max_error = criterion == ASCQ_CRITERION_MIXED ? mixed_rows[dtype].max_error : -1;
        tolerance.ptol = 0.01;
    } else if (criterion == ASCQ_CRITERION_CLOSE || criterion == ASCQ_CRITERION_CLOSE_V2) {
        tolerance.rtol = dtype_in(dtype, HALF_DTYPES) ? 1e-3 : 1e-4;
        if (criterion == ASCQ_CRITERION_CLOSE_V2 && dtype_in(dtype, FP8_DTYPES))
            tolerance.rtol = mixed_rows[dtype].rtol;
        tolerance.ptol = tolerance.rtol;
        tolerance.atol = 1e-8;
    } else if (criterion == ASCQ_CRITERION_COSINE) {
        tolerance.rtol = 0.01;
    } else if (criterion == ASCQ_CRITERION_REQUANT_V2 && dtype_in(dtype, WIDE_FLOAT_DTYPES)) {
        tolerance.atol = 1;
        tolerance.ptol = 0;
    } else if (criterion == ASCQ_CRITERION_REQUANT || criterion == ASCQ_CRITERION_REQUANT_V2) {
        tolerance.ptol = 1e-3;
    } else {
        tolerance.ptol = 0;
        tolerance.max_ulps = criterion == ASCQ_CRITERION_ULP ? 0 : -1;
    }
    return tolerance;
}

static void override(double *figure, double given)
{
    if (*figure >= 0 && given >= 0)
        *figure = given;
}

ascq_status resolve_tolerance(const ascq_tolerance *given, ascq_dtype dtype, ascq_tolerance *used,
                              ascq_error *error)
{
    ascq_tolerance asked = ASCQ_TOLERANCE_INIT;
    TRY(overlay_struct("tolerance", given, &asked, sizeof asked, error));
    if (!ascq_criterion_name(asked.criterion))
        return refuse(error, "criterion is %d, but it must be an ascq_criterion",
                      (int)asked.criterion);
    if (isnan(asked.rtol) || isnan(asked.atol) || isnan(asked.max_error))
        return refuse(error, "rtol, atol or max_error is NaN, but each must be a number");
    if (!(asked.ptol <= 1))
        return refuse(error, "ptol is %s, but it is a share, and must be from 0 to 1",
                      float_text((float)asked.ptol).chars);
    *used = default_tolerance(criterion_for(asked.criterion, dtype), dtype);
    override(&used->rtol, asked.rtol);
    override(&used->atol, asked.atol);
    override(&used->ptol, asked.ptol);
    if (is_mixed(used->criterion) && asked.max_error >= 0)
        used->max_error = asked.max_error;
    if (used->max_ulps >= 0 && asked.max_ulps >= 0)
        used->max_ulps = asked.max_ulps;
    return ASCQ_OK;
}

double growing_error_limit(ascq_dtype dtype, float golden)
{
    const format *format = format_of(dtype);
    const double least = mixed_rows[dtype].least_growing_limit;
    /* Above e4m3fn's largest value lies a NaN, so NumPy finds no spacing there. */
    if (!isfinite(golden) ||
        (!format->infinity && fabsf(golden) == decode(format, format->largest)))
        return least;
    const int exponent = (int)exponent_field(golden) - F32_BIAS;
    const int binade = exponent > -format->bias ? exponent : 1 - format->bias;
    const double grown =
        GROWING_LIMIT_ULPS * (double)power_of_two(binade) / BIT(format->fraction_bits);
    return grown > least ? grown : least;
}

static float rounded(ascq_dtype dtype, float value)
{
    return dtype == ASCQ_FLOAT32 ? value : round_to(dtype, value);
}

/* NumPy computes both sides in the arrays' dtype, which TTK widens to float32 but in two cases. */
static bool is_near(const ascq_tolerance *used, ascq_dtype dtype, float actual, float golden)
{
    const bool stays = (used->criterion == ASCQ_CRITERION_CLOSE && dtype == ASCQ_FLOAT16) ||
                       (used->criterion == ASCQ_CRITERION_CLOSE_V2 && dtype_in(dtype, FP8_DTYPES));
    const ascq_dtype narrow = stays ? dtype : ASCQ_FLOAT32;
    const float relative = rounded(narrow, rounded(narrow, (float)used->rtol) * fabsf(golden));
    const float allowed = rounded(narrow, rounded(narrow, (float)used->atol) + relative);
    return isfinite(actual) && isfinite(golden) &&
           rounded(narrow, fabsf(actual - golden)) <= allowed;
}

/* TTK subtracts the codes as int8, where |-128| is -128: so it lets a wrong sign through. */
static bool is_next_code(uint32_t actual, uint32_t golden)
{
    const uint8_t step = (uint8_t)(actual - golden);
    return step == 1 || step == UINT8_MAX || step == 0x80;
}

/* Codes are read as int8. A wider float fails only if it is too far, which a NaN never is. */
static bool is_within_one(const ascq_tolerance *used, ascq_dtype dtype,
                          const compared_pair *element)
{
    if (dtype_in(dtype, WIDE_FLOAT_DTYPES))
        return !(rounded(dtype, fabsf(element->actual - element->golden)) > used->atol);
    const int step = (int8_t)element->actual_code - (int8_t)element->golden_code;
    return step == 1 || step == -1;
}

bool is_within(const ascq_tolerance *used, ascq_dtype dtype, const compared_pair *element)
{
    switch (used->criterion) {
    case ASCQ_CRITERION_MIXED:
    case ASCQ_CRITERION_MIXED_V2:
    case ASCQ_CRITERION_CLOSE:
    case ASCQ_CRITERION_CLOSE_V2:
        return is_near(used, dtype, element->actual, element->golden);
    case ASCQ_CRITERION_QUANT:
        return element->ulps <= 1;
    case ASCQ_CRITERION_REQUANT:
        return is_next_code(element->actual_code, element->golden_code);
    case ASCQ_CRITERION_REQUANT_V2:
        return is_within_one(used, dtype, element);
    case ASCQ_CRITERION_ULP:
        return element->ulps <= used->max_ulps && element->ulps != INT64_MAX;
    default:
        return used->criterion == ASCQ_CRITERION_COSINE;
    }
}

/* The shares are rounded as TTK rounds them, which decides a count that is just at the limit. */
bool meets_criterion(const ascq_comparison *comparison)
{
    const ascq_tolerance *used = &comparison->used;
    if (comparison->count == 0)
        return true;
    if (used->criterion == ASCQ_CRITERION_COSINE)
        return 1 - comparison->cosine <= used->rtol;
    const double matched =
        (double)(comparison->count - comparison->outside) / (double)comparison->count;
    if (is_mixed(used->criterion))
        return matched >= 1 - used->ptol && comparison->max_error <= used->max_error;
    return 1 - matched <= used->ptol;
}
