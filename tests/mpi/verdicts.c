/* ascq_check over a transport, against the one-process verdict on each rank. */
#include "ascq/check.h"

#include "core/tensor.h"
#include "core/util.h"
#include "mpi/team_call.h"
#include "mpi/threads.h"
#include "support/testing.h"

#include <stdlib.h>

typedef struct {
    const sample *sample;
    const outcome *device;
    bool diagnoses; /* That takes thousands of exchanges, and changes no count. */
    ascq_verdict verdicts[SAMPLE_MAX_RANKS];
    ascq_verdict expected;
} team_check;

static ascq_status check_rank(void *context, const ascq_transport *transport, ascq_error *error)
{
    team_check *check = context;
    const rank_call own = rank_call_of(check->sample, check->device, transport);
    ascq_check_options options = ASCQ_CHECK_OPTIONS_INIT;
    options.no_diagnosis = !check->diagnoses;
    return ascq_check(&own.call, own.outputs, &options, &own.options,
                      &check->verdicts[transport->rank], error);
}

static void assert_same_verdicts(team_check *check)
{
    const ascq_call call = sample_call(check->sample);
    rank_result results[SAMPLE_MAX_RANKS];
    run_on_threads(call.ranks, check_rank, check, results);
    ascq_options options = check->sample->options;
    options.threads = 1;
    assert_int_equal(
        ascq_check(&call, check->device->outputs, NULL, &options, &check->expected, NULL), ASCQ_OK);
    for (int i = 0; i < check->expected.output_count; i++) {
        int64_t wrong = 0;
        int64_t admissible = 0;
        for (int rank = 0; rank < call.ranks; rank++) {
            assert_string_equal(results[rank].error.message, "");
            wrong += check->verdicts[rank].outputs[i].wrong;
            admissible += check->verdicts[rank].outputs[i].admissible;
        }
        if (wrong != check->expected.outputs[i].wrong)
            print_call(stderr, check->sample, &options);
        assert_int_equal(wrong, check->expected.outputs[i].wrong);
        assert_int_equal(admissible, check->expected.outputs[i].admissible);
    }
}

/* Flips a low or a high bit of a few elements. */
static void spoil(const outcome *device, uint64_t seed)
{
    rng rng = {seed};
    for (int flip = 0; flip < 6; flip++) {
        const ascq_tensor *tensor =
            &device->tensors[roll_between(&rng, 0, device->plan.output_count - 1)]
                            [roll_between(&rng, 0, device->ranks - 1)];
        ((uint8_t *)tensor->data)[roll_between(&rng, 0, (int)storage_bytes(tensor) - 1)] ^= 1;
    }
}

TEST(processes_count_the_errors_that_one_process_counts)
{
    team_check *check = malloc(sizeof *check);
    assert_non_null(check);
    for (size_t i = 0; i < COUNT_OF(collectives); i++)
        for (uint64_t seed = 0; seed < 20; seed++) {
            sample *sample = random_call(op_named(collectives[i]), seed, false);
            sample->options.only_rank = ASCQ_ALL_RANKS;
            outcome *device = sample_run(sample, &sample->options);
            check->sample = sample;
            check->device = device;
            check->diagnoses = seed % 5 == 0;
            assert_same_verdicts(check);
            assert_true(check->expected.passed);
            spoil(device, seed);
            assert_same_verdicts(check);
            outcome_free(device);
            sample_free(sample);
        }
    free(check);
}

TEST(processes_share_more_tiles_than_one_exchange_holds)
{
    static team_check check;
    sample *sample =
        parse_call("matmul_reduce_scatter ranks=2 a=float16[2,1]{1,2} b=float16[1,10000]{10000*3}");
    outcome *device = sample_run(sample, &sample->options);
    spoil(device, 1);
    check.sample = sample;
    check.device = device;
    assert_same_verdicts(&check);
    assert_false(check.expected.passed);
    outcome_free(device);
    sample_free(sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(processes_count_the_errors_that_one_process_counts),
        cmocka_unit_test(processes_share_more_tiles_than_one_exchange_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
