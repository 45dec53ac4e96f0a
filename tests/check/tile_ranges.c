/* The ranges of a whole tile, against those of one element at a time. */
#include "steps/tile_ranges.h"

#include "ascq/generate.h"
#include "check/scale_ranges.h"
#include "core/memory.h"
#include "steps/units.h"
#include "support/judged.h"
#include "support/testing.h"

#include <stdlib.h>

enum {
    CALLS = 60,
    ROWS = 6 /* Of each call. */
};

typedef struct {
    size_t found;
    size_t left;
} element_counts;

static void evaluate_unit(evaluation *e, tiles *t, window elements)
{
    const steps *s = e->s;
    if (has_free_amax(s)) {
        tile_ranges *ranges = calloc(1, tile_ranges_bytes(s));
        const range tiled = amaxes_by_tiles(e, t, ranges, elements);
        const range amaxes = amaxes_of_all(e, elements);
        assert_memory_equal(&tiled, &amaxes, offsetof(range, has_nan) + sizeof(bool));
        free(ranges);
        evaluate_unit_under(e, amaxes, NULL);
        return;
    }
    float found[MAX_STATISTICS];
    reduce_unit(t, elements, found);
    for (int i = 0; i < MAX_STATISTICS && s->statistics[i] != ABSENT; i++)
        e->ranges[s->statistics[i]] = only(e->points[s->statistics[i]] = found[i]);
    evaluate_ranges(e, PER_UNIT, 0, 0, MAX_STEPS);
}

static void compare_tile(evaluation *e, tiles *t, int output, window part, element_counts *counts)
{
    tile_ranges *ranges = calloc(1, tile_ranges_bytes(e->s));
    tile_range_finder_for(t->isa)(e, t, e->s->stores[output], part, ranges);
    for (size_t i = 0; i < part.columns; i++) {
        counts->left += ranges->is_left[i] != 0;
        if (ranges->is_left[i])
            continue;
        const range own = element_range(e, output, part.row, part.column + i, NAN);
        const float ends[] = {ranges->found.low[i], ranges->found.high[i]};
        if (own.has_nan || e->all_flush_ways > 1 || float_bits(own.low) != float_bits(ends[0]) ||
            float_bits(own.high) != float_bits(ends[1]))
            fail_msg("%s [%zu, %zu]: %a to %a, and not %a to %a", e->s->job->op->name, part.row,
                     part.column + i, ends[0], ends[1], own.low, own.high);
        counts->found++;
    }
    free(ranges);
}

static void compare_list(const steps *s, element_counts *counts)
{
    void *memory = allocate(tiles_bytes(s), NULL);
    tiles *t = open_tiles(s, s->job->runner.isa, memory);
    evaluation e;
    start_evaluation(&e, s, t->product_memory);
    for (size_t row = 0; row < s->live_rows; row += ceil_div(s->live_rows, ROWS)) {
        window part = {row, 1, 0, s->columns};
        if (s->units.kind != NO_UNITS) {
            part = unit_at(s, row, row % s->columns).elements;
            evaluate_unit(&e, t, part);
        }
        part = (window){row, 1, part.column, min_size(part.columns, TILE)};
        for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
            if (s->stores[output] != ABSENT && s->list[s->stores[output]].is_free &&
                !is_scale_output(s, output))
                compare_tile(&e, t, output, part, counts);
    }
    free(memory);
}

static void compare_call(const sample *sample, ascq_isa isa, element_counts *counts)
{
    const ascq_call call = sample_call(sample);
    ascq_options options = sample->options;
    options.isa = isa;
    job job;
    steps s;
    assert_int_equal(plan_job(&call, &options, &job, NULL), ASCQ_OK);
    job.is_check = true;
    assert_int_equal(open_steps(&job, &s), ASCQ_OK);
    if (s.columns)
        compare_list(&s, counts);
    close_steps(&s);
}

/* Random calls come with special values, and the others get each kind of data. */
static void compare_operators(ascq_isa isa)
{
    element_counts counts = {0};
    for (int op = 0; ascq_op_at(op); op++)
        for (uint64_t seed = 0; !ascq_op_at(op)->internals->checks && seed < CALLS;
             seed += THINNING) {
            sample *sample = random_call(ascq_op_at(op), seed, false);
            const ascq_call call = sample_call(sample);
            ascq_recipe recipe = ASCQ_RECIPE_INIT;
            recipe.kind = seed / THINNING % (ASCQ_DATA_TIES + 2);
            if (recipe.kind <= ASCQ_DATA_TIES)
                assert_int_equal(ascq_generate(&call, &recipe, &sample->options, NULL), ASCQ_OK);
            if (element_count(sample->inputs[0]))
                compare_call(sample, isa, &counts);
            sample_free(sample);
        }
    assert_in_range(counts.left, 1, counts.found / 2);
}

TEST(a_tile_gets_the_very_ranges_of_its_elements)
{
    for (ascq_isa isa = ASCQ_NEON; isa <= ASCQ_AVX512; isa++)
        if (cpu_has(isa))
            compare_operators(isa);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tile_gets_the_very_ranges_of_its_elements)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
