/* The ranges of a matmul's sums, against one another. A check admits what the cheapest one holds.
 */
#include "ascq/generate.h"
#include "core/memory.h"
#include "listed.h"
#include "steps/element.h"
#include "steps/tiles.h"

#include <stdlib.h>

/* Returns how many of the cheap ranges are more than a point. */
static size_t expect_nested(const steps *s)
{
    void *memory = allocate(tiles_bytes(s), NULL);
    evaluation e;
    start_evaluation(&e, s, open_tiles(s, s->job->runner.isa, memory)->product_memory);
    size_t wide = 0;
    for (size_t i = 0; i < s->rows * s->columns; i++) {
        range inner = NO_VALUE;
        for (e.sums = GOLDEN_SUMS; e.sums <= PROVEN_SUMS; e.sums++) {
            const range outer =
                product_range(&e, &s->list[s->product], i / s->columns, i % s->columns);
            if (e.sums > GOLDEN_SUMS && !(holds(outer, inner.low) && holds(outer, inner.high)))
                fail_msg("element %zu, test %d: %a to %a is not in %a to %a", i, e.sums, inner.low,
                         inner.high, outer.low, outer.high);
            wide += e.sums == SURE_SUMS && outer.low < outer.high;
            inner = outer;
        }
    }
    assert_int_equal(e.status, ASCQ_OK);
    free(memory);
    return wide;
}

/* Terms of one sign give the drift of a sum its greatest weight. */
TEST(each_range_of_a_sum_holds_the_one_before)
{
    static const char *const calls[] = {
        "grouped_matmul split_item=2 group_type=0 x=float16[4,600]{} weight=float16[1,600,24]{} "
        "group_list=int64[1]{}",
        "quant_matmul soc=ascend950 dtype=float32 group_size=4295032864 x1=float8_e5m2[4,320]{} "
        "x2=float8_e5m2[320,24]{} pertoken_scale=float8_e8m0[4,5,2]{} scale=float8_e8m0[5,24,2]{}",
        "quant_matmul soc=ascend950 dtype=float32 group_size=4303356032 x1=float8_e5m2[4,320]{} "
        "x2=float8_e5m2[320,24]{} pertoken_scale=float32[4,3]{} scale=float32[3,1]{}"};
    size_t wide = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        sample *sample = parse_call(calls[i / 2]);
        const ascq_call generated = sample_call(sample);
        ascq_recipe recipe = ASCQ_RECIPE_INIT;
        recipe.inputs[0] = recipe.inputs[1] =
            (ascq_distribution){ASCQ_LAW_UNIFORM, i % 2 ? 0.0f : -3.0f, 3.0f};
        assert_int_equal(ascq_generate(&generated, &recipe, &sample->options, NULL), ASCQ_OK);
        listed_call call;
        open_listed(&call, sample);
        call.job.is_check = true;
        wide += expect_nested(&call.s);
        close_listed(&call);
    }
    assert_in_range(wide, 100, INT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_range_of_a_sum_holds_the_one_before)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
