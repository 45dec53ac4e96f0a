/* The distributed models against the one-process references, and their traffic. */
#include "ops/quant_all_reduce/distributed.h"
#include "ops/mc2/op.h"
#include "ops/mc2/panels.h"

#include "mpi/team_call.h"
#include "mpi/threads.h"
#include "support/testing.h"

#include <stdlib.h>

typedef struct {
    const sample *sample;
    const outcome *outcome;
    size_t panel; /* 0 for the library's own. */
    ascq_isa isa;
} team_run;

static ascq_status run_rank(void *context, const ascq_transport *transport, ascq_error *error)
{
    const team_run *run = context;
    rank_call own = rank_call_of(run->sample, run->outcome, transport);
    own.options.isa = run->isa;
    if (!run->panel)
        return ascq_run(&own.call, own.outputs, &own.options, error);
    job job;
    TRY(plan_job(&own.call, &own.options, &job, error));
    memcpy(job.out, own.outputs, sizeof job.out);
    return job.op == op_named("quant_all_reduce") || job.op == op_named("quant_reduce_scatter")
               ? reduce_in_panels(&job, run->panel)
               : mc2_distribute_in_panels(&job, run->panel);
}

static void assert_same_in_one_process(const sample *sample, const outcome *expected, size_t panel)
{
    outcome *actual = outcome_new(sample, &sample->options, panel);
    const ascq_call call = sample_call(sample);
    job job;
    assert_int_equal(plan_job(&call, &sample->options, &job, NULL), ASCQ_OK);
    memcpy(job.out, actual->outputs, sizeof job.out);
    assert_int_equal(mc2_run_in_panels(&job, panel), ASCQ_OK);
    assert_string_equal(outcome_difference(expected, actual).chars, "");
    outcome_free(actual);
}

/* Takes over `sample`. */
static void assert_same_bytes(sample *sample, uint64_t seed)
{
    ascq_options scalar = sample->options;
    scalar.isa = ASCQ_SCALAR;
    scalar.only_rank = sample->options.only_rank = ASCQ_ALL_RANKS;
    outcome *expected = sample_run(sample, &scalar);
    assert_int_equal(expected->status, ASCQ_OK);
    const size_t count = element_count(&expected->tensors[0][0]);
    const size_t panels[] = {0, count / 2 + 1, count / 7 + 1};
    for (size_t i = 0; i < COUNT_OF(panels); i++) {
        outcome *actual = outcome_new(sample, &scalar, seed);
        team_run run = {sample, actual, panels[i], (seed + i) % 4 ? ASCQ_DEFAULT_ISA : ASCQ_SCALAR};
        rank_result results[SAMPLE_MAX_RANKS];
        run_on_threads(sample->ranks, run_rank, &run, results);
        for (int rank = 0; rank < sample->ranks; rank++)
            assert_string_equal(results[rank].error.message, "");
        const text difference = outcome_difference(expected, actual);
        if (*difference.chars)
            print_call(stderr, sample, &scalar);
        assert_string_equal(difference.chars, "");
        outcome_free(actual);
    }
    if (sample->op->internals->run == mc2_run)
        assert_same_in_one_process(sample, expected, panels[2] * (size_t)sample->ranks);
    outcome_free(expected);
    sample_free(sample);
}

TEST(processes_give_the_bytes_of_one_process_whatever_the_panel)
{
    for (size_t i = 0; i < COUNT_OF(collectives); i++)
        for (uint64_t seed = 0; seed < 25; seed++)
            assert_same_bytes(random_call(op_named(collectives[i]), seed, false), seed);
}

TEST(tiles_may_start_within_a_byte_and_ranks_may_outnumber_elements)
{
    static const char *const calls[] = {
        "quant_all_reduce ranks=3 no_hardware_limits=1 x=float4_e2m1[5,3]{1,2,3,4,6,-1,-2,-3,0.5,"
        "1.5,-4,-6,1,3,2} scales=float32[5,1]{1,2,3,4,5|7,1,2,9,4|0.1,0.2,0.3,0.4,0.5}",
        "quant_all_reduce ranks=2 no_hardware_limits=1 "
        "x=float4_e2m1[1,301]{127*1,2,3,126*4,6,44*-1,"
        "3} scales=float8_e8m0[1,5,2]{1,2,4,8,16,32,64,128,256,512}",
        "quant_all_reduce ranks=5 no_hardware_limits=1 x=int8[1,1]{1|2|3|4|5} "
        "scales=float32[1,1]{3}",
        "matmul_all_reduce ranks=5 a=float16[1,1]{2048|1|1|1|2} b=float16[1,2]{1,-1}"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_same_bytes(parse_call(calls[i]), i);
}

TEST(processes_whose_comm_quant_scales_differ_are_all_refused)
{
    sample *sample = parse_call(
        "mm_all_reduce ranks=4 x1=int8[1,1]{1} x2=int8[1,1]{1} dequant_scale=bfloat16[1]{1} "
        "comm_quant_scale_1=bfloat16[1]{1|1|2|1} comm_quant_scale_2=bfloat16[1]{1}");
    outcome *actual = outcome_new(sample, &sample->options, 0);
    rank_result results[SAMPLE_MAX_RANKS];
    run_on_threads(sample->ranks, run_rank, &(team_run){sample, actual, 0, ASCQ_DEFAULT_ISA},
                   results);
    for (int rank = 0; rank < sample->ranks; rank++) {
        assert_int_equal(results[rank].status, ASCQ_INVALID);
        assert_non_null(strstr(results[rank].error.message, "comm_quant_scale_1 of rank 2"));
    }
    outcome_free(actual);
    sample_free(sample);
}

enum {
    M = 128,
    K = 8,
    N = 96,
    ROWS = 64,
    HIDDEN = 1024
};

/* All ranks share these inputs. */
typedef struct {
    const char *op;
    ascq_tensor inputs[2];
} traffic_case;

typedef struct {
    traffic_case call;
    size_t bytes;
} scratch_case;

static ascq_status plan_for(const traffic_case *test, const ascq_transport *transport, job *job,
                            ascq_error *error)
{
    const ascq_call call = {
        op_named(test->op), transport->ranks, {&test->inputs[0], &test->inputs[1]}, NULL};
    ascq_options options = ASCQ_OPTIONS_INIT;
    options.transport = transport;
    options.no_hardware_limits = options.threads = 1;
    return plan_job(&call, &options, job, error);
}

static ascq_status run_for_traffic(void *context, const ascq_transport *transport,
                                   ascq_error *error)
{
    job job;
    TRY(plan_for(context, transport, &job, error));
    ascq_tensor output = job.plan.outputs[0];
    output.data = malloc(output.bytes);
    const ascq_call call = {job.op, job.ranks, {job.in[0], job.in[1]}, NULL};
    const ascq_status status =
        ascq_run(&call, (const ascq_tensor *[]){&output}, &job.options, error);
    free(output.data);
    return status;
}

static void assert_traffic(traffic_case test, size_t ranks, size_t payload)
{
    rank_result results[MAX_THREAD_RANKS];
    run_on_threads((int)ranks, run_for_traffic, &test, results);
    /* Three agreements and one for the panel, and the description of rank 0's call. */
    const size_t control = 4 * sizeof(int32_t) * (size_t)__builtin_ctzll(ranks);
    for (size_t rank = 0; rank < ranks; rank++) {
        assert_int_equal(results[rank].status, ASCQ_OK);
        assert_int_equal(results[rank].received_bytes, payload + control + (rank ? 1024 : 0));
    }
}

TEST(a_rank_receives_what_the_documented_formulas_say)
{
    static const char zeros[ROWS * HIDDEN];
    const ascq_tensor a = ascq_matrix(ASCQ_FLOAT16, M, K, zeros, sizeof zeros);
    const ascq_tensor b = ascq_matrix(ASCQ_FLOAT16, K, N, zeros, sizeof zeros);
    const ascq_tensor x = ascq_matrix(ASCQ_INT8, ROWS, HIDDEN, zeros, sizeof zeros);
    const ascq_tensor scales = ascq_matrix(ASCQ_FLOAT32, ROWS, HIDDEN / 128, zeros, sizeof zeros);
    const size_t elements = (size_t)ROWS * HIDDEN;
    static const size_t team_sizes[] = {1, 2, 8, 64};
    for (size_t i = 0; i < COUNT_OF(team_sizes); i++) {
        const size_t r = team_sizes[i];
        assert_traffic((traffic_case){"matmul_all_reduce", {a, b}}, r, (r - 1) * 4 * M * N / r);
        assert_traffic((traffic_case){"matmul_reduce_scatter", {a, b}}, r, (r - 1) * 2 * M * N / r);
        assert_traffic((traffic_case){"all_gather_matmul", {a, b}}, r, (r - 1) * 2 * M * K);
        assert_traffic((traffic_case){"quant_all_reduce", {x, scales}}, r,
                       (r - 1) * (elements + elements / 32 + 2 * elements) / r);
        assert_traffic((traffic_case){"quant_reduce_scatter", {x, scales}}, r,
                       (r - 1) * (elements + elements / 32) / r);
    }
}

static _Thread_local size_t first_allocation;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for a wrapped function. */
__typeof__(aligned_alloc) __real_aligned_alloc, __wrap_aligned_alloc;

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    if (first_allocation != SIZE_MAX)
        return __real_aligned_alloc(alignment, bytes);
    first_allocation = bytes;
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The scratch for the exchange is asked for first. It is denied, so no data is needed. */
static ascq_status ask_for_scratch(void *context, const ascq_transport *transport,
                                   ascq_error *error)
{
    const scratch_case *test = context;
    job job;
    TRY(plan_for(&test->call, transport, &job, error));
    job.out[0] = job.plan.outputs;
    first_allocation = SIZE_MAX;
    const ascq_status status = run_job(&job);
    return first_allocation > test->bytes / 2 && first_allocation <= test->bytes ? status
                                                                                 : ASCQ_INVALID;
}

TEST(the_scratch_of_huge_calls_is_what_the_docs_say)
{
    const size_t mib = 1 << 20;
    for (int64_t m = 16384; m <= 1 << 26; m *= 64) {
        const ascq_tensor a = ascq_matrix(ASCQ_FLOAT16, m, 28672, NULL, 0);
        const ascq_tensor b = ascq_matrix(ASCQ_FLOAT16, 28672, 8192, NULL, 0);
        const ascq_tensor x = ascq_matrix(ASCQ_INT8, m, 8192, NULL, 0);
        const ascq_tensor scales = ascq_matrix(ASCQ_FLOAT32, m, 64, NULL, 0);
        scratch_case tests[] = {{{"matmul_all_reduce", {a, b}}, 32 * mib},
                                {{"matmul_reduce_scatter", {a, b}}, 32 * mib},
                                {{"all_gather_matmul", {a, b}}, 32 * mib},
                                {{"quant_all_reduce", {x, scales}}, 13 * mib}};
        for (size_t i = 0; i < COUNT_OF(tests); i++) {
            rank_result results[MAX_THREAD_RANKS];
            run_on_threads(MAX_THREAD_RANKS, ask_for_scratch, &tests[i], results);
            assert_int_equal(results[0].status, ASCQ_NO_MEMORY);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(processes_give_the_bytes_of_one_process_whatever_the_panel),
        cmocka_unit_test(tiles_may_start_within_a_byte_and_ranks_may_outnumber_elements),
        cmocka_unit_test(processes_whose_comm_quant_scales_differ_are_all_refused),
        cmocka_unit_test(a_rank_receives_what_the_documented_formulas_say),
        cmocka_unit_test(the_scratch_of_huge_calls_is_what_the_docs_say)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
