/* The ways to read a source, against the one for a single element. */
#include "steps/sources.h"

#include "listed.h"
#include "steps/run.h"

enum {
    CALLS = 24 / THINNING,
    MOST = 16
};

static void assert_read(const steps *s, const step *source, size_t row, size_t column, float found)
{
    const float expected = source_value(s, source, row, column);
    if (isnan(expected) ? !isnan(found) : float_bits(expected) != float_bits(found))
        fail_msg("%s, step %td at [%zu, %zu]: %a, but expected %a", s->job->op->name,
                 source - s->list, row, column, found, expected);
}

static void compare_ways(const steps *s, const step *source, rng *rng)
{
    size_t rows[MOST];
    size_t columns[MOST];
    float values[2 * MOST];
    for (size_t i = 0; i < MOST; i++) {
        rows[i] = roll(rng) % s->live_rows;
        columns[i] = roll(rng) % s->columns;
    }
    memset(values, 0x55, sizeof values);
    gather_source(s, source, rows, columns, MOST, values);
    for (size_t i = 0; i < MOST; i++)
        assert_read(s, source, rows[i], columns[i], values[i]);

    const size_t count = is_uniform(source) ? 1 : min_size(MOST, s->columns - *columns);
    memset(values, 0x55, sizeof values);
    read_run(s->job->runner.isa, s, source, *rows, *columns, count, values);
    for (size_t i = 0; i < count; i++)
        assert_read(s, source, *rows, *columns + i, values[i]);
}

TEST(runs_and_scattered_elements_are_those_that_are_read_singly)
{
    rng rng = {1};
    for (int i = 0; ascq_op_at(i); i++)
        for (uint64_t seed = 0; !ascq_op_at(i)->internals->checks && seed < CALLS; seed++) {
            listed_call call;
            const steps *s = open_listed(&call, random_call(ascq_op_at(i), seed, false));
            for (const step *own = s->list; own < s->list + s->count; own++)
                if ((own->kind == READ || own->kind == INSIDE_WINDOW) && s->live_rows && s->columns)
                    compare_ways(s, own, &rng);
            close_listed(&call);
        }
}

static step *read_of_x(steps *s)
{
    step *own = s->list;
    while (own->kind != READ || own->tensor != 0)
        own++;
    return own;
}

/* A faulty list may ask for such a row. */
TEST(a_row_after_the_last_group_takes_the_last_groups_bias)
{
    listed_call call;
    steps *s = open_listed(
        &call, parse_call("dequant_swiglu_quant soc=ascend950 quant_mode=dynamic x=int32[3,2]{6*1} "
                          "weight_scale=float32[2,2]{4*1} activation_scale=float32[3]{3*1} "
                          "bias=int32[2,2]{10,10,20,20} group_index=int64[2]{1,1}"));
    assert_true(source_value(s, read_of_x(s), 0, 0) == 11);
    assert_true(source_value(s, read_of_x(s), 2, 0) == 21);
    close_listed(&call);
}

TEST(an_input_whose_one_line_serves_all_rows_is_not_scaled_as_it_is_stored)
{
    listed_call call;
    steps *s = open_listed(
        &call,
        parse_call("quantize dtype=int8 x=float32[2,64]{64*6,64*50} scales=float32[64]{64*2}"));
    read_of_x(s)->reading.lines = 1;
    assert_true(finish_steps(s));
    int8_t y[2][64] = {0};
    assert_int_equal(run_by_tiles(s, &(window_run){{0, 2, 0, 64}, s->job->runner, .outputs = {y}}),
                     ASCQ_OK);
    assert_int_equal(y[1][63], 3);
    close_listed(&call);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_and_scattered_elements_are_those_that_are_read_singly),
        cmocka_unit_test(a_row_after_the_last_group_takes_the_last_groups_bias),
        cmocka_unit_test(an_input_whose_one_line_serves_all_rows_is_not_scaled_as_it_is_stored)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
