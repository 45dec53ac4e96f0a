/* The scalar casts and exp against MPFR, on every 16-bit input and a seeded sample of the rest. */
#include "formats/exp.h"
#include "formats/format.h"
#include "proofs/mpfr_exp.h"
#include "support/oracle.h"
#include "support/random.h"
#include "support/testing.h"

#include <stdlib.h>

enum {
    HALF_CODES = 1 << 16,
    INPUTS = 3 * HALF_CODES,
    STRIDE = 8 * THINNING - 7
};

static float input_at(uint32_t index)
{
    if (index < 2 * HALF_CODES)
        return (float)oracle_value(index < HALF_CODES ? ASCQ_FLOAT16 : ASCQ_BFLOAT16,
                                   index % HALF_CODES);
    /* Half of these lie where the narrow formats have values. */
    const uint32_t bits = (uint32_t)roll(&(rng){index});
    return bits_float(index % 2 ? bits : (bits & 0x8FFFFFFF) + (108U << 23));
}

/* Rounds `value` to a multiple of 2^step. */
static double round_to_step(float value, int step, ascq_rounding rounding)
{
    static const mpfr_rnd_t modes[] = {
        [ASCQ_RINT] = MPFR_RNDN, [ASCQ_ROUND] = MPFR_RNDNA, [ASCQ_FLOOR] = MPFR_RNDD,
        [ASCQ_CEIL] = MPFR_RNDU, [ASCQ_TRUNC] = MPFR_RNDZ,  [ASCQ_ODD] = MPFR_RNDZ};
    MPFR_DECL_INIT(steps, 53);
    mpfr_set_d(steps, ldexp(value, -step), MPFR_RNDN);
    const bool is_inexact = mpfr_rint(steps, steps, modes[rounding]) != 0;
    double whole = mpfr_get_d(steps, MPFR_RNDN);
    if (rounding == ASCQ_ODD && is_inexact && (int64_t)whole % 2 == 0)
        whole += copysign(1, value);
    return ldexp(whole, step);
}

typedef struct {
    ascq_dtype dtype;
    int fraction_bits; /* For HiFloat8, the most. */
    int finest_step;
    double largest;
} grid;

static int step_at(const grid *grid, float value)
{
    const int exponent = value == 0 ? 0 : ilogbf(value);
    int fraction_bits = grid->fraction_bits;
    if (grid->dtype == ASCQ_HIFLOAT8)
        fraction_bits -= (abs(exponent) >= 4) + (abs(exponent) >= 8) + (exponent < -15);
    return exponent - fraction_bits > grid->finest_step ? exponent - fraction_bits
                                                        : grid->finest_step;
}

static void check_saturating_casts(const grid *grid, ascq_rounding rounding)
{
    const format *target = format_of(grid->dtype);
    const double lowest = target->kind == FORMAT_INTEGER ? -grid->largest - 1 : -grid->largest;
    for (uint32_t i = 0; i < INPUTS; i += STRIDE) {
        const float value = input_at(i);
        if (!isfinite(value))
            continue;
        const double rounded = round_to_step(value, step_at(grid, value), rounding);
        const double expected = fmax(lowest, fmin(rounded, grid->largest));
        const double actual = oracle_value(grid->dtype, encode(target, value, rounding, true));
        if (actual != expected)
            fail_msg("%a to %s by %s is %a, not %a", value, ascq_dtype_name(grid->dtype),
                     rounding_names[rounding], actual, expected);
    }
}

TEST(casts_round_as_mpfr_does)
{
    static const grid grids[] = {
        {ASCQ_FLOAT16, 10, -24, 65504},    {ASCQ_BFLOAT16, 7, -133, 0x1.FEp127},
        {ASCQ_FLOAT8_E5M2, 2, -16, 57344}, {ASCQ_FLOAT8_E4M3FN, 3, -9, 448},
        {ASCQ_FLOAT4_E2M1, 1, -1, 6},      {ASCQ_FLOAT4_E1M2, 2, -2, 1.75},
        {ASCQ_HIFLOAT8, 3, -22, 32768},    {ASCQ_INT4, 40, 0, 7},
        {ASCQ_INT8, 40, 0, 127},           {ASCQ_INT32, 40, 0, INT32_MAX}};
    cast_mode mode;
    for (int i = 0; cast_mode_at(i, &mode); i++)
        for (size_t j = 0; j < COUNT_OF(grids); j++)
            if (grids[j].dtype == mode.dtype && mode.saturate && mode.rounding != ASCQ_HYBRID)
                check_saturating_casts(&grids[j], mode.rounding);
}

TEST(exp_is_correctly_rounded)
{
    for (uint32_t i = 0; i < INPUTS; i += STRIDE) {
        const float x = input_at(i);
        if (float_bits(exp_rounded(x)) != exp_by_mpfr(x))
            fail_msg("exp(%a) is %a, not %a", x, exp_rounded(x), bits_float(exp_by_mpfr(x)));
    }
    mpfr_free_cache();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(casts_round_as_mpfr_does),
                                       cmocka_unit_test(exp_is_correctly_rounded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
