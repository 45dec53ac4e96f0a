/* Each instruction set and thread count against the scalar reference on one thread, for every
 * operator of the registry.
 *
 *     test_same_bits [OPERATOR [ROUNDS [FIRST_SEED]]]
 */
#include "call/job.h"
#include "support/sample.h"
#include "support/testing.h"

#include <stdlib.h>

enum {
    SMALL_CALLS = 160 / THINNING,
    SMALL_CALLS_A_KEY = 25,
    LARGE_CALLS = 4 / THINNING,
    MOST_KEYS = 256,
    MOST_OPERATORS = 64,
    MOST_REPORTS = 5
};

static uint64_t rounds = 1;
static uint64_t first_seed;

static int compare_run(const sample *call, const outcome *reference, const ascq_options *options,
                       uint64_t seed)
{
    outcome *actual = sample_run(call, options);
    const text difference = outcome_difference(reference, actual);
    outcome_free(actual);
    if (!*difference.chars)
        return 0;
    fprintf(stderr, "seed %zu: %s\n    ", (size_t)seed, difference.chars);
    print_call(stderr, call, options);
    return 1;
}

/* Returns the number of runs that differ, and marks the row that the call took. */
static int compare_call(const ascq_op *op, uint64_t seed, bool is_large, bool reached[])
{
    sample *call = random_call(op, seed, is_large);
    ascq_options options = call->options;
    options.isa = ASCQ_SCALAR;
    options.threads = 1;
    outcome *reference = sample_run(call, &options);
    reached[reference->plan.key_row] = true;

    rng rng = {seed};
    int failures = 0;
    for (options.isa = ASCQ_SCALAR; (int)options.isa < ISA_COUNT; options.isa++) {
        const int runs = options.isa == ASCQ_SCALAR ? seed % 3 == 0 : is_large ? 3 : 1;
        for (int run = 0; run < runs && cpu_has(options.isa); run++) {
            options.threads = is_large && run == 1 ? 1 : roll_between(&rng, 2, 16);
            options.only_rank = op->collective && one_in(&rng, 4)
                                    ? roll_between(&rng, 0, call->ranks - 1)
                                    : ASCQ_ALL_RANKS;
            failures += compare_run(call, reference, &options, seed);
        }
    }
    outcome_free(reference);
    sample_free(call);
    return failures;
}

static void every_key_gives_the_references_bits(void **state)
{
    const ascq_op *op = *state;
    const size_t keys = op->internals->key_count;
    const uint64_t calls = SMALL_CALLS + SMALL_CALLS_A_KEY * keys;
    bool reached[MOST_KEYS] = {false};
    assert_in_range(keys, 1, MOST_KEYS);
    int failures = 0;
    for (uint64_t i = 0; i < rounds * calls && failures < MOST_REPORTS; i++)
        failures += compare_call(op, first_seed + i, i % calls < LARGE_CALLS, reached);
    assert_int_equal(failures, 0);

    for (size_t i = 0; i < keys; i++) {
        const key_row *row = &op->internals->keys[i];
        if (!reached[i])
            fail_msg("no call reached key %d, %s", row->listed.key, row->listed.kernel);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    if (argc > 2)
        rounds = strtoull(argv[2], NULL, 10);
    if (argc > 3)
        first_seed = strtoull(argv[3], NULL, 10);
    struct CMUnitTest tests[MOST_OPERATORS] = {{0}};
    for (int i = 0; i < MOST_OPERATORS && ascq_op_at(i); i++)
        tests[i] = (struct CMUnitTest){.name = ascq_op_at(i)->name,
                                       .test_func = every_key_gives_the_references_bits,
                                       .initial_state = (void *)ascq_op_at(i)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
