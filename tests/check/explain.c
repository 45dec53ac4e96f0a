/* ascq_explain against ascq_run and ascq_check, on seeded calls that reach every key. */
#include "call/signature.h"
#include "check/checker.h"
#include "support/judged.h"
#include "support/testing.h"

#include <stdlib.h>

enum {
    LARGEST_INPUT = 1 << 14
};

static uint64_t rounds = 1;

static ascq_step room[ASCQ_STEP_ROOM(SAMPLE_MAX_RANKS)];

/* One element of a sample's outputs, which a test may change. */
typedef struct {
    const sample *sample;
    const outcome *device;
    ascq_check_options options;
    ascq_tensor shape;
    position at;
    ascq_element element;
} trial;

static struct {
    int marks[ASCQ_WRONG + 1];
    int tests[ASCQ_TEST_AGREEMENT + 1];
} seen;

static ascq_explanation explained(const trial *trial, bool with_device)
{
    const ascq_call call = sample_call(trial->sample);
    ascq_explanation result = ascq_explanation_of(room, ASCQ_STEP_ROOM(call.ranks));
    ascq_error error;
    if (ascq_explain(&call, &trial->element, with_device ? trial->device->outputs : NULL,
                     &trial->options, &trial->sample->options, &result, &error) != ASCQ_OK)
        give_up("%s", error.message);
    return result;
}

static void judge(const trial *trial)
{
    const ascq_call call = sample_call(trial->sample);
    ascq_error error;
    if (ascq_check(&call, trial->device->outputs, &trial->options, &trial->sample->options,
                   &verdict, &error) != ASCQ_OK)
        give_up("%s", error.message);
}

#define DEMAND(claim, trial, result) demand(claim, #claim, trial, result)

static void demand(bool is_true, const char *claim, const trial *trial,
                   const ascq_explanation *result)
{
    if (is_true)
        return;
    static char words[2][1 << 16];
    print_call(stderr, trial->sample, &trial->sample->options);
    ascq_explanation_text(result, words[0], sizeof words[0]);
    ascq_verdict_text(&verdict, words[1], sizeof words[1]);
    fprintf(stderr, "%s%s", words[0], words[1]);
    fail_msg("%s", claim);
}

static bool same(double a, double b)
{
    return isnan(a) ? isnan(b) : float_bits((float)a) == float_bits((float)b);
}

static bool lies_in(ascq_range set, double value)
{
    return isnan(value) ? set.has_nan : set.low <= value && value <= set.high;
}

static bool has_note(const ascq_explanation *result, const char *words)
{
    for (int i = 0; i < result->note_count; i++)
        if (strstr(result->notes[i], words))
            return true;
    return false;
}

static void *data_of(const trial *trial)
{
    return trial->device->tensors[trial->at.output][trial->at.rank].data;
}

static uint32_t code_of(const trial *trial)
{
    return load_code(data_of(trial), ascq_dtype_bits(trial->shape.dtype), trial->at.index);
}

static void set_code(const trial *trial, uint32_t code)
{
    const int bits = ascq_dtype_bits(trial->shape.dtype);
    if (bits > 4) {
        store_code(data_of(trial), bits, trial->at.index, code);
        return;
    }
    uint8_t *byte = (uint8_t *)data_of(trial) + trial->at.index / 2;
    *byte ^= (uint8_t)(((code_of(trial) ^ code) & 0xF) << trial->at.index % 2 * 4);
}

static void check_steps(const trial *trial, const ascq_explanation *result)
{
    DEMAND(result->step_count <= result->step_room, trial, result);
    DEMAND(result->step_count > 0 || result->note_count > 0, trial, result);
    for (int i = 0; i < result->step_count; i++) {
        DEMAND(*room[i].name && *room[i].operation, trial, result);
        for (int j = 0; j < ASCQ_MAX_OPERANDS && room[i].operands[j] >= 0; j++)
            DEMAND(room[i].operands[j] < i &&
                       strstr(room[i].operation, room[room[i].operands[j]].name),
                   trial, result);
    }
}

static void check_golden(const trial *trial)
{
    const ascq_explanation result = explained(trial, false);
    const double golden = ascq_decode(trial->shape.dtype, code_of(trial));
    check_steps(trial, &result);
    DEMAND(!result.has_device && same(result.golden, golden), trial, &result);
    DEMAND(!result.step_count || same(room[result.step_count - 1].value, golden), trial, &result);
    DEMAND(lies_in(result.statistical_range, golden) || has_note(&result, "overflow"), trial,
           &result);
}

static void check_finding(trial about, int output, const ascq_finding *finding)
{
    about.element = (ascq_element){output, finding->rank, verdict.outputs[output].shape.ndim, {0}};
    memcpy(about.element.index, finding->index, sizeof finding->index);
    const trial *trial = &about;
    const ascq_explanation *result = (ascq_explanation[]){explained(trial, true)};
    const ascq_range missed = finding->test == ASCQ_TEST_STATISTICAL ? result->statistical_range
                              : finding->test == ASCQ_TEST_RANGE
                                  ? result->range
                                  : (ascq_range){result->agreed, result->agreed, 0, 0};
    DEMAND(result->mark == ASCQ_WRONG && result->test == finding->test, trial, result);
    DEMAND(result->code == finding->code && same(result->golden, finding->golden), trial, result);
    DEMAND(same(missed.low, finding->low) && same(missed.high, finding->high), trial, result);
    seen.tests[finding->test]++;
}

static bool is_about(const trial *trial, const ascq_finding *finding)
{
    return finding->rank == trial->at.rank &&
           !memcmp(finding->index, trial->element.index, sizeof finding->index);
}

/* The check of an output with this one change tells the element's mark by its counts. */
static void check_changed(const trial *trial, const ascq_explanation *before,
                          const ascq_output_verdict *counts, uint32_t code)
{
    const uint32_t golden_code = code_of(trial);
    set_code(trial, code);
    judge(trial);
    const ascq_explanation result = explained(trial, true);
    const ascq_output_verdict *after = &verdict.outputs[trial->at.output];
    const bool ranks_agree = strstr(result.op, "all_reduce") && !strstr(result.op, "quant");
    seen.marks[result.mark]++;
    if (!counts->wrong && !(after->wrong && is_about(trial, &after->first)))
        DEMAND(result.mark != ASCQ_WRONG, trial, &result);
    if (before->mark == ASCQ_IDENTICAL && !ranks_agree) {
        DEMAND(after->wrong - counts->wrong == (result.mark == ASCQ_WRONG), trial, &result);
        DEMAND(after->admissible - counts->admissible == (result.mark == ASCQ_ADMISSIBLE), trial,
               &result);
        DEMAND((after->not_judged > counts->not_judged) <= (result.mark == ASCQ_NOT_JUDGED), trial,
               &result);
    }
    if (result.mark == ASCQ_NOT_JUDGED)
        DEMAND(after->not_judged > 0 && after->wrong == counts->wrong, trial, &result);
    /* The range that was told before the change foretells the mark, unless a note says more. */
    const bool is_inside = lies_in(before->statistical_range, result.value);
    if (result.mark == ASCQ_ADMISSIBLE && !is_inside)
        DEMAND(has_note(before, "flush") || has_note(before, "overflow") ||
                   has_note(before, "kernel"),
               trial, &result);
    if (result.mark == ASCQ_WRONG && result.test != ASCQ_TEST_AGREEMENT && is_inside &&
        result.value != 0)
        DEMAND(has_note(&result, "cannot give it") || has_note(&result, "only some") ||
                   has_note(&result, "flush") || has_note(&result, "its tile"),
               trial, &result);
    if (result.mark == ASCQ_WRONG && result.test == ASCQ_TEST_RANGE && result.ranks == 1 &&
        !has_note(before, "flush") && !has_note(before, "kernel"))
        DEMAND(same(before->range.low, result.range.low) &&
                   same(before->range.high, result.range.high),
               trial, &result);
    if (after->wrong)
        check_finding(*trial, trial->at.output, &after->first);
    set_code(trial, golden_code);
}

static void check_element(const trial *trial)
{
    judge(trial);
    const ascq_output_verdict counts = verdict.outputs[trial->at.output];
    const ascq_explanation before = explained(trial, true);
    seen.marks[before.mark]++;
    const format *target = format_of(trial->shape.dtype);
    const uint32_t ends[] = {
        encode(target, (float)before.statistical_range.low, ASCQ_RINT, false),
        encode(target, (float)before.statistical_range.high, ASCQ_RINT, false)};
    const uint32_t codes[] = {ends[0], ends[1], ends[0] - 1, ends[1] + 1,
                              code_of(trial) ^ BIT(target->bits - 2)};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if ((codes[i] ^ code_of(trial)) << (32 - target->bits))
            check_changed(trial, &before, &counts, codes[i]);
}

static bool aim(trial *trial, int output, uint64_t draw)
{
    const sample *sample = trial->sample;
    trial->shape = judged_output(sample->op, output, &trial->device->plan.outputs[output]);
    const size_t count = element_count(&trial->shape);
    if (!count)
        return false;
    const size_t index = draw % 4 ? draw / 4 % count : count - 1;
    trial->at = (position){output, (int)(draw / 64 % (uint64_t)sample->ranks), index};
    trial->element = (ascq_element){output, trial->at.rank, trial->shape.ndim, {0}};
    unravel_index(&trial->shape, logical_index(&trial->shape, index), trial->element.index);
    return true;
}

/* An outcome that was never run holds dirt, so scales and data are both wrong. */
static void check_dirt(trial trial, uint64_t seed)
{
    outcome *dirt = outcome_new(trial.sample, &trial.sample->options, seed);
    trial.device = dirt;
    judge(&trial);
    for (int output = 0; output < verdict.output_count; output++) {
        const ascq_output_verdict *found = &verdict.outputs[output];
        if (found->wrong)
            check_finding(trial, output, seed % 2 ? &found->first : &found->worst);
    }
    outcome_free(dirt);
}

/* Moves every float32 scale by an ulp, as a legal device may. */
static void nudge_scales(const outcome *device)
{
    const ascq_tensor *scales = &device->tensors[1][0];
    for (size_t i = 0; device->plan.output_count > 1 && scales->dtype == ASCQ_FLOAT32 &&
                       i < element_count(scales);
         i++)
        store_code(scales->data, 32, i, load_code(scales->data, 32, i) + 1);
}

static void check_sample(sample *sample, uint64_t seed)
{
    if (ascq_tensor_count(sample->inputs[0]) * sample->ranks > LARGEST_INPUT * (int64_t)rounds) {
        sample_free(sample);
        return;
    }
    sample->options.threads = 1;
    outcome *golden = sample_run(sample, &sample->options);
    trial trial = {.sample = sample, .device = golden, .options = ASCQ_CHECK_OPTIONS_INIT};
    trial.options.no_diagnosis = true;
    trial.options.proof_only = seed % 5 == 0;
    for (int output = 0; output < golden->plan.output_count; output++)
        if (aim(&trial, output, scrambled(seed + (uint64_t)output))) {
            check_golden(&trial);
            check_element(&trial);
        }
    nudge_scales(golden);
    if (golden->plan.output_count > 1 && aim(&trial, 0, scrambled(~seed)))
        check_element(&trial);
    check_dirt(trial, seed);
    outcome_free(golden);
    sample_free(sample);
}

typedef struct {
    uint64_t seen;
    key_sample kept;
} key_draw;

static void keep_one(void *context, int line, const sample_point *point, const planned_call *call)
{
    key_draw *draw = (key_draw *)context + call->plan.key_row;
    draw->seen++;
    if (scrambled(draw->seen) % draw->seen == 0)
        draw->kept = (key_sample){line, call->plan.soc, *point};
}

TEST(the_golden_is_that_of_run_and_the_mark_and_range_are_those_of_check)
{
    for (int index = 0; ascq_op_at(index); index++) {
        const ascq_op *op = ascq_op_at(index);
        static key_draw draws[MAX_KEY_ROWS];
        memset(draws, 0, sizeof draws);
        assert_int_equal(visit_samples(op, ASCQ_ASCEND910B, keep_one, draws, NULL), ASCQ_OK);
        assert_int_equal(visit_samples(op, ASCQ_ASCEND950, keep_one, draws, NULL), ASCQ_OK);
        for (uint64_t seed = 0; seed < rounds * MAX_KEY_ROWS; seed += THINNING) {
            const key_draw *draw = &draws[seed % MAX_KEY_ROWS];
            if (draw->seen)
                check_sample(random_call_near(op, &draw->kept, seed), seed);
            if (seed % 64 == 0)
                check_sample(random_call(op, seed, false), seed / 64);
        }
    }
    /* A long sum leaves room between the two ranges, and within them for ranks to disagree. */
    for (uint64_t seed = 1; seed < 25; seed += THINNING) {
        sample *sample =
            parse_call("matmul_all_reduce ranks=3 a=float16[2,2048]{} b=float16[2048,4]{}");
        const ascq_call call = sample_call(sample);
        assert_int_equal(ascq_generate(&call, NULL, &sample->options, NULL), ASCQ_OK);
        check_sample(sample, seed);
    }
    for (ascq_mark mark = ASCQ_NOT_JUDGED; THINNING == 1 && mark <= ASCQ_WRONG; mark++)
        assert_true(seen.marks[mark] >= 10);
    for (int test = ASCQ_TEST_RANGE; THINNING == 1 && test <= ASCQ_TEST_AGREEMENT; test *= 2)
        assert_true(seen.tests[test] >= 3);
}

TEST(steps_without_room_are_counted_and_a_refusal_leaves_the_explanation_alone)
{
    sample *sample = parse_call("ascend_quant_v2 x=float16[2]{1,2.5} scale=float16[2]{3,3}");
    const ascq_call call = sample_call(sample);
    ascq_element element = {0, 0, 1, {-1}};
    room[1].value = -1;
    ascq_explanation result = ascq_explanation_of(room, 1);
    assert_int_equal(ascq_explain(&call, &element, NULL, NULL, NULL, &result, NULL), ASCQ_OK);
    assert_int_equal(result.step_count, 4);
    assert_true(room[0].value == 2.5 && room[1].value == -1 && result.golden == 8);
    char words[512];
    const size_t length = ascq_explanation_text(&result, words, sizeof words);
    assert_non_null(strstr(words, "and 3 more steps"));
    assert_int_equal(ascq_explanation_text(&result, NULL, 0), length);

    ascq_error error;
    element.index[0] = 2;
    assert_int_equal(ascq_explain(&call, &element, NULL, NULL, NULL, &result, &error),
                     ASCQ_INVALID);
    assert_non_null(strstr(error.message, "must be from 0 to 1"));
    assert_int_equal(result.step_count, 4);
    element.index[0] = 0;
    assert_int_equal(ascq_explain(&call, NULL, NULL, NULL, NULL, &result, NULL), ASCQ_INVALID);
    assert_int_equal(ascq_explain(&call, &element, NULL, NULL, NULL, NULL, NULL), ASCQ_INVALID);
    result.steps = NULL;
    assert_int_equal(ascq_explain(&call, &element, NULL, NULL, NULL, &result, NULL), ASCQ_INVALID);
    sample_free(sample);
}

/* An argument multiplies the number of calls, and their size. */
int main(int argc, char **argv)
{
    if (argc > 1)
        rounds = strtoull(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_golden_is_that_of_run_and_the_mark_and_range_are_those_of_check),
        cmocka_unit_test(
            steps_without_room_are_counted_and_a_refusal_leaves_the_explanation_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
