/* Causes that need no knowledge of the operator, on random calls of each. */
#include "formats/element.h"
#include "support/expect.h"
#include "support/judged.h"

enum {
    CALLS = 16
};

/* The first output's codes on the last rank. */
typedef struct {
    sample *call;
    outcome *golden;
    uint8_t *bytes;
    size_t size;
} spoilt;

/* Its size is 0 if the output is too small, or its golden says too little. */
static spoilt open_golden(const ascq_op *op, int seed)
{
    spoilt self = {.call = random_call(op, (uint64_t)seed, false)};
    self.call->options.only_rank = ASCQ_ALL_RANKS;
    self.golden = sample_run(self.call, &self.call->options);
    const ascq_tensor *first = &self.golden->tensors[0][self.call->ranks - 1];
    self.bytes = first->data;
    if (first->bytes >= 128 && judge_outputs(self.call, self.golden->outputs, false) &&
        !verdict.outputs[0].not_judged && !evidence.warning_count)
        self.size = first->bytes;
    return self;
}

static void close_golden(spoilt self)
{
    outcome_free(self.golden);
    sample_free(self.call);
}

TEST(random_bytes_in_random_places_get_no_cause)
{
    rng rng = {5};
    int failed = 0;
    for (int op = 0; ascq_op_at(op); op++)
        for (int seed = 0; seed < CALLS; seed += THINNING) {
            const spoilt self = open_golden(ascq_op_at(op), seed);
            for (int i = 0; self.size && i < 1 << seed % 6; i++)
                self.bytes[roll(&rng) % self.size] = (uint8_t)roll(&rng);
            if (self.size && !judge_outputs(self.call, self.golden->outputs, false)) {
                failed++;
                if (verdict.hypothesis_count)
                    fail_msg("%s", verdict_words());
            }
            close_golden(self);
        }
    assert_in_range(failed, 20, INT32_MAX);
}

/* Whatever is wrong, a diagnosis reads nothing that it should not: the sanitizers watch this. */
TEST(an_output_with_two_halves_exchanged_gets_no_cause_that_changes_values)
{
    int moved = 0;
    for (int op = 0; ascq_op_at(op); op++)
        for (int seed = 0; seed < CALLS; seed += 2 * THINNING) {
            const spoilt self = open_golden(ascq_op_at(op), seed);
            const size_t half = self.size / 16 * 8;
            for (size_t i = 0; i < half; i++) {
                const uint8_t first = self.bytes[i];
                self.bytes[i] = self.bytes[half + i];
                self.bytes[half + i] = first;
            }
            if (half && !judge_outputs(self.call, self.golden->outputs, false)) {
                const char *id = first_hypothesis();
                moved += !strcmp(id, "moved_elements");
                /* Half of a nearly constant golden does look like a filling. */
                if (!strstr("moved_elements misplaced_input wrong_rank_data unwritten_region", id))
                    fail_msg("%s", verdict_words());
            }
            close_golden(self);
        }
    assert_in_range(moved, 50 / THINNING, INT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_bytes_in_random_places_get_no_cause),
        cmocka_unit_test(an_output_with_two_halves_exchanged_gets_no_cause_that_changes_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
