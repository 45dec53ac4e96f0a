/* What a seed makes. Each line of digests.txt has a digest for each kind of data, and a call. They
 * are a promise to everyone who has stored a seed: add lines, and never change one. */
#include "data/generated.h"

#include "ascq/check.h"
#include "data/by_roles.h"

#include <fenv.h>
#include <stdlib.h>

enum {
    MOST_LINES = 640,
    RANDOM_CALLS = 40
};

static struct line {
    uint32_t digests[KIND_COUNT];
    text words;
} lines[MOST_LINES];
static size_t line_count;

static int read_lines(void **state __attribute__((unused)))
{
    FILE *file = fopen(DIGESTS, "r");
    if (!file)
        return -1;
    for (char read[512]; line_count < MOST_LINES && fgets(read, sizeof read, file); line_count++) {
        char *rest = read;
        for (int kind = 0; kind < KIND_COUNT; kind++)
            lines[line_count].digests[kind] = (uint32_t)strtoul(rest, &rest, 16);
        text_append(&lines[line_count].words, "%.*s", (int)strcspn(rest + 1, "\n"), rest + 1);
    }
    return fclose(file);
}

TEST(a_seed_makes_the_pinned_bytes)
{
    int changed = 0;
    for (const struct line *line = lines; line < lines + line_count; line++) {
        uint32_t made[KIND_COUNT];
        for (int kind = 0; kind < KIND_COUNT; kind++) {
            sample *call = call_with_data(line->words.chars, kind);
            made[kind] = digest_of_inputs(call);
            sample_free(call);
        }
        if (memcmp(made, line->digests, sizeof made) != 0) {
            printf("now %08x %08x %08x %08x %08x %s\n", made[0], made[1], made[2], made[3], made[4],
                   line->words.chars);
            changed++;
        }
    }
    assert_int_equal(changed, 0);
}

TEST(every_row_of_every_key_table_is_pinned)
{
    const ascq_key_row *pinned[MOST_LINES] = {0};
    for (size_t i = 0; i < line_count; i++) {
        sample *call = parse_call(lines[i].words.chars);
        const ascq_call planned = sample_call(call);
        ascq_plan plan;
        assert_int_equal(ascq_plan_call(&planned, &call->options, &plan, NULL), ASCQ_OK);
        pinned[i] = ascq_op_key(call->op, plan.key_row);
        sample_free(call);
    }
    for (int op = 0; ascq_op_at(op); op++) {
        for (int row = 0; ascq_op_key(ascq_op_at(op), row); row++) {
            size_t i = 0;
            while (i < line_count && pinned[i] != ascq_op_key(ascq_op_at(op), row))
                i++;
            if (i == line_count)
                fail_msg("row %d of %s has no line", row, ascq_op_at(op)->name);
        }
    }
}

/* The share of an output that is zero, saturated or not finite. */
static double idle_share(ascq_tensor output)
{
    const format *target = format_of(output.dtype);
    const size_t count = element_count(&output);
    size_t idle = 0;
    for (size_t i = 0; i < count; i++) {
        const float size = fabsf(load_value(&output, i));
        idle += size == 0.0f || !(size < decode(target, target->largest));
    }
    return (double)idle / (double)count;
}

static void assert_busy_golden(const sample *call)
{
    outcome *golden = golden_outputs(call);
    const ascq_tensor output = judged_output(call->op, 0, golden->outputs[0]);
    if (element_count(&output) >= 256 && idle_share(output) > 0.5) {
        print_call(stderr, call, &call->options);
        fail_msg("%g of the golden tests nothing", idle_share(output));
    }
    outcome_free(golden);
}

TEST(default_goldens_of_every_key_use_their_range)
{
    for (size_t i = 0; i < line_count; i++) {
        sample *call = call_with_data(lines[i].words.chars, ASCQ_DATA_DEFAULT);
        assert_busy_golden(call);
        sample_free(call);
    }
}

TEST(data_by_roles_passes_a_strict_check)
{
    for (size_t i = 0; i < KIND_COUNT * line_count; i++) {
        sample *call = blank_call(lines[i / KIND_COUNT].words.chars);
        if (!call->op->internals->data) {
            fill_call(call, recipe_of(i % KIND_COUNT, i), &call->options);
            outcome *golden = golden_outputs(call);
            const ascq_call checked = sample_call(call);
            ascq_check_options strict = ASCQ_CHECK_OPTIONS_INIT;
            strict.strict = 1;
            static ascq_verdict verdict;
            assert_int_equal(
                ascq_check(&checked, golden->outputs, &strict, &call->options, &verdict, NULL),
                ASCQ_OK);
            if (!verdict.passed)
                fail_msg("%s data: %s", ascq_data_kind_name(i % KIND_COUNT),
                         lines[i / KIND_COUNT].words.chars);
            outcome_free(golden);
        }
        sample_free(call);
    }
}

TEST(default_goldens_of_every_cast_use_their_range)
{
    for (int from = 0; ascq_dtype_at(from) != ASCQ_NO_DTYPE; from++) {
        for (int to = 0; ascq_dtype_at(to) != ASCQ_NO_DTYPE; to++) {
            const ascq_dtype source = ascq_dtype_at(from);
            if (!format_of(ascq_dtype_at(to)) || !format_of(source) || source == ASCQ_INT32)
                continue;
            text words = {""};
            text_append(&words, "cast x=%s[512] dst_type=%s", ascq_dtype_name(source),
                        ascq_dtype_name(ascq_dtype_at(to)));
            sample *call = call_with_data(words.chars, ASCQ_DATA_DEFAULT);
            assert_busy_golden(call);
            sample_free(call);
        }
    }
}

static void assert_same_everywhere(const sample *call, ascq_recipe recipe)
{
    ascq_options options = call->options;
    options.isa = ASCQ_SCALAR;
    options.threads = 1;
    fill_call(call, recipe, &options);
    const uint32_t expected = digest_of_inputs(call);
    for (options.isa = ASCQ_NEON; options.isa <= ASCQ_AVX512; options.isa++) {
        if (!cpu_has(options.isa))
            continue;
        options.threads = 3;
        fesetround(FE_UPWARD);
        fill_call(call, recipe, &options);
        assert_int_equal(fegetround(), FE_UPWARD);
        fesetround(FE_TONEAREST);
        assert_int_equal(digest_of_inputs(call), expected);
    }
}

TEST(any_call_gets_valid_inputs_and_the_same_on_every_isa_thread_count_and_rounding_mode)
{
    for (int op = 0; ascq_op_at(op); op++) {
        for (int seed = 0; seed < RANDOM_CALLS; seed++) {
            sample *call = random_call(ascq_op_at(op), (uint64_t)seed, seed < KIND_COUNT);
            call->options.only_rank = ASCQ_ALL_RANKS;
            assert_same_everywhere(call, recipe_of(seed % KIND_COUNT, (uint64_t)seed));
            outcome_free(golden_outputs(call));
            sample_free(call);
        }
    }
}

TEST(another_seed_makes_other_bytes)
{
    for (size_t i = 0; i < line_count; i++) {
        sample *call = blank_call(lines[i].words.chars);
        fill_call(call, recipe_of(i % KIND_COUNT, 1 + (UINT64_C(1) << 32)), &call->options);
        assert_int_not_equal(digest_of_inputs(call), lines[i].digests[i % KIND_COUNT]);
        sample_free(call);
    }
}

/* Asks the families for single batches, since such tensors would not fit a test's memory. */
TEST(values_do_not_repeat_after_2_to_the_32_elements)
{
    static const char *const calls[] = {
        "cast x=float16[8589934592] dst_type=int8",
        "ascend_quant_v2 x=float16[2097152,4096] scale=float16[1]",
        "swiglu_group_quant x=float16[2097152,4096]",
        ("flat_quant x=float16[262144,256,128] kronecker_p1=float16[256,256] "
         "kronecker_p2=float16[128,128]"),
        "dynamic_quant x=float16[2097152,4096]",
        "quant_all_reduce ranks=2 x=int8[2097152,4096] scales=float32[2097152,32]",
        "matmul_all_reduce ranks=2 a=float16[2097152,4096] b=float16[4096,1]"};
    static float values[2][BATCH_SIZE];
    for (size_t i = 0; i < KIND_COUNT * COUNT_OF(calls); i++) {
        sample *call = parse_call(calls[i / KIND_COUNT]);
        const ascq_call planned = sample_call(call);
        job job;
        assert_int_equal(plan_job(&planned, NULL, &job, NULL), ASCQ_OK);
        for (size_t half = 0; half < 2; half++)
            data_of(job.op)->make_values(&(batch){.job = &job,
                                                  .kind = i % KIND_COUNT,
                                                  .dtype = call->inputs[0]->dtype,
                                                  .first = (half << 32) + BATCH_SIZE,
                                                  .count = BATCH_SIZE,
                                                  .values = values[half]});
        assert_memory_not_equal(values[0], values[1], sizeof values[0]);
        sample_free(call);
    }
}

int run_seed_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_makes_the_pinned_bytes),
        cmocka_unit_test(every_row_of_every_key_table_is_pinned),
        cmocka_unit_test(default_goldens_of_every_key_use_their_range),
        cmocka_unit_test(data_by_roles_passes_a_strict_check),
        cmocka_unit_test(default_goldens_of_every_cast_use_their_range),
        cmocka_unit_test(
            any_call_gets_valid_inputs_and_the_same_on_every_isa_thread_count_and_rounding_mode),
        cmocka_unit_test(another_seed_makes_other_bytes),
        cmocka_unit_test(values_do_not_repeat_after_2_to_the_32_elements),
    };
    return cmocka_run_group_tests_name("seeds", tests, read_lines, NULL);
}
