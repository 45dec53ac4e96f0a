/* The scalar, vector and interval forms of each kind of step, against one another. */
#include "steps/element.h"
#include "steps/tile_forms.h"
#include "support/testing.h"

enum {
    ROUNDS = 400
};

static uint64_t draws;

/* Often special, near another, or at an end of float32's range. */
static float draw_float(void)
{
    static const float specials[] = {0.0f,    1.0f,         INFINITY, NAN,  FLT_MAX,
                                     FLT_MIN, FLT_TRUE_MIN, 65520.0f, 88.7f};
    const uint64_t word = scrambled(draws++);
    const uint32_t sign = (uint32_t)word & F32_SIGN;
    const uint32_t bits = (uint32_t)(word >> 32) & F32_MAGNITUDE;
    const float magnitude = word % 4 == 0   ? specials[bits % COUNT_OF(specials)]
                            : word % 4 == 1 ? bits_float(bits)
                                            : (float)(bits % 4096) / 256;
    return bits_float(float_bits(magnitude) | sign);
}

static float halved(float a, const step *own)
{
    return a * own->constant;
}

static step step_of_kind(int kind, int round)
{
    static const named_step halving = {.of = halved};
    step own = step_of((step_kind)kind, 0, 0, 0);
    own.to =
        (encoding){format_of(round % 2 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16), ASCQ_RINT, round % 3 == 0};
    own.named = &halving;
    own.constant = 0.5f;
    return own;
}

static void assert_same(float expected, float actual)
{
    if (isnan(expected) ? !isnan(actual) : float_bits(expected) != float_bits(actual))
        fail_msg("%a, but expected %a", actual, expected);
}

static void fill(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = draw_float();
}

TEST(each_vector_form_gives_the_scalar_forms_bits)
{
    static float operands[3][TILE];
    static float results[TILE];
    for (ascq_isa isa = ASCQ_SCALAR; (int)isa < ISA_COUNT; isa++)
        for (int round = 0; cpu_has(isa) && round < ROUNDS; round++) {
            const step own = step_of_kind(round % ARITHMETIC_KINDS, round / ARITHMETIC_KINDS);
            const size_t count = 1 + scrambled(draws++) % TILE;
            for (int i = 0; i < 3; i++)
                fill(operands[i], TILE);
            tile_forms_for(isa)->compute[own.kind](
                &(tile_operation){&own, operands[0], operands[1], operands[2], results, count});
            for (size_t i = 0; i < count; i++)
                assert_same(step_point(&own, operands[0][i], operands[1][i], operands[2][i]),
                            results[i]);
        }
}

static float reduced_by_hand(step_kind kind, const float *values, size_t count)
{
    float found = kind == MAX_ABS ? fabsf(*values) : *values;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            return NAN;
        found = kind == LOWEST ? lower_of(found, values[i])
                               : higher_of(found, kind == MAX_ABS ? fabsf(values[i]) : values[i]);
    }
    return found;
}

TEST(reductions_take_the_extreme_of_each_block_or_nan)
{
    static const size_t blocks[] = {1, 32, 96, TILE};
    static float values[TILE];
    for (ascq_isa isa = ASCQ_SCALAR; (int)isa < ISA_COUNT; isa++)
        for (int round = 0; cpu_has(isa) && round < ROUNDS; round++) {
            const step_kind kind = (step_kind)(MAX_ABS + round % 3);
            const size_t block = blocks[round % 4];
            const size_t count = 1 + scrambled(draws++) % TILE;
            fill(values, TILE);
            for (size_t i = 0; round % 5 && i < TILE; i++)
                values[i] = isnan(values[i]) ? -0.0f : values[i];
            uint32_t keys[TILE] = {0};
            tile_forms_for(isa)->raise_keys(kind, values, count, block, keys);
            for (size_t first = 0; first < count; first += block)
                assert_same(reduced_by_hand(kind, values + first, min_size(block, count - first)),
                            value_of_key(kind, keys[first / block]));
        }
}

/* A range around `point`: the point alone, or out to other values. */
static range range_around(float point)
{
    range set = only(point);
    for (uint64_t others = scrambled(draws++) % 3; others; others--)
        set = hull(set, only(draw_float()));
    return set;
}

TEST(each_interval_form_holds_the_scalar_forms_result)
{
    draws = 0; /* The tests before draw more where a CPU has more instruction sets. */
    for (int round = 0; round < ROUNDS * 500; round++) {
        const step own = step_of_kind(round % ARITHMETIC_KINDS, round / ARITHMETIC_KINDS);
        float points[3];
        range sets[3];
        fill(points, 3);
        for (int i = 0; i < 3; i++)
            sets[i] = range_around(points[i]);
        const float result = step_point(&own, points[0], points[1], points[2]);
        const range found = step_range(&own, sets[0], sets[1], sets[2]);
        if (!holds(found, result))
            fail_msg("kind %d of %a in [%a, %a], %a in [%a, %a], %a: %a is not in [%a, %a]",
                     own.kind, points[0], sets[0].low, sets[0].high, points[1], sets[1].low,
                     sets[1].high, points[2], result, found.low, found.high);
    }
}

TEST(a_choice_between_zeros_may_give_the_second_whatever_its_sign)
{
    const range negative = {-4.0f, -0.0f, false};
    const range positive = {0.0f, 4.0f, false};
    const range around = {-1.0f, 1.0f, false};
    const step smaller = step_of_kind(MINIMUM, 0);
    const step larger = step_of_kind(MAXIMUM, 0);
    assert_true(holds(step_range(&smaller, negative, around, around), 0.0f));
    assert_true(holds(step_range(&larger, positive, around, around), -0.0f));
}

TEST(only_a_free_step_widens_a_point_and_by_one_ulp)
{
    for (int kind = 0; kind < ARITHMETIC_KINDS; kind++) {
        const step own = step_of_kind(kind, 0);
        const uint32_t result = float_bits(step_point(&own, 1.25f, 3.0f, 0.5f));
        const range found = step_range(&own, only(1.25f), only(3.0f), only(0.5f));
        const uint32_t ulps = kind == VECTOR_DIVIDE || kind == EXP;
        assert_int_equal(float_bits(fminf(fabsf(found.low), fabsf(found.high))),
                         (result & F32_MAGNITUDE) - ulps);
        assert_int_equal(float_bits(fmaxf(fabsf(found.low), fabsf(found.high))),
                         (result & F32_MAGNITUDE) + ulps);
        assert_false(found.has_nan);
    }
}

TEST(the_ways_to_flush_a_quotient_lie_apart)
{
    const range tiny = only(0x1p-130f);
    assert_true(holds(range_quotient_by(NOT_FLUSHED, tiny, tiny), 1.0f));
    assert_false(holds(range_quotient_by(NOT_FLUSHED, tiny, tiny), 0.5f));
    assert_true(range_quotient_by(FLUSHED_TO_ZERO, tiny, only(0x1p-20f)).high == 0);
    assert_true(range_quotient_by(FLUSHED_DIVISOR, only(0x1p-20f), tiny).low == INFINITY);
    assert_true(range_quotient_by(FLUSHED_TO_ZERO, tiny, tiny).has_nan);
    assert_false(range_quotient_by(FLUSHED_DIVISOR, tiny, tiny).has_nan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_vector_form_gives_the_scalar_forms_bits),
        cmocka_unit_test(reductions_take_the_extreme_of_each_block_or_nan),
        cmocka_unit_test(each_interval_form_holds_the_scalar_forms_result),
        cmocka_unit_test(a_choice_between_zeros_may_give_the_second_whatever_its_sign),
        cmocka_unit_test(only_a_free_step_widens_a_point_and_by_one_ulp),
        cmocka_unit_test(the_ways_to_flush_a_quotient_lie_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
