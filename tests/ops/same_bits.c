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
    SMALL_CALLS = 200 / THINNING,
    SMALL_CALLS_A_KEY = 16,
    ELEMENTS_OF_ALL_KEYS = 1500000 / THINNING, /* Of x. A key that needs large calls gets fewer. */
    LARGE_CALLS = 4 / THINNING,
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

/* Returns the number of runs that differ, and frees the call. */
static int compare_call(sample *call, uint64_t seed, bool is_large)
{
    const ascq_op *op = call->op;
    ascq_options options = call->options;
    options.isa = ASCQ_SCALAR;
    options.threads = 1;
    outcome *reference = sample_run(call, &options);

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

/* An even draw from the samples that reach one key row. */
typedef struct {
    uint64_t seen;
    key_sample kept[SMALL_CALLS_A_KEY];
} key_samples;

static void keep_some(void *context, int line, const sample_point *point, const planned_call *call)
{
    key_samples *of_key = (key_samples *)context + call->plan.key_row;
    const uint64_t seen = of_key->seen++;
    const uint64_t slot = seen < SMALL_CALLS_A_KEY ? seen : scrambled(seen) % (seen + 1);
    if (slot < SMALL_CALLS_A_KEY)
        of_key->kept[slot] = (key_sample){line, call->plan.soc, *point};
}

static int compare_key(const ascq_op *op, const key_samples *starts, uint64_t seed)
{
    int failures = 0;
    int64_t left = ELEMENTS_OF_ALL_KEYS / (int64_t)op->internals->key_count;
    for (uint64_t i = 0; starts->seen && i < SMALL_CALLS_A_KEY && left > 0; i++, seed++) {
        sample *call = random_call_near(op, &starts->kept[i % starts->seen], seed);
        left -= ascq_tensor_count(call->inputs[0]);
        failures += compare_call(call, seed, false);
    }
    return failures;
}

static void every_key_gives_the_references_bits(void **state)
{
    const ascq_op *op = *state;
    const size_t keys = op->internals->key_count;
    key_samples *samples = calloc(keys, sizeof *samples);
    assert_non_null(samples);
    const ascq_soc socs[] = {ASCQ_ASCEND910B, ASCQ_ASCEND950};
    ascq_error error;
    for (size_t i = 0; i < COUNT_OF(socs); i++)
        if (visit_samples(op, socs[i], keep_some, samples, &error) != ASCQ_OK)
            give_up("%s", error.message);
    for (int i = 0; ascq_op_key(op, i); i++)
        if (!samples[i].seen && ascq_op_key(op, i)->key != ASCQ_ANY_KEY)
            fail_msg("no sample reaches key %d, %s", ascq_op_key(op, i)->key,
                     ascq_op_key(op, i)->kernel);

    int failures = 0;
    for (uint64_t i = 0; i < rounds * SMALL_CALLS && failures < MOST_REPORTS; i++) {
        const bool is_large = i % SMALL_CALLS < LARGE_CALLS;
        failures +=
            compare_call(random_call(op, first_seed + i, is_large), first_seed + i, is_large);
    }
    for (uint64_t i = 0; i < rounds * keys && failures < MOST_REPORTS; i++)
        failures += compare_key(op, &samples[i % keys], first_seed + i * SMALL_CALLS_A_KEY);
    free(samples);
    assert_int_equal(failures, 0);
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
