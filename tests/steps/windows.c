/* Every list gives the same bits in windows as whole, by tiles as by hand. */
#include "listed.h"
#include "steps/run.h"
#include "steps/units.h"

enum {
    CALLS = 48 / THINNING
};

static void assert_code(const outcome *whole, const steps *s, int output, size_t index,
                        const window_run *run, size_t index_in_run)
{
    const int bits = s->list[s->stores[output]].to.format->bits;
    if (load_code(whole->tensors[output][0].data, bits, index) !=
        load_code(run->outputs[output], bits, index_in_run))
        fail_msg("%s: output %d differs at %zu", s->job->op->name, output, index);
}

static void assert_window(const outcome *whole, const steps *s, const window_run *run)
{
    const window part = run->window;
    for (size_t i = 0; i < window_size(part); i++) {
        const size_t row = part.row + i / part.columns;
        const size_t column = part.column + i % part.columns;
        const unit own = unit_at(s, row, column);
        for (int output = 0; output < whole->plan.output_count; output++) {
            if (is_scale_output(s, output) && has_scale(s, own))
                assert_code(whole, s, output, own.scale, run, own.scale - run->first_scale);
            else if (s->stores[output] != ABSENT && !is_scale_output(s, output))
                assert_code(whole, s, output, row * s->columns + column, run, i);
        }
    }
}

static void compare_window(const outcome *whole, const steps *s, window part,
                           const float *statistics, hand_kernel *compute)
{
    window_run run = {
        part, s->job->runner, {NULL}, unit_at(s, part.row, part.column).scale, statistics};
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        run.outputs[output] =
            test_malloc((2 * (window_size(part) + s->columns) + 2) * sizeof(float));
    assert_int_equal(compute(s, &run), ASCQ_OK);
    assert_window(whole, s, &run);
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        test_free(run.outputs[output]);
}

static void compare_windows(const outcome *whole, const steps *s, size_t parts)
{
    /* A hand kernel's windows start at multiples of 128, and cut no row of a product. */
    const size_t size = window_size(live_window(s));
    const size_t budget =
        round_up(max_size(size / parts, s->product == ABSENT ? 1 : s->columns), 128);
    size_t covered = 0;
    for (window part = {0}; next_units(s, &part, budget); covered += window_size(part)) {
        /* The budget bounds a check's memory. Only a unit, or a pair of them, may pass it. */
        const size_t unit_size =
            s->units.kind == NO_UNITS ? 1 : window_size(unit_at(s, part.row, part.column).elements);
        assert_in_range(window_size(part), 1, max_size(budget, 2 * unit_size));
        compare_window(whole, s, part, NULL, run_window);
        compare_window(whole, s, part, NULL, run_by_tiles);
    }
    assert_int_equal(covered, size);
    if (s->units.kind == NO_UNITS || size == 0)
        return;

    const window last = unit_at(s, s->live_rows - 1, s->columns - 1).elements;
    float statistics[MAX_STATISTICS] = {0};
    assert_int_equal(find_statistics(s, &s->job->runner, last, statistics), ASCQ_OK);
    for (window part = {0}; next_window(&part, last, ceil_div(window_size(last), parts), 2);)
        compare_window(whole, s, part, statistics, run_window);
}

TEST(windows_and_parts_of_a_unit_give_the_wholes_bits)
{
    for (int i = 0; ascq_op_at(i); i++)
        for (uint64_t seed = 0; ascq_op_at(i)->internals->run == run_steps && seed < CALLS;
             seed++) {
            listed_call call;
            const steps *s = open_listed(&call, random_call(ascq_op_at(i), seed, false));
            outcome *whole = sample_run(call.sample, &call.sample->options);
            compare_windows(whole, s, 1 + seed % 7);
            outcome_free(whole);
            close_listed(&call);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_and_parts_of_a_unit_give_the_wholes_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
